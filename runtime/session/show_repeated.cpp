// Repeated-data statements: the points that `at` lists, the variables that `given` names, and the output.

#include <fmt/core.h>

#include <numeric>

#include "runtime/eval/variables.h"
#include "runtime/report/table.h"
#include "runtime/session/show.h"
#include "runtime/session/targets.h"
#include "stdlib/expr/rewrite.h"

namespace bayes::session {
namespace {

using eval::Array;
using eval::Evaluator;
using lang::Term;

/// One `name = values` of `at`.
struct Setting {
  const Term* name;
  std::string typed;
  bool is_input;
  Array values;
  /// The values are the elements of one vector parameter, and not a point each.
  bool whole;

  [[nodiscard]] bool varies() const { return !whole && values.length() > 1; }
  [[nodiscard]] Array at(std::size_t point) const {
    return whole ? values : Array{values.expr.row(varies() ? point : 0), {}, values.type, values.words};
  }
};

struct Points {
  std::vector<Setting> settings;
  std::size_t count = 1;
};

Points points_of(const Interpreter& interpreter, Evaluator& evaluator, const lang::Show& form) {
  Points points;
  for (const Term& term : terms_after(form, "at")) {
    if (!term.is(Term::Kind::Comparison) || term.children.size() != 2 ||
        (term[1].op != lang::Operator::Is && term[1].op != lang::Operator::Equal)) {
      evaluator.fail(term.span, "`at` gives parameters or inputs their values",
                     "write `at theta = 0.3, n = [20, 40]`");
    }
    const std::string typed = evaluator.source().quote(term[0].span);
    const bool is_input = term[0].is(Term::Kind::Name) && interpreter.is_input(term[0].text);
    const Array named = evaluator.array(term[0]);
    if (!is_input && named.expr.op() != Op::Variable) {
      evaluator.fail(term[0].span,
                     fmt::format("`at` can fix a declared variable or an input, but `{}` is neither", typed),
                     named.is_constant()
                         ? fmt::format("declare it with `input {} = ...` in place of `let`", typed)
                         : "fix the variables that it is made of");
    }
    if (std::ranges::count(points.settings, typed, &Setting::typed) > 0)
      evaluator.fail(term[0].span, fmt::format("`{}` is fixed twice", typed));
    const Setting setting{&term[0], typed, is_input, evaluator.constant(term[1], "a value after `at`"),
                          named.is_vector()};
    if (setting.values.length() == 0 ||
        (setting.varies() && points.count > 1 && points.count != setting.values.length())) {
      evaluator.fail(term[1].span,
                     fmt::format("this has {} values, for {} points", setting.values.length(), points.count),
                     "the vectors after `at` are read side by side, so give them one length");
    }
    if (setting.varies()) points.count = setting.values.length();
    eval::check_separately(points.count, "`at`");
    points.settings.push_back(setting);
  }
  return points;
}

void append_ids(const Array& variable, std::vector<VarId>& ids) {
  std::ranges::copy(variables_of(variable.expr), std::back_inserter(ids));
}

/// `original` is the world as the script built it, which knows what was observed even if other inputs break
/// that.
std::vector<VarId> generated_ids(Evaluator& evaluator, const eval::World& original, const lang::Show& form) {
  std::vector<VarId> ids;
  const eval::World& world = evaluator.world();
  for (const Term& term : terms_after(form, "given")) {
    const Array variable = evaluator.array(term);
    if (variable.expr.op() != Op::Variable)
      evaluator.fail(term.span, "`given` names the variables that are generated", "write `given x, y`");
    append_ids(variable, ids);
  }
  if (form.clause("given") == nullptr) {
    ids = eval::observed_ids(world, evaluator.scope());
    for (const eval::Binding& before : original.bindings()) {
      const eval::Binding* now = world.find(before.name, evaluator.scope());
      if (before.entry < 0 || now == nullptr || now->scope != before.scope ||
          original.entry(before.entry).seen.count == 0)
        continue;
      if (now->failure) throw eval::EarlierFailure{now->failure};
      if (world.entry(now->entry).seen.count == 0) append_ids(eval::value_of(world, now->entry), ids);
    }
  }
  if (ids.empty())
    throw Refusal("nothing is observed, so there is nothing to repeat",
                  "name the variables to generate, as in `given x`");
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Truths truths_at(Evaluator& evaluator, const Points& points, const std::vector<Array>& parameters,
                 std::size_t point) {
  Truths truths;
  for (std::size_t j = 0; j < parameters.size(); ++j) {
    if (points.settings[j].is_input) continue;
    evaluator.at(points.settings[j].name->span, [&] {
      std::array pair = {parameters[j], points.settings[j].at(point)};
      eval::conform(pair);
      eval::share_words(pair);
      if (pair[0].words != parameters[j].words)
        throw Refusal("this variable never takes one of these values");
      for (std::size_t i = 0; i < pair[0].expr.size(); ++i) {
        const VarId id = pair[0].expr.ids()[i];
        if (std::ranges::binary_search(*evaluator.generated, id))
          throw Refusal("this variable is generated, so `at` cannot fix it");
        truths.emplace_back(id, pair[1].expr.value(i));
      }
    });
  }
  return truths;
}

/// The averages for one target: [point][column].
struct Curve {
  std::string name;
  std::vector<std::vector<Estimate>> points;
};

struct Outcome {
  std::vector<Curve> curves;
  double level = 0;
  std::vector<std::string> notes;
};

std::vector<Subject> subjects_for(Evaluator& evaluator, const lang::Show& form, const RepeatedKind& kind) {
  std::vector<Subject> subjects;
  for (const Term& term : kind.targets_follow_of ? terms_after(form, "of") : form.arguments)
    subjects.push_back(subject_of(evaluator, term));
  if (subjects.empty() && kind.targets_follow_of) {
    subjects = unknowns(evaluator);
    std::erase_if(subjects, [&](const Subject& s) {
      return std::ranges::binary_search(*evaluator.generated, s.value.expr.ids().min());
    });
  }
  if (subjects.empty())
    throw Refusal(fmt::format("`{}` needs to know what to repeat for", kind.name),
                  fmt::format("write `{}`", kind.signature));
  return subjects;
}

std::vector<std::string> notes_on(const eval::World& world, eval::RivalId rival,
                                  const std::vector<VarId>& data) {
  std::vector<std::string> notes;
  for (const eval::Entry& entry : world.entries()) {
    if (entry.seen.count == 0 || (entry.rival != eval::kTopLevel && entry.rival != rival)) continue;
    const auto next = std::ranges::lower_bound(data, entry.variable->first);
    const bool generated =
        next != data.end() && *next < entry.variable->first + static_cast<VarId>(entry.variable->size);
    if (!generated)
      notes.push_back(
          fmt::format("the values seen for {} are ignored, and it is not generated", entry.variable->name));
    if (generated && entry.seen.censored)
      notes.push_back(fmt::format("{} is generated without censoring", entry.variable->name));
  }
  return notes;
}

/// Works out the points from `first` to `last`, which share their inputs.
void study_points(Evaluator& evaluator, const eval::World& original, const lang::Show& form,
                  const RepeatedKind& kind, const Points& points, std::size_t first, std::size_t last,
                  Outcome& outcome) {
  const std::vector<VarId> data = generated_ids(evaluator, original, form);
  std::vector<Array> parameters;
  for (const Setting& setting : points.settings) parameters.push_back(evaluator.array(*setting.name));
  eval::Trace model{evaluator.trace.rival};
  if (kind.name == "coverage") outcome.level = level_of(evaluator, form);
  const eval::Temporarily generating(evaluator.generated, std::optional(data));
  std::vector<Truths> truths;
  for (std::size_t point = first; point < last; ++point)
    truths.push_back(truths_at(evaluator, points, parameters, point));
  const std::vector<Subject> subjects = subjects_for(evaluator, form, kind);
  const Loss loss = kind.name == "risk" ? loss_for(evaluator, form, subjects) : Loss{};
  const Term* rule = term_after(evaluator, form, "using");
  const std::optional<Array> estimator =
      rule != nullptr ? std::optional(subject_of(evaluator, *rule).value) : std::nullopt;
  for (const Subject& subject : subjects) model.merge({subject.rival});
  const Posterior prior = evaluator.context().posterior(evaluator.world().model(model.rival).prior());
  outcome.notes = notes_on(evaluator.world(), model.rival, data);
  std::size_t curve = 0;
  for (const Subject& subject : subjects) {
    std::array pair = {subject.value, estimator.value_or(subject.value)};
    if (eval::conform(pair).length != subject.value.length()) {
      evaluator.fail(rule->span, "the estimator is a vector, but its target is one quantity",
                     "reduce it, as in `mean(x)`");
    }
    eval::share_words(pair);
    std::size_t element = 0;
    for (const Target& target : subject.targets()) {
      const Study study{prior,         data,
                        target.value,  !truths[0].empty(),
                        loss,          estimator ? std::optional(pair[1].expr.row(element++)) : std::nullopt,
                        outcome.level, form.variant == "hpd"};
      if (first == 0) outcome.curves.push_back({target.name, {}});
      if (curve == outcome.curves.size())
        throw Refusal("the number of targets changes with the inputs after `at`", "pick one element");
      if (!evaluator.context().integrates) continue;
      std::ranges::move(average_over_data(prior, data, kind.quantities(study), truths),
                        std::back_inserter(outcome.curves[curve++].points));
    }
  }
}

std::string title_of(const RepeatedKind& kind, const lang::Show& form, const Outcome& outcome) {
  if (kind.name != "coverage") return std::string(kind.title);
  return fmt::format("{} of the {} {}", kind.title, percent(outcome.level),
                     form.variant == "hpd" ? "highest-density set" : "credible interval");
}

Cell cell_of(const Array& value) {
  if (!value.is_vector() && value.type == eval::Type::Number) return Number{value.expr.value()};
  std::string text;
  for (std::size_t i = 0; i < value.length(); ++i)
    text += fmt::format("{}{}", i == 0 ? "" : ", ", value.spell(value.expr.value(i)));
  return text;
}

Report table_of(const RepeatedKind& kind, std::string title, const Points& points, const Outcome& outcome,
                std::optional<double> tolerance) {
  std::vector<std::string> columns;
  for (const Setting& setting : points.settings) columns.push_back("at " + setting.typed);
  for (const std::string_view column : kind.columns) {
    if (!column.empty()) columns.emplace_back(column);
  }
  Report report = tabulate(std::move(title), std::move(columns), tolerance, outcome.curves.size(),
                           [&](std::size_t c, Section& section) {
                             for (std::size_t point = 0; point < outcome.curves[c].points.size(); ++point) {
                               std::vector<Cell> row;
                               for (const Setting& setting : points.settings)
                                 row.push_back(cell_of(setting.at(point)));
                               for (const Estimate& average : outcome.curves[c].points[point])
                                 row.emplace_back(section.cells.value(average));
                               section.add(outcome.curves[c].name, std::move(row));
                             }
                           });
  report.kind = kind.name;
  std::ranges::copy(outcome.notes, std::back_inserter(report.notes));
  return report;
}

Figure figure_of(const RepeatedKind& kind, std::string title, const Points& points, const Outcome& outcome) {
  const Setting& across = *std::ranges::find_if(points.settings, &Setting::varies);
  std::vector<std::size_t> order(points.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t point) { return across.values.expr.value(point); });
  Figure figure;
  figure.title = std::move(title);
  figure.x_label = across.typed;
  figure.y_label = kind.columns[0];
  figure.notes = outcome.notes;
  if (across.values.words) figure.categories = *across.values.words->list();
  for (const Curve& curve : outcome.curves) {
    Figure::Series series{curve.name,
                          across.values.words ? Figure::Series::Shape::Points : Figure::Series::Shape::Curve};
    for (const std::size_t point : order) {
      if (point >= curve.points.size() ||
          !std::isfinite(curve.points[point][0].value + across.values.expr.value(point)))
        continue;
      series.x.push_back(across.values.expr.value(point));
      series.y.push_back(curve.points[point][0].value);
    }
    if (!series.x.empty()) figure.series.push_back(std::move(series));
  }
  if (figure.series.empty())
    throw Refusal("no point of this curve is finite", "use `report` to see the values");
  if (outcome.level > 0) {
    const std::vector<double>& x = figure.series[0].x;
    figure.series.push_back({"nominal level",
                             Figure::Series::Shape::Curve,
                             Figure::Series::Role::Reference,
                             {x.front(), x.back()},
                             {outcome.level, outcome.level}});
  }
  return figure;
}

}  // namespace

std::optional<Output> show_repeated(Interpreter& interpreter, const Step& step, Evaluator& evaluator,
                                    const RepeatedKind& kind) {
  const lang::Show& form = *step.statement->as<lang::Show>();
  require_clauses_of(evaluator, form, kind.signature);
  if (kind.name == "risk" && !form.arguments.empty())
    evaluator.fail(form.arguments[0].span, "the targets follow `of`",
                   fmt::format("write `{}`", kind.signature));
  const Points points = points_of(interpreter, evaluator, form);
  if (form.plot && points.count == 1)
    throw Refusal("a curve needs several points", "add a vector of them, as in `at theta = seq(0, 1, 0.01)`");
  const bool inputs_vary =
      std::ranges::any_of(points.settings, [](const Setting& s) { return s.is_input && s.varies(); });
  Outcome outcome;
  for (std::size_t first = 0; first < points.count; first = inputs_vary ? first + 1 : points.count) {
    Interpreter::Overrides inputs;
    for (const Setting& setting : points.settings) {
      if (setting.is_input) inputs[setting.name->text] = setting.at(first);
    }
    std::optional<Interpreter> rebuilt =
        inputs.empty() ? std::nullopt : std::optional(interpreter.with_inputs(inputs, evaluator.context()));
    if (rebuilt && evaluator.scope() != eval::kTopLevel)
      throw Refusal("`at` cannot change an input inside a model block", "move the report below the block");
    Evaluator own(rebuilt ? rebuilt->world() : interpreter.world(), evaluator.context(), step.program,
                  evaluator.scope());
    study_points(own, interpreter.world(), form, kind, points, first, inputs_vary ? first + 1 : points.count,
                 outcome);
  }
  if (!evaluator.context().integrates) return std::nullopt;
  if (form.plot) return figure_of(kind, title_of(kind, form, outcome), points, outcome);
  return table_of(kind, title_of(kind, form, outcome), points, outcome,
                  evaluator.context().options.tolerance);
}

}  // namespace bayes::session
