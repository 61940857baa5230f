#include "stdlib/distributions/sliver.h"

namespace bayes {
namespace {

constexpr double kWidest = 1e-9;
/// In the log density.
constexpr double kLevel = 1e-7;

/// A `select` on the first argument that shows no kink, since its two sides agree where it changes.
class WhereLevel final : public Function {
 public:
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    return {args[args[0] < kLevel ? 1 : 2]};
  }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }
};

}  // namespace

bool is_sliver(const Expr& lower, const Expr& upper) {
  return lower.op() == Op::Constant && upper.op() == Op::Constant && lower.value() < upper.value() &&
         upper.value() - lower.value() < kWidest;
}

Expr log_sliver(const Distribution& d, const Expr& lower, const Expr& upper, const Expr& by_tails) {
  const Expr height = d.log_pdf((lower + upper) / 2.0);
  const Expr left = d.log_pdf(lower) - height;
  const Expr right = d.log_pdf(upper) - height;
  const Expr slant = sqrt(square(left) + square(right));
  const Expr by_density = height + log(upper - lower);
  if (slant.op() != Op::Constant) {
    static const auto where_level = std::make_shared<const WhereLevel>();
    return call(where_level, {slant, by_density, by_tails});
  }
  // A bend shifts the mean height by a sixth of the sum of the two, and a corner at the middle by a quarter.
  return slant.value() < kLevel ? by_density + Estimate{0, std::abs((left + right).value()) / 2} : by_tails;
}

}  // namespace bayes
