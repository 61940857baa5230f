// Dispatch on the kind of term, names and literals.

#include "runtime/eval/evaluator.h"

#include <fmt/core.h>

#include <numbers>

#include "runtime/eval/limits.h"
#include "runtime/eval/unknown_names.h"
#include "runtime/eval/variables.h"
#include "stdlib/work/budget.h"

namespace bayes::eval {
namespace {

using lang::Term;
using Kind = Term::Kind;

/// An operation on this many rows costs about as much as evaluating one term.
constexpr std::size_t kRowsPerTerm = 4000;

std::optional<Array> named_constant(std::string_view name) {
  if (name == "true" || name == "false") return Array{name == "true" ? 1.0 : 0.0, {}, Type::Boolean};
  if (name == "pi" || name == "π") return Array{Estimate{std::numbers::pi, kEpsilon}};
  if (name == "inf") return Array{kInf};
  if (name == "NA") return Array{kNaN};
  return std::nullopt;
}

/// Reads a list of plain numbers without building a formula for each.
std::optional<Array> literal_numbers(const Term& vector) {
  std::vector<double> values;
  for (const Term& element : vector.children) {
    const bool negative = element.is(Kind::Negate);
    const Term& number = negative ? element[0] : element;
    if (!number.is(Kind::Number)) return std::nullopt;
    values.push_back(negative ? -number.number : number.number);
  }
  return vector_of(std::move(values));
}

}  // namespace

Evaluator::Evaluator(World& world, Context& context, ProgramPtr program, RivalId scope)
    : trace{scope},
      world_(world),
      context_(context),
      program_(std::move(program)),
      scope_(scope),
      outermost_(&program_->source, {}) {}

Value Evaluator::value(const Term& term) {
  const Temporarily deeper(depth_, depth_ + 1);
  const Temporarily place(span_, term.span);
  if (depth_ > kMaxEvaluationDepth) {
    fail(term.span, fmt::format("calls and brackets are nested more than {} deep here", kMaxEvaluationDepth));
  }
  const Temporarily origin(outermost_, calls_.empty() ? std::pair(&source(), term.span) : outermost_);
  Value result = at(term.span, [&] { return dispatch(term); });
  if (calls_.empty()) return result;
  const auto* array = std::get_if<Array>(&result);
  expansion_ += 1 + (array != nullptr ? array->expr.size() / kRowsPerTerm : 0);
  if (expansion_ % 256 == 0) checkpoint();
  if (expansion_ > kMaxExpansion) {
    throw Error(outermost_.first->diagnose(
        outermost_.second,
        fmt::format("the functions in this statement expand to more than the limit of {} terms",
                    kMaxExpansion),
        "name a part that is used twice with `let`, so that it is worked out once"));
  }
  return result;
}

Value Evaluator::dispatch(const Term& term) {
  switch (term.kind) {
    case Kind::Number: return Array{term.number};
    case Kind::String: return eval::text(term.text);
    case Kind::Name: return name(term);
    case Kind::Group: return value(term[0]);
    case Kind::Vector: return vector(term);
    case Kind::Call: return call(term);
    case Kind::Access: return access(term);
    case Kind::Negate: {
      const Array x = numbers(term[0]);
      return Array{-x.expr, x.shape};
    }
    case Kind::Power: return power(term);
    case Kind::Arithmetic: return arithmetic(term);
    case Kind::Range: return range(term);
    case Kind::Comparison: return comparison(term);
    case Kind::Not:
    case Kind::And:
    case Kind::Or: return logic(term);
    case Kind::If: return conditional(term);
    case Kind::Lambda: return Closure{program_, &term, locals_, scope_};
    case Kind::Actions:
      throw Refusal("braces list the actions of a decision", "write `report decision { ... }`");
    default: throw Refusal("this cannot stand here");
  }
}

const Value* Evaluator::local(std::string_view name) const {
  for (const Locals* local = locals_.get(); local != nullptr; local = local->outer.get()) {
    if (local->name == name) return &local->value;
  }
  return nullptr;
}

Value Evaluator::name(const Term& term) {
  if (const Value* value = local(term.text)) return *value;
  if (const Binding* binding = world_.find(term.text, scope_)) return use(*binding);
  if (columns_ && columns_->rows().find(term.text) != nullptr) return member(*columns_, term.text);
  if (auto constant = named_constant(term.text)) return *constant;
  if (const Binding* function = world_.find(term.text, scope_, true)) return use(*function);
  if (const CatalogueEntry* family = find_distribution(term.text)) return family;
  fail(term.span, fmt::format("`{}` is not declared", term.text),
       help_for_name(world_, scope_, locals_.get(), term.text));
}

Value Evaluator::use(const Binding& binding) {
  if (binding.failure) throw EarlierFailure{binding.failure};
  if (generated && binding.trace.fixed) {
    throw Refusal(
        fmt::format(
            "`{}` holds a posterior number that `let` has fixed, so it cannot follow the generated data",
            binding.name),
        fmt::format("write `let {0}() = ...` and use `{0}()`, which asks again for each data set",
                    binding.name));
  }
  trace.merge(binding.trace);
  if (binding.entry >= 0) return value_of(world_, binding.entry);
  if (const auto* array = std::get_if<Array>(&binding.value))
    require_current(world_, binding.name, array->expr);
  if (const auto* sampling = std::get_if<Sampling>(&binding.value))
    sampling->distribution.for_each_arg([&](const Expr& arg) { require_current(world_, binding.name, arg); });
  return binding.value;
}

Value Evaluator::vector(const Term& term) {
  if (auto numbers = literal_numbers(term)) return *numbers;
  check_separately(term.children.size(), "this list");
  const bool labelled = term[0].is(Kind::Labelled);
  std::vector<Array> elements;
  std::vector<std::string> words;
  for (const Term& element : term.children) {
    if (element.is(Kind::Labelled) != labelled)
      fail(element.span, "either every element has a label, or none has");
    elements.push_back(array(labelled ? element[1] : element));
    if (!labelled) continue;
    if (element[0].is(Kind::Name) && local(element[0].text) == nullptr &&
        world_.find(element[0].text, scope_) == nullptr && !named_constant(element[0].text)) {
      fail(element[0].span, "a label needs quotes", fmt::format("write `\"{}\": ...`", element[0].text));
    }
    const Array label = constant(element[0], "a label");
    if (label.is_vector())
      fail(element[0].span, "a label is one string or number", "for a range, write `1..8`");
    words.push_back(label.spell(label.expr.value()));
  }
  const LabelsPtr labels = labelled ? make_labels(std::move(words)) : nullptr;
  for (std::size_t i = 0; labelled && i < labels->size(); ++i) {
    if (labels->find((*labels)[i]) == static_cast<int>(i)) continue;
    fail(term[i].span, fmt::format("the label \"{}\" appears twice", (*labels)[i]));
  }
  if (std::ranges::any_of(elements, &Array::is_vector)) return Columns{std::move(elements), labels};
  Array result = vector_of(elements);
  result.shape.labels = labels;
  return result;
}

Array Evaluator::array(const Term& term) {
  return at(term.span, [&] { return as_array(value(term)); });
}

Array Evaluator::numbers(const Term& term) {
  return at(term.span, [&] { return as_numbers(value(term)); });
}

Sampling Evaluator::sampling(const Term& term) {
  return at(term.span, [&] { return as_sampling(value(term)); });
}

Array Evaluator::constant(Array x, std::string_view what) {
  if (!generated) x.expr = with_observed_values(world_, x.expr);
  if (!x.is_constant()) {
    throw Refusal(fmt::format("{} must be known, but this is random", what),
                  "use a number, or ask for one with a question such as `E(...)`");
  }
  trace.require_present(x.expr, what);
  return x;
}

Array Evaluator::constant(const Term& term, std::string_view what) {
  return at(term.span, [&] { return constant(array(term), what); });
}

double Evaluator::number(const Value& value, std::string_view what) {
  const Array x = constant(as_numbers(value), what);
  if (x.length() != 1) throw Refusal(fmt::format("{} must be one number, but this is {}", what, describe(x)));
  return x.expr.value();
}

double Evaluator::number(const Term& term, std::string_view what) {
  return at(term.span, [&] { return number(value(term), what); });
}

std::string Evaluator::text(const Term& term, std::string_view what) {
  const Array x = constant(term, what);
  if (x.type != Type::Text || x.is_vector())
    fail(term.span, fmt::format("{} must be one string, in quotes", what));
  return x.spell(x.expr.value());
}

Array Evaluator::mask(const Term& term) {
  const Array x = constant(term, "a mask");
  if (x.type != Type::Boolean) {
    fail(term.span, "a mask must be true or false in each row",
         fmt::format("write a comparison, such as `{} == 1`", source().quote(term.span)));
  }
  return x;
}

Array Evaluator::fresh(int original, std::optional<std::size_t> count) {
  auto found = draws_.find({original, count});
  if (found == draws_.end()) {
    const std::string name = fmt::format("new({})", world_.entry(original).variable->name);
    found = draws_.emplace(std::pair(original, count), replicate(world_, original, name, count)).first;
  }
  return world_.entry(found->second).value;
}

Array Evaluator::draw(const Sampling& sampling) {
  return world_.entry(world_.add_variable("a draw", sampling, trace.rival)).value;
}

Posterior Evaluator::posterior_for(std::span<const Expr> quantities) const {
  world_.require_one_answer(trace.rival, quantities);
  return context_.posterior(world_.model(trace.rival, quantities));
}

void Evaluator::shadow(std::string_view name, Value value) {
  locals_ = std::make_shared<const Locals>(Locals{name, std::move(value), locals_});
}

void Evaluator::warn(lang::Span span, std::string message, std::string help) {
  Diagnostic warning = source().diagnose(span, std::move(message), std::move(help));
  warning.severity = Severity::Warning;
  const auto same_warning = [&](const Diagnostic& d) {
    return d.line == warning.line && d.message == warning.message;
  };
  if (std::ranges::none_of(context_.warnings, same_warning)) context_.warnings.push_back(std::move(warning));
}

void Evaluator::fail(lang::Span span, std::string message, std::string help) const {
  throw Error(source().diagnose(span, std::move(message), std::move(help)));
}

}  // namespace bayes::eval
