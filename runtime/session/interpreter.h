#pragma once

#include "runtime/session/run.h"
#include "runtime/session/supplies.h"

namespace bayes::session {

/// A top-level statement, with all that is needed to run it again.
struct Step {
  eval::ProgramPtr program;
  const lang::Statement* statement;
  std::shared_ptr<const Supplies> supplies;
};

/// Runs statements in order: the one place that joins evaluation, inference and reports.
class Interpreter {
 public:
  /// Values that take the place of `input` and `data` statements, by name.
  using Overrides = std::map<std::string, eval::Value>;

  /// With a group, each table that has its column gives only that group's rows.
  explicit Interpreter(Overrides overrides = {}, std::optional<Group> group = {})
      : overrides_(std::move(overrides)), group_(std::move(group)) {}

  /// False if the statement failed: the run has the error, and nothing has changed.
  bool run(const Step& step, Run& run);
  /// Runs every statement, or those up to the first failure.
  void run(const eval::ProgramPtr& program, const std::shared_ptr<const Supplies>& supplies, Run& run);

  /// The model so far, built again with other inputs and with no regard to whether its data are possible.
  [[nodiscard]] Interpreter with_inputs(const Overrides& inputs, const eval::Context& context) const;
  [[nodiscard]] bool is_input(const std::string& name) const;

  [[nodiscard]] eval::World& world() { return world_; }
  [[nodiscard]] const eval::World& world() const { return world_; }
  /// The statements that have succeeded.
  [[nodiscard]] const std::vector<Step>& history() const { return history_; }

 private:
  bool attempt(const Step& step, eval::RivalId scope, Run& run);
  /// Executes the step. Null if it succeeds.
  std::shared_ptr<const Diagnostic> failure_of(const Step& step, eval::RivalId scope, Run& run);
  void execute(const Step& step, eval::RivalId scope, Run& run);
  void supply(const Step& step, eval::Evaluator& evaluator) const;
  void observe(const Step& step, eval::RivalId scope, Run& run);
  void define_rival(const Step& step, eval::Evaluator& evaluator, Run& run);

  eval::World world_;
  std::vector<Step> history_;
  Overrides overrides_;
  std::optional<Group> group_;
};

}  // namespace bayes::session
