#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The values of a categorical distribution as a column, if they are known and the same in every row.
std::optional<Expr> listed_values(const Distribution& law);

}  // namespace bayes
