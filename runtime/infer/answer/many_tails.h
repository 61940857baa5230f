#pragma once

#include "runtime/infer/plan/scene.h"
#include "stdlib/expr/solve.h"

namespace bayes {

/// Given its parents.
Expr log_chance_of(const Link& link, const Window& window);

/// Integrates out at one stroke every childless link that the target only bounds, without regard to the
/// others, as "all of 500 new units survive" does. False if there are not many.
bool take_many_tails(Scene& scene);

}  // namespace bayes
