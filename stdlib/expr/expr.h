#pragma once

// The immutable expression graph that lies under models, densities and questions.
//
// An Expr is one formula applied to size() rows. Its leaves are constants, data columns and random
// variables (one scalar variable for each row); an operand of size 1 is repeated for every row.
// Constructors fold constants, tracking their errors, and simplify, so `log(exp(x))` is `x`.
// A random formula whose rows are all alike, such as `0 * v`, may come out with size 1.
// Truth values are 0 and 1. A missing value is NaN.

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stdlib/expr/indices.h"
#include "stdlib/math/bounds.h"
#include "stdlib/math/estimate.h"

namespace bayes {

/// Identifies one scalar random variable. A vector variable owns a run of ids.
using VarId = int;

enum class Op : std::uint8_t {
  // clang-format off
  Constant, Column, Variable,
  Neg, Square, Sqrt, Exp, Log, Log1p, Expm1, Abs, Floor, Round, Sin, Cos, Lgamma, Logistic, Softplus,
  Log1mexp, Not,
  Add, Sub, Mul, Div, Pow, Min, Max, Weigh, LogAddExp, LogRising, Deviance, Less, LessEqual, Equal, And, Or,
  Select, Call, Sum
  // clang-format on
};

class Expr;
struct Inverse;

/// A pure, thread-safe function of numbers that the graph treats as a black box.
class Function {
 public:
  virtual ~Function() = default;
  /// The value and its error, taking the arguments as exact. NaN for invalid arguments.
  [[nodiscard]] virtual Estimate at(std::span<const double> args) const = 0;
  /// out[i] = f(args[0][i], args[1][i], ...). The default calls at() for each i.
  virtual void evaluate(std::span<const double* const> args, std::span<double> out) const;
  [[nodiscard]] virtual Bounds range() const { return {}; }
  /// Roughly the nanoseconds that one value takes.
  [[nodiscard]] virtual double cost() const { return 200; }
  /// Expressions whose zeros are the places where the call is not smooth.
  [[nodiscard]] virtual std::vector<Expr> kinks(std::span<const Expr> args) const;
  /// The condition under which the arguments are outside the function's domain.
  [[nodiscard]] virtual Expr is_undefined(std::span<const Expr> args) const;
  /// Where a strictly monotone function of one argument takes the value, if that has a formula.
  [[nodiscard]] virtual std::optional<Inverse> inverse(const Expr& value) const;
  /// The derivative of a call of one argument, if it has a formula.
  [[nodiscard]] virtual std::optional<Expr> slope(const Expr& self) const;
  /// The worst error of evaluate() so far: absolute for values up to 1, relative above. Integrals add it.
  [[nodiscard]] virtual Estimate noise() const { return {}; }

 protected:
  /// One value from evaluate(), for the at() of a function that overrides that.
  [[nodiscard]] double evaluate_one(std::span<const double> args) const;
};

/// Says which rows each result of a grouped sum adds up.
struct Grouping;
struct Node;
void intrusive_ptr_add_ref(const Node* node) noexcept;
void intrusive_ptr_release(const Node* node) noexcept;

class Expr {
 public:
  Expr();
  Expr(double value);    // NOLINT(google-explicit-constructor): formulas mix numbers and expressions
  Expr(Estimate value);  // NOLINT(google-explicit-constructor)
  /// Takes over a new node, with the one owner that it starts with.
  explicit Expr(const Node* node) : node_(node, false) {}
  // Inlined, the counting of owners makes every function that builds formulas far larger, and slower to load.
  Expr(const Expr& other) noexcept;
  Expr(Expr&& other) noexcept = default;
  Expr& operator=(const Expr& other) noexcept;
  Expr& operator=(Expr&& other) noexcept;
  ~Expr();

  static Expr column(std::vector<double> values);
  static Expr column(std::shared_ptr<const std::vector<double>> values);
  static Expr column(std::span<const Estimate> values);
  static Expr variable(VarId id, const Bounds& bounds);
  static Expr variables(const Indices& ids, const Bounds& bounds);

  [[nodiscard]] Op op() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::span<const Expr> args() const;
  [[nodiscard]] const Expr& arg(std::size_t i) const { return args()[i]; }
  [[nodiscard]] const Bounds& bounds() const;
  /// Equal formulas have equal hashes, and the hash serves as the formula's identity.
  [[nodiscard]] std::uint64_t hash() const;
  /// The longest path to a leaf. Constructors refuse graphs deeper than kMaxExprDepth.
  [[nodiscard]] int depth() const;
  [[nodiscard]] const Node& node() const { return *node_; }

  /// True for a Constant or a Column: anything free of variables has been folded into one.
  [[nodiscard]] bool is_constant() const { return op() <= Op::Column; }
  [[nodiscard]] bool is(double constant) const;
  /// Of a constant expression. A Constant answers for every row.
  [[nodiscard]] double value(std::size_t row = 0) const;
  [[nodiscard]] Estimate estimate(std::size_t row = 0) const;
  [[nodiscard]] std::span<const double> values() const;
  /// Of a Variable.
  [[nodiscard]] const Indices& ids() const;
  /// Of a Column. Empty if it is exact but for rounding.
  [[nodiscard]] std::span<const double> errors() const;
  /// Null but for a Call.
  [[nodiscard]] const std::shared_ptr<const Function>& function() const;
  /// Null but for a Sum by groups.
  [[nodiscard]] const std::shared_ptr<const Grouping>& grouping() const;

  /// The formula for one row, or for the given rows (from 0). An Expr of size 1 is returned unchanged.
  [[nodiscard]] Expr row(std::size_t i) const;
  [[nodiscard]] Expr rows(const Indices& picked) const;

 private:
  boost::intrusive_ptr<const Node> node_;
};

/// What every kind of node has. node_kinds.h has the rest.
struct Node {
  /// 0 for a node that is never freed.
  mutable std::atomic<std::uint32_t> owners = 1;
  Op op = Op::Constant;
  std::int16_t depth = 0;
  /// The range of the ids used below, so that most searches for a variable stop early.
  VarId lowest = std::numeric_limits<VarId>::max();
  VarId highest = -1;
  std::size_t size = 1;
  std::uint64_t hash = 0;
  std::span<const Expr> args;
  Bounds bounds;
  /// A Constant. A Column keeps its dimension here.
  Estimate constant;
};

inline Op Expr::op() const { return node_->op; }
inline std::size_t Expr::size() const { return node_->size; }
inline std::span<const Expr> Expr::args() const { return node_->args; }
inline const Bounds& Expr::bounds() const { return node_->bounds; }
inline std::uint64_t Expr::hash() const { return node_->hash; }
inline bool Expr::is(double constant) const {
  return op() == Op::Constant && node_->constant.value == constant;
}

/// Whether every row is this constant.
inline bool always(const Expr& x, double constant) {
  return x.is_constant() && x.bounds().lower == constant && x.bounds().upper == constant;
}
inline int Expr::depth() const { return node_->depth; }

inline constexpr int kMaxExprDepth = 2000;

inline bool is_extreme(const Expr& x) { return x.op() == Op::Max || x.op() == Op::Min; }
inline bool is_corner(const Expr& x) { return is_extreme(x) || x.op() == Op::Abs; }

inline bool same(const Expr& a, const Expr& b) { return a.hash() == b.hash(); }

Expr operator-(const Expr& x);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr pow(const Expr& base, const Expr& exponent);
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr square(const Expr& x);
Expr sqrt(const Expr& x);
Expr exp(const Expr& x);
Expr log(const Expr& x);
Expr log1p(const Expr& x);
Expr expm1(const Expr& x);
Expr abs(const Expr& x);
Expr floor(const Expr& x);
/// Halves go to the even neighbour.
Expr round(const Expr& x);
Expr sin(const Expr& x);
Expr cos(const Expr& x);
Expr lgamma(const Expr& x);
Expr logistic(const Expr& x);
Expr logit(const Expr& p);
/// log(1 + exp(x))
Expr softplus(const Expr& x);
/// log(1 - x)
Expr log1m(const Expr& x);
/// log(1 - exp(x)) for x <= 0
Expr log1mexp(const Expr& x);
/// log(exp(a) + exp(b))
Expr log_add_exp(const Expr& a, const Expr& b);
/// weight * x, and 0 where the weight is 0 even if x is infinite or undefined: weigh(k, log(p)).
Expr weigh(const Expr& weight, const Expr& x);
/// lgamma(a + n) - lgamma(a), accurate for huge a.
Expr log_rising(const Expr& a, const Expr& n);
/// x log(x / mean) + mean - x, accurate for x near the mean: the stable core of densities with huge counts.
Expr deviance(const Expr& x, const Expr& mean);

Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr both(const Expr& a, const Expr& b);
Expr either(const Expr& a, const Expr& b);
Expr negation(const Expr& condition);
/// The untaken side may be infinite or undefined.
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

Expr call(std::shared_ptr<const Function> function, std::vector<Expr> args);

/// The total of `rows` rows of x, with whatever does not vary by row moved outside the sum.
Expr sum(const Expr& x, std::size_t rows);
/// One total for each group.
Expr sum(const Expr& x, const std::shared_ptr<const Grouping>& groups);
/// Adds the terms as a balanced tree.
Expr add_all(std::span<const Expr> terms);

/// Builds any operator from Neg to Select.
Expr operate(Op op, std::span<const Expr> args);

}  // namespace bayes
