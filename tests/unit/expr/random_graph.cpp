#include "tests/unit/expr/random_graph.h"

#include <array>

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/tape.h"

namespace bayes::test {
namespace {

using Real = long double;

constexpr double kRounding = 1e-13;

// clang-format off
constexpr Operator kOperators[] = {
    {Op::Neg, 1, true, [](Real a, Real, Real) { return -a; }},
    {Op::Square, 1, true, [](Real a, Real, Real) { return a * a; }},
    {Op::Sqrt, 1, true, [](Real a, Real, Real) { return std::sqrt(a); }},
    {Op::Exp, 1, true, [](Real a, Real, Real) { return std::exp(a); }},
    {Op::Log, 1, true, [](Real a, Real, Real) { return std::log(a); }},
    {Op::Log1p, 1, true, [](Real a, Real, Real) { return std::log1p(a); }},
    {Op::Expm1, 1, true, [](Real a, Real, Real) { return std::expm1(a); }},
    {Op::Abs, 1, false, [](Real a, Real, Real) { return std::abs(a); }},
    {Op::Floor, 1, false, [](Real a, Real, Real) { return std::floor(a); }},
    {Op::Round, 1, false, [](Real a, Real, Real) { return std::nearbyint(a); }},
    {Op::Sin, 1, true, [](Real a, Real, Real) { return std::sin(a); }},
    {Op::Cos, 1, true, [](Real a, Real, Real) { return std::cos(a); }},
    {Op::Lgamma, 1, true, [](Real a, Real, Real) { return a > 0 ? std::lgamma(a) : kNaN; }},
    {Op::Logistic, 1, true, [](Real a, Real, Real) { return 1 / (1 + std::exp(-a)); }},
    {Op::Softplus, 1, true, [](Real a, Real, Real) { return std::log1p(std::exp(a)); }},
    {Op::Log1mexp, 1, true, [](Real a, Real, Real) { return std::log(-std::expm1(a)); }},
    {Op::Not, 1, false, [](Real a, Real, Real) -> Real { return a == 0; }},
    {Op::Add, 2, true, [](Real a, Real b, Real) { return a + b; }},
    {Op::Sub, 2, true, [](Real a, Real b, Real) { return a - b; }},
    {Op::Mul, 2, true, [](Real a, Real b, Real) { return a * b; }},
    {Op::Div, 2, true, [](Real a, Real b, Real) { return a / b; }},
    {Op::Pow, 2, true, [](Real a, Real b, Real) { return std::pow(a, b); }},
    {Op::Min, 2, false, [](Real a, Real b, Real) { return std::min(a, b); }},
    {Op::Max, 2, false, [](Real a, Real b, Real) { return std::max(a, b); }},
    {Op::Weigh, 2, true, [](Real a, Real b, Real) { return a * b; }},
    {Op::LogAddExp, 2, true, [](Real a, Real b, Real) { return std::log(std::exp(a) + std::exp(b)); }},
    {Op::LogRising, 2, true, [](Real a, Real b, Real) { return a > 0 && a + b > 0 ? std::lgamma(a + b) - std::lgamma(a) : kNaN; }},
    {Op::Deviance, 2, true, [](Real a, Real b, Real) { return a > 0 && b > 0 ? a * std::log(a / b) + b - a : kNaN; }},
    {Op::Less, 2, false, [](Real a, Real b, Real) -> Real { return a < b; }},
    {Op::LessEqual, 2, false, [](Real a, Real b, Real) -> Real { return a <= b; }},
    {Op::Equal, 2, false, [](Real a, Real b, Real) -> Real { return a == b; }},
    {Op::And, 2, false, [](Real a, Real b, Real) -> Real { return a != 0 && b != 0; }},
    {Op::Or, 2, false, [](Real a, Real b, Real) -> Real { return a != 0 || b != 0; }},
    {Op::Select, 3, false, [](Real a, Real b, Real c) { return a != 0 ? b : c; }}};
// clang-format on

constexpr Operator kHypot{Op::Call, 2, true, [](Real a, Real b, Real) { return std::hypot(a, b); }};

struct Hypot : Function {
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    return {std::hypot(args[0], args[1])};
  }
};

const Operator& operator_for(Op op) { return *std::ranges::find(kOperators, op, &Operator::op); }

bool takes_truth(Op op, std::size_t operand) {
  return op == Op::Not || op == Op::And || op == Op::Or || (op == Op::Select && operand == 0);
}

Estimate plainly(const Operator& op, const std::array<Estimate, 3>& x) {
  if (!std::ranges::all_of(x, is_telling)) return {kNaN};
  const double gap = std::abs(x[0].value - x[1].value);
  if (op.op == Op::Equal && gap < x[0].error + x[1].error) return {kNaN};
  const Real value = op.plain(x[0].value, x[1].value, x[2].value);
  const bool is_exact = !op.smooth && value == std::floor(value);
  Real error = is_exact ? 0 : kRounding * (1 + std::abs(value) + std::abs(x[0].value) + std::abs(x[1].value));
  for (std::size_t j = 0; j < op.arity; ++j) {
    for (const double side : {-1, 1}) {
      std::array<Real, 3> moved = {x[0].value, x[1].value, x[2].value};
      moved[j] += side * x[j].error;
      error += std::abs(op.plain(moved[0], moved[1], moved[2]) - value) / 2;
    }
  }
  return {static_cast<double>(value), static_cast<double>(error)};
}

}  // namespace

std::span<const Operator> operators() { return kOperators; }

std::size_t Formula::rows() const { return values.size() / kPoints; }

Estimate Formula::at(std::size_t row, std::size_t point) const {
  return values[row % rows() * kPoints + point];
}

RandomGraph::RandomGraph(unsigned seed, std::size_t rows) : random_(seed), rows_(rows) {
  for (const double constant : {0.0, 1.0, -1.0, 2.0, 0.5, uniform(-3, 3)})
    pool_.push_back({constant, std::vector<Estimate>(kPoints, {constant})});
  std::vector<double> data(rows);
  Formula column;
  for (double& x : data) {
    x = std::floor(uniform(-2, 6)) / 2;
    column.values.insert(column.values.end(), kPoints, {x});
  }
  column.expr = Expr::column(data);
  pool_.push_back(column);
  for (const Bounds& bounds :
       {Bounds::open(-kInf, kInf), Bounds::open(0, kInf), Bounds::open(0, 1), Bounds::whole(0, 5)})
    add_variable(bounds, 1);
  add_variable(Bounds::open(-kInf, kInf), rows);
}

double RandomGraph::uniform(double lower, double upper) {
  return lower + (upper - lower) * (static_cast<double>(random_()) + 0.5) / 0x1p32;
}

void RandomGraph::add_variable(const Bounds& bounds, std::size_t rows) {
  Formula leaf{Expr::variables(Indices::range(static_cast<VarId>(ids_.size()), rows), bounds), {}};
  for (std::size_t row = 0; row < rows; ++row) ids_.push_back(static_cast<VarId>(ids_.size()));
  for (std::size_t i = 0; i < rows * kPoints; ++i) {
    const double x = uniform(std::max(bounds.lower, -3.0), std::min(bounds.upper, 5.0));
    inputs_.push_back(bounds.integer ? std::round(x) : x);
    leaf.values.push_back({inputs_.back()});
  }
  pool_.push_back(leaf);
}

/// Recent formulas are favoured, so that graphs get deep.
const Formula& RandomGraph::pick() {
  return pool_[pool_.size() - 1 - below(below(2) == 0 ? 4 : pool_.size())];
}

Formula RandomGraph::combine(const Operator& op) {
  std::vector<Formula> operands;
  std::vector<Expr> args;
  std::size_t rows = 1;
  for (std::size_t j = 0; j < op.arity; ++j) {
    operands.push_back(takes_truth(op.op, j) ? combine(operator_for(below(2) == 0 ? Op::Less : Op::LessEqual))
                                             : pick());
    args.push_back(operands[j].expr);
    rows = std::max(rows, operands[j].rows());
  }
  Formula result{op.op == Op::Call ? call(std::make_shared<Hypot>(), args) : operate(op.op, args), {}};
  for (std::size_t i = 0; i < rows * kPoints; ++i) {
    std::array<Estimate, 3> x;
    for (std::size_t j = 0; j < op.arity; ++j) x[j] = operands[j].at(i / kPoints, i % kPoints);
    result.values.push_back(plainly(op, x));
  }
  return result;
}

Formula RandomGraph::total(std::size_t groups) {
  const Formula terms = pick();
  std::vector<int> group_of_row(rows_);
  std::vector<Estimate> totals(groups * kPoints);
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::size_t group = below(groups);
    group_of_row[row] = static_cast<int>(group);
    for (std::size_t i = 0; i < kPoints; ++i) {
      Estimate& so_far = totals[group * kPoints + i];
      so_far = plainly(operator_for(Op::Add), {so_far, terms.at(row, i), {}});
    }
  }
  if (groups == 1) return {sum(terms.expr, rows_), totals};
  Formula result{
      sum(terms.expr, std::make_shared<Grouping>(group_of_row, groups)).rows(Indices(group_of_row)), {}};
  for (const int group : group_of_row)
    std::copy_n(&totals[group * kPoints], kPoints, std::back_inserter(result.values));
  return result;
}

Formula RandomGraph::keep(const Formula& formula) {
  if (std::ranges::any_of(formula.values, is_telling)) pool_.push_back(formula);
  return formula;
}

Formula RandomGraph::grow() {
  // Most simplifications are of arithmetic, exp and log.
  constexpr std::array kCommon = {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Neg, Op::Exp, Op::Log};
  return keep(combine(below(2) == 0 ? operator_for(kCommon[below(kCommon.size())])
                                    : kOperators[below(std::size(kOperators))]));
}

Formula RandomGraph::grow_smoothly() {
  const Operator& op = kOperators[below(std::size(kOperators))];
  return keep(op.smooth       ? combine(op)
              : below(4) == 0 ? total(1)
                              : combine(below(4) == 0 ? kHypot : operator_for(Op::Mul)));
}

Formula RandomGraph::grow_with_sums() {
  switch (below(8)) {
    case 0: return keep(total(1));
    case 1: return keep(total(3));
    case 2: return keep(combine(kHypot));
    default: return grow();
  }
}

std::vector<double> RandomGraph::run(const Expr& x, VarId moved, double by) const {
  std::vector<double> inputs = inputs_;
  for (std::size_t i = 0; i < kPoints; ++i) inputs[moved * kPoints + i] += by;
  return Tape({&x, 1}, ids_).run(inputs, kPoints);
}

Expr RandomGraph::folded(const Expr& x, std::size_t point) const {
  return substitute(x, [&](VarId id) { return Expr(inputs_[id * kPoints + point]); });
}

}  // namespace bayes::test
