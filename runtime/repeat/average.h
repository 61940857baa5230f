#pragma once

// Averages over the data sets that a model could generate.

#include "runtime/question/question.h"

namespace bayes {

/// The true values of some parameters. The others follow their priors.
using Truths = std::vector<std::pair<VarId, double>>;

/// `prior` has no observations, and `data` is in increasing order. The quantities are scalar formulas in the
/// model's variables, which may hold statistics of the data. The result is indexed [truths][quantity].
std::vector<std::vector<Estimate>> average_over_data(const Posterior& prior, const std::vector<VarId>& data,
                                                     const std::vector<Expr>& quantities,
                                                     const std::vector<Truths>& truths);

/// As answer(), but a mean or a probability that looks ahead to data not yet seen is averaged over them.
Estimate answer_looking_ahead(const Posterior& posterior, const Question& question, double point);

}  // namespace bayes
