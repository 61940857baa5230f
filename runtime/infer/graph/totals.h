#pragma once

#include <optional>

#include "runtime/model/model.h"

namespace bayes {

/// A model in which a variable for its total takes the place of each vector that is seen only
/// through that total, as in `observe sum(y) = 12` or `observe sum(life < 50) = 4`.
struct WithTotals {
  Model model;
  /// Those vectors, which it no longer has.
  std::vector<std::shared_ptr<const Variable>> summed;
};

/// Nothing if there is no such vector.
std::optional<WithTotals> with_totals(const Model& model);

}  // namespace bayes
