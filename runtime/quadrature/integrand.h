#pragma once

#include <optional>

#include "runtime/quadrature/crossings.h"
#include "runtime/quadrature/separated.h"
#include "runtime/quadrature/surrogate.h"
#include "stdlib/expr/tape.h"
#include "stdlib/work/once.h"

namespace bayes {

/// One direction of an integral: the whole real line, or a run of whole numbers.
struct Axis {
  VarId id = 0;
  bool discrete = false;
  double lower = -kInf;
  double upper = kInf;
  /// Where to start looking, and how widely. Neither need be right.
  double centre = 0;
  double spread = 1;
};

/// The logarithm of a function to integrate, compiled, with what its formula tells of its shape.
class Integrand {
 public:
  Integrand(const Expr& log_density, std::vector<Axis> axes);

  [[nodiscard]] std::size_t dimension() const { return axes_.size(); }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<VarId>& ids() const { return ids_; }
  [[nodiscard]] const Expr& formula() const { return formula_; }
  /// The magnitude of the largest constant that the formula adds.
  [[nodiscard]] double largest_constant() const { return largest_constant_; }
  /// Nanoseconds for each point.
  [[nodiscard]] double cost() const { return tape_.cost() + 2; }

  /// Coordinate j of point i is points[j * count + i]. Undefined values come out as -inf, with an infinite
  /// error.
  void operator()(const double* points, std::size_t count, double* log_values,
                  double* errors = nullptr) const;
  [[nodiscard]] BatchFunction function() const { return std::cref(*this); }

  /// From now on, answers near the peak from a surrogate, if that saves time. Returns the error that this
  /// adds.
  double approximate_near(const Peak& peak, double tolerance);

  /// Null if that would not save time.
  [[nodiscard]] const SeparatedFormula* separated() const;

  /// Whether the terms along a discrete axis may vanish and come back, or swing, so that none can be skipped.
  [[nodiscard]] bool is_irregular() const { return shape().is_irregular; }
  /// Where the function jumps or has a corner.
  [[nodiscard]] const Crossings& kinks(std::size_t axis) const;
  /// Where a squared term vanishes, which is where a narrow peak could hide.
  [[nodiscard]] const Crossings& landmarks(std::size_t axis) const { return shape().landmarks[axis]; }

 private:
  struct Shape {
    std::vector<Crossings> kinks;
    std::vector<Crossings> landmarks;
    bool is_irregular = false;
  };
  [[nodiscard]] const Shape& shape() const;
  void evaluate_with_errors(const double* points, std::size_t count, double* log_values,
                            double* errors) const;

  Expr formula_;
  std::vector<Axis> axes_;
  std::vector<VarId> ids_;
  Tape tape_;
  double largest_constant_ = 0;
  std::optional<Surrogate> surrogate_;
  mutable Once shape_known_;
  mutable Shape shape_;
  /// The kinks along discrete axes, which few sums need.
  mutable Once steps_known_;
  mutable std::vector<Crossings> steps_;
  mutable Once separation_known_;
  mutable std::optional<SeparatedFormula> separated_;
  /// The formula, then the total of its terms' magnitudes, which sets its rounding.
  mutable Once sizes_compiled_;
  mutable std::optional<Tape> with_sizes_;
};

/// The terms of either sign that a formula squares, such as residuals, without their scales.
std::vector<Expr> squared_terms(const Expr& formula, std::size_t most_rows);

/// The error that the calls in a formula bring to it.
Estimate noise_of(const Expr& formula);
Estimate noise_of_logarithm(const Expr& formula);

}  // namespace bayes
