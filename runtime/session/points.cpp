#include "runtime/session/points.h"

#include <fmt/core.h>

#include <array>

#include "runtime/eval/ranges.h"
#include "runtime/session/targets.h"
#include "stdlib/expr/rewrite.h"

namespace bayes::session {
namespace {

using eval::Array;
using eval::Evaluator;
using lang::Term;

void add_truths(const Array& parameter, const Array& values, const std::vector<VarId>& generated,
                Truths& truths) {
  std::array pair = {parameter, values};
  eval::conform(pair);
  eval::share_words(pair);
  if (pair[0].words != parameter.words) throw Refusal("this variable never takes one of these values");
  for (std::size_t i = 0; i < parameter.expr.size(); ++i) {
    const VarId id = parameter.expr.ids()[i];
    if (std::ranges::binary_search(generated, id))
      throw Refusal("this variable is generated, so `at` cannot fix it");
    truths.emplace_back(id, pair[1].expr.value(i));
  }
}

/// Formulas are simplified by the prior's bounds, so a truth beyond those needs wider ones.
void allow_for(Evaluator& evaluator, const Setting& setting, Array parameter) {
  const Bounds& prior = parameter.expr.bounds();
  const Bounds& truths = setting.values.expr.bounds();
  const bool inside = truths.lower > prior.lower && truths.upper < prior.upper && !prior.integer;
  if (inside || parameter.words || !setting.name->is(Term::Kind::Name)) return;
  parameter.expr = Expr::variables(parameter.expr.ids(), hull(prior, truths));
  evaluator.shadow(setting.name->text, std::move(parameter));
}

/// Whether a variable's true values, or those that it is generated with, lie within a leaf's bounds.
bool stays_in_range(const Expr& leaf, const Variable& variable, const Truths& truths) {
  const auto truth_of = [&](VarId id) {
    const auto found = std::ranges::find(truths, id, &Truths::value_type::first);
    return found == truths.end() ? std::nullopt : std::optional<Expr>(found->second);
  };
  const Distribution law =
      variable.distribution.map([&](const Expr& arg) { return substitute(arg, truth_of); });
  const bool is_fixed = truth_of(leaf.ids()[0]).has_value();
  if (!is_fixed && law.hash() == variable.distribution.hash()) return true;
  return eval::is_within(is_fixed ? substitute(leaf, truth_of).bounds() : law.bounds(), leaf.bounds());
}

}  // namespace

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

std::vector<Truths> truths_at(Evaluator& evaluator, const Points& points, std::size_t first,
                              std::size_t last) {
  std::vector<Truths> truths(last - first);
  for (const Setting& setting : points.settings) {
    if (setting.is_input) continue;
    const Array parameter = evaluator.array(*setting.name);
    evaluator.at(setting.name->span, [&] {
      for (std::size_t point = first; point < last; ++point)
        add_truths(parameter, setting.at(point), *evaluator.generated, truths[point - first]);
    });
    allow_for(evaluator, setting, parameter);
  }
  return truths;
}

void require_settled_ranges(const Evaluator& evaluator, std::span<const Truths> points) {
  const eval::World& world = evaluator.world();
  eval::Trace all{.settled = evaluator.trace.settled};
  for (const eval::Binding& binding : world.bindings()) {
    if (binding.entry >= 0) all.merge({.settled = binding.trace.settled});
  }
  for (const Expr& leaf : all.settled) {
    if (eval::World::is_placeholder(leaf.ids()[0])) continue;
    const Variable& variable = *world.entry(world.entry_of(leaf.ids()[0])).variable;
    if (std::ranges::all_of(points,
                            [&](const Truths& truths) { return stays_in_range(leaf, variable, truths); }))
      continue;
    throw Refusal(
        fmt::format(
            "a formula was simplified by the range that the prior gives `{}`, and `at` goes beyond that",
            variable.name),
        "write the comparison in the report itself, or widen the prior");
  }
}

}  // namespace bayes::session
