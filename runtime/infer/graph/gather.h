#pragma once

// What is typed one line at a time becomes the factor that a vector would give.

#include "runtime/infer/graph/factor.h"

namespace bayes {

/// Stands for one observed row, whose density is not yet written.
Factor single_row(Factor::Source source);

/// Writes those densities. Many rows that differ only in their numbers share one factor.
Factors with_single_rows_gathered(Factors factors);

/// Scalar unknowns that play the same part, each with its own data, get one prior, and their rows one factor.
Factors with_groups_gathered(Factors factors);

}  // namespace bayes
