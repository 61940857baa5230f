// If a datum's likelihood has a monotone likelihood ratio in one parameter, a larger value shifts that
// parameter's posterior upwards. If the parameter is also independent of all the others, whatever is seen,
// then every quantity that rises with it shifts upwards too.

#include "runtime/question/trend.h"

#include <array>

#include "runtime/question/graph.h"
#include "runtime/question/statistic.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

Trend times(Trend outer, Trend inner) {
  if (outer == Trend::Flat || inner == Trend::Flat) return Trend::Flat;
  if (outer == Trend::Unknown || inner == Trend::Unknown) return Trend::Unknown;
  return outer == inner ? Trend::Rising : Trend::Falling;
}

Trend plus(Trend a, Trend b) {
  if (a == Trend::Flat || b == Trend::Flat) return a == Trend::Flat ? b : a;
  return a == b ? a : Trend::Unknown;
}

Trend sign(const Expr& x) {
  return x.bounds().lower >= 0 ? Trend::Rising : x.bounds().upper <= 0 ? Trend::Falling : Trend::Unknown;
}

/// Whether it is a quotient of continuous amounts that are never negative, so that a divisor of 0 is only a
/// limit.
bool is_odds(const Expr& x) {
  return std::ranges::all_of(
      x.args(), [](const Expr& arg) { return arg.bounds().lower >= 0 && !arg.bounds().integer; });
}

/// How a node moves with one operand while the others stay.
Trend partial(const Expr& x, std::size_t j) {
  const auto on_truths = [&](Trend trend) { return x.arg(j).bounds().boolean() ? trend : Trend::Unknown; };
  switch (x.op()) {
    // clang-format off
    case Op::Sqrt: case Op::Exp: case Op::Log: case Op::Log1p: case Op::Expm1: case Op::Floor: case Op::Round:
    case Op::Logistic: case Op::Softplus: case Op::Add: case Op::Min: case Op::Max: case Op::LogAddExp:
    case Op::Sum: return Trend::Rising;
    // clang-format on
    case Op::Neg: return Trend::Falling;
    case Op::Square:
    case Op::Abs: return sign(x.arg(0));
    case Op::Sub: return j == 0 ? Trend::Rising : Trend::Falling;
    case Op::Less:
    case Op::LessEqual: return j == 0 ? Trend::Falling : Trend::Rising;
    case Op::Mul: return sign(x.arg(1 - j));
    case Op::Div:
      if (!x.arg(1).bounds().positive() && !x.arg(1).bounds().negative() && !is_odds(x))
        return Trend::Unknown;
      return j == 0 ? sign(x.arg(1)) : times(Trend::Falling, sign(x.arg(0)));
    case Op::Not: return on_truths(Trend::Falling);
    case Op::And:
    case Op::Or: return on_truths(Trend::Rising);
    case Op::Call:
      return Statistic::called_by(x) != nullptr ? Statistic::called_by(x)->trend_in(j) : Trend::Unknown;
    default: return Trend::Unknown;
  }
}

Trend trend_of(const Expr& x, VarId id, NodeMemo<Trend>& known) {
  if (x.args().empty()) return depends_on(x, id) ? Trend::Rising : Trend::Flat;
  return known.get(x, [&] {
    Trend trend = Trend::Flat;
    for (std::size_t j = 0; j < x.args().size() && trend != Trend::Unknown; ++j) {
      const Trend inner = trend_of(x.arg(j), id, known);
      if (inner != Trend::Flat) trend = plus(trend, times(partial(x, j), inner));
    }
    return trend;
  });
}

/// A family whose likelihood ratio is monotone in one stored argument, while the others are constant.
struct OrderedFamily {
  std::string_view name;
  std::size_t argument;
  Trend trend;
};

constexpr std::array kOrderedFamilies = {
    OrderedFamily{"Bernoulli", 0, Trend::Rising},    OrderedFamily{"Binomial", 1, Trend::Rising},
    OrderedFamily{"Poisson", 0, Trend::Rising},      OrderedFamily{"Geometric", 0, Trend::Falling},
    OrderedFamily{"NegBinomial", 1, Trend::Falling}, OrderedFamily{"Normal", 0, Trend::Rising},
    OrderedFamily{"Exponential", 0, Trend::Falling}, OrderedFamily{"Gamma", 1, Trend::Falling}};

/// Whether nothing but the parameter's own childless data tells of it, and `x` uses none of those data.
bool stands_alone(const Model& model, VarId parameter, const Expr& x) {
  const Distribution& prior = model.owner(parameter).distribution;
  if (!prior.is_constant() || prior.joint_size() > 0 || !model.events.empty() || !model.assumptions.empty())
    return false;
  std::vector<VarId> children;
  const auto is_child = [&](VarId id) { return std::ranges::binary_search(children, id); };
  for (const auto& variable : model.variables) {
    const std::vector<VarId> used = parents_of(variable->distribution);
    if (std::ranges::any_of(used, is_child)) return false;
    const auto uses = static_cast<std::size_t>(std::ranges::count(used, parameter));
    if (uses == 0) continue;
    if (uses < used.size() && variable->distribution.joint_size() > 0) return false;
    for (VarId id = variable->first; variable->owns(id); ++id) {
      const std::vector<VarId> own =
          uses == used.size() ? std::vector{parameter} : parents_of(model.distribution_of(id));
      const auto own_uses = static_cast<std::size_t>(std::ranges::count(own, parameter));
      if (own_uses > 0 && own_uses < own.size()) return false;
      if (own_uses > 0) children.push_back(id);
    }
  }
  return std::ranges::none_of(variables_of(x), is_child);
}

}  // namespace

Trend trend_of(const Expr& x, VarId id) {
  NodeMemo<Trend> known;
  return trend_of(x, id, known);
}

Trend posterior_trend(const Model& model, const Expr& x, VarId datum) {
  const Distribution likelihood = model.distribution_of(datum);
  const auto* family =
      std::ranges::find_if(kOrderedFamilies, [&](const auto& f) { return likelihood.is(f.name); });
  const std::vector<VarId> used = parents_of(likelihood);
  if (family == kOrderedFamilies.end() || used.size() != 1) return Trend::Unknown;
  const Expr& argument = likelihood.args[family->argument];
  if (argument.is_constant() || !stands_alone(model, used[0], x)) return Trend::Unknown;
  return times(trend_of(x, used[0]), times(family->trend, trend_of(argument, used[0])));
}

}  // namespace bayes
