#pragma once

// Adaptive Gauss-Hermite integrals over one or two effects in each of many groups (Liu and Pierce 1994). At
// each outer point, Newton's method finds every group's peak and curvature, and the rule is placed there.

#include "runtime/infer/space/hermite_frames.h"
#include "runtime/infer/space/inner_integral.h"
#include "runtime/quadrature/bell_rule.h"

namespace bayes {

/// Takes two limits, which it ignores, then the outer variables. It totals the groups' results.
class HermiteIntegral : public Function {
 public:
  /// `log_density` and the effects' leaves have a row for each group.
  HermiteIntegral(const Expr& log_density, std::span<const Unknown> effects, std::span<const VarId> outer,
                  InnerResult result, std::size_t order);

  [[nodiscard]] Estimate at(std::span<const double> args) const override;
  void evaluate(std::span<const double* const> args, std::span<double> out) const override;
  [[nodiscard]] Bounds range() const override;
  [[nodiscard]] Estimate noise() const override {
    return {0, noise_ + inherited_, static_cast<int>(effects_)};
  }
  [[nodiscard]] double cost() const override;

  /// Chooses the lowest order that is accurate enough at the outer points of a Tuner, and starts
  /// later searches from the peak. False if no order is. Not thread-safe.
  bool tune(std::span<const double> points, double allowed_error);
  /// Declares a bound on the log integral.
  void limit_to(double most) { most_ = most; }
  [[nodiscard]] std::size_t order() const { return rule_.nodes.size(); }

 private:
  class Batch;
  /// What is free of the effects is computed once for each outer point, and feeds the rest.
  struct Tapes {
    Tape shared;
    Tape groups;
  };
  static Tapes compile(const Expr& log_density, std::span<const Unknown> effects,
                       std::span<const VarId> outer);

  std::size_t groups_;
  std::size_t effects_;
  std::size_t outer_;
  InnerResult result_;
  Scale first_scale_;
  Tapes tapes_;
  BellRule rule_;
  /// The error that the calls in the density bring.
  double inherited_;
  std::vector<HermiteFrame> starts_;
  /// Whether one step from the starts is usually enough.
  bool is_hasty_ = false;
  /// Set by tuning, which for a later case of the same model can only raise it.
  std::size_t least_order_ = 0;
  double noise_ = 0;
  double most_ = kInf;
};

/// An order that is clearly more accurate than this one.
std::size_t next_order(std::size_t order);

/// Kinks spoil the rule, and heavy tails or mixtures can give a group two peaks.
bool suits_hermite(const Expr& log_density, std::span<const Unknown> effects);

}  // namespace bayes
