#include "stdlib/math/gaussian.h"

#include <boost/math/special_functions/erf.hpp>
#include <numbers>

#include "stdlib/math/special.h"

namespace bayes {
namespace {

double log_upper_tail(double z) {
  if (z < kFarNormalTail) return std::log(0.5 * std::erfc(z / std::numbers::sqrt2));
  return -0.5 * z * z - kLogSqrtTwoPi + std::log(far_mills_ratio(z));
}

}  // namespace

LogTails normal_tails(double z) {
  const double value = log_upper_tail(std::abs(z));
  const LogTails tails = LogTails::from_lower({value, std::isinf(value) ? 0 : kEpsilon * (2 - 3 * value)});
  return z <= 0 ? tails : tails.flipped();
}

double normal_quantile(double p) {
  if (!(p > 0 && p < 1)) return p == 0 ? -kInf : p == 1 ? kInf : kNaN;
  namespace policies = boost::math::policies;
  using InDoubles =
      policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>>;
  return 0 - std::numbers::sqrt2 * boost::math::erfc_inv(2 * p, InDoubles());
}

}  // namespace bayes
