#include "runtime/question/given_parents.h"

#include <ranges>

#include "runtime/question/graph.h"
#include "stdlib/distributions/limited_mean.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

/// Whether nothing is known of the variables but through their parents.
bool are_untouched(const Model& model, std::span<const VarId> ids) {
  Model rest = model;
  std::erase_if(rest.variables, [&](const auto& variable) {
    return variable->size == 1 && std::ranges::binary_search(ids, variable->first);
  });
  return std::ranges::all_of(ids, [&](VarId id) { return is_untouched(rest, id); });
}

/// Bayes' rule written out over a few states, as for the chance of a disease after a positive test.
std::optional<Expr> by_states(const Model& model, const Question& question, std::span<const VarId> given,
                              std::span<const VarId> open) {
  constexpr double kMostStates = 64;
  if (question.kind > Question::Kind::Mean || open.size() < 2) return std::nullopt;
  std::array totals = {weigh(question.condition, question.subject), question.condition};
  double states = 1;
  for (const VarId id : std::views::reverse(open)) {
    const Distribution law = model.distribution_of(id);
    const Bounds range = law.bounds();
    states *= range.upper - range.lower + 1;
    const auto is_known = [&](VarId parent) {
      return std::ranges::binary_search(given, parent) || std::ranges::binary_search(open, parent);
    };
    if (!range.integer || law.joint_size() > 0 || states > kMostStates ||
        !std::ranges::all_of(parents_of(law), is_known))
      return std::nullopt;
    for (Expr& total : totals) {
      std::vector<Expr> terms;
      for (double k = range.lower; k <= range.upper; ++k) {
        if (const Expr own = substitute(total, id, k); !own.is(0)) terms.push_back(exp(law.log_pdf(k)) * own);
      }
      total = add_all(terms);
    }
  }
  if (!are_untouched(model, open) || !totals[0].bounds().finite()) return std::nullopt;
  if (question.condition.is(1)) return totals[0];
  return totals[1].bounds().positive() ? std::optional(totals[0] / totals[1]) : std::nullopt;
}

}  // namespace

std::optional<Expr> answer_about(const Expr& leaf, const Distribution& law, const Question& question,
                                 const Expr& point) {
  if (question.kind == Question::Kind::Probability) {
    // Only among whole numbers does a window tell a strict bound from the other kind.
    if (law.has_atoms() && !leaf.bounds().integer) return std::nullopt;
    const auto window = solve_comparisons(question.subject, leaf);
    return window ? std::optional(exp(law.log_between(window->lower, window->upper))) : std::nullopt;
  }
  if (same(question.subject, leaf)) return answer(law, question.kind, point);
  if (question.kind != Question::Kind::Mean) return std::nullopt;
  for (std::size_t j = 0; j < 2 && question.subject.op() == Op::Min; ++j) {
    if (same(question.subject.arg(j), leaf)) return limited_mean(law, question.subject.arg(1 - j));
  }
  const auto line = affine_in(question.subject, leaf.ids()[0]);
  const auto mean = line ? law.mean() : std::nullopt;
  return mean ? std::optional(line->offset + weigh(line->slope, *mean)) : std::nullopt;
}

std::optional<Expr> answer_given_parents(const Model& model, const Question& question,
                                         std::span<const VarId> given, const Expr& point) {
  const auto is_given = [&](VarId id) { return std::ranges::binary_search(given, id); };
  std::vector<VarId> open = variables_of(question.subject);
  std::ranges::copy(variables_of(question.condition), std::back_inserter(open));
  std::erase_if(open, is_given);
  sort_distinct(open);
  if (open.size() != 1 || !question.condition.is(1)) return by_states(model, question, given, open);
  if (!question.other.is_constant()) return std::nullopt;
  const Distribution law = model.distribution_of(open[0]);
  if (law.is_constant() || law.joint_size() > 0 || (law.has_atoms() && !law.discrete()) ||
      !std::ranges::all_of(parents_of(law), is_given) || !is_untouched(model, open[0]))
    return std::nullopt;
  return answer_about(leaf_of(model, open[0]), law, question, point);
}

}  // namespace bayes
