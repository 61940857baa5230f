#pragma once

#include "runtime/question/question.h"

namespace bayes {

/// What the answer will be once the variables are seen, as a formula, if the model is linear and normal with
/// known spreads. Then a posterior is normal, and the data move only its mean.
std::optional<Expr> answer_if_linear(const Posterior& base, const Question& question,
                                     const std::vector<VarId>& given, const Expr& point);

}  // namespace bayes
