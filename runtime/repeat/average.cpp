// Discrete data are summed, a few continuous statistics are integrated, and anything else is sampled.
// Parameters without a true value are integrated inside, as a posterior expectation for each data set.

#include "runtime/repeat/average.h"

#include <fmt/core.h>

#include <set>

#include "runtime/question/graph.h"
#include "runtime/question/statistic.h"
#include "runtime/repeat/looks.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kCloseEnough = 1e-9;
constexpr double kTiny = 1e-6;

/// The elements of a vector distribution are kept or dropped together.
std::vector<VarId> used_data(const Model& model, const std::vector<VarId>& data,
                             const std::vector<Expr>& quantities) {
  const auto unit = [&](VarId id) {
    return model.owner(id).distribution.joint_size() > 0 ? model.owner(id).first : id;
  };
  std::vector<VarId> used;
  for (const Expr& quantity : quantities)
    std::ranges::transform(variables_of(quantity), std::back_inserter(used), unit);
  std::ranges::sort(used);
  std::vector<VarId> kept;
  std::ranges::copy_if(data, std::back_inserter(kept),
                       [&](VarId id) { return std::ranges::binary_search(used, unit(id)); });
  return kept;
}

void require_valid(const Variable& variable, const Distribution& distribution) {
  for (const Requirement& requirement : distribution.requirements()) {
    if (!requirement.holds.is_constant() || requirement.holds.bounds().lower > 0) continue;
    throw Refusal(fmt::format("`{}` cannot be generated at these true values: its `{}` {}", variable.name,
                              requirement.parameter, requirement.wording));
  }
  for (const Distribution& part : distribution.parts) require_valid(variable, part);
}

Experiment at_truths(const Experiment& experiment, const Truths& truths) {
  if (truths.empty()) return experiment;
  const auto fix = [&](Expr x) {
    for (const auto& [id, value] : truths) x = substitute(x, id, value);
    return x;
  };
  Model model = experiment.generator.model();
  for (auto& variable : model.variables) {
    const auto is_own = [&](const auto& truth) { return variable->owns(truth.first); };
    if (const auto count = static_cast<std::size_t>(std::ranges::count_if(truths, is_own));
        count > 0 && count < variable->distribution.joint_size()) {
      throw Refusal(
          fmt::format("the elements of `{}` depend on each other, so `at` must fix them all", variable->name),
          fmt::format("write `at {} = [...]`", variable->name));
    }
    Variable fixed = *variable;
    fixed.distribution = fixed.distribution.map(fix);
    if (fixed.distribution.hash() == variable->distribution.hash()) continue;
    require_valid(fixed, fixed.distribution);
    variable = std::make_shared<const Variable>(std::move(fixed));
  }
  std::ranges::transform(model.assumptions, model.assumptions.begin(), fix);
  // A truth may lie outside the analysis prior, as on the boundary of `assume a < b`.
  std::erase_if(model.assumptions, [](const Expr& assumption) { return assumption.is_constant(); });
  Experiment fixed{experiment.generator.of(std::move(model)), experiment.data, experiment.quantities};
  std::ranges::transform(fixed.quantities, fixed.quantities.begin(), fix);
  return fixed;
}

bool has_statistic(const Expr& x) {
  bool found = false;
  visit(x, [&](const Expr& node) { return !(found = found || Statistic::called_by(node) != nullptr); });
  return found;
}

/// The expectation of the quantity given the data.
Expr given_data(const Experiment& experiment, const Expr& quantity) {
  if (std::ranges::includes(experiment.data, variables_of(quantity))) return quantity;
  return answer_given(experiment.generator, {Question::Kind::Mean, quantity}, experiment.data, 0.0,
                      answer_looking_ahead);
}

std::optional<std::vector<Estimate>> sum_if_discrete(const Experiment& experiment) {
  const Model& model = experiment.generator.model();
  if (std::ranges::all_of(experiment.data,
                          [&](VarId id) { return model.owner(id).distribution.discrete(); })) {
    Experiment discrete = experiment;
    for (Expr& quantity : discrete.quantities) quantity = given_data(experiment, quantity);
    return sum_over_data(discrete);
  }
  return std::nullopt;
}

/// The variables that the statistics in a formula are functions of.
std::vector<VarId> awaited_data(const Expr& x) {
  std::set<VarId> ids;
  visit(x, [&](const Expr& node) {
    const Statistic* statistic = Statistic::called_by(node);
    for (std::size_t j = 0; statistic != nullptr && j < statistic->analysis().data().size(); ++j) {
      std::ranges::copy(variables_of(node.arg(j)), std::inserter(ids, ids.end()));
    }
    return true;
  });
  return {ids.begin(), ids.end()};
}

/// Nothing if that is beyond reach.
std::optional<Estimate> integrate(const Experiment& experiment, const Expr& quantity) {
  try {
    if (!has_statistic(quantity)) return answer(experiment.generator, {Question::Kind::Mean, quantity});
    const Expr of_data = given_data(experiment, quantity);
    const auto quick = integrate_scores(experiment, of_data);
    // The scores do not reach the far tails, where a tiny probability has its leading digits.
    if (experiment.data.size() > 1 ||
        (quick && (std::abs(quick->value) > kTiny || of_data.bounds().lower < 0)))
      return quick;
    return answer(experiment.generator, {Question::Kind::Mean, of_data});
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

std::vector<Estimate> average(const Experiment& experiment) {
  if (auto sums = sum_if_discrete(experiment)) {
    // A sum may have cut a long tail short, where a closed form has none to cut.
    for (std::size_t q = 0; q < sums->size(); ++q) {
      Estimate& sum = (*sums)[q];
      if (has_statistic(experiment.quantities[q]) ||
          sum.error <= kCloseEnough * std::max(1.0, std::abs(sum.value)))
        continue;
      if (const auto other = integrate(experiment, experiment.quantities[q]);
          other && other->error < sum.error)
        sum = *other;
    }
    return *sums;
  }
  std::vector<Estimate> integrals;
  for (const Expr& quantity : experiment.quantities) {
    const auto integral = integrate(experiment, quantity);
    if (!integral) {
      std::vector<Estimate> sampled = sample_data(experiment);
      std::ranges::copy(integrals, sampled.begin());
      return sampled;
    }
    integrals.push_back(*integral);
  }
  return integrals;
}

/// Outside a Batch, rounding would settle a rule that rests on its limit, as P(b > a) > 0.5 does for equal
/// counts.
Question with_room_for_ties(Question question) {
  constexpr double kRounding = 1e-12;
  for (Expr* formula : {&question.subject, &question.other, &question.condition}) {
    *formula = rewrite(*formula, [](const Expr& x) -> std::optional<Expr> {
      const auto is_count = [](const Expr& y) { return y.op() == Op::Variable && y.bounds().integer; };
      if (!is_order(x) || !has_statistic(x) || !any_node(x, is_count)) return std::nullopt;
      const Expr& limit = x.arg(x.arg(0).is_constant() ? 0 : 1);
      const Expr room = (x.op() == Op::Less ? kRounding : -kRounding) * abs(limit);
      return with_args(x, {x.arg(0) + room, x.arg(1)});
    });
  }
  return question;
}

}  // namespace

std::vector<std::vector<Estimate>> average_over_data(const Posterior& prior, const std::vector<VarId>& data,
                                                     const std::vector<Expr>& quantities,
                                                     const std::vector<Truths>& truths) {
  const Experiment experiment =
      with_sufficient_statistics({prior, used_data(prior.model(), data, quantities), quantities});
  const std::optional<Looks> looks = as_looks(experiment);
  std::vector<std::vector<Estimate>> averages(truths.size());
  parallel_for(truths.size(), [&](std::size_t i) {
    auto sums = looks ? sum_over_paths({at_truths(looks->experiment, truths[i]), looks->arms}) : std::nullopt;
    averages[i] = sums ? std::move(*sums) : average(at_truths(experiment, truths[i]));
  });
  return averages;
}

Estimate answer_looking_ahead(const Posterior& posterior, const Question& question, double point) {
  const bool is_spread = question.kind == Question::Kind::Variance || question.kind == Question::Kind::Sd;
  if (is_spread && question.condition.is(1) && has_statistic(question.subject)) {
    const auto mean_of = [&](const Expr& x) {
      return answer_looking_ahead(posterior, {Question::Kind::Mean, x}, 0);
    };
    if (const Estimate mean = mean_of(question.subject); std::isfinite(mean.value)) {
      const Estimate variance =
          mean_of(square(question.subject - mean.value)) + Estimate{0, mean.error * mean.error};
      return question.kind == Question::Kind::Sd ? sqrt(variance) : variance;
    }
  }
  const bool averages = question.kind == Question::Kind::Mean || question.kind == Question::Kind::Probability;
  const auto subject = averages && question.condition.is(1) && has_statistic(question.subject)
                           ? with_values_seen(posterior.model(), question.subject)
                           : std::nullopt;
  if (!subject) return answer(posterior, with_room_for_ties(question), point);
  if (subject->is_constant()) return subject->estimate();
  const std::vector<VarId> awaited = awaited_data(*subject);
  if (awaited.empty()) return answer(posterior, {question.kind, *subject});
  const Experiment experiment = with_sufficient_statistics({posterior, awaited, {*subject}});
  const std::optional<Looks> looks = as_looks(experiment);
  if (const auto sums = looks ? sum_over_paths(*looks) : std::nullopt) return sums->front();
  if (const auto sums = sum_if_discrete(experiment)) return sums->front();
  if (const auto integral = integrate(experiment, experiment.quantities.front())) return *integral;
  return answer(experiment.generator, {question.kind, experiment.quantities.front()});
}

}  // namespace bayes
