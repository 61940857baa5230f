#pragma once

#include "runtime/model/model.h"

namespace bayes {

/// Events that only bound one element each, as `round(y) == v` or `(y > 0) == z` do, become censored
/// observations. Those need no unknown for each row.
Model with_bounds_as_observations(Model model);

}  // namespace bayes
