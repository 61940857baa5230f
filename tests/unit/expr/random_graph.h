#pragma once

// Random formulas, each built twice: as an Expr, and as plain arithmetic at a fixed set of points.

#include <random>

#include "stdlib/expr/expr.h"

namespace bayes::test {

struct Operator {
  Op op;
  std::size_t arity;
  bool smooth;
  long double (*plain)(long double, long double, long double);
};

/// Every elementwise operator, written from its definition. NaN outside its domain.
std::span<const Operator> operators();

struct Formula {
  Expr expr;
  /// Row r at point i is values[r * kPoints + i]. The error is what rounding could do, in any order.
  std::vector<Estimate> values;

  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] Estimate at(std::size_t row, std::size_t point) const;
};

/// No multiple of any vector width.
inline constexpr std::size_t kPoints = 11;

/// Variables 0 to 3 are real, positive, a share and a count. The rest form a real vector.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, std::size_t rows);

  /// Applies a random operator to earlier formulas, which therefore share parts.
  Formula grow();
  Formula grow_smoothly();
  /// The same, but sometimes with a call, a total, or totals by group handed back to their rows.
  Formula grow_with_sums();

  /// By the tape: row r at point i is at [r * kPoints + i]. One variable may be moved first.
  [[nodiscard]] std::vector<double> run(const Expr& x, VarId moved = 0, double by = 0) const;
  /// By substituting numbers and folding.
  [[nodiscard]] Expr folded(const Expr& x, std::size_t point) const;

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  double uniform(double lower, double upper);
  void add_variable(const Bounds& bounds, std::size_t rows);
  const Formula& pick();
  Formula combine(const Operator& op);
  Formula total(std::size_t groups);
  Formula keep(const Formula& formula);

  std::mt19937 random_;
  std::size_t rows_;
  std::vector<VarId> ids_;
  std::vector<double> inputs_;
  std::vector<Formula> pool_;
};

/// False where a value is undefined, huge, or at a jump, so that it says nothing.
inline bool is_telling(Estimate x) { return std::abs(x.value) < 1e6 && x.error < 1e-7; }

}  // namespace bayes::test
