#include "runtime/session/targets.h"

#include <fmt/core.h>

#include <array>

#include "lang/suggest.h"
#include "runtime/eval/builtins/builtin.h"
#include "runtime/eval/variables.h"
#include "runtime/report/signature.h"

namespace bayes::session {
namespace {

using eval::Array;
using eval::Evaluator;
using lang::Term;

/// Labels the elements that an index picked from one vector as that vector does: `theta[2]`, not
/// `theta[2..3][1]`.
void name_picked_elements(const eval::World& world, Subject& subject) {
  const Expr& x = subject.value.expr;
  if (x.op() != Op::Variable || !subject.value.is_vector() || x.size() != subject.value.length()) return;
  const int position = world.entry_of(x.ids().min());
  const eval::Entry& entry = world.entry(position);
  if (position != world.entry_of(x.ids().max()) || !entry.value.is_vector()) return;
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < x.size(); ++i)
    labels.push_back(entry.value.shape.label(x.ids()[i] - entry.variable->first));
  subject.name.resize(subject.name.find('['));
  subject.value.shape.labels = eval::make_labels(std::move(labels));
}

std::vector<Subject> variables_where(const Evaluator& evaluator,
                                     const std::function<bool(const eval::Entry&)>& wanted) {
  const eval::World& world = evaluator.world();
  std::vector<Subject> subjects;
  for (const eval::Binding& binding : world.bindings()) {
    const bool outside = binding.scope != eval::kTopLevel && binding.scope != evaluator.scope();
    if (binding.entry < 0 || (outside && evaluator.scope() != eval::kTopLevel) ||
        !wanted(world.entry(binding.entry)))
      continue;
    subjects.push_back({outside ? world.rivals()[binding.scope] + "." + binding.name : binding.name,
                        eval::value_of(world, binding.entry),
                        std::max(binding.trace.rival, evaluator.scope())});
  }
  return subjects;
}

bool is_data(const eval::Entry& entry) {
  return entry.seen.count > 0 || entry.seen.missing > 0 || !entry.batches.empty();
}

Loss custom_loss(Evaluator& evaluator, const eval::Closure& closure, std::span<const Subject> subjects,
                 const std::optional<Array>& actions) {
  if (closure.arity() != 2)
    throw Refusal("a loss is a function of the truth and the action", "write `(t, a) -> (a - t)^2`");
  const Array& first = subjects.front().value;
  Bounds bounds = first.expr.bounds();
  for (const Subject& subject : subjects) bounds = hull(bounds, subject.value.expr.bounds());
  const Array truth{evaluator.world().placeholder(bounds), {}, first.type, first.words};
  const Array action{evaluator.world().placeholder({}),
                     {},
                     actions ? actions->type : eval::Type::Number,
                     actions ? actions->words : nullptr};
  const Array formula = eval::as_numbers(evaluator.apply(closure, {truth, action}));
  if (formula.length() != 1)
    throw Refusal("a loss is one number, but this is a vector", "add its elements up with `sum(...)`");
  evaluator.trace.require_present(formula.expr, "a loss");
  return {Loss::Kind::Custom, 0, formula.expr, truth.expr.ids()[0], action.expr.ids()[0]};
}

std::optional<Loss> named_loss(Evaluator& evaluator, const Term& term) {
  using Kind = Loss::Kind;
  if (!term.is(Term::Kind::Name) && !term.is(Term::Kind::Call)) return std::nullopt;
  if (evaluator.world().find(term.text, evaluator.scope(), true) != nullptr) return std::nullopt;
  if (term.text == "pinball" || term.text == "linex") {
    const bool pinball = term.text == "pinball";
    if (term.children.size() != 1)
      throw Refusal(fmt::format("`{}` takes one number", term.text),
                    pinball ? "write `pinball(0.9)`" : "write `linex(1)`");
    const double parameter =
        evaluator.number(term[0].is(Term::Kind::Named) ? term[0][0] : term[0], "a loss's parameter");
    if (pinball && !(parameter > 0 && parameter < 1))
      throw Refusal("the q of `pinball` must be between 0 and 1");
    if (!pinball && (parameter == 0 || std::isinf(parameter)))
      throw Refusal("the c of `linex` must be finite and not 0");
    return Loss{pinball ? Kind::Pinball : Kind::Linex, parameter};
  }
  if (term.is(Term::Kind::Name) && term.text == "squared") return Loss{Kind::Squared};
  if (term.is(Term::Kind::Name) && term.text == "absolute") return Loss{Kind::Absolute};
  if (term.is(Term::Kind::Name) && term.text == "zero_one") return Loss{Kind::ZeroOne};
  throw Refusal(fmt::format("there is no loss `{}`", term.text),
                lang::suggestion(term.text, {"squared", "absolute", "zero_one", "pinball", "linex"},
                                 "write a function, as in `(t, a) -> (a - t)^2`, or one of"));
}

}  // namespace

std::vector<Target> Subject::targets() const {
  eval::check_separately(value.length(), fmt::format("`{}`", name));
  std::function<std::string(double)> label;
  if (value.type != eval::Type::Number)
    label = [kind = Array{0.0, {}, value.type, value.words}](double x) { return kind.spell(x); };
  if (!value.is_vector()) return {{name, value.expr, label}};
  std::vector<Target> all;
  all.reserve(value.length());
  for (std::size_t i = 0; i < value.length(); ++i) {
    all.push_back({fmt::format("{}[{}]", name, value.shape.label(i)), value.expr.row(i), label, name});
  }
  return all;
}

Subject subject_of(Evaluator& evaluator, const Term& term) {
  evaluator.trace = {.rival = evaluator.scope(),
                     .fixed = !evaluator.context().integrates && evaluator.trace.fixed,
                     .settled = std::move(evaluator.trace.settled)};
  Subject subject{evaluator.source().quote(term.span), {}};
  evaluator.at(term.span, [&] {
    const eval::Value value = evaluator.value(term);
    const auto* sampling = std::get_if<eval::Sampling>(&value);
    subject.value = sampling != nullptr ? evaluator.draw(*sampling) : eval::as_array(value);
    // The answer to a question may rightly be undefined.
    if (!evaluator.trace.fixed && subject.value.length() > 0)
      evaluator.trace.require_present(subject.value.expr, "a reported value");
  });
  subject.rival = evaluator.trace.rival;
  if (term.is(Term::Kind::Access) && term[0].is(Term::Kind::Name) &&
      term.children.back().is(Term::Kind::Index)) {
    name_picked_elements(evaluator.world(), subject);
  }
  const bool tight = term.kind <= Term::Kind::Access;
  if (subject.value.is_vector() && !tight) subject.name = fmt::format("({})", subject.name);
  return subject;
}

std::vector<Subject> unknowns(const Evaluator& evaluator) {
  auto subjects = variables_where(evaluator, [](const eval::Entry& entry) {
    return !is_data(entry) || (entry.seen.censored && !entry.children.empty());
  });
  if (subjects.empty())
    subjects = variables_where(evaluator, [](const eval::Entry& entry) { return entry.seen.censored; });
  const auto& bindings = evaluator.world().bindings();
  if (const auto failed = std::ranges::find_if(bindings, [](const auto& b) { return b.failure != nullptr; });
      failed != bindings.end() && subjects.empty()) {
    throw eval::EarlierFailure{failed->failure};
  }
  if (subjects.empty()) {
    throw Refusal("there is no unobserved variable to report on",
                  "declare one with `~`, or say what to report, as in `report predictive of x`");
  }
  return subjects;
}

std::vector<Subject> replicates(Evaluator& evaluator, std::span<const Term> terms) {
  std::vector<Subject> subjects;
  for (const Term& term : terms) {
    Subject subject = subject_of(evaluator, term);
    const bool is_fresh = term.is(Term::Kind::Call) && term.text == "new";
    if (!is_fresh) {
      const std::vector arguments = {&term};
      subject.value = evaluator.at(term.span, [&] {
        return eval::as_array(eval::find_builtin("new")->run({evaluator, term, arguments, {subject.value}}));
      });
      subject.name = fmt::format("new({})", subject.name);
    }
    subjects.push_back(std::move(subject));
  }
  if (!terms.empty()) return subjects;
  subjects = variables_where(evaluator, is_data);
  if (subjects.empty())
    throw Refusal("nothing has been observed, so it is not clear what to predict",
                  "name the variable with `of`");
  for (Subject& subject : subjects) {
    const eval::World& world = evaluator.world();
    subject.value = evaluator.fresh(eval::original_of(world, world.entry_of(subject.value.expr.ids().min())),
                                    std::nullopt);
    subject.name = fmt::format("new({})", subject.name);
  }
  return subjects;
}

std::span<const Term> terms_after(const lang::Show& form, std::string_view word) {
  const lang::Clause* clause = form.clause(word);
  return clause == nullptr ? std::span<const Term>() : clause->terms;
}

const Term* term_after(const Evaluator& evaluator, const lang::Show& form, std::string_view word) {
  const auto terms = terms_after(form, word);
  if (terms.size() > 1)
    evaluator.fail(terms[1].span, fmt::format("`{}` takes one value", word),
                   "put a list in brackets, as in [1, 2]");
  return terms.empty() ? nullptr : terms.data();
}

void require_clauses_of(const Evaluator& evaluator, const lang::Show& form, std::string_view signature) {
  for (const lang::Clause& clause : form.clauses) {
    if (takes_clause(signature, clause.word) || (form.plot && clause.word == "to")) continue;
    evaluator.fail(clause.span, fmt::format("`{}` does not belong in this statement", clause.word),
                   fmt::format("write `{}`", signature));
  }
}

double level_of(Evaluator& evaluator, const lang::Show& form) {
  constexpr double kUsualLevel = 0.95;
  if (form.arguments.empty()) return kUsualLevel;
  const Term& term = form.arguments.back();
  if (form.arguments.size() > 1)
    evaluator.fail(term.span, "a report has one level", "write another report for another level");
  const Array value = evaluator.numbers(term);
  if (!value.is_constant()) {
    evaluator.fail(term.span, "the level comes first, and the targets follow `of`",
                   fmt::format("write `0.95 of {}`", evaluator.source().quote(term.span)));
  }
  const double level = evaluator.at(term.span, [&] { return evaluator.number(value, "a level"); });
  if (level > 0 && level < 1) return level;
  evaluator.fail(term.span,
                 fmt::format("a level is a probability between 0 and 1, but this is {}", eval::spell(level)),
                 level > 1 && level < 100 ? fmt::format("write {:g} for {:g}%", level / 100, level)
                                          : "write 0.95 for 95%");
}

Loss loss_for(Evaluator& evaluator, const lang::Show& form, std::span<const Subject> subjects) {
  const Term* term = term_after(evaluator, form, "loss");
  if (term == nullptr)
    throw Refusal("this report needs a loss", "add `loss squared`, `loss absolute` or `loss (t, a) -> ...`");
  std::optional<Array> actions;
  if (const Term* over = term_after(evaluator, form, "over")) {
    actions = evaluator.constant(*over, "an action");
    if (actions->length() == 0) evaluator.fail(over->span, "there are no actions here");
    evaluator.at(over->span, [&] {
      std::array pair = {subjects.front().value, *actions};
      eval::check_separately(actions->length(), "this list of actions");
      eval::share_words(pair);
      actions = pair[1];
    });
  }
  Loss loss = evaluator.at(term->span, [&] {
    if (const auto named = named_loss(evaluator, *term)) return *named;
    const eval::Value value = evaluator.value(*term);
    if (const auto* closure = std::get_if<eval::Closure>(&value))
      return custom_loss(evaluator, *closure, subjects, actions);
    throw Refusal(fmt::format("a loss is a name or a function, but this is {}", eval::describe(value)),
                  "write `squared`, or `(t, a) -> (a - t)^2`");
  });
  for (const Subject& subject : subjects) {
    if (loss.kind != Loss::Kind::ZeroOne && loss.kind != Loss::Kind::Custom)
      eval::require_numbers(subject.value);
  }
  for (std::size_t i = 0; actions && i < actions->length(); ++i)
    loss.actions.push_back(actions->expr.value(i));
  if (actions && actions->type == eval::Type::Text)
    loss.word = [words = *actions](double x) { return words.spell(x); };
  return loss;
}

}  // namespace bayes::session
