#pragma once

// Some reports need the likelihood as a formula, or row by row. Not every model has that.

#include "runtime/infer/graph/graph.h"

namespace bayes {

/// A variable that depends on others, on which nothing depends, and which an observed event mentions. Null if
/// there is none.
const Variable* datum_in_an_event(const Graph& graph);

/// Refuses a model that has seen an event about data, such as `y + z > 1`. Given its variables the event is
/// certain, so its factor says nothing of its chance given the parameters.
void require_written_likelihood(const Graph& graph);

/// Refuses a model whose observations cannot be scored one at a time.
void require_separate_rows(const Graph& graph);

}  // namespace bayes
