// Operators on constants, with running errors.

#include <array>

#include "stdlib/expr/node.h"
#include "stdlib/math/special.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// Longer columns are data: they are taken as exact, and a sum of them allows for their rounding.
constexpr std::size_t kLongestColumnWithErrors = 1024;

double truth(bool condition, double a, double b) {
  return std::isnan(a) || std::isnan(b) ? kNaN : condition ? 1 : 0;
}

bool is_exact(Op op) {
  return op == Op::Floor || op == Op::Round || op == Op::Not || (op >= Op::Less && op <= Op::Or);
}

/// Adds the effect of each operand's error, found by moving that operand.
template <class F>
Estimate carry(Estimate result, std::span<const Estimate> args, std::span<double> point, const F& f) {
  for (std::size_t j = 0; j < args.size(); ++j) {
    result.dimension = std::max(result.dimension, args[j].dimension);
    if (args[j].error == 0 || !std::isfinite(result.value)) continue;
    // A move of a few ulps would measure rounding, so a small error is scaled from a larger move.
    const double step = std::max(args[j].error, 1e-13 * std::abs(args[j].value));
    double change = 0;
    for (const double moved : {args[j].value - step, args[j].value + step}) {
      point[j] = moved;
      const double difference = std::abs(f() - result.value);
      if (std::isfinite(difference)) change = std::max(change, difference);
    }
    point[j] = args[j].value;
    result.error += std::isfinite(step) ? change * (args[j].error / step) : kInf;
  }
  return result;
}

[[gnu::noinline]] Estimate rounded_and_carried(Op op, const std::array<Estimate, 3>& x) {
  std::array<double, 3> point = {x[0].value, x[1].value, x[2].value};
  const auto f = [&] { return compute(op, point[0], point[1], point[2]); };
  const double value = f();
  const bool whole_power = op == Op::Pow && value == std::floor(value) && std::abs(value) < 0x1p53;
  const double ulps = op == Op::LogRising || op == Op::Deviance || op == Op::Lgamma ? 4 : 2;
  const double size = std::abs(value) + (op == Op::LogRising ? std::abs(point[1]) / 4 : 0);
  const double rounding = whole_power || !std::isfinite(value) ? 0 : ulps * kEpsilon * size;
  return carry({value, rounding}, x, point, f);
}

Estimate fold_row(Op op, std::span<const Expr> args, const Function* function, std::size_t row) {
  if (function == nullptr) {
    std::array<Estimate, 3> operands;
    for (std::size_t j = 0; j < args.size(); ++j) operands[j] = args[j].estimate(row);
    return compute_with_error(op, operands[0], operands[1], operands[2]);
  }
  std::vector<Estimate> operands;
  std::vector<double> point;
  for (const Expr& arg : args) {
    operands.push_back(arg.estimate(row));
    point.push_back(arg.value(row));
  }
  return carry(function->at(point), operands, point, [&] { return function->at(point).value; });
}

template <class F>
void fill_rows(std::span<const Expr> args, std::vector<double>& out, const F& f) {
  std::array<const double*, 3> data{};
  std::array<std::size_t, 3> step{};
  for (std::size_t j = 0; j < data.size(); ++j) {
    const Expr& arg = args[std::min(j, args.size() - 1)];
    data[j] = arg.values().data();
    step[j] = arg.size() == 1 ? 0 : 1;
  }
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (i % 65536 == 0) checkpoint();
    out[i] = f(data[0][i * step[0]], data[1][i * step[1]], data[2][i * step[2]]);
  }
}

Expr fold_data(Op op, std::span<const Expr> args, std::size_t rows) {
  std::vector<double> out(rows);
  switch (op) {
    case Op::Add: fill_rows(args, out, [](double a, double b, double) { return a + b; }); break;
    case Op::Sub: fill_rows(args, out, [](double a, double b, double) { return a - b; }); break;
    case Op::Mul: fill_rows(args, out, [](double a, double b, double) { return a * b; }); break;
    default: fill_rows(args, out, [op](double a, double b, double c) { return compute(op, a, b, c); });
  }
  return Expr::column(std::move(out));
}

}  // namespace

double compute(Op op, double a, double b, double c) {
  switch (op) {
    case Op::Neg: return -a;
    case Op::Square: return a * a;
    case Op::Sqrt: return std::sqrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Abs: return std::abs(a);
    case Op::Floor: return std::floor(a);
    case Op::Round: return std::nearbyint(a) + 0.0;  // never -0, which would flip the sign of a quotient
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Lgamma: return log_gamma(a);
    case Op::Logistic: return logistic(a);
    case Op::Softplus: return softplus(a);
    case Op::Log1mexp: return log1mexp(a);
    case Op::Not: return truth(a == 0, a, a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Pow: return std::pow(a, b);
    case Op::Min: return std::isnan(b) ? b : std::min(a, b);
    case Op::Max: return std::isnan(b) ? b : std::max(a, b);
    case Op::Weigh: return a == 0 ? 0 : a * b;
    case Op::LogAddExp:
      return a == b ? a + std::log(2.0) : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
    case Op::LogRising: return b == 0 ? 0 : log_rising(a, b);
    case Op::Deviance: return deviance(a, b);
    case Op::Less: return truth(a < b, a, b);
    case Op::LessEqual: return truth(a <= b, a, b);
    case Op::Equal: return truth(a == b, a, b);
    case Op::And: return a == 0 || b == 0 ? 0 : truth(true, a, b);
    case Op::Or: return std::abs(a) > 0 || std::abs(b) > 0 ? 1 : truth(false, a, b);
    case Op::Select: return std::isnan(a) ? a : a != 0 ? b : c;
    default: return kNaN;
  }
}

Estimate compute_with_error(Op op, const Estimate& a, const Estimate& b, const Estimate& c) {
  const auto with_error = [&](double error) {
    return Estimate{compute(op, a.value, b.value, c.value), error,
                    std::max({a.dimension, b.dimension, c.dimension})};
  };
  switch (op) {
    case Op::Neg: return -a;
    case Op::Square: return a * a;
    case Op::Sqrt: return sqrt(a);
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Weigh: return a.value == 0 ? with_error(0) : a * b;
    case Op::Abs:
    case Op::Min:
    case Op::Max: return with_error(std::max(a.error, b.error));
    case Op::Select: return with_error((a.value != 0 ? b : c).error);
    default: return is_exact(op) ? with_error(0) : rounded_and_carried(op, {a, b, c});
  }
}

Expr fold(Op op, std::span<const Expr> args, const Function* function) {
  std::size_t rows = 1;
  bool uncertain = function != nullptr;
  for (const Expr& arg : args) {
    if (arg.size() != 1) rows = arg.size();
    const Estimate& scalar = arg.node().constant;
    uncertain = uncertain || !arg.errors().empty() || scalar.error > 16 * kEpsilon * std::abs(scalar.value);
  }
  if (rows == 1) return fold_row(op, args, function, 0);
  require_memory(rows * sizeof(double));
  if (function == nullptr && (!uncertain || (rows > kLongestColumnWithErrors &&
                                             std::all_of(args.begin(), args.end(), [](const Expr& arg) {
                                               return arg.node().constant.dimension == 0;
                                             })))) {
    return fold_data(op, args, rows);
  }
  std::vector<Estimate> out(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    if (i % 256 == 0) checkpoint();
    out[i] = fold_row(op, args, function, i);
  }
  return Expr::column(out);
}

}  // namespace bayes
