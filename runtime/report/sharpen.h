#pragma once

// A mode, a minimum or a slope magnifies the posterior's error, so it may need a finer posterior.

#include <functional>

#include "runtime/infer/posterior.h"

namespace bayes {

/// Whichever has the smaller error, or the first if the second is refused.
Estimate better_of(Estimate first, const std::function<Estimate()>& second);

/// The same posterior at a tighter tolerance, as tight as is cheap for answers of that many dimensions.
Posterior sharper(const Posterior& posterior, int dimension);

/// From a sharper posterior, if this one's misses the tolerance.
Estimate posterior_mode(const Posterior& posterior, const Expr& target);

/// A location that is used as a plain value is judged against its own size, which may be far below its
/// spread.
Estimate location_as_value(const Posterior& posterior, const std::function<Estimate(const Posterior&)>& ask);

}  // namespace bayes
