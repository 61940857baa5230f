#pragma once

// Splitting a posterior into cases, each planned afresh.

#include "runtime/infer/plan/elimination.h"

namespace bayes {

inline constexpr double kMostMixtureCases = 4096;

/// Fits one of so many cases.
using CaseFitter = std::function<FitPtr(Factors, double cases)>;

/// Drops the cases too small for a double to hold beside the largest.
void prune_cases(Fit& fit);

/// One case for each part, or each atom, of a scalar prior.
void split_by_parts(Fit& fit, const Factors& factors, std::size_t prior, double cases_so_far,
                    const CaseFitter& fit_case);

/// One for each side of a Laplace prior's corner, where the density is smooth enough for a lattice. False if
/// the prior has none.
bool split_at_corner(Fit& fit, const Factors& factors, std::size_t prior, double cases_so_far,
                     const CaseFitter& fit_case);

/// One case for each likely value of the first discrete unknown.
void split_by_values(Fit& fit, const Factors& factors, std::span<const Unknown> unknowns,
                     const CaseFitter& fit_case);

/// Gives the fit a core, or a case for each of several peaks that lie far apart.
void integrate_core(Fit& fit, const Problem& problem, Accuracy accuracy, std::span<const Tuner> tuners);

/// A distribution with atoms or parts as weighted alternatives, each a Point or free of atoms at its top
/// level.
std::vector<std::pair<Expr, Distribution>> alternatives_of(const Distribution& law);

}  // namespace bayes
