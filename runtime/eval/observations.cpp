// `observe` and `assume`. An event that gives a variable's value or bounds is a Sighting; any other is a
// condition.

#include <fmt/core.h>

#include "runtime/eval/clipping.h"
#include "runtime/eval/sighting.h"
#include "runtime/eval/statements.h"
#include "runtime/eval/variables.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"

namespace bayes::eval {
namespace {

using lang::Operator;
using lang::Term;

bool is_equality(Operator op) { return op == Operator::Is || op == Operator::Equal; }

void split(const Term& term, std::vector<const Term*>& events) {
  if (term.is(Term::Kind::Group)) return split(term[0], events);
  if (!term.is(Term::Kind::And)) return events.push_back(&term);
  for (const Term& part : term.children) split(part, events);
}

/// Adds what `subject op other` says, or `other op subject` if `flipped`. False if it is no value or new
/// bound.
bool add_side(Sighting& sighting, Operator op, Array other, bool flipped) {
  if (!other.is_constant() || op == Operator::NotEqual || sighting.value) return false;
  if (is_equality(op)) {
    sighting.value = std::move(other);
    return !sighting.lower && !sighting.upper;
  }
  const bool below = op == Operator::Less || op == Operator::LessEqual;
  auto& bound = below != flipped ? sighting.upper : sighting.lower;
  if (bound || sighting.subject.type == Type::Text) return false;
  bound = {std::move(other), op == Operator::LessEqual || op == Operator::GreaterEqual};
  return true;
}

/// For `more`, a variable's name means the declared variable, however many replicates it has.
Array operand(Evaluator& evaluator, const Term& term, bool more) {
  const Binding* binding =
      more && term.is(Term::Kind::Name) ? evaluator.world().find(term.text, evaluator.scope()) : nullptr;
  if (binding == nullptr || binding->entry < 0) return evaluator.array(term);
  evaluator.trace.merge(binding->trace);
  return evaluator.world().entry(binding->entry).value;
}

/// `observe sick` and `observe not sick` give the value of a variable that is 0 or 1.
std::optional<Sighting> as_truth(Evaluator& evaluator, const Term& term, bool more) {
  const bool negated = term.is(Term::Kind::Not);
  const Term& named = negated ? term[0] : term;
  if (!named.is(Term::Kind::Name) && (more || !named.is(Term::Kind::Access))) return std::nullopt;
  const Array subject = operand(evaluator, named, more);
  if (subject.expr.op() != Op::Variable || subject.words || !subject.expr.bounds().boolean())
    return std::nullopt;
  return Sighting{subject, Array{negated ? 0.0 : 1.0, subject.shape}};
}

std::optional<Sighting> as_sighting(Evaluator& evaluator, const Term& term, bool more) {
  if (!term.is(Term::Kind::Comparison)) return as_truth(evaluator, term, more);
  std::vector<Array> operands = {operand(evaluator, term[0], more)};
  // `observe y = d.gain > 0` gives y the truth of the comparison.
  if (is_equality(term[1].op) && term.children.size() > 2) {
    operands.push_back(evaluator.comparison(term, 1));
  } else {
    for (std::size_t i = 1; i < term.children.size(); ++i)
      operands.push_back(operand(evaluator, term[i], more));
  }
  const auto is_variable = [](const Array& x) { return x.expr.op() == Op::Variable; };
  const auto place = static_cast<std::size_t>(std::ranges::find_if(operands, is_variable) - operands.begin());
  if (place > 1 || place + 2 < operands.size()) return std::nullopt;
  Sighting sighting{operands[place]};
  if (place == 1 && !add_side(sighting, term[1].op, operands[0], true)) return std::nullopt;
  if (place + 1 < operands.size() && !add_side(sighting, term[place + 1].op, operands[place + 1], false))
    return std::nullopt;
  if (more && !term[place].is(Term::Kind::Name)) return std::nullopt;
  const World& world = evaluator.world();
  const bool joint =
      world.entry(world.entry_of(sighting.subject.expr.ids().min())).variable->distribution.joint_size() > 0;
  return joint && !sighting.value ? std::nullopt : std::optional(sighting);
}

/// Joins `x > 2 and x <= 5` into one sighting.
bool merge(Sighting& into, const Sighting& next) {
  if (!same(into.subject.expr, next.subject.expr) || into.value || next.value) return false;
  if ((into.lower && next.lower) || (into.upper && next.upper)) return false;
  if (next.lower) into.lower = next.lower;
  if (next.upper) into.upper = next.upper;
  return true;
}

/// Whether the condition asks a smooth formula in continuous variables to hit one value.
bool has_no_chance(const World& world, const Expr& condition) {
  if (condition.op() != Op::Equal) return false;
  const auto is_unseen = [&](int position) { return world.entry(position).seen.count == 0; };
  if (std::ranges::any_of(condition.args(), &Expr::is_constant) &&
      is_diffuse(condition.arg(0) - condition.arg(1)) &&
      std::ranges::all_of(world.entries_in(condition), is_unseen))
    return true;
  bool smooth = true;
  for (const Expr& side : condition.args()) {
    visit(side, [&](const Expr& node) {
      const Op op = node.op();
      smooth = smooth && op != Op::Floor && op != Op::Round && !is_extreme(node) &&
               (op < Op::Less || op == Op::Sum);
      return smooth;
    });
  }
  return smooth && std::ranges::any_of(world.entries_in(condition), [&](int position) {
           const Entry& entry = world.entry(position);
           return entry.seen.count == 0 && !entry.variable->distribution.has_atoms();
         });
}

/// Returns why the condition cannot hold, if it is plainly false.
std::optional<Refusal> add_condition(Evaluator& evaluator, Fact::Kind kind, const Term& term,
                                     std::optional<Array> mask) {
  Array event = evaluator.array(term);
  require_condition(event, kind == Fact::Kind::Event ? "what is observed" : "an assumption");
  Shape shape = event.shape;
  if (mask) conform(shape, *mask);
  if (mask) mask->shape = shape;
  const Indices rows = mask ? rows_where(*mask) : Indices::range(0, shape.length);
  check_separately(rows.size(), "this condition");
  evaluator.trace.require_present(event.expr, rows, "a value in a condition");
  for (std::size_t i = 0; i < std::min(rows.size(), event.expr.size() == 1 ? 1 : rows.size()); ++i) {
    const Expr condition = event.expr.row(rows[i]);
    if (condition.is_constant() && condition.value() != 0) continue;
    if (has_no_chance(evaluator.world(), condition)) {
      throw Refusal(
          "a continuous formula equals one exact value with probability zero",
          "observe a declared variable, as in `y ~ Normal(a + b, 1); observe y = 3`, or give bounds");
    }
    evaluator.world().add_fact({kind, evaluator.trace.rival, nullptr, condition});
    if (condition.is_constant()) return Refusal("this can never hold, so it is impossible under the model");
  }
  return std::nullopt;
}

/// An event with many rows about a scalar datum, as in `t / 24 > [1, 2, 3]`, is about that many replicates.
/// One about parameters is so many conditions on the same values.
void replicate_data_in(Evaluator& evaluator, const Term& term, std::optional<Array> mask) {
  const Array event = evaluator.array(term);
  Shape shape = event.shape;
  if (mask) conform(shape, *mask);
  if (!shape.is_vector || shape.length == 0) return;
  World& world = evaluator.world();
  const std::vector<int> used = world.entries_in(event.expr);
  if (std::ranges::any_of(used, [&](int position) { return world.entry(position).value.is_vector(); }))
    return;
  for (const int position : used) {
    const Entry& entry = world.entry(position);
    const bool is_named =
        world.find(entry.variable->name, entry.rival) != nullptr && entry.variable->replicates < 0;
    // A null model's datum has no parameters.
    const bool is_datum = entry.children.empty() && (!entry.parents.empty() || entry.rival != kTopLevel);
    if (is_named && is_datum) add_replicates(world, Array(entry.value), shape, false);
  }
}

/// The replicates of a scalar that another event of the statement has replaced.
void bring_up_to_date(const World& world, Sighting& sighting) {
  const int position = world.entry_of(sighting.subject.expr.ids().min());
  if (world.entry(position).seen.replaced) sighting.subject = value_of(world, position);
}

/// Refuses `observe n = 5` for a name that is not random, which would otherwise be merely true or false.
void require_something_random(Evaluator& evaluator, const Term& event) {
  const Term& first = event.is(Term::Kind::Comparison) ? event[0] : event;
  const Array left = evaluator.array(first);
  if (!left.is_constant() || left.length() == 0 || (left.type == Type::Boolean && &first == &event)) return;
  for (const Term& other : event.children) {
    if (&first != &event && !evaluator.array(other).is_constant()) return;
  }
  evaluator.fail(first.span,
                 fmt::format("`{}` is not a random variable, so it cannot be observed",
                             evaluator.source().quote(first.span)),
                 "declare a variable with `y ~ ...` and write `observe y = value`; several values go in "
                 "brackets, as in [1, 2]");
}

}  // namespace

std::optional<Diagnostic> observe(Evaluator& evaluator, const lang::Observe& form) {
  std::vector<const Term*> events;
  for (const Term& term : form.events) split(term, events);
  const std::optional<Array> mask = form.mask ? std::optional(evaluator.mask(*form.mask)) : std::nullopt;
  std::optional<Diagnostic> impossible;
  const auto run = [&](lang::Span span, const auto& work) {
    const std::optional<Refusal> refusal = evaluator.at(span, work);
    if (refusal && !impossible)
      impossible = evaluator.source().diagnose(span, refusal->what(), refusal->help());
  };
  std::vector<std::pair<lang::Span, Sighting>> sightings;
  for (const Term* event : events) {
    if (auto sighting =
            evaluator.at(event->span, [&] { return as_sighting(evaluator, *event, form.more); })) {
      if (sightings.empty() || !merge(sightings.back().second, *sighting))
        sightings.emplace_back(event->span, *sighting);
      continue;
    }
    if (form.more) {
      evaluator.fail(event->span, "`observe more` takes a variable's name, with known values or bounds",
                     "write `observe more x = [3, 5]` or `observe more t > 40`");
    }
    evaluator.at(event->span, [&] { replicate_data_in(evaluator, *event, mask); });
    if (evaluator.at(event->span, [&] { return is_clipping(evaluator, *event); })) {
      run(event->span, [&] { return record_clipping(evaluator, *event, mask); });
      continue;
    }
    require_something_random(evaluator, *event);
    run(event->span, [&] { return add_condition(evaluator, Fact::Kind::Event, *event, mask); });
  }
  for (auto& sighting : sightings) {
    if (!form.more) bring_up_to_date(evaluator.world(), sighting.second);
    run(sighting.first, [&] { return record(evaluator, sighting.first, sighting.second, mask, form.more); });
  }
  return impossible;
}

void assume(Evaluator& evaluator, const lang::Assume& form) {
  std::vector<const Term*> conditions;
  for (const Term& term : form.conditions) split(term, conditions);
  for (const Term* condition : conditions) {
    evaluator.at(condition->span, [&] {
      if (auto impossible = add_condition(evaluator, Fact::Kind::Assumption, *condition, std::nullopt))
        throw Refusal(*impossible);
    });
  }
}

}  // namespace bayes::eval
