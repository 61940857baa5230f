#include "runtime/session/requests.h"

#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "runtime/eval/variables.h"
#include "runtime/report/signature.h"
#include "stdlib/expr/rewrite.h"

namespace bayes::session {
namespace {

using eval::Evaluator;
using eval::kTopLevel;
using eval::RivalId;
using lang::Term;

std::vector<Target> targets_of(std::span<const Subject> subjects) {
  std::vector<Target> targets;
  for (const Subject& subject : subjects) std::ranges::move(subject.targets(), std::back_inserter(targets));
  return targets;
}

bool compares_rivals(const Evaluator& evaluator) {
  return evaluator.scope() == kTopLevel && !evaluator.world().rivals().empty();
}

Request whole_model_request(Evaluator& evaluator, const lang::Show& form) {
  const eval::World& world = evaluator.world();
  Request request{evaluator.context().posterior(world.model(evaluator.scope()))};
  for (std::size_t i = 0; compares_rivals(evaluator) && i < world.rivals().size(); ++i) {
    request.rivals.push_back({world.rivals()[i], request.posterior.of(world.model(static_cast<RivalId>(i)))});
  }
  if (const Term* term = term_after(evaluator, form, "weights")) {
    eval::Array weights = evaluator.constant(*term, "a weight");
    eval::Shape shape{world.rivals().size(), true, eval::make_labels(world.rivals())};
    evaluator.at(term->span, [&] {
      eval::require_numbers(weights);
      if (weights.length() != shape.length)
        throw Refusal(fmt::format("there are {} models, but {} weights", shape.length, weights.length()));
      eval::conform(shape, weights);
    });
    for (std::size_t i = 0; i < weights.length(); ++i) request.weights.push_back(weights.expr.value(i));
  }
  return request;
}

Request decision_request(Evaluator& evaluator, const lang::Show& form, std::string_view signature) {
  if (form.arguments.size() != 1 || !form.arguments[0].is(Term::Kind::Actions) ||
      form.arguments[0].children.empty()) {
    throw Refusal("a decision lists its actions in braces, each with its loss",
                  fmt::format("write `{}`", signature));
  }
  Subjects actions;
  for (const Term& action : form.arguments[0].children) {
    Subject loss = subject_of(evaluator, action[1]);
    loss.name = action[0].is(Term::Kind::Number) ? eval::spell(action[0].number) : action[0].text;
    evaluator.at(action[1].span, [&] { eval::require_numbers(loss.value); });
    if (loss.value.is_vector())
      evaluator.fail(action[1].span, "an action's loss is one number, but this is a vector",
                     "add it up with `sum(...)`");
    if (std::ranges::count(actions, loss.name, &Subject::name) > 0)
      evaluator.fail(action[0].span, fmt::format("the action `{}` appears twice", loss.name));
    loss.value.type = eval::Type::Number;
    actions.push_back(std::move(loss));
  }
  return request_for(evaluator, actions);
}

/// One request for each run of targets from the same model.
std::vector<Request> target_requests(Evaluator& evaluator, const lang::Show& form, const ReportKind& kind) {
  const bool has_level = takes_level(kind.signature);
  const bool takes_values = kind.targets == ReportKind::Targets::Expressions;
  const double level = has_level ? level_of(evaluator, form) : 0.95;
  const bool bare_targets = !has_level && !form.arguments.empty();
  if (bare_targets && form.clause("of") != nullptr) {
    evaluator.fail(form.arguments[0].span, "this does not belong before `of`",
                   fmt::format("write `{}`", kind.signature));
  }
  Subjects subjects = subjects_of(evaluator, bare_targets ? form.arguments : terms_after(form, "of"));
  for (Subject& subject : subjects) {
    if (takes_values) subject.value.expr = eval::with_observed_values(evaluator.world(), subject.value.expr);
    if (!takes_values && bare_targets && subject.value.is_constant() && evaluator.context().integrates) {
      evaluator.fail(form.arguments[0].span, fmt::format("`report {}` takes no number", kind.name),
                     fmt::format("write `{}`", kind.signature));
    }
  }
  const Loss loss = takes_clause(kind.signature, "loss") ? loss_for(evaluator, form, subjects) : Loss{};
  std::vector<Request> requests;
  for (std::size_t begin = 0, end = 0; begin < subjects.size(); begin = end) {
    std::optional<RivalId> rival;
    for (; end < subjects.size(); ++end) {
      if (subjects[end].value.is_constant()) continue;
      if (rival && *rival != subjects[end].rival) break;
      rival = subjects[end].rival;
    }
    requests.push_back(request_for(evaluator, std::span(subjects).subspan(begin, end - begin), loss));
    requests.back().level = level;
  }
  return requests;
}

/// If they have the same names.
void put_in_order_of(const std::vector<Target>& first, std::vector<Target>& others) {
  std::unordered_map<std::string_view, const Target*> by_name;
  for (const Target& target : others) by_name[target.name] = &target;
  if (by_name.size() < first.size()) return;
  std::vector<Target> ordered;
  for (const Target& target : first) {
    if (!by_name.contains(target.name)) return;
    ordered.push_back(*by_name[target.name]);
  }
  others = std::move(ordered);
}

/// A distribution over words, with the codes that a variable gives them.
Distribution in_codes_of(const eval::World& world, const Target& variable, const eval::Sampling& sampling) {
  Distribution law = sampling.distribution;
  if (!sampling.words || variable.value.op() != Op::Variable) return law;
  const eval::Array& declared = world.entry(world.entry_of(variable.value.ids()[0])).value;
  if (declared.words && *declared.words->list() == *sampling.words->list()) return law;
  if (!law.is("Categorical"))
    throw Refusal("the truth must list the same words as the variable, in the same order");
  for (Expr& value : std::span(law.args).last(law.args.size() / 2)) {
    std::array pair = {declared, eval::Array{value, {}, eval::Type::Text, sampling.words}};
    eval::share_words(pair);
    value = pair[1].expr;
  }
  return law;
}

}  // namespace

Subjects subjects_of(Evaluator& evaluator, std::span<const Term> terms) {
  Subjects subjects;
  for (const Term& term : terms) subjects.push_back(subject_of(evaluator, term));
  return terms.empty() ? unknowns(evaluator) : subjects;
}

Request request_for(Evaluator& evaluator, std::span<const Subject> subjects, const Loss& loss) {
  evaluator.trace = {evaluator.scope()};
  std::vector<Expr> quantities;
  for (const Subject& subject : subjects) {
    if (!subject.value.is_constant()) evaluator.trace.merge({subject.rival});
    quantities.push_back(subject.value.expr);
  }
  for (const VarId id : variables_of(loss.formula)) {
    if (!eval::World::is_placeholder(id)) quantities.push_back(Expr::variable(id, {}));
  }
  return {.posterior = evaluator.posterior_for(quantities), .targets = targets_of(subjects), .loss = loss};
}

Request predictive_request(Evaluator& evaluator, const Step& step, const lang::Show& form) {
  const std::span<const Term> terms = form.arguments.empty() ? terms_after(form, "of") : form.arguments;
  eval::World& world = evaluator.world();
  const auto names_a_rival = [&](const Term& term) {
    return term.is(Term::Kind::Access) && std::ranges::count(world.rivals(), term[0].text) > 0;
  };
  if (!compares_rivals(evaluator) || std::ranges::any_of(terms, names_a_rival))
    return request_for(evaluator, replicates(evaluator, terms));
  std::vector<std::vector<Target>> targets;
  for (RivalId rival = 0; rival < std::ssize(world.rivals()); ++rival) {
    Evaluator inside(world, evaluator.context(), step.program, rival);
    targets.push_back(targets_of(replicates(inside, terms)));
    if (targets.back().size() != targets.front().size())
      throw Refusal("the rival models predict different numbers of values");
    put_in_order_of(targets.front(), targets.back());
  }
  Request request = whole_model_request(evaluator, form);
  for (std::size_t i = 0; i < targets.size(); ++i) request.rivals[i].targets = targets[i];
  request.posterior = request.rivals.front().posterior;
  request.targets = targets.front();
  return request;
}

std::vector<Request> requests_for(Evaluator& evaluator, const Step& step, const lang::Show& form,
                                  const ReportKind& kind) {
  require_clauses_of(evaluator, form, kind.signature);
  switch (kind.targets) {
    case ReportKind::Targets::Expressions:
    case ReportKind::Targets::Unknowns: return target_requests(evaluator, form, kind);
    case ReportKind::Targets::Actions: return {decision_request(evaluator, form, kind.signature)};
    case ReportKind::Targets::None:
      if (form.arguments.empty()) return {whole_model_request(evaluator, form)};
      evaluator.fail(form.arguments[0].span, fmt::format("`report {}` is about the whole model", kind.name),
                     fmt::format("write `{}`", kind.signature));
    case ReportKind::Targets::Replicates: break;
  }
  Request request = predictive_request(evaluator, step, form);
  if (const Term* truth = term_after(evaluator, form, "truth"))
    request.truth = in_codes_of(evaluator.world(), request.targets.front(), evaluator.sampling(*truth));
  return {std::move(request)};
}

}  // namespace bayes::session
