#pragma once

// Expectations that a density's own nodes cannot follow. Formula times density is integrated as a density of
// its own.

#include "runtime/infer/answer/average.h"

namespace bayes {

/// Given the log of the problem's whole integral.
Estimate integrate_afresh(const Problem& base, Estimate log_total, const Expr& g, Accuracy accuracy);
Estimate integrate_afresh(const Space& space, const Expr& g);

/// For a space on a lattice, with a new lattice for each side of the formula's corners. Nothing if it has
/// none, or if that misses the tolerance.
std::optional<Estimate> by_smooth_pieces(const Space& space, const Expr& g, Demand demand);

/// The probability of an event from points of its own, to a relative tolerance, given the log of the
/// problem's whole integral.
Estimate rare_probability(const Problem& problem, Estimate log_total, const Expr& event, double tolerance);

}  // namespace bayes
