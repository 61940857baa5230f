#pragma once

// Arithmetic as a script writes it, in the one spelling that the rules for questions know.
// Inference builds its own with the plain operators, since a lattice tabulates exp(a) * exp(b) axis by axis.

#include "stdlib/expr/expr.h"

namespace bayes {

/// a + (b - a) * c and a * (1 - c) + b * c, for a truth value c, are `if c then b else a`.
Expr written_sum(const Expr& a, const Expr& b);

/// So is exp(log(a) + log(b / a) * c).
Expr written_exp(const Expr& x);

/// So is a * (b / a)^c, and exp(a) * exp(b) is exp(a + b).
Expr written_product(const Expr& a, const Expr& b);

/// exp(a) / exp(b) is exp(a - b), (b - a) / a is b / a - 1, and max(a, b) / a is max(1, b / a).
Expr written_quotient(const Expr& a, const Expr& b);

/// The whole formula with the exponentials that it multiplies or divides joined in those ways.
Expr with_exponentials_joined(const Expr& formula);

}  // namespace bayes
