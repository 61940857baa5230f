#pragma once

#include <array>

#include "runtime/infer/space/problem.h"
#include "runtime/quadrature/line.h"
#include "stdlib/work/once.h"

namespace bayes {

/// A formula with the parts that are free of some variables replaced by placeholders.
struct Abstraction {
  Abstraction(const Expr& formula, std::span<const Expr> bound);

  /// The formula with the given values in the placeholders' places, and x in that of the bound `point`.
  [[nodiscard]] Expr with(std::span<const Expr> values, const Expr& point, const Expr& x) const;

  /// What a call of its integral takes: the limits, which are the bound variable's own, then the arguments.
  [[nodiscard]] std::vector<Expr> arguments_over(const Expr& leaf) const;

  Expr body;
  std::vector<VarId> placeholders;
  /// What they replaced.
  std::vector<Expr> arguments;
};

/// What an inner integral reports: its logarithm, or a moment of the first inner variable.
enum class InnerResult { LogIntegral, Mean, Variance };

/// An adaptive integral of exp(body) over its bound variables, as a function of the lower and upper limits of
/// the first of them and then of the placeholders.
class InnerIntegral : public Function {
 public:
  InnerIntegral(Abstraction log_formula, std::vector<Unknown> inner, InnerResult result, double tolerance);

  [[nodiscard]] Estimate at(std::span<const double> args) const override;
  void evaluate(std::span<const double* const> args, std::span<double> out) const override;
  [[nodiscard]] Bounds range() const override;
  [[nodiscard]] Estimate noise() const override;
  [[nodiscard]] double cost() const override { return inner_.size() > 1 ? 1e6 : 1e4; }

  /// Declares a bound on the log integral.
  void limit_to(double most) { most_ = most; }
  /// The integrand of the first inner variable, on the axis of its own scale. The limits must be its own
  /// bounds.
  [[nodiscard]] Profile profile(std::span<const double> args) const;
  [[nodiscard]] Scale scale() const { return inner_[0].scale(); }

 private:
  /// One for each case of the two limits being the variable's own bounds or not.
  [[nodiscard]] const Integrand& integrand(bool has_lower, bool has_upper) const;

  Abstraction log_formula_;
  std::vector<Unknown> inner_;
  InnerResult result_;
  double tolerance_;
  double most_ = kInf;
  mutable std::array<Once, 4> compiled_;
  mutable std::array<std::optional<Integrand>, 4> integrands_;
};

}  // namespace bayes
