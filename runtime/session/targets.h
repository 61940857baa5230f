#pragma once

// The clauses that reports share: targets, levels and losses.

#include "runtime/eval/evaluator.h"
#include "runtime/report/request.h"

namespace bayes::session {

/// One expression after `of`, or one variable in its place.
struct Subject {
  std::string name;
  eval::Array value;
  eval::RivalId rival = eval::kTopLevel;

  /// A target for each element.
  [[nodiscard]] std::vector<Target> targets() const;
};

/// A distribution stands for a draw from it.
Subject subject_of(eval::Evaluator& evaluator, const lang::Term& term);
/// The unobserved variables, in order of declaration.
std::vector<Subject> unknowns(const eval::Evaluator& evaluator);
/// new(x) for each term, or for each observed variable if there is none.
std::vector<Subject> replicates(eval::Evaluator& evaluator, std::span<const lang::Term> terms);

/// The terms of a clause; none if it is absent.
std::span<const lang::Term> terms_after(const lang::Show& form, std::string_view word);
/// Null if the clause is absent. Refuses a list.
const lang::Term* term_after(const eval::Evaluator& evaluator, const lang::Show& form, std::string_view word);
/// Refuses a clause whose word is not in the signature.
void require_clauses_of(const eval::Evaluator& evaluator, const lang::Show& form, std::string_view signature);

double level_of(eval::Evaluator& evaluator, const lang::Show& form);
Loss loss_for(eval::Evaluator& evaluator, const lang::Show& form, std::span<const Subject> subjects);

}  // namespace bayes::session
