#pragma once

#include <functional>

#include "runtime/question/question.h"

namespace bayes {

/// A mean, variance or standard deviation of a sum, product or quotient of quantities that no data can tie
/// together, from the moments of each. Those depend on fewer data, so they are needed for far fewer data
/// sets. Nothing for another question.
std::optional<Expr> from_independent_terms(const Model& model, const Question& question,
                                           const std::function<Expr(const Question&)>& ask);

}  // namespace bayes
