#pragma once

#include "runtime/question/question.h"

namespace bayes {

/// The answer as a formula, to a question whose only unknown is a leaf with this law. Nothing without a
/// closed form.
std::optional<Expr> answer_about(const Expr& leaf, const Distribution& law, const Question& question,
                                 const Expr& point);

/// Once its parents are given, a variable that nothing else tells of has its declared distribution. So a
/// question about it is a formula in them. Nothing if it is not that kind of question. `given` is in order.
std::optional<Expr> answer_given_parents(const Model& model, const Question& question,
                                         std::span<const VarId> given, const Expr& point);

}  // namespace bayes
