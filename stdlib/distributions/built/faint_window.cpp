#include "stdlib/distributions/built/faint_window.h"

#include "stdlib/distributions/formulas.h"

namespace bayes {
namespace {

/// Below this log probability, a difference of tails may have cancelled.
constexpr double kLogCancelled = -9;

/// Takes the log probability by tails, and the log masses of the window's first two counts.
class FirstCounts final : public Function {
 public:
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    // Its square, the share of the third count, is lost in rounding.
    constexpr double kLogRatio = -17;
    const double log_ratio = args[2] - args[1];
    const bool is_faint = std::isnan(args[0]) || args[0] < kLogCancelled;
    return {is_faint && log_ratio < kLogRatio ? args[1] + std::exp(log_ratio) : args[0]};
  }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }
};

/// Integrates a log density that is straight. Takes the log probability by tails, the window's width, a step,
/// and the log density at the upper end and at one and two steps below it.
class StraightStretch final : public Function {
 public:
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    constexpr double kStraight = 1e-10;
    const double by_tails = args[0];
    const double width = args[1];
    const double height = args[3];
    if (by_tails > (std::isinf(width) ? kLogUnderflow : kLogCancelled)) return {by_tails};
    const double bend = std::abs(height - 2 * args[4] + args[5]);
    const bool is_straight = std::isfinite(bend) && bend < kStraight + 8 * kEpsilon * std::abs(height);
    if (!is_straight) return {by_tails};
    const double slope = (height - args[5]) / (2 * args[2]);
    const double length = slope == 0 ? width : -std::expm1(-slope * width) / slope;
    return 0 < length && length < kInf ? Estimate{height + std::log(length), bend} : Estimate{by_tails};
  }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }
};

Expr of_counts(const Distribution& d, const Expr& lower, const Expr& upper, const Expr& by_tails) {
  static const auto first_counts = std::make_shared<const FirstCounts>();
  const Expr first = max(floor(lower) + 1, 0.0);
  const Expr second = where(less_equal(first + 1, upper), d.log_pdf(first + 1));
  return where(less_equal(first, upper), call(first_counts, {by_tails, d.log_pdf(first), second}));
}

Expr of_reals(const Distribution& d, const Expr& lower, const Expr& upper, const Expr& by_tails) {
  static const auto straight_stretch = std::make_shared<const StraightStretch>();
  // Near 0 the density of a positive quantity is a power, which is straight on a logarithmic axis.
  const bool is_positive = d.support().lower.is(0);
  if (is_positive && !upper.bounds().positive()) return by_tails;
  const Expr width = is_positive ? log(upper) - log(max(lower, 0.0)) : upper - lower;
  if (!is_positive && !width.bounds().finite()) return by_tails;
  const Expr step = select(less(width, kInf), width / 2.0, 1.0);
  std::vector<Expr> args = {by_tails, width, step};
  for (const double steps : {0.0, 1.0, 2.0}) {
    const Expr x = is_positive ? max(upper * exp(-steps * step), lower) : upper - steps * step;
    args.push_back(is_positive ? d.log_pdf(x) + log(x) : d.log_pdf(x));
  }
  return call(straight_stretch, std::move(args));
}

}  // namespace

Expr log_faint_window(const Distribution& d, const Expr& lower, const Expr& upper) {
  Expr by_tails = d.log_between(lower, upper);
  // A mixture or a user's formula can hide mass between the points that are looked at.
  const bool is_plain = d.parts.empty() && d.payload == nullptr;
  if (!is_plain || d.is_constant() || !lower.is_constant() || !upper.is_constant()) return by_tails;
  // An elementary tail keeps its digits, and may be conjugate.
  if (d.discrete())
    return d.bounds().lower >= 0 && by_tails.op() == Op::Call ? of_counts(d, lower, upper, by_tails)
                                                              : by_tails;
  return upper.bounds().finite() ? of_reals(d, lower, upper, by_tails) : by_tails;
}

}  // namespace bayes
