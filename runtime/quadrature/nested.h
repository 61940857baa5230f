#pragma once

// One adaptive line inside another. Slower than a lattice, but it copes with kinks, ridges and several peaks.

#include "runtime/quadrature/integrand.h"
#include "runtime/quadrature/line.h"
#include "runtime/quadrature/nodes.h"

namespace bayes {

inline constexpr double kMostStates = 3e7;

/// Roughly how many points a nested rule takes, if it adds up every term of the sums with so many or fewer.
double count_states(std::span<const Axis> axes, double longest_full_range);
/// What it takes for that: less than usual, if there would be too many states.
double longest_full_range(std::span<const Axis> axes);

/// The work, in nanoseconds of evaluation, after which an integral is refused.
inline constexpr double kMostWork = 3e10;

/// The function of the first axis that is left by integrating over the others.
/// `peaks` are places known to hold mass.
Profile integrate_nested(const Integrand& f, std::span<const Peak> peaks, double tolerance,
                         double most_work = kMostWork);

/// As in LineJob.
struct SumEffort {
  bool needs_terms = true;
  std::size_t most_terms = 50'000;
};

/// The same with the first axes held at `fixed`, for the first of those that remain.
/// If that one is discrete, it is kept to [lower, upper].
Profile integrate_inner(const Integrand& f, std::span<const double> fixed, double tolerance, double lower,
                        double upper, SumEffort effort = {});

Nodes nested_nodes(const Integrand& f, std::span<const Peak> peaks, double tolerance,
                   double most_work = kMostWork);

}  // namespace bayes
