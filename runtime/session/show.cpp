#include "runtime/session/show.h"

#include <fmt/core.h>

#include <array>

#include "bayes/render.h"
#include "lang/suggest.h"
#include "runtime/eval/variables.h"
#include "runtime/report/figures.h"
#include "runtime/session/compiled.h"
#include "runtime/session/figure_file.h"
#include "runtime/session/requests.h"

namespace bayes::session {
namespace {

using eval::Evaluator;
using lang::Term;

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
