#include "stdlib/expr/waves.h"

#include <numbers>

#include "stdlib/expr/node.h"

namespace bayes {
namespace {

/// Where a wave crosses 0 on its way between two turns.
struct Flank {
  double middle;
  bool rises;
};

std::optional<Flank> flank_of(Op wave, const Bounds& angle) {
  constexpr double kFarthest = 100;
  const double shift = wave == Op::Cos ? 0.5 : 0;
  const double lower = angle.lower / std::numbers::pi + shift;
  const double upper = angle.upper / std::numbers::pi + shift;
  const double turns = std::round((lower + upper) / 2);
  if (!(std::abs(turns) < kFarthest && turns - 0.5 <= lower && upper <= turns + 0.5)) return std::nullopt;
  return Flank{(turns - shift) * std::numbers::pi, std::fmod(turns, 2) == 0};
}

class Arcsine final : public Function {
 public:
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const double angle = std::asin(args[0]);
    return {angle, kEpsilon * std::abs(angle)};
  }
  [[nodiscard]] Bounds range() const override { return {-std::numbers::pi / 2, std::numbers::pi / 2}; }
  [[nodiscard]] double cost() const override { return 15; }
  [[nodiscard]] std::optional<Inverse> inverse(const Expr& value) const override {
    return Inverse{sin(min(max(value, range().lower), range().upper)), 1.0};
  }
  [[nodiscard]] std::optional<Expr> slope(const Expr& self) const override {
    return 1.0 / sqrt((1.0 - self.arg(0)) * (1.0 + self.arg(0)));
  }
};

}  // namespace

Bounds wave_bounds(Op wave, const Bounds& angle) {
  const auto flank = flank_of(wave, angle);
  if (!flank) return {-1, 1};
  // At a rounded multiple of pi, the wave only seems to stop short of 0.
  const auto at = [&](double x) {
    return std::abs(compute(wave, x)) < kEpsilon * std::abs(x) ? 0 : compute(wave, x);
  };
  return flank->rises ? Bounds{at(angle.lower), at(angle.upper), angle.lower_open, angle.upper_open}
                      : Bounds{at(angle.upper), at(angle.lower), angle.upper_open, angle.lower_open};
}

std::optional<Inverse> undo_wave(const Expr& wave, const Expr& y) {
  static const auto arcsine = std::make_shared<const Arcsine>();
  const auto flank = flank_of(wave.op(), wave.arg(0).bounds());
  if (!flank) return std::nullopt;
  const Expr middle = Estimate{flank->middle, kEpsilon * std::abs(flank->middle)};
  const Expr offset = call(arcsine, {min(max(y, -1.0), 1.0)});
  return flank->rises ? Inverse{middle + offset, 1.0} : Inverse{middle - offset, 0.0};
}

}  // namespace bayes
