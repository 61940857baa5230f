#pragma once

#include "runtime/report/request.h"

namespace bayes {

/// If a custom loss is a fixed cost for each unit too low and another for each unit too high, the probability
/// whose quantile is the best action.
std::optional<double> critical_share(const Loss& loss);

}  // namespace bayes
