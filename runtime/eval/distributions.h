#pragma once

#include "runtime/eval/evaluator.h"

namespace bayes::eval {

/// Evaluates a call of a distribution, and refuses arguments that are invalid or may be.
Sampling build_sampling(Evaluator& evaluator, const lang::Term& call, const CatalogueEntry& family);

/// Refuses a requirement that fails, or that fails with a prior probability above 1e-12.
void check_requirements(Evaluator& evaluator, std::string_view family, const Distribution& distribution);

}  // namespace bayes::eval
