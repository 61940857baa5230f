#pragma once

#include "runtime/model/model.h"

namespace bayes {

/// Events that only bound the elements of a vector, as `round(y) == v` or `(y > 0) == z` do, become censored
/// observations of it. Those need no unknown for each row.
Model with_bounds_as_observations(Model model);

}  // namespace bayes
