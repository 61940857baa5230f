#include "runtime/session/interpreter.h"

#include <fmt/core.h>

#include "lang/suggest.h"
#include "lang/syntax_errors.h"
#include "runtime/eval/statements.h"
#include "runtime/session/compiled.h"
#include "runtime/session/show.h"

namespace bayes::session {
namespace {

using eval::Evaluator;
using eval::kTopLevel;
using eval::RivalId;

/// `x = 3` on its own, or an expression outside the REPL.
void refuse_bare(const Evaluator& evaluator, const lang::Term& term, bool interactive) {
  const std::string typed = evaluator.source().quote(term.span);
  if (term.is(lang::Term::Kind::Comparison) && term[1].op == lang::Operator::Is) {
    const eval::Binding* binding = evaluator.world().find(term[0].text, evaluator.scope());
    const bool random = binding != nullptr && binding->entry >= 0;
    if (term[1].is(lang::Term::Kind::Call) && find_distribution(term[1].text) != nullptr) {
      evaluator.fail(term.span, "a random variable is declared with `~`",
                     fmt::format("write `{} ~ {}`", evaluator.source().quote(term[0].span),
                                 evaluator.source().quote(term[1].span)));
    }
    evaluator.fail(
        term.span, "`=` alone is not a statement",
        random ? fmt::format("write `observe {}` to give the variable its value", typed)
               : fmt::format("write `let {}` to name a value, or use `~` for a random variable", typed));
  }
  if (term.is(lang::Term::Kind::Comparison) && term[0].is(lang::Term::Kind::Call) &&
      typed.find(") <- ") != std::string::npos) {
    evaluator.fail(term.span, "a link function cannot stand on the left",
                   "apply its inverse on the right, as in `let p = logistic(a + b * x)`");
  }
  if (interactive) return;
  if (const std::string help = lang::foreign_statement_help(lang::intended_name(typed)); !help.empty()) {
    evaluator.fail(term.span, "this is not a statement", help);
  }
  const std::string keyword =
      term.is(lang::Term::Kind::Name) ? lang::nearest(term.text, {"report", "plot"}) : "";
  evaluator.fail(
      term.span, "an expression on its own does nothing in a script",
      keyword.empty()
          ? fmt::format(
                "write `report {}` to print it, or end the line above with an operator to carry it on", typed)
          : fmt::format("did you mean `{}`?", keyword));
}

}  // namespace

bool Interpreter::run(const Step& step, Run& run) {
  const std::size_t first_output = run.result.outputs.size();
  const bool succeeded = attempt(step, kTopLevel, run);
  world_.commit();
  if (succeeded) history_.push_back(step);
  run.deliver(first_output);
  return succeeded;
}

void Interpreter::run(const eval::ProgramPtr& program, const std::shared_ptr<const Supplies>& supplies,
                      Run& run) {
  for (const lang::Statement& statement : program->statements) {
    if (this->run({program, &statement, supplies}, run)) continue;
    if (!run.carries_on || (!run.result.diagnostics.empty() && run.result.diagnostics.back().interrupted))
      return;
  }
}

std::shared_ptr<const Diagnostic> Interpreter::failure_of(const Step& step, RivalId scope, Run& run) {
  const lang::Statement& statement = *step.statement;
  try {
    if (run.supervision != nullptr)
      run.supervision->line = step.program->source.line_of(statement.span.begin);
    checkpoint();
    execute(step, scope, run);
    return nullptr;
  } catch (const eval::EarlierFailure& earlier) {
    return earlier.cause;
  } catch (const std::exception&) {
    auto failure = std::make_shared<const Diagnostic>(current_failure(step.program->source, statement.span));
    std::ranges::move(std::exchange(run.context.warnings, {}), std::back_inserter(run.result.diagnostics));
    run.result.diagnostics.push_back(*failure);
    return failure;
  }
}

bool Interpreter::attempt(const Step& step, RivalId scope, Run& run) {
  const lang::Statement& statement = *step.statement;
  const std::size_t mark = world_.mark();
  const auto failure = failure_of(step, scope, run);
  if (!failure) return true;
  world_.roll_back(mark);
  if (run.carries_on && statement.declares() && world_.find(statement.name, scope) == nullptr) {
    world_.bind({.name = statement.name, .scope = scope, .value = eval::Array{}, .failure = failure});
  }
  return false;
}

void Interpreter::execute(const Step& step, RivalId scope, Run& run) {
  const lang::Statement& statement = *step.statement;
  Evaluator evaluator(world_, run.context, step.program, scope);
  try {
    if (const auto* declaration = statement.as<lang::Declare>())
      return eval::declare(evaluator, statement, *declaration);
    if (const auto* let = statement.as<lang::Let>())
      return eval::define(evaluator, statement, evaluator.value(let->value));
    if (const auto* assumption = statement.as<lang::Assume>()) return eval::assume(evaluator, *assumption);
    if (statement.as<lang::Observe>() != nullptr) return observe(step, scope, run);
    if (statement.as<lang::Rival>() != nullptr) return define_rival(step, evaluator, run);
    if (statement.as<lang::InputValue>() != nullptr || statement.as<lang::Data>() != nullptr)
      return supply(step, evaluator);
    if (statement.as<lang::Broken>() != nullptr)
      throw eval::EarlierFailure{std::make_shared<const Diagnostic>(step.program->errors.front())};
    if (const auto* bare = statement.as<lang::Bare>()) refuse_bare(evaluator, bare->term, run.interactive);
    if (run.quiet) return;
    // The draws that `new` makes for a report last no longer than it does.
    const std::size_t mark = world_.mark();
    if (auto output = show(*this, step, evaluator, run.result.group))
      run.result.outputs.push_back(std::move(*output));
    world_.roll_back(mark);
  } catch (const Error& error) {
    // While only checking, a question has a stand-in answer, which must not be blamed for what follows.
    if (run.context.integrates || !evaluator.trace.fixed || !evaluator.blames_a_value()) throw;
    throw eval::EarlierFailure{std::make_shared<const Diagnostic>(error.diagnostic())};
  }
}

void Interpreter::supply(const Step& step, Evaluator& evaluator) const {
  const lang::Statement& statement = *step.statement;
  if (const auto found = overrides_.find(statement.name); found != overrides_.end()) {
    eval::define(evaluator, statement, found->second);
  } else if (statement.as<lang::Data>() != nullptr) {
    const DataTable whole = step.supplies->table(evaluator, statement);
    const std::vector<int>* rows = group_ ? step.supplies->rows_of(*group_, whole) : nullptr;
    eval::define(evaluator, statement, eval::kept_rows(evaluator, statement, whole, rows));
  } else {
    eval::define(evaluator, statement, step.supplies->input(evaluator, statement));
  }
}

void Interpreter::observe(const Step& step, RivalId scope, Run& run) {
  const auto rivals = static_cast<RivalId>(world_.rivals().size());
  const auto belongs_to_rivals = [&](std::string_view name) {
    for (RivalId rival = 0; rival < rivals; ++rival) {
      const eval::Binding* binding = world_.find(std::string(name), rival);
      if (binding != nullptr && binding->scope == rival) return true;
    }
    return false;
  };
  const bool for_each =
      scope == kTopLevel && rivals > 0 && std::ranges::any_of(names_used(*step.statement), belongs_to_rivals);
  std::optional<Diagnostic> impossible;
  bool possible = !run.context.checks_data;
  for (RivalId rival = for_each ? 0 : scope; rival < (for_each ? rivals : scope + 1); ++rival) {
    Evaluator evaluator(world_, run.context, step.program, rival);
    impossible = eval::observe(evaluator, *step.statement->as<lang::Observe>());
    possible = possible || !impossible;
  }
  if (!possible) throw Error(*impossible);
}

void Interpreter::define_rival(const Step& step, Evaluator& evaluator, Run& run) {
  const lang::Statement& statement = *step.statement;
  if (evaluator.scope() != kTopLevel)
    evaluator.fail(statement.name_span, "one model cannot be inside another", "close the first with `}`");
  const RivalId rival = world_.add_rival(statement.name);
  eval::define(evaluator, statement, eval::RivalName{rival});
  for (const lang::Statement& inner : statement.as<lang::Rival>()->body) {
    if (attempt({step.program, &inner, step.supplies}, rival, run) || run.carries_on) continue;
    throw eval::EarlierFailure{std::make_shared<const Diagnostic>(run.result.diagnostics.back())};
  }
}

Interpreter Interpreter::with_inputs(const Overrides& inputs, const eval::Context& context) const {
  Overrides all = inputs;
  all.insert(overrides_.begin(), overrides_.end());
  Interpreter again(std::move(all), group_);
  Run replay{.context = {context.options, context.fits, context.integrates, false},
             .quiet = true,
             .carries_on = true,
             .interactive = true};
  for (const Step& step : history_) {
    const bool succeeded = again.run(step, replay);
    checkpoint();
    // Old data need not fit a new sample size, and what else fails matters only if it is used.
    if (!succeeded && step.statement->as<lang::Assume>() != nullptr)
      throw Error(replay.result.diagnostics.back());
  }
  return again;
}

bool Interpreter::is_input(const std::string& name) const {
  return std::ranges::any_of(history_, [&](const Step& step) {
    return step.statement->name == name && step.statement->as<lang::InputValue>() != nullptr;
  });
}

}  // namespace bayes::session
