#include "runtime/repeat/best_arm.h"

#include <map>
#include <numeric>

#include "runtime/repeat/batch.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// The operands of a chain, joined by the variable that they use. Constants are under -1.
std::optional<std::map<VarId, Expr>> operands_by_variable(const Expr& chain) {
  std::map<VarId, Expr> operands;
  bool are_apart = true;
  visit(chain, [&](const Expr& x) {
    if (x.op() == chain.op()) return true;
    const auto [known, is_new] = operands.try_emplace(x.node().highest, x);
    if (!is_new) known->second = with_args(chain, {known->second, x});
    are_apart = are_apart && (x.is_constant() || x.node().lowest == x.node().highest);
    return false;
  });
  return are_apart ? std::optional(operands) : std::nullopt;
}

struct Outcome {
  double value;
  double mass;
  std::size_t arm;
};

/// Of the greatest of several independent arms.
double mean_of_best(std::vector<Outcome> outcomes, std::size_t arms) {
  std::ranges::sort(outcomes, {}, &Outcome::value);
  std::vector<double> reached(arms);
  double mean = 0;
  for (const auto& [value, mass, arm] : outcomes) {
    double chance = mass;
    for (std::size_t other = 0; other < arms; ++other) chance *= other == arm ? 1 : reached[other];
    mean += chance * value;
    reached[arm] += mass;
  }
  return mean;
}

}  // namespace

std::optional<Total> sum_best_arm(const Expr& quantity, const Axes& axes) {
  Combination whole;
  whole.add(quantity);
  if (axes.size() < 3 || whole.terms.size() != 1 || !is_extreme(whole.terms[0].atom)) return std::nullopt;
  const auto& [chain, coefficient] = whole.terms[0];
  const auto operands = operands_by_variable(chain);
  if (!operands) return std::nullopt;
  const double sign = chain.op() == Op::Max ? 1 : -1;
  std::vector<Outcome> outcomes;
  // A change in any one arm moves the best by no more.
  Estimate doubt;
  double largest = 0;
  double mass_error = 0;
  for (std::size_t arm = 0; const auto& [id, operand] : *operands) {
    const DataAxis axis = id < 0 ? DataAxis{id, {0}, {{1}}} : *std::ranges::find(axes, id, &DataAxis::id);
    Batch batch(axis.values.size());
    batch.set(id, Expr::column(axis.values));
    const Expr values = batch.evaluate(operand);
    for (std::size_t i = 0; i < axis.values.size(); ++i) {
      const Estimate value = values.estimate(i);
      const Estimate& mass = axis.masses[i];
      if (!std::isfinite(value.value)) return std::nullopt;
      outcomes.push_back({sign * value.value, mass.value, arm});
      largest = std::max(largest, std::abs(value.value));
      mass_error += mass.error + 4 * kEpsilon * mass.value;
      doubt = doubt + Estimate{0, mass.value * value.error, std::max(value.dimension, mass.dimension)};
    }
    ++arm;
  }
  const double best = sign * mean_of_best(std::move(outcomes), operands->size());
  const Estimate mean = Estimate{best, mass_error * largest} + doubt;
  return Total{whole.constant.estimate() + coefficient * mean, std::abs(coefficient.value) * largest};
}

}  // namespace bayes
