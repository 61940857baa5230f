#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The mean of min(X, limit), as a restricted mean survival is, for a positive and finite limit. Nothing
/// without a closed form.
std::optional<Expr> limited_mean(const Distribution& d, const Expr& limit);

}  // namespace bayes
