#include "runtime/session/show.h"

#include <fmt/core.h>

#include <array>
#include <cstdio>

#include "bayes/render.h"
#include "lang/suggest.h"
#include "runtime/eval/variables.h"
#include "runtime/report/figures.h"
#include "runtime/report/registry.h"
#include "runtime/session/compiled.h"
#include "runtime/session/targets.h"
#include "stdlib/expr/rewrite.h"

namespace bayes::session {
namespace {

using eval::Evaluator;
using eval::kTopLevel;
using eval::RivalId;
using lang::Term;
using Subjects = std::vector<Subject>;

Subjects subjects_of(Evaluator& evaluator, std::span<const Term> terms) {
  Subjects subjects;
  for (const Term& term : terms) subjects.push_back(subject_of(evaluator, term));
  return terms.empty() ? unknowns(evaluator) : subjects;
}

std::vector<Target> targets_of(std::span<const Subject> subjects) {
  std::vector<Target> targets;
  for (const Subject& subject : subjects) std::ranges::move(subject.targets(), std::back_inserter(targets));
  return targets;
}

/// The subjects all belong to one model.
Request request_for(Evaluator& evaluator, std::span<const Subject> subjects, const Loss& loss = {}) {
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

/// A name that only the rivals have is predicted by each, for the report to average over.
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
  }
  Request request = whole_model_request(evaluator, form);
  for (std::size_t i = 0; i < targets.size(); ++i) request.rivals[i].targets = targets[i];
  request.posterior = request.rivals.front().posterior;
  request.targets = targets.front();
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
  const bool has_level = kind.name == "credible" || kind.name == "hpd";
  const double level = has_level ? level_of(evaluator, form) : 0.95;
  const bool bare_targets = !has_level && !form.arguments.empty();
  if (bare_targets && form.clause("of") != nullptr) {
    evaluator.fail(form.arguments[0].span, "this does not belong before `of`",
                   fmt::format("write `{}`", kind.signature));
  }
  Subjects subjects = subjects_of(evaluator, bare_targets ? form.arguments : terms_after(form, "of"));
  for (Subject& subject : subjects) {
    if (kind.name == "value")
      subject.value.expr = eval::with_observed_values(evaluator.world(), subject.value.expr);
    if (kind.name != "value" && bare_targets && subject.value.is_constant() &&
        evaluator.context().integrates) {
      evaluator.fail(form.arguments[0].span, fmt::format("`report {}` takes no number", kind.name),
                     fmt::format("write `{}`", kind.signature));
    }
  }
  const Loss loss =
      kind.signature.find(" loss ") != std::string_view::npos ? loss_for(evaluator, form, subjects) : Loss{};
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

std::vector<Request> requests_for(Evaluator& evaluator, const Step& step, const lang::Show& form,
                                  const ReportKind& kind) {
  require_clauses_of(evaluator, form, kind.signature);
  switch (kind.name == "value" ? ReportKind::Targets::Unknowns : kind.targets) {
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
    request.truth = evaluator.sampling(*truth).distribution;
  return {std::move(request)};
}

std::optional<Output> report(Evaluator& evaluator, const Step& step, const lang::Show& form) {
  const std::string& name = step.statement->name;
  const ReportKind* kind = find_report_kind(!name.empty()            ? name
                                            : form.arguments.empty() ? "summary"
                                                                     : "value");
  const std::vector<Request> requests = requests_for(evaluator, step, form, *kind);
  if (!evaluator.context().integrates) return std::nullopt;
  Report all = run_report(*kind, requests.front());
  for (const Request& request : std::span(requests).subspan(1)) {
    Report more = run_report(*kind, request);
    std::ranges::move(more.rows, std::back_inserter(all.rows));
    std::ranges::copy_if(more.notes, std::back_inserter(all.notes),
                         [&](const std::string& note) { return std::ranges::count(all.notes, note) == 0; });
    if (more.method != "exact") all.method = more.method;
  }
  std::ranges::move(eval::notes_on_gaps(evaluator.world()), std::back_inserter(all.notes));
  return all;
}

std::optional<Output> plot(Evaluator& evaluator, const Step& step, const lang::Show& form) {
  const std::string& kind = step.statement->name;
  const auto drawn = [&](Figure (*draw)(const Request&), const Request& request) {
    if (request.targets.empty()) throw Refusal("there is nothing to plot: the vector is empty");
    return evaluator.context().integrates ? std::optional<Output>(draw(request)) : std::nullopt;
  };
  if (kind == "predictive") {
    require_clauses_of(evaluator, form, "plot predictive of x");
    return drawn(plot_predictive, predictive_request(evaluator, step, form));
  }
  if (!kind.empty() && kind != "posterior") {
    evaluator.fail(step.statement->name_span, fmt::format("`{}` has no plot", kind),
                   "write `plot theta`, `plot a vs b` or `plot predictive of x`");
  }
  require_clauses_of(evaluator, form, form.arguments.empty() ? "plot of TARGET" : "plot a vs b");
  Subjects subjects =
      subjects_of(evaluator, form.arguments.empty() ? terms_after(form, "of") : form.arguments);
  const Term* other = term_after(evaluator, form, "vs");
  if (other == nullptr) return drawn(plot_targets, request_for(evaluator, subjects));
  subjects.push_back(subject_of(evaluator, *other));
  const Request request = request_for(evaluator, subjects);
  if (request.targets.size() != 2)
    throw Refusal("`vs` takes one scalar quantity on each side", "pick elements, as in `plot b[1] vs b[2]`");
  return drawn(plot_joint, request);
}

/// Where `to` saves the figure, or "" without it.
std::string destination(Evaluator& evaluator, const lang::Show& form,
                        const std::optional<std::string>& group) {
  constexpr std::string_view kExtension = ".svg";
  const Term* term = form.plot ? term_after(evaluator, form, "to") : nullptr;
  if (term == nullptr) return {};
  std::string path = evaluator.text(*term, "a file's name");
  if (!path.ends_with(kExtension))
    evaluator.fail(term->span, "a plot is saved as SVG", "end the name with .svg");
  if (!evaluator.context().options.write_files && evaluator.context().integrates) {
    evaluator.fail(term->span, "this program does not let scripts write files",
                   "leave out `to`: the figure is in the result");
  }
  if (!group) return path;
  std::string suffix = "-";
  for (const unsigned char c : *group) {
    suffix += c < ' ' || std::string_view("/\\%:").find(static_cast<char>(c)) != std::string_view::npos
                  ? fmt::format("%{:02X}", c)
                  : std::string(1, static_cast<char>(c));
  }
  return path.insert(path.size() - kExtension.size(), suffix);
}

void save(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  const bool written = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if ((file != nullptr && std::fclose(file) != 0) || !written) {
    throw Refusal(fmt::format("could not write {}", path),
                  "check that its folder exists and that the disk has room");
  }
}

struct OtherKind {
  std::string_view word;
  std::string_view ours;
};

constexpr std::array kOtherKinds = {OtherKind{"hdi", "hpd 0.95"},           OtherKind{"ci", "credible 0.95"},
                                    OtherKind{"interval", "credible 0.95"}, OtherKind{"mean", "E(theta)"},
                                    OtherKind{"median", "Median(theta)"},   OtherKind{"mode", "Mode(theta)"}};

void require_known_kind(const Evaluator& evaluator, const lang::Statement& statement,
                        const lang::Show& form) {
  const bool lone_word =
      statement.name.empty() && form.arguments.size() == 1 && form.arguments[0].is(Term::Kind::Name);
  const std::string& word = lone_word ? form.arguments[0].text : statement.name;
  if (word.empty() || find_repeated_kind(word) != nullptr || find_report_kind(word) != nullptr) return;
  if (lone_word && evaluator.world().find(word, evaluator.scope()) != nullptr) return;
  const auto* other = std::ranges::find(kOtherKinds, word, &OtherKind::word);
  if (other != kOtherKinds.end()) {
    evaluator.fail(statement.name_span, fmt::format("there is no report `{}`", word),
                   fmt::format("write `report {}`", other->ours));
  }
  const std::vector<std::string> kinds = report_kind_names();
  if (lone_word && lang::nearest(word, kinds).empty()) return;
  evaluator.fail(lone_word ? form.arguments[0].span : statement.name_span,
                 fmt::format("there is no report `{}`", word),
                 lang::suggestion(word, kinds, "the reports are"));
}

}  // namespace

std::optional<Output> show(Interpreter& interpreter, const Step& step, Evaluator& evaluator,
                           const std::optional<std::string>& group) {
  const lang::Statement& statement = *step.statement;
  lang::Show implied;
  if (const auto* bare = statement.as<lang::Bare>()) implied.arguments = {bare->term};
  const lang::Show& form = statement.as<lang::Show>() != nullptr ? *statement.as<lang::Show>() : implied;
  require_known_kind(evaluator, statement, form);
  if (!form.variant.empty() && statement.name != "coverage")
    throw Refusal(fmt::format("`{}` follows only `coverage`", form.variant));
  const std::string path = destination(evaluator, form, group);
  const RepeatedKind* repeated = find_repeated_kind(statement.name);
  std::optional<Output> output = repeated != nullptr ? show_repeated(interpreter, step, evaluator, *repeated)
                                 : form.plot         ? plot(evaluator, step, form)
                                                     : report(evaluator, step, form);
  if (!output) return output;
  std::visit([&](auto& shown) { shown.line = evaluator.source().line_of(statement.span.begin); }, *output);
  if (auto* figure = std::get_if<Figure>(&*output); figure != nullptr && !path.empty()) {
    figure->file = step.supplies->resolve(path);
    save(figure->file, to_svg(*figure));
  }
  return output;
}

}  // namespace bayes::session
