#include "runtime/question/given_parents.h"

#include "runtime/question/graph.h"
#include "stdlib/distributions/limited_mean.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {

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
    const Expr& limit = question.subject.arg(1 - j);
    if (same(question.subject.arg(j), leaf) && limit.is_constant() && limit.bounds().positive() &&
        limit.bounds().finite())
      return limited_mean(law, limit);
  }
  const auto line = affine_in(question.subject, leaf.ids()[0]);
  const auto mean = line ? law.mean() : std::nullopt;
  return mean ? std::optional(line->offset + weigh(line->slope, *mean)) : std::nullopt;
}

std::optional<Expr> answer_given_parents(const Model& model, const Question& question,
                                         std::span<const VarId> given, const Expr& point) {
  const auto is_given = [&](VarId id) { return std::ranges::binary_search(given, id); };
  std::vector<VarId> open = variables_of(question.subject);
  std::erase_if(open, is_given);
  if (open.size() != 1 || !question.condition.is(1) || !question.other.is_constant()) return std::nullopt;
  const Distribution law = model.distribution_of(open[0]);
  if (law.is_constant() || law.joint_size() > 0 || (law.has_atoms() && !law.discrete()) ||
      !std::ranges::all_of(parents_of(law), is_given) || !is_untouched(model, open[0]))
    return std::nullopt;
  return answer_about(leaf_of(model, open[0]), law, question, point);
}

}  // namespace bayes
