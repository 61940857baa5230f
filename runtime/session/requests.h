#pragma once

// From the terms of a `report` or a `plot` to what it asks of a posterior.

#include "runtime/report/registry.h"
#include "runtime/session/interpreter.h"
#include "runtime/session/targets.h"

namespace bayes::session {

using Subjects = std::vector<Subject>;

/// The unknowns, if there are no terms.
Subjects subjects_of(eval::Evaluator& evaluator, std::span<const lang::Term> terms);

/// The subjects all belong to one model.
Request request_for(eval::Evaluator& evaluator, std::span<const Subject> subjects, const Loss& loss = {});

/// A name that only the rivals have is predicted by each, for the report to average over.
Request predictive_request(eval::Evaluator& evaluator, const Step& step, const lang::Show& form);

/// More than one only if the targets belong to different rivals.
std::vector<Request> requests_for(eval::Evaluator& evaluator, const Step& step, const lang::Show& form,
                                  const ReportKind& kind);

}  // namespace bayes::session
