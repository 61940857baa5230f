#pragma once

// Integrals over one or two effects in each of many groups. Each outer point gets the cheapest rule that is
// accurate there: Gauss-Hermite, then sinh rules, then adaptive panels.

#include "runtime/infer/space/groups/sinh_passes.h"
#include "runtime/quadrature/bell_rule.h"
#include "stdlib/expr/compiled_function.h"
#include "stdlib/work/once.h"

namespace bayes {

/// Takes two limits, which it ignores, then the outer variables. It totals the groups' results.
class GroupIntegral : public Function {
 public:
  /// `log_density` and the effects' leaves have a row for each group.
  GroupIntegral(Expr log_density, std::span<const Unknown> effects, std::span<const VarId> outer,
                InnerResult result, double tolerance);

  [[nodiscard]] Estimate at(std::span<const double> args) const override;
  void evaluate(std::span<const double* const> args, std::span<double> out) const override;
  [[nodiscard]] Bounds range() const override;
  [[nodiscard]] Estimate noise() const override;
  [[nodiscard]] double cost() const override;

  /// Whether the density is too rugged for any rule but adaptive panels.
  [[nodiscard]] bool needs_panels() const { return !density_; }
  /// Declares a bound on the log integral.
  void limit_to(double most) { most_ = most; }
  /// For a whole density, or an average's terms. Results further below the peak's than this, in logarithms,
  /// need fewer digits in proportion.
  void relax_below(double depth) { depth_ = depth; }

  // Until it is tuned in one of these ways, it keeps to the slower rules, which check themselves. None is
  // thread-safe.

  /// For the search that finds where to tune it, which must follow.
  void be_rough();
  /// Chooses the lowest Gauss-Hermite order that is accurate enough at the outer points of a Tuner, if any
  /// is, and starts later searches from the peak.
  void tune(std::span<const double> points, double allowed_error);
  /// For one group of a tuned integral. A moment weighs the tails more, so the order is higher.
  void tune_like(const GroupIntegral& whole);
  /// For when no typical points are known.
  void skip_hermite();

 private:
  using Outer = std::span<const double* const>;
  using Points = std::vector<std::size_t>;

  [[nodiscard]] double least_important(Outer outer, const Points& points) const;
  /// Makes the result undefined where the effect is within rounding of its prior's location.
  Points resolvable(Outer outer, const Points& points, std::span<double> out) const;
  void choose_order(Outer outer, const Points& points);
  /// Each of these writes the results that it can, and returns the points that are left.
  Points by_hermite(Outer outer, Points points, std::span<double> out) const;
  Points by_sinh(Outer outer, const Points& points, std::span<double> out) const;
  void by_panels(Outer outer, const Points& points, std::span<double> out) const;

  [[nodiscard]] SinhPasses sinh_passes() const;
  [[nodiscard]] const CompiledFunction& panels() const;
  [[nodiscard]] double importance(double value) const;

  Expr log_density_;
  std::vector<Unknown> effects_;
  std::vector<VarId> outer_;
  InnerResult result_;
  double allowed_error_;
  /// The error that the calls in the density bring.
  double inherited_;
  double most_ = kInf;
  /// Whether it divides the density in the effect's own units, and so must break down wherever that does.
  bool is_normaliser_ = false;
  std::optional<double> depth_;
  /// Results below this matter less.
  std::optional<double> important_;
  std::optional<GroupDensity> density_;
  std::vector<GroupStart> starts_;

  bool suits_hermite_ = false;
  /// Empty until an order is found to be accurate enough.
  std::optional<BellRule> rule_;
  /// Whether one step from the starts is usually enough.
  bool is_hasty_ = false;
  /// Set by tuning, which for a later case of the same model can only raise it.
  std::size_t least_order_ = 0;
  double hermite_error_ = 0;
  /// A point that is rougher than this goes on to the next rule.
  double most_roughness_ = kInf;

  mutable Once compiled_;
  mutable std::optional<CompiledFunction> panels_;
};

}  // namespace bayes
