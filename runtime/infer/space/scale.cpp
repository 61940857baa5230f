#include "runtime/infer/space/scale.h"

#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// A vague range around zero is measured from its middle, where the digits are needed, not from its ends.
bool is_wide_and_centred(double lower, double upper) { return lower == -upper && upper >= 1e4; }

}  // namespace

Stretched stretch_between(const Expr& axis, const Expr& lower, const Expr& upper) {
  if (lower.is(-kInf)) return upper.is(kInf) ? Stretched{axis, 0.0} : Stretched{upper - exp(-axis), -axis};
  if (upper.is(kInf)) return {lower + exp(axis), axis};
  const Expr width = max(upper - lower, 0.0);
  const Expr log_slope = log(width) - softplus(axis) - softplus(-axis);
  if (lower.is_constant() && upper.is_constant() && is_wide_and_centred(lower.value(), upper.value())) {
    return {upper * (expm1(axis) * logistic(-axis)), log_slope};
  }
  return {lower + width * logistic(axis), log_slope};
}

double Scale::from_axis(double u) const {
  if (lower == -kInf) return upper == kInf ? u : upper - std::exp(-u);
  if (upper == kInf) return lower + std::exp(u);
  if (is_wide_and_centred(lower, upper)) return upper * std::tanh(u / 2);
  return u < 0 ? lower + (upper - lower) * logistic(u) : upper - (upper - lower) * logistic(-u);
}

double Scale::to_axis(double x) const {
  if (x <= lower || x >= upper) return x <= lower ? -kInf : kInf;
  if (lower == -kInf) return upper == kInf ? x : -std::log(upper - x);
  if (upper == kInf) return std::log(x - lower);
  return is_wide_and_centred(lower, upper) ? 2 * std::atanh(x / upper) : std::log((x - lower) / (upper - x));
}

double Scale::slope(double u) const {
  if (lower == -kInf) return upper == kInf ? 1 : std::exp(-u);
  return upper == kInf ? std::exp(u) : (upper - lower) * logistic(u) * logistic(-u);
}

Scale scale_for(const Guess& guess, double lower, double upper) {
  const double reach = 1e5 * (guess.high - guess.low);
  const auto is_remote = [&](double bound) {
    return reach > 0 && std::abs(bound - guess.middle) > reach &&
           std::abs(bound) > 10 * std::abs(guess.middle) + 1;
  };
  return {is_remote(lower) ? -kInf : lower, is_remote(upper) ? kInf : upper};
}

std::array<double, 2> on_axis(const Guess& guess, const Scale& scale) {
  const double low = scale.to_axis(guess.low);
  const double middle = scale.to_axis(guess.middle);
  const double high = scale.to_axis(guess.high);
  const bool unbounded = scale.lower == -kInf && scale.upper == kInf;
  double spread = std::isfinite(high - low)      ? (high - low) / 2
                  : std::isfinite(high - middle) ? high - middle
                                                 : middle - low;
  if (!(spread > 0 && spread < kInf)) spread = 2;
  if (!std::isfinite(middle)) {
    // The guess lies outside the bounds, so the mass is pressed against one of them.
    const double near = std::log(guess.high - guess.low) - 2;
    const bool one_sided = (scale.lower == -kInf) != (scale.upper == kInf);
    return {one_sided && std::isfinite(near) ? (scale.upper == kInf ? near : -near) : 0, 2};
  }
  // A prior that is vague on a log scale has its median absurdly far from anything that data will say.
  if (!unbounded && (spread > 10 || (std::abs(middle) > 100 && !std::isfinite(high - low)))) return {0, 8};
  return {middle, spread};
}

}  // namespace bayes
