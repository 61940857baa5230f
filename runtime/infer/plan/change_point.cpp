#include "runtime/infer/plan/change_point.h"

#include <numeric>

#include "runtime/infer/formula_family.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

/// Each case costs a pass over the rows, so beyond this one integral with as many jumps is quicker.
constexpr std::size_t kMostIntervals = 400;

/// For a comparison in this variable alone, the value at which each row turns.
std::optional<Expr> turning_points(const Expr& x, VarId id) {
  if (!is_order(x) || x.node().lowest != id || x.node().highest != id) return std::nullopt;
  const auto line = affine_in(x.arg(0) - x.arg(1), id);
  if (!line || !line->slope.is_constant() ||
      !(line->slope.bounds().positive() || line->slope.bounds().negative()))
    return std::nullopt;
  return -line->offset / line->slope;
}

/// The ends of the range and every turning point within it. Nothing if the unknown has another use.
std::optional<std::vector<double>> edges_of(const Factors& others, VarId id, const Bounds& range) {
  std::vector<double> edges = {range.lower, range.upper};
  bool has_other_use = false;
  const auto look_at = [&](const Expr& x) {
    if (has_other_use || id < x.node().lowest || id > x.node().highest) return false;
    const auto points = turning_points(x, id);
    has_other_use = x.op() == Op::Variable && depends_on(x, id);
    for (std::size_t i = 0; points && i < points->size(); ++i) {
      if (points->value(i) > edges[0] && points->value(i) < edges[1]) edges.push_back(points->value(i));
    }
    return !points;
  };
  for (const Factor& factor : others) factor.for_each_part([&](const Expr& part) { visit(part, look_at); });
  sort_distinct(edges);
  return has_other_use ? std::nullopt : std::optional(edges);
}

/// With the comparisons settled that do not turn within the range of the leaf.
Expr settled(const Expr& formula, const Expr& leaf) {
  const VarId id = leaf.ids()[0];
  const Bounds& range = leaf.bounds();
  const double inside = range.lower == -kInf  ? range.upper - 1 - std::abs(range.upper)
                        : range.upper == kInf ? range.lower + 1 + std::abs(range.lower)
                                              : std::midpoint(range.lower, range.upper);
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    const auto points = turning_points(x, id);
    if (!points) return std::nullopt;
    for (std::size_t i = 0; i < points->size(); ++i) {
      if (points->value(i) > range.lower && points->value(i) < range.upper) return x;
    }
    return substitute(x, id, inside);
  });
}

}  // namespace

bool split_at_change_points(Fit& fit, const Factors& factors, std::size_t prior, double cases_so_far,
                            const CaseFitter& fit_case) {
  const Distribution& law = factors[prior].source.value().law;
  const Expr& leaf = factors[prior].source.value().value;
  if (leaf.size() > 1 || !law.is_constant() || law.has_atoms() || has_costly_tails(law)) return false;
  Factors others = factors;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(prior));
  // The leaf's own bounds span every element of its vector, and every value of its parents.
  const auto edges = edges_of(others, leaf.ids()[0], overlap(law.bounds(), leaf.bounds()));
  const std::size_t count = edges ? edges->size() - 1 : 0;
  if (count < 2 || count > kMostIntervals || cases_so_far * static_cast<double>(count) > kMostMixtureCases)
    return false;
  const VarId id = fit.case_id = leaf.ids()[0];
  for (std::size_t i = 0; i < count; ++i) {
    const double lower = (*edges)[i];
    const double upper = (*edges)[i + 1];
    const Expr log_weight = law.log_between(lower, upper);
    if (!(log_weight.value() > -kInf)) continue;
    const Expr narrowed = Expr::variable(id, Bounds::open(lower, upper));
    Factors own;
    for (const Factor& factor : others)
      own.push_back(factor.map([&](const Expr& x) { return settled(x, narrowed); }));
    const Distribution part =
        law.is("Uniform") ? make("Uniform", {lower, upper}) : make("Truncated", {lower, upper}, {law});
    own.insert(own.begin() + static_cast<std::ptrdiff_t>(prior),
               Factor::of({part, narrowed}, 1, Factor::Role::Prior));
    own.push_back(Factor::of(log_weight, 1));
    FitPtr fitted = fit_case(std::move(own), static_cast<double>(count));
    const Estimate log_mass = fitted->log_mass(false);
    const auto enter = [id, narrowed](Scene& scene) {
      scene.transform([&](const Expr& x) { return settled(x, narrowed); });
      scene.replace(id, narrowed);
    };
    fit.cases.push_back({log_mass, enter, std::move(fitted)});
  }
  prune_cases(fit);
  return true;
}

}  // namespace bayes
