#pragma once

#include "runtime/eval/world.h"

namespace bayes::eval {

/// Why the observation is impossible, if it lies outside the variable's support whatever the parameters are.
/// `spelling` has the words for observed text.
std::optional<Refusal> outside_support(const Entry& entry, const Observation& seen, const Array& spelling);

}  // namespace bayes::eval
