#include "bayes/session.h"

#include <fmt/core.h>

#include "runtime/eval/unknown_names.h"
#include "runtime/session/compiled.h"
#include "runtime/session/quantity.h"
#include "runtime/session/redeclare.h"
#include "runtime/session/targets.h"

namespace bayes {

using session::Interpreter;
using session::Run;
using session::Step;

struct Session::State {
  Interpreter interpreter;
  std::shared_ptr<FitCache> fits = make_fit_cache();
};

namespace {

/// Builds the model again from the steps, and takes it only if they all succeed.
bool rebuild(Interpreter& interpreter, const std::vector<Step>& steps, const Step& changed, Run& run) {
  Interpreter rebuilt;
  for (const Step& step : steps) {
    const bool is_new = step.statement == changed.statement;
    Run replay{.context = run.context, .quiet = true, .interactive = true};
    if (rebuilt.run(step, is_new ? run : replay)) continue;
    if (is_new) return false;
    Diagnostic failure = replay.result.diagnostics.back();
    failure.message = fmt::format("with the new `{}`, an earlier statement fails, so nothing has changed: {}",
                                  changed.statement->name, failure.message);
    run.result.diagnostics.push_back(std::move(failure));
    return false;
  }
  interpreter = std::move(rebuilt);
  return true;
}

bool run_step(Interpreter& interpreter, const Step& step, Run& run) {
  const lang::Statement& statement = *step.statement;
  const eval::World& world = interpreter.world();
  const bool known = world.find(statement.name, eval::kTopLevel) != nullptr ||
                     world.find(statement.name, eval::kTopLevel, true) != nullptr;
  std::optional<std::vector<Step>> steps;
  try {
    if (run.interactive && known) steps = session::with_redeclaration(interpreter.history(), step);
  } catch (const Refusal&) {
    run.result.diagnostics.push_back(session::current_failure(step.program->source, statement.span));
    return false;
  }
  return steps ? rebuild(interpreter, *steps, step, run) : interpreter.run(step, run);
}

}  // namespace

Session::Session(Options options, Mode mode)
    : options_(std::move(options)), mode_(mode), state_(std::make_shared<State>()) {}

Result Session::run(std::string_view source, const Inputs& inputs) {
  return run(std::string(source), "<input>", "", inputs);
}

Result Session::run(const Script& script, const Inputs& inputs) {
  return run(script.source(), script.name(), script.directory(), inputs);
}

Result Session::run(std::string source, std::string name, std::string directory, const Inputs& inputs) {
  // What `report risk` means depends on the names declared so far, so even a Script is parsed afresh.
  const auto is_declared = [&](std::string_view word) {
    return state_->interpreter.world().find(std::string(word), eval::kTopLevel) != nullptr;
  };
  const auto program = std::make_shared<const lang::Program>(
      session::parse({std::move(source), std::move(name)}, is_declared));
  if (!program->errors.empty()) return {{}, {program->errors.front()}, {}};
  if (state_.use_count() > 1) state_ = std::make_shared<State>(*state_);
  const auto supplies =
      std::make_shared<const session::Supplies>(std::make_shared<const Inputs>(inputs), std::move(directory));
  session::Supervision supervision(options_);
  Run run{.context = {options_, state_->fits},
          .supervision = &supervision,
          .interactive = mode_ == Mode::Interactive};
  for (const lang::Statement& statement : program->statements) {
    if (!run_step(state_->interpreter, {program, &statement, supplies}, run)) break;
  }
  return std::move(run.result);
}

Quantity Session::quantity(std::string_view expression) const {
  const auto program =
      std::make_shared<const lang::Program>(session::parse({std::string(expression), "<quantity>"}));
  const lang::Term& term = session::sole_expression(*program);
  try {
    const session::Supervision supervision(options_);
    eval::World world = state_->interpreter.world();
    eval::Context context{options_, state_->fits};
    eval::Evaluator evaluator(world, context, program, eval::kTopLevel);
    const eval::Array value = session::subject_of(evaluator, term).value;
    eval::require_numbers(value);
    if (value.is_vector())
      throw Refusal("a quantity is one number, but this is a vector", "pick an element, as in `theta[1]`");
    const Posterior posterior = evaluator.posterior_for(std::span(&value.expr, 1));
    return Quantity(std::make_shared<const Quantity::State>(
        Quantity::State{program, posterior, value.expr, posterior.marginal(value.expr)}));
  } catch (const std::exception&) {
    throw Error(session::current_failure(program->source, term.span));
  }
}

std::vector<std::string> Session::names() const {
  return eval::visible_names(state_->interpreter.world(), eval::kTopLevel);
}

std::vector<std::string> Session::members(std::string_view name) const {
  const eval::World& world = state_->interpreter.world();
  const eval::Binding* binding = world.find(std::string(name), eval::kTopLevel);
  if (binding == nullptr) return {};
  if (const auto* table = std::get_if<eval::Table>(&binding->value)) return table->column_names();
  const auto* rival = std::get_if<eval::RivalName>(&binding->value);
  std::vector<std::string> names;
  for (const eval::Binding& inner : world.bindings()) {
    if (rival != nullptr && inner.scope == rival->id) names.push_back(inner.name);
  }
  return names;
}

std::string Session::source(bool with_outputs) const {
  std::string text;
  for (const Step& step : state_->interpreter.history()) {
    const bool bare = step.statement->as<lang::Bare>() != nullptr;
    if (!with_outputs && (bare || step.statement->as<lang::Show>() != nullptr)) continue;
    const std::string typed = step.supplies->restate(step.program->source, *step.statement);
    text.append(bare ? "report " : "").append(typed).push_back('\n');
  }
  return text;
}

}  // namespace bayes
