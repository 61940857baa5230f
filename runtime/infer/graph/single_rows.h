#pragma once

// Data typed one observation at a time become the factor that a column of them would give.

#include "runtime/infer/graph/factor.h"

namespace bayes {

/// Stands for one observed row, whose density is not yet written.
Factor single_row(Factor::Source source);

/// Writes those densities. Many rows that differ only in their numbers share one factor.
Factors with_single_rows_gathered(Factors factors);

}  // namespace bayes
