#pragma once

#include <map>
#include <utility>

#include "bayes/options.h"
#include "runtime/eval/world.h"

namespace bayes::eval {

/// What one run is like.
struct Context {
  const Options& options;
  std::shared_ptr<FitCache> fits;
  /// False while only checking: a question then gets a stand-in answer.
  bool integrates = true;
  /// False when the values seen will be ignored, so they need not be possible.
  bool checks_data = true;
  std::vector<Diagnostic> warnings = {};

  [[nodiscard]] Posterior posterior(Model model) const {
    return Posterior(std::move(model), options.tolerance, fits);
  }
};

/// Thrown on using a name whose own statement failed.
struct EarlierFailure {
  std::shared_ptr<const Diagnostic> cause;
};

/// Turns the terms of one statement into values. It throws Error, placed at the innermost term at fault;
/// the code that it calls throws Refusal, and need not know the place.
class Evaluator {
 public:
  Evaluator(World& world, Context& context, ProgramPtr program, RivalId scope);

  Value value(const lang::Term& term);
  Array array(const lang::Term& term);
  Array numbers(const lang::Term& term);
  Sampling sampling(const lang::Term& term);
  /// Known now, and with nothing missing. `what` is its role in a message, such as "a level".
  Array constant(const lang::Term& term, std::string_view what);
  Array constant(Array x, std::string_view what);
  double number(const lang::Term& term, std::string_view what);
  double number(const Value& value, std::string_view what);
  std::string text(const lang::Term& term, std::string_view what);
  /// A constant vector of truth values.
  Array mask(const lang::Term& term);
  /// The comparison of the operands from `first` onwards.
  Array comparison(const lang::Term& term, std::size_t first = 0);
  Array compare(lang::Operator op, Array a, Array b);
  Value index(const Value& base, Array index);
  Value apply(const Closure& closure, std::vector<Value> arguments);
  /// A fresh replicate, which is the same draw throughout the statement.
  Array fresh(int original, std::optional<std::size_t> count);
  /// An unnamed variable with this distribution.
  Array draw(const Sampling& sampling);
  /// The posterior that a question about these quantities is put to, in the model that `trace` names.
  [[nodiscard]] Posterior posterior_for(std::span<const Expr> quantities) const;

  /// Gives the value a name for as long as this evaluator lives, hiding any other.
  void shadow(std::string_view name, Value value);
  /// Lets the table's columns go by their bare names, where nothing else has the name.
  void shadow_columns(Table table) { columns_ = std::move(table); }
  void warn(lang::Span span, std::string message, std::string help);
  [[noreturn]] void fail(lang::Span span, std::string message, std::string help = {}) const;
  [[nodiscard]] const lang::Source& source() const { return program_->source; }
  [[nodiscard]] World& world() const { return world_; }
  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] RivalId scope() const { return scope_; }
  /// The condition under which the term in hand is used, if it is in a branch that only some rows or draws
  /// take.
  [[nodiscard]] const std::optional<Array>& guard() const { return guard_; }

  /// Whether the error thrown was about some value, as opposed to a name or the statement's form.
  [[nodiscard]] bool blames_a_value() const { return blames_a_value_; }

  /// Runs the work, and places at the span any Refusal that it throws.
  template <typename Work>
  auto at(lang::Span span, const Work& work) {
    try {
      return work();
    } catch (const Refusal& refusal) {
      blames_a_value_ = true;
      fail(span, refusal.what(), refusal.help());
    }
  }

  /// Of everything evaluated since it was last reset.
  Trace trace;
  /// In a repeated-data report, the variables that are generated. Questions then condition on them.
  std::optional<std::vector<VarId>> generated;

 private:
  Value dispatch(const lang::Term& term);
  Value name(const lang::Term& term);
  Value use(const Binding& binding);
  Value vector(const lang::Term& term);
  Value access(const lang::Term& term);
  Value member(const Value& base, const std::string& name);
  Value call(const lang::Term& term);
  Value conditional(const lang::Term& term);
  Value branch(const lang::Term& term, const Array& taken);
  Array arithmetic(const lang::Term& term);
  Array power(const lang::Term& term);
  Array range(const lang::Term& term);
  Array logic(const lang::Term& term);
  Array condition(const lang::Term& term, std::string_view what);
  [[nodiscard]] const Value* local(std::string_view name) const;

  World& world_;
  Context& context_;
  ProgramPtr program_;
  RivalId scope_;
  std::shared_ptr<const Locals> locals_;
  std::optional<Table> columns_;
  std::optional<Array> guard_;
  std::vector<const lang::Term*> calls_;
  std::map<std::pair<int, std::optional<std::size_t>>, int> draws_;
  /// Of the term in hand.
  lang::Span span_;
  /// The place in the statement itself from which the calls in progress began.
  std::pair<const lang::Source*, lang::Span> outermost_;
  std::size_t expansion_ = 0;
  int depth_ = 0;
  bool blames_a_value_ = false;
};

/// Sets a variable until the end of the block.
template <typename T>
class Temporarily {
 public:
  Temporarily(T& variable, T value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~Temporarily() { variable_ = std::move(before_); }
  Temporarily(const Temporarily&) = delete;
  Temporarily& operator=(const Temporarily&) = delete;

 private:
  T& variable_;
  T before_;
};

}  // namespace bayes::eval
