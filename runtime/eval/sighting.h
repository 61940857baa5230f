#pragma once

#include "runtime/eval/evaluator.h"

namespace bayes::eval {

/// What one event of an `observe` says about a variable: its value, or bounds on it.
struct Sighting {
  struct Bound {
    Array value;
    bool inclusive = false;
  };

  /// Elements of declared variables.
  Array subject;
  std::optional<Array> value = {};
  std::optional<Bound> lower = {};
  std::optional<Bound> upper = {};
};

/// Makes the replicates that a vector of data, or `more`, asks for, and returns them.
Array add_replicates(World& world, const Array& subject, const Shape& data, bool more);

/// Records it for the rows that the mask keeps. `more` makes it about further replicates of the subject.
/// Returns why the model rules it out, if that shows without integrating.
std::optional<Refusal> record(Evaluator& evaluator, lang::Span span, Sighting sighting,
                              std::optional<Array> mask, bool more);

}  // namespace bayes::eval
