#include "stdlib/math/tails.h"

#include "stdlib/math/special.h"

namespace bayes {
namespace {

Estimate log_complement(Estimate x) {
  if (x.value == -kInf) return {0, 0, x.dimension};
  const double value = log1mexp(std::min(x.value, 0.0));
  if (value == -kInf) return {value, x.error > 0 ? kInf : 0, x.dimension};
  return {value, x.error * std::exp(x.value - value) + 2 * kEpsilon * std::abs(value), x.dimension};
}

/// log(exp(large) - exp(small))
Estimate log_difference(Estimate large, Estimate small) {
  if (small.value == -kInf) return large;
  return large + log_complement(small - large);
}

}  // namespace

LogTails LogTails::from_lower(Estimate log_lower) { return {log_lower, log_complement(log_lower)}; }

Estimate log_between(const LogTails& left, const LogTails& right) {
  return left.lower.value < right.upper.value ? log_difference(right.lower, left.lower)
                                              : log_difference(left.upper, right.upper);
}

LogTails symmetric_tails(Estimate log_outside, double z) {
  const LogTails tails = LogTails::from_lower(log_outside - Estimate{kLogTwo, 0.25 * kEpsilon});
  return z <= 0 ? tails : tails.flipped();
}

}  // namespace bayes
