#pragma once

// One bracketed solver, and the searches built on it. None can fail to stop.

#include <functional>
#include <vector>

namespace bayes {

using RealFunction = std::function<double(double)>;

/// An interval with the function's values at its ends.
struct Bracket {
  double lower;
  double upper;
  double f_lower;
  double f_upper;

  /// Where the chord crosses zero, or the end nearer to a root if there is no chord.
  [[nodiscard]] double root() const;
};

/// Narrows a bracket on a change of sign until it is no wider than `width`, its ends are neighbouring doubles
/// or |f| <= `noise` at one of them. The ends and the values may be infinite, and f need not be continuous.
Bracket find_root(const RealFunction& f, Bracket bracket, double width = 0, double noise = 0);

/// Brackets the zero of an increasing function on [lower, upper], walking from `start` with a first stride
/// of `step`. If the sign never changes, both ends of the result are the limit that was reached.
Bracket bracket_root(const RealFunction& f, double start, double step, double lower, double upper);

/// The smallest whole number in [lower, upper] for which a condition holds, or `upper`.
/// The condition stays true once it is true.
double first_integer(const std::function<bool(double)>& holds, double start, double lower, double upper);

struct Extremum {
  double x;
  double value;
};

/// A local minimum in [lower, upper], located to within `width` as far as the values can tell.
Extremum find_minimum(const RealFunction& f, double lower, double upper, double width);

/// Where a function turns back near 0, a pair of zeros may lie between its samples, which are in order. This
/// adds the turning point if so. It is found to within that share of the gap.
void add_dips(const RealFunction& f, std::vector<Extremum>& samples, double width);

}  // namespace bayes
