#pragma once

// Whether a formula can be exactly 0, given that a continuous variable almost never takes any one value.

#include "stdlib/expr/expr.h"

namespace bayes {

/// Whether its form shows that x almost never takes any given value.
bool is_diffuse(const Expr& x);

/// A condition that holds just when x is 0, but for events of probability 0. It is made of inequalities where
/// it can be, since those keep the digits of a tiny probability.
Expr zero_event(const Expr& x);

/// A value that a variable may take, with no simple relation to another variable's.
double arbitrary_value(const Expr& leaf);

}  // namespace bayes
