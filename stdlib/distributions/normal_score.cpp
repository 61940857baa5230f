#include "stdlib/distributions/normal_score.h"

#include "stdlib/distributions/formulas.h"
#include "stdlib/math/gaussian.h"

namespace bayes {
namespace {

/// Where the chance itself would underflow, by Newton's method. The slope there is all but -z - 1 / z.
double far_score(double log_chance) {
  double z = -std::sqrt(-2 * log_chance);
  for (int step = 0; step < 6 && std::isfinite(z * z); ++step)
    z += (normal_tails(z).lower.value - log_chance) / (z + 1 / z);
  return z;
}

class NormalScore final : public Function {
 public:
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const double y = args[0];
    if (!(y < 0)) return {y >= 0 ? kInf : kNaN};
    const double z = y < -600 ? far_score(y)
                     : y < -1 ? normal_quantile(std::exp(y))
                              : -normal_quantile(-std::expm1(y));
    return {z, std::isinf(z) ? 0 : 4 * kEpsilon * (1 + std::abs(z))};
  }

  [[nodiscard]] std::optional<Expr> slope(const Expr& self) const override {
    return exp(self.arg(0) + 0.5 * square(self) + log_sqrt_two_pi());
  }
};

}  // namespace

Expr normal_score(const Expr& log_chance) {
  static const auto function = std::make_shared<const NormalScore>();
  return call(function, {log_chance});
}

}  // namespace bayes
