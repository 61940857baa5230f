// Calls: of the script's own functions, the host's, the built-in ones and distributions.

#include <fmt/core.h>

#include "lang/suggest.h"
#include "runtime/eval/builtins/builtin.h"
#include "runtime/eval/distributions.h"
#include "runtime/eval/unknown_names.h"

namespace bayes::eval {
namespace {

using lang::Term;

class HostCall final : public Function {
 public:
  explicit HostCall(HostFunction function) : function_(std::move(function)) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    if (std::ranges::any_of(args, [](double x) { return std::isnan(x); })) return {kNaN};
    try {
      const double value = function_.body(args);
      return {value, std::isfinite(value) ? kEpsilon * std::abs(value) : 0};
    } catch (const std::exception& failure) {
      throw Refusal(fmt::format("the function `{}` failed: {}", function_.name, failure.what()));
    }
  }

 private:
  HostFunction function_;
};

void require_count(const Term& call, std::size_t least, std::size_t most, std::string_view signature) {
  const auto given = static_cast<std::size_t>(std::ranges::count_if(
      call.children, [](const Term& argument) { return !argument.is(Term::Kind::Condition); }));
  if (given >= least && given <= most) return;
  const std::size_t wanted = given < least ? least : most;
  throw Refusal(fmt::format("`{}` takes {}{} argument{}, but has {} here", call.text,
                            least == most   ? ""
                            : given < least ? "at least "
                                            : "at most ",
                            wanted, wanted == 1 ? "" : "s", given),
                signature.empty() ? "" : fmt::format("write {}", signature));
}

/// The arguments in the order of the parameters, whose names are only worked out if one is used.
std::vector<const Term*> arranged(const Evaluator& evaluator, const Term& call,
                                  const std::function<std::vector<std::string>()>& parameters) {
  std::vector<const Term*> order;
  std::vector<const Term*> unnamed;
  for (const Term& argument : call.children) {
    if (argument.is(Term::Kind::Condition)) continue;
    order.push_back(nullptr);
    if (!argument.is(Term::Kind::Named)) unnamed.push_back(&argument);
  }
  for (const Term& argument : call.children) {
    if (!argument.is(Term::Kind::Named)) continue;
    const std::vector<std::string> names = parameters();
    const auto position = static_cast<std::size_t>(std::ranges::find(names, argument.text) - names.begin());
    if (position == names.size()) {
      evaluator.fail(argument.span, fmt::format("`{}` has no parameter `{}`", call.text, argument.text),
                     lang::suggestion(argument.text, names, "write `==` to compare; its parameters are"));
    }
    if (position >= order.size() || order[position] != nullptr) {
      evaluator.fail(argument.span,
                     fmt::format("`{}` is given twice, or an argument before it is missing", argument.text));
    }
    order[position] = &argument[0];
  }
  auto next = unnamed.begin();
  for (const Term*& slot : order) slot = slot != nullptr ? slot : *next++;
  return order;
}

std::vector<Value> evaluate_all(Evaluator& evaluator, const std::vector<const Term*>& terms) {
  std::vector<Value> values;
  values.reserve(terms.size());
  for (const Term* term : terms) values.push_back(evaluator.value(*term));
  return values;
}

Value call_closure(Evaluator& evaluator, const Term& term, Closure closure) {
  require_count(term, closure.arity(), closure.arity(), "");
  const auto parameters = [&] {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < closure.arity(); ++i) names.push_back((*closure.lambda)[i].text);
    return names;
  };
  return evaluator.apply(closure, evaluate_all(evaluator, arranged(evaluator, term, parameters)));
}

Value call_host(Evaluator& evaluator, const Term& term, const HostFunction& function) {
  require_count(term, function.arity, function.arity, "");
  std::vector<Array> operands;
  for (const Term* argument : arranged(evaluator, term, [] { return std::vector<std::string>(); })) {
    operands.push_back(evaluator.numbers(*argument));
  }
  const Shape shape = conform(operands);
  std::vector<Expr> args;
  for (const Array& operand : operands) args.push_back(operand.expr);
  const Expr result = call(std::make_shared<const HostCall>(function), std::move(args));
  evaluator.trace.note_result(result, operands);
  return Array{result, shape};
}

Value call_builtin(Evaluator& evaluator, const Term& term, const Builtin& builtin) {
  require_count(term, builtin.least, builtin.most, builtin.signature);
  const std::vector<const Term*> terms = arranged(evaluator, term, [&] { return builtin.parameters(); });
  if (!builtin.question) return builtin.run({evaluator, term, terms, evaluate_all(evaluator, terms)});
  // A question's answer is a plain number, whichever model its quantities came from.
  Trace inner;
  Value result;
  {
    const Temporarily fresh(evaluator.trace, Trace{evaluator.scope()});
    result = builtin.run({evaluator, term, terms, evaluate_all(evaluator, terms)});
    inner = {as_array(result).is_constant() ? kTopLevel : evaluator.trace.rival, evaluator.trace.fixed};
  }
  evaluator.trace.merge(inner);
  return result;
}

}  // namespace

Value Evaluator::call(const Term& term) {
  const Value* parameter = local(term.text);
  const Binding* defined = world_.find(term.text, scope_, true);
  const auto& hosted = context_.options.functions;
  const auto host = std::ranges::find(hosted, term.text, &HostFunction::name);
  const Closure* closure = parameter != nullptr ? std::get_if<Closure>(parameter) : nullptr;
  if (closure == nullptr && defined != nullptr) closure = &std::get<Closure>(defined->value);
  const Builtin* builtin = closure == nullptr && host == hosted.end() ? find_builtin(term.text) : nullptr;
  if (!term.children.empty() && term.children.back().is(Term::Kind::Condition) &&
      (builtin == nullptr || !builtin->question)) {
    fail(term.children.back().span, "a bar conditions only a question, such as `P(...)` or `E(...)`",
         "write `or` for either of two conditions");
  }
  if (closure != nullptr) return call_closure(*this, term, *closure);
  if (host != hosted.end()) return call_host(*this, term, *host);
  if (builtin != nullptr) return call_builtin(*this, term, *builtin);
  if (const CatalogueEntry* family = find_distribution(term.text))
    return build_sampling(*this, term, *family);
  if (const Binding* broken = world_.find(term.text, scope_); broken != nullptr && broken->failure)
    use(*broken);
  std::vector<std::string> others;
  for (const HostFunction& function : hosted) others.push_back(function.name);
  fail({term.span.begin,
        std::min(term.span.end, term.span.begin + static_cast<std::uint32_t>(term.text.size()))},
       fmt::format("there is no distribution or function `{}`", term.text),
       help_for_call(world_, scope_, others, term.text));
}

Value Evaluator::apply(const Closure& closure, std::vector<Value> arguments) {
  if (std::ranges::find(calls_, closure.lambda) != calls_.end()) {
    throw Refusal("a function cannot call itself", "write it with vectors, as in `prod(1..n)`");
  }
  const Temporarily program(program_, closure.program);
  const Temporarily locals(locals_, closure.locals);
  const Temporarily scope(scope_, closure.scope == kTopLevel ? scope_ : closure.scope);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    shadow((*closure.lambda)[i].text, std::move(arguments[i]));
  calls_.push_back(closure.lambda);
  Value result = value(closure.lambda->children.back());
  calls_.pop_back();
  return result;
}

}  // namespace bayes::eval
