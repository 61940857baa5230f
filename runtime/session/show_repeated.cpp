// Repeated-data statements: what is generated, and what is averaged over it.

#include <fmt/core.h>

#include <array>

#include "runtime/eval/variables.h"
#include "runtime/report/signature.h"
#include "runtime/report/table.h"
#include "runtime/session/curves.h"
#include "runtime/session/show.h"
#include "runtime/session/targets.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/sort_distinct.h"

namespace bayes::session {
namespace {

using eval::Array;
using eval::Evaluator;
using lang::Term;

void append_ids(const Array& variable, std::vector<VarId>& ids) {
  std::ranges::copy(variables_of(variable.expr), std::back_inserter(ids));
}

bool has_any_of(const eval::Entry& entry, std::span<const VarId> sorted) {
  const auto next = std::ranges::lower_bound(sorted, entry.first);
  return next != sorted.end() && entry.variable->owns(*next);
}

/// As generated data, such a parameter would be known exactly.
void refuse_bounded_parameters(const eval::World& world, std::vector<VarId> observed) {
  sort_distinct(observed);
  for (const eval::Entry& entry : world.entries()) {
    if (!entry.seen.censored || entry.variable->is_vector || entry.children.empty() ||
        !has_any_of(entry, observed))
      continue;
    throw Refusal(fmt::format("only a bound on `{}` is observed, and other variables depend on it, so it may "
                              "be a parameter or data",
                              entry.variable->name),
                  "restrict a parameter with `assume`, or name the data, as in `given x`");
  }
}

/// `original` is the world as the script built it, which knows what was observed even if other inputs break
/// that.
std::vector<VarId> generated_ids(Evaluator& evaluator, const eval::World& original, const lang::Show& form) {
  std::vector<VarId> ids;
  const eval::World& world = evaluator.world();
  for (const Term& term : terms_after(form, "given")) {
    const Array variable = evaluator.array(term);
    if (variable.expr.op() != Op::Variable)
      evaluator.fail(term.span, "`given` names the variables that are generated", "write `given x, y`");
    append_ids(variable, ids);
  }
  if (form.clause("given") == nullptr) {
    ids = eval::observed_ids(world, evaluator.scope());
    refuse_bounded_parameters(world, ids);
    const std::vector<VarId> now_in_events = eval::data_in_events(world, evaluator.scope());
    ids.insert(ids.end(), now_in_events.begin(), now_in_events.end());
    const std::vector<VarId> in_events = eval::data_in_events(original, evaluator.scope());
    for (const eval::Binding& before : original.bindings()) {
      const eval::Binding* now = world.find(before.name, evaluator.scope());
      if (before.entry < 0 || now == nullptr || now->scope != before.scope) continue;
      const bool is_in_event = has_any_of(original.entry(before.entry), in_events);
      if (original.entry(before.entry).seen.count == 0 && !is_in_event) continue;
      if (now->failure) throw eval::EarlierFailure{now->failure};
      if (world.entry(now->entry).seen.count == 0 && !has_any_of(world.entry(now->entry), now_in_events))
        append_ids(eval::value_of(world, now->entry), ids);
    }
  }
  if (ids.empty())
    throw Refusal("nothing is observed, so there is nothing to repeat",
                  "name the variables to generate, as in `given x`");
  sort_distinct(ids);
  return ids;
}

std::vector<Subject> subjects_for(Evaluator& evaluator, const lang::Show& form, const RepeatedKind& kind) {
  std::vector<Subject> subjects;
  for (const Term& term : kind.targets_follow_of ? terms_after(form, "of") : form.arguments)
    subjects.push_back(subject_of(evaluator, term));
  if (subjects.empty() && kind.targets_follow_of) {
    subjects = unknowns(evaluator);
    std::erase_if(subjects, [&](const Subject& s) {
      return std::ranges::binary_search(*evaluator.generated, s.value.expr.ids().min());
    });
  }
  if (subjects.empty())
    throw Refusal(fmt::format("`{}` needs to know what to repeat for", kind.name),
                  fmt::format("write `{}`", kind.signature));
  return subjects;
}

std::vector<std::string> notes_on(const eval::World& world, eval::RivalId rival,
                                  const std::vector<VarId>& data) {
  std::vector<std::string> notes;
  const std::vector<VarId> in_events = eval::data_in_events(world, rival);
  for (const eval::Entry& entry : world.entries()) {
    const bool is_in_event = has_any_of(entry, in_events);
    if ((entry.seen.count == 0 && !is_in_event) || (entry.rival != eval::kTopLevel && entry.rival != rival))
      continue;
    const bool generated = has_any_of(entry, data);
    if (generated && is_in_event)
      notes.push_back(
          fmt::format("{} is generated in full, not just what was observed of it", entry.variable->name));
    if (!generated)
      notes.push_back(
          fmt::format("the values seen for {} are ignored, and it is not generated", entry.variable->name));
    if (generated && entry.seen.censored)
      notes.push_back(fmt::format("{} is generated without censoring", entry.variable->name));
  }
  return notes;
}

/// The estimator's element for each of the subject's.
std::vector<Expr> estimates_for(const Subject& subject, const Array& estimator) {
  std::array pair = {subject.value, estimator};
  if (eval::conform(pair).length != subject.value.length()) {
    throw Refusal("the estimator is a vector, but its target is one quantity", "reduce it, as in `mean(x)`");
  }
  eval::share_words(pair);
  std::vector<Expr> estimates;
  for (std::size_t i = 0; i < subject.value.length(); ++i) estimates.push_back(pair[1].expr.row(i));
  return estimates;
}

/// Adds the points from `first` to `last`, which share their inputs, to each target's curve.
void study_points(Evaluator& evaluator, const eval::World& original, const lang::Show& form,
                  const RepeatedKind& kind, const Points& points, std::size_t first, std::size_t last,
                  Outcome& outcome) {
  if (takes_level(kind.signature)) outcome.level = level_of(evaluator, form);
  evaluator.generated = generated_ids(evaluator, original, form);
  const std::vector<VarId> data = *evaluator.generated;
  const std::vector<Truths> truths = truths_at(evaluator, points, first, last);
  eval::Trace model{evaluator.trace.rival};
  const std::vector<Subject> subjects = subjects_for(evaluator, form, kind);
  const Loss loss = takes_clause(kind.signature, "loss") ? loss_for(evaluator, form, subjects) : Loss{};
  const Term* rule = term_after(evaluator, form, "using");
  std::vector<Target> targets;
  std::vector<Expr> estimates;
  for (const Subject& subject : subjects) {
    model.merge({subject.rival});
    std::ranges::move(subject.targets(), std::back_inserter(targets));
    if (rule != nullptr)
      std::ranges::move(estimates_for(subject, subject_of(evaluator, *rule).value),
                        std::back_inserter(estimates));
  }
  require_settled_ranges(evaluator, truths);
  if (first == 0) outcome.curves.resize(targets.size());
  if (targets.size() != outcome.curves.size())
    throw Refusal("the number of targets changes with the inputs after `at`", "pick one element");
  for (const Target& target : targets) evaluator.world().require_one_answer(model.rival, {&target.value, 1});
  if (!evaluator.context().integrates) return;
  const Posterior prior = evaluator.context().posterior(evaluator.world().model(model.rival).prior());
  outcome.notes = notes_on(evaluator.world(), model.rival, data);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Study study{prior, data, targets[i].value, !truths[0].empty(),
                loss,  {},   outcome.level,    form.variant == "hpd"};
    if (rule != nullptr) study.estimator = estimates[i];
    outcome.curves[i].name = targets[i].name;
    std::ranges::move(average_over_data(prior, data, kind.quantities(study), truths),
                      std::back_inserter(outcome.curves[i].points));
  }
}

std::string title_of(const RepeatedKind& kind, const lang::Show& form, const Outcome& outcome) {
  if (!takes_level(kind.signature)) return std::string(kind.title);
  return fmt::format("{} of the {} {}", kind.title, percent(outcome.level),
                     form.variant == "hpd" ? "highest-density set" : "credible interval");
}

}  // namespace

std::optional<Output> show_repeated(Interpreter& interpreter, const Step& step, Evaluator& evaluator,
                                    const RepeatedKind& kind) {
  const lang::Show& form = *step.statement->as<lang::Show>();
  require_clauses_of(evaluator, form, kind.signature);
  if (kind.targets_follow_of && !takes_level(kind.signature) && !form.arguments.empty())
    evaluator.fail(form.arguments[0].span, "the targets follow `of`",
                   fmt::format("write `{}`", kind.signature));
  const Points points = points_of(interpreter, evaluator, form);
  if (form.plot && points.count == 1)
    throw Refusal("a curve needs several points", "add a vector of them, as in `at theta = seq(0, 1, 0.01)`");
  const bool inputs_vary =
      std::ranges::any_of(points.settings, [](const Setting& s) { return s.is_input && s.varies(); });
  Outcome outcome;
  for (std::size_t first = 0; first < points.count; first = inputs_vary ? first + 1 : points.count) {
    Interpreter::Overrides inputs;
    for (const Setting& setting : points.settings) {
      if (setting.is_input) inputs[setting.name->text] = setting.at(first);
    }
    std::optional<Interpreter> rebuilt =
        inputs.empty() ? std::nullopt : std::optional(interpreter.with_inputs(inputs, evaluator.context()));
    if (rebuilt && evaluator.scope() != eval::kTopLevel)
      throw Refusal("`at` cannot change an input inside a model block", "move the report below the block");
    Evaluator own(rebuilt ? rebuilt->world() : interpreter.world(), evaluator.context(), step.program,
                  evaluator.scope());
    study_points(own, interpreter.world(), form, kind, points, first, inputs_vary ? first + 1 : points.count,
                 outcome);
  }
  if (!evaluator.context().integrates) return std::nullopt;
  if (form.plot) return figure_of(kind, title_of(kind, form, outcome), points, outcome);
  return table_of(kind, title_of(kind, form, outcome), points, outcome,
                  evaluator.context().options.tolerance);
}

}  // namespace bayes::session
