// Whether a distribution's arguments are valid: by folding, then by bounds, and last by integrating.

#include <fmt/core.h>

#include "runtime/eval/distributions.h"
#include "runtime/eval/variables.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes::eval {
namespace {

constexpr double kNegligible = 1e-12;
constexpr double kRounding = 1e-13;
constexpr double kRoughTolerance = 1e-2;
constexpr std::size_t kMostRowsTried = 8;
constexpr std::size_t kMostVariablesTried = 30;

/// The rows where a condition is likeliest to fail: the ends, and wherever its data are extreme.
std::vector<std::size_t> telling_rows(const Expr& condition) {
  std::vector<std::size_t> rows = {0};
  const auto add = [&](std::size_t row) {
    if (rows.size() < kMostRowsTried && std::ranges::count(rows, row) == 0) rows.push_back(row);
  };
  visit(condition, [&](const Expr& node) {
    if (node.op() == Op::Column) {
      const auto values = node.values();
      add(std::ranges::min_element(values) - values.begin());
      add(std::ranges::max_element(values) - values.begin());
    }
    return node.size() == condition.size() && node.size() > 1 && node.op() != Op::Sum;
  });
  for (std::size_t i = 1; i <= std::min(condition.size(), kMostRowsTried); ++i) add(condition.size() - i);
  return rows;
}

/// A cdf, or a difference of two, may reach 0 or 1 by rounding, at more places than any rule could follow.
Expr with_room_for_rounding(const Expr& holds) {
  if (holds.op() == Op::And)
    return both(with_room_for_rounding(holds.arg(0)), with_room_for_rounding(holds.arg(1)));
  if (holds.op() != Op::LessEqual) return holds;
  const Expr& low = holds.arg(0);
  const Expr& high = holds.arg(1);
  if (low.is(0) && high.op() == Op::Sub && high.bounds().lower >= -1 - kRounding)
    return less_equal(-kRounding, high);
  return high.is(1) ? less_equal(low, 1 + kRounding) : holds;
}

/// The least that the prior probability of failure can be. A question that is beyond reach counts as 0.
double chance_of_failure(const Evaluator& evaluator, const Expr& holds) {
  if (variables_of(holds).size() > kMostVariablesTried) return 0;
  try {
    const Posterior prior(evaluator.world().model(evaluator.trace.rival, std::span(&holds, 1)).prior(),
                          kRoughTolerance, evaluator.context().fits);
    const Estimate chance = prior.probability(negation(with_room_for_rounding(holds)));
    return chance.value - chance.error > kNegligible ? chance.value : 0;
  } catch (const Refusal&) {
    return 0;
  }
}

/// Whether the argument is one of the usual ways to write an improper prior.
bool is_improper(std::string_view family, double argument) {
  if (argument == 0)
    return family == "Beta" || family == "Gamma" || family == "InvGamma" || family == "Dirichlet";
  return std::isinf(argument);
}

void check_constant(const Evaluator& evaluator, std::string_view family, const std::string& rule,
                    const Expr& holds, const Expr& value) {
  const auto truths = holds.values();
  const auto row = static_cast<std::size_t>(std::ranges::find(truths, 0.0) - truths.begin());
  if (row == truths.size()) return;
  const Expr known = with_observed_values(evaluator.world(), value.row(row));
  const std::string place = holds.size() > 1 ? fmt::format(" for element {}", row + 1) : "";
  if (!known.is_constant()) throw Refusal(fmt::format("{}, but it never is{}", rule, place));
  throw Refusal(fmt::format("{}, but it is {}{}", rule, spell(known.value()), place),
                is_improper(family, known.value())
                    ? "a prior must be proper: for a vague one, write Normal(0, 1000), Beta(0.5, 0.5) or "
                      "LogUniform(0.001, 1000)"
                    : "");
}

}  // namespace

void check_requirements(Evaluator& evaluator, std::string_view family, const Distribution& distribution) {
  for (const Requirement& requirement : distribution.requirements()) {
    Expr holds = requirement.holds;
    if (holds.is(1) || holds.size() == 0) continue;
    const auto& guard = evaluator.guard();
    if (guard && (guard->expr.size() == 1 || holds.size() == 1 || guard->expr.size() == holds.size())) {
      holds = either(negation(guard->expr), holds);
    }
    if (!evaluator.generated) holds = with_observed_values(evaluator.world(), holds);
    const std::string rule =
        fmt::format("the `{}` of {} {}", requirement.parameter, family, requirement.wording);
    if (holds.is_constant()) check_constant(evaluator, family, rule, holds, requirement.value);
    if (holds.is_constant() || holds_by_bounds(holds)) continue;
    if (evaluator.generated || World::is_placeholder(holds.node().highest)) continue;
    for (const std::size_t row : telling_rows(holds)) {
      const Expr one = holds.row(row);
      const double chance = one.is_constant() ? 1 - one.value() : chance_of_failure(evaluator, one);
      if (!(chance > 0)) continue;
      throw Refusal(fmt::format("{}, but the prior breaks this with probability {:.2g}", rule, chance),
                    "check the order of the arguments, restrict the prior, as in `Truncated(Normal(3, 2), "
                    "lower=0)`, or use a link such as "
                    "`exp(...)` or `logistic(...)`");
    }
  }
}

}  // namespace bayes::eval
