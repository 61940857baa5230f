#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The mean of min(X, limit), as a restricted mean survival is. Nothing without a closed form, or unless the
/// limit is a positive and finite constant.
std::optional<Expr> limited_mean(const Distribution& d, const Expr& limit);

}  // namespace bayes
