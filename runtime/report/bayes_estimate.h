#pragma once

#include "runtime/report/request.h"

namespace bayes {

/// The loss as a formula. For zero_one it is 1 unless the two are equal.
Expr loss_of(const Loss& loss, const Expr& truth, const Expr& action);

/// The action with the least posterior expected loss. Throws Refusal if there is none.
Estimate bayes_estimate(const Posterior& posterior, const Expr& target, const Loss& loss);

/// The posterior expected loss of the action that bayes_estimate() gave.
Estimate least_expected_loss(const Posterior& posterior, const Expr& target, const Loss& loss, Estimate best);

}  // namespace bayes
