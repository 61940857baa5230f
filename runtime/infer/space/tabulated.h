#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "runtime/infer/space/scale.h"
#include "stdlib/expr/compiled_function.h"

namespace bayes {

/// A costly formula that is asked for at many values of its first variable and few of the others. It is
/// interpolated along the first, piece by piece as they come into use, wherever that loses nothing.
class Tabulated : public Function {
 public:
  /// The pieces are shortest where the guess puts the first variable. Very far from there the value is NaN,
  /// so the caller must check that no mass is lost.
  Tabulated(const Expr& formula, std::span<const VarId> ids, const Guess& guess);

  [[nodiscard]] Estimate at(std::span<const double> args) const override { return exact_.at(args); }
  void evaluate(std::span<const double* const> args, std::span<double> out) const override;
  [[nodiscard]] Bounds range() const override { return range_; }
  [[nodiscard]] double cost() const override { return 40; }
  [[nodiscard]] Estimate noise() const override { return noise_; }

 private:
  static constexpr std::size_t kTerms = 16;
  /// Chebyshev coefficients. The first is NaN if they do not converge.
  using Piece = std::array<double, kTerms>;

  [[nodiscard]] Piece fit(std::span<const double* const> args, std::size_t point, double middle,
                          double reach) const;

  CompiledFunction exact_;
  Bounds range_;
  Estimate noise_;
  double centre_;
  double unit_;
  mutable std::mutex lock_;
  mutable std::unordered_map<std::uint64_t, Piece> pieces_;
};

}  // namespace bayes
