#pragma once

// Solving formulas and conditions for one variable.

#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// offset + slope * x
struct Affine {
  Expr offset;
  Expr slope;
};

std::optional<Affine> affine_in(const Expr& f, VarId id);

struct Inverse {
  /// Where f takes the given value. Beyond f's range, the nearer end of the variable's.
  Expr x;
  /// A condition on the other variables.
  Expr increasing;
  /// False when f is one-to-one but jumps at a pole, as 1 / x does.
  bool monotone = true;
  /// A condition on the other variables under which f ignores this one, as k * x does where k is 0.
  Expr is_flat = 0.0;
  /// Whether f has a chance of being infinite, as x / k has.
  bool may_overflow = false;
};

/// Solves f = y for a variable that appears in leaves of size 1.
std::optional<Inverse> invert(const Expr& f, VarId id, const Expr& y);
/// The same, if f is almost never flat or infinite.
std::optional<Inverse> strict_inverse(const Expr& f, VarId id, const Expr& y);
/// The same, if f is also known to rise throughout or to fall throughout.
std::optional<Inverse> monotone_inverse(const Expr& f, VarId id, const Expr& y);

/// lower < x <= upper
struct Window {
  Expr lower = -kInf;
  Expr upper = kInf;

  void intersect(const Window& other);
  /// Whether a variable with these bounds can only be `upper`.
  [[nodiscard]] bool is_one_value(const Bounds& variable) const {
    return variable.integer && (upper - lower).is(1);
  }
};

/// The values of the variable `leaf` for which a comparison of size 1 holds.
std::optional<Window> solve_comparison(const Expr& comparison, const Expr& leaf);

/// The same where all of several hold, or all of a chain of them.
std::optional<Window> solve_comparisons(std::span<const Expr> comparisons, const Expr& leaf);
std::optional<Window> solve_comparisons(const Expr& condition, const Expr& leaf);

/// The conditions that a chain of `and` joins. Comparisons with a max or a min become several.
std::vector<Expr> conjuncts(const Expr& condition);

/// Formulas whose zeros are where x jumps or has a corner.
std::vector<Expr> kinks_of(const Expr& x);

}  // namespace bayes
