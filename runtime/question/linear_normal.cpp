#include "runtime/question/linear_normal.h"

#include "runtime/infer/graph/factor.h"
#include "runtime/question/given_parents.h"
#include "runtime/question/graph.h"
#include "runtime/question/statistic.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Each takes one analysis.
constexpr std::size_t kMostBatches = 30;
/// In standard deviations. A slope is a difference of two means, so it has their rounding.
constexpr double kMostRounding = 1e-10;

bool is_linear(const Expr& formula) {
  return Degrees([](VarId) { return true; }).of(formula) <= 1;
}

bool is_linear_normal(const Model& model, const Expr& subject, std::span<const VarId> given) {
  const auto is_plain = [&](const auto& variable) {
    const Distribution& law = variable->distribution;
    if (law.is("Normal") && law.args[1].is_constant() && is_linear(law.args[0])) return true;
    return !variable->is_in(subject) &&
           std::ranges::none_of(given, [&](VarId id) { return variable->owns(id); }) &&
           !model.uses(*variable);
  };
  const auto is_value = [](const auto& seen) { return seen->kind == Observation::Kind::Value; };
  return model.events.empty() && model.assumptions.empty() &&
         std::ranges::all_of(model.variables, is_plain) && std::ranges::all_of(model.observations, is_value);
}

/// Runs of the data that are replicates, and so move a posterior alike: their positions, and how many there
/// are.
std::vector<std::pair<std::size_t, std::size_t>> batches_of(const Model& model, const Indices& data,
                                                            const Expr& subject) {
  std::vector<std::pair<std::size_t, std::size_t>> batches;
  for (std::size_t i = 0; i < data.size() && batches.size() <= kMostBatches; i += batches.back().second) {
    const Variable& owner = model.owner(data[i]);
    const bool are_alike = owner.distribution.size() == 1 && !owner.is_in(subject) &&
                           !model.prior_has([&](const Expr& x) { return owner.is_in(x); });
    std::size_t count = 1;
    while (are_alike && i + count < data.size() && owner.owns(data[i + count])) ++count;
    batches.emplace_back(i, count);
  }
  return batches;
}

std::optional<Distribution> law_given(const Posterior& base, const Expr& subject,
                                      const std::vector<VarId>& given) {
  const Analysis analysis(
      base, given, {subject}, [subject](const Posterior& posterior, std::span<const double>) {
        return Analysis::Results{posterior.expectation(subject), posterior.variance(subject)};
      });
  const Model& model = analysis.model();
  const Indices& data = analysis.data();
  const auto batches = batches_of(model, data, subject);
  if (batches.empty() || batches.size() > kMostBatches) return std::nullopt;
  // Typical data lose the fewest digits.
  std::vector<double> centre(data.size());
  std::vector<double> steps;
  const Posterior unseen = base.of(model);
  for (const auto& [first, count] : batches) {
    const Expr leaf = leaf_of(model, data[first]);
    std::fill_n(&centre[first], count, unseen.expectation(leaf).value);
    steps.push_back(std::sqrt(unseen.variance(leaf).value));
  }
  const auto typical = analysis.results(centre);
  if (typical->empty()) return std::nullopt;
  const Estimate sd = sqrt((*typical)[1]);
  Expr mean = (*typical)[0];
  for (std::size_t b = 0; b < batches.size(); ++b) {
    const auto& [first, count] = batches[b];
    std::vector<double> moved = centre;
    std::fill_n(&moved[first], count, centre[first] + steps[b]);
    const auto results = analysis.results(moved);
    if (results->empty()) return std::nullopt;
    const Estimate slope = ((*results)[0] - (*typical)[0]) / Estimate{moved[first] - centre[first]};
    const double rounding = slope.error + kEpsilon * std::abs((*typical)[0].value) / steps[b];
    if (!(rounding * (std::abs(centre[first]) + steps[b]) + sd.error < kMostRounding * sd.value))
      return std::nullopt;
    const Expr rows = Expr::variables(data.pick(Indices::range(static_cast<int>(first), count)),
                                      leaf_of(model, data[first]).bounds());
    mean = mean + Expr(slope) * (sum(rows, count) / static_cast<double>(count) - centre[first]);
  }
  return make("Normal", {mean, sd});
}

}  // namespace

std::optional<Expr> answer_if_linear(const Posterior& base, const Question& question,
                                     const std::vector<VarId>& given, const Expr& point) {
  if (!question.condition.is(1) || !question.other.is_constant()) return std::nullopt;
  const Expr& subject = question.subject;
  const bool compares_two = is_order(subject) && std::ranges::none_of(subject.args(), &Expr::is_constant);
  const Expr form = compares_two ? subject.arg(0) - subject.arg(1) : meeting_point(subject);
  if (form.is_constant() || form.size() > 1 || !is_linear(form) ||
      !is_linear_normal(base.model(), form, given))
    return std::nullopt;
  const auto law = law_given(base, form, given);
  if (!law) return std::nullopt;
  const Expr leaf = Expr::variable(kPlaceholderIds, law->bounds());
  Question about_leaf = question;
  about_leaf.subject = compares_two ? less(leaf, 0.0) : replaced(subject, form, leaf);
  return answer_about(leaf, *law, about_leaf, point);
}

}  // namespace bayes
