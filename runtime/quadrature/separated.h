#pragma once

#include <optional>

#include "stdlib/expr/tape.h"

namespace bayes {

/// A formula taken apart, so that what depends on one variable alone can be tabulated along a lattice's axis.
struct SeparatedFormula {
  /// For each variable: the total of the terms in it alone, then its parts of the other terms.
  std::vector<Tape> parts;
  /// The other terms, from all those parts in order.
  Tape rest;
};

SeparatedFormula separate_variables(const Expr& formula, std::span<const VarId> ids);

}  // namespace bayes
