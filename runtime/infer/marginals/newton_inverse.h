#pragma once

// Solving a smooth formula for an unknown that algebra cannot free.

#include "runtime/infer/space/problem.h"

namespace bayes {

/// Where `f` equals `y`, as a formula in `y` and the other unknowns. It is found by Newton's method from the
/// unknown's guess, and is undefined where `f` turns back before it gets there.
Expr newton_inverse(const Expr& f, const Unknown& unknown, bool is_increasing, const Expr& y);

}  // namespace bayes
