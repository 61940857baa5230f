#include "runtime/infer/space/problem.h"

#include <utility>

#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// Bending the axes around a bound costs accuracy, so it is done only for a bound that the mass may reach.
bool is_within_reach(const Expr& condition, std::span<const Unknown> unknowns) {
  const std::vector<double> holds = values_around(condition, unknowns, 10);
  return std::any_of(holds.begin(), holds.end(), [](double truth) { return truth != 1; });
}

bool has_central_corner(const Window& window, std::span<const Unknown> unknowns) {
  const auto is_central = [&](const Expr& kink) { return changes_sign_within(kink, unknowns, 4); };
  return std::ranges::any_of(kinks_of(window.lower), is_central) ||
         std::ranges::any_of(kinks_of(window.upper), is_central);
}

bool is_usable(const Expr& bound) { return bound.is_constant() || bound.bounds().finite(); }

bool uses_only(std::span<const Expr> formulas, std::span<const Axis> axes) {
  const std::vector<Expr> leaves = leaves_of(formulas);
  return std::all_of(leaves.begin(), leaves.end(), [&](const Expr& leaf) {
    return std::any_of(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.id == leaf.ids()[0]; });
  });
}

/// Each unknown's bounds, from the innermost outwards. The conditions that become none stay in the list.
std::vector<Window> absorb(std::span<const Unknown> unknowns, std::vector<Expr>& conditions,
                           const std::function<bool(const Window&)>& may_bend) {
  std::vector<Window> windows(unknowns.size());
  std::vector<Expr> kept;
  for (std::size_t j = unknowns.size(); j-- > 0;) {
    const Unknown& unknown = unknowns[j];
    const Bounds& bounds = unknown.leaf.bounds();
    Window& window = windows[j] = {unknown.discrete() ? bounds.lower - 1 : bounds.lower, bounds.upper};
    for (const Expr& condition : std::exchange(conditions, {})) {
      if (!depends_on(condition, unknown.id())) {
        conditions.push_back(condition);
        continue;
      }
      const auto solved = solve_comparison(condition, unknown.leaf);
      Window narrowed = window;
      if (solved) narrowed.intersect(*solved);
      const bool fixed = solved && solved->lower.is_constant() && solved->upper.is_constant();
      if (fixed || (solved && !unknown.discrete() && is_usable(narrowed.lower) && is_usable(narrowed.upper) &&
                    is_within_reach(condition, unknowns) && may_bend(narrowed))) {
        window = narrowed;
      } else {
        kept.push_back(condition);
      }
    }
    for (const Expr& condition : conjuncts(less(window.lower, window.upper))) conditions.push_back(condition);
  }
  conditions.insert(conditions.end(), kept.begin(), kept.end());
  return windows;
}

}  // namespace

double Unknown::typical(double spreads) const {
  const Scale own = discrete() ? Scale{} : scale();
  const auto [centre, spread] = on_axis(guess, own);
  const double x = own.from_axis(centre + spreads * spread);
  return discrete() ? std::clamp(std::round(x), leaf.bounds().lower, leaf.bounds().upper) : x;
}

void Problem::multiply(const Expr& log_factor) {
  const Factor factor = Factor::of(log_factor, 1);
  log_density = log_density + factor.log_density;
  conditions.insert(conditions.end(), factor.conditions.begin(), factor.conditions.end());
}

std::size_t Problem::continuous_dimension() const {
  return std::count_if(unknowns.begin(), unknowns.end(),
                       [](const Unknown& unknown) { return !unknown.discrete(); });
}

std::uint64_t Problem::hash() const {
  std::uint64_t key = log_density.hash();
  for (const Unknown& unknown : unknowns) {
    key = mix(mix(mix(key, unknown.leaf.hash()), bits(unknown.leaf.bounds().lower)),
              bits(unknown.leaf.bounds().upper));
    if (unknown.frame) key = mix(key, 1);
  }
  for (const Expr& condition : conditions) key = mix(key, condition.hash());
  return key;
}

Chart::Chart(const Problem& problem, Corners corners, const std::vector<bool>& unmapped) {
  std::vector<Expr> conditions;
  for (const Expr& condition : problem.conditions)
    std::ranges::copy(conjuncts(condition), std::back_inserter(conditions));
  std::vector<Window> windows = absorb(problem.unknowns, conditions, [&](const Window& bent) {
    const bool is_avoided = corners == Corners::Avoid && has_central_corner(bent, problem.unknowns);
    has_avoided_corner = has_avoided_corner || is_avoided;
    return !is_avoided;
  });
  std::vector<Expr> terms;
  for (std::size_t j = 0; j < windows.size(); ++j) {
    const Unknown& unknown = problem.unknowns[j];
    Window& window = windows[j];
    const Guess& guess = unknown.guess;
    if (unknown.discrete()) {
      const double lower = std::floor(window.lower.value()) + 1;
      const double upper = std::floor(window.upper.value());
      const double centre = std::isfinite(guess.middle) ? guess.middle : 0;
      axes.push_back({unknown.id(), true, lower, upper, centre,
                      guess.high - guess.low > 2 ? std::min((guess.high - guess.low) / 2, 1e15) : 1});
      unknowns.push_back(unknown.leaf);
      scales.emplace_back();
      continue;
    }
    const auto typical = [&](const Expr& bound) {
      return bound.is_constant() ? bound.value()
                                 : values_around(bound, std::span(problem.unknowns).first(j), 0)[0];
    };
    const Scale scale = !unmapped.empty() && unmapped[j]
                            ? Scale{}
                            : scale_for(guess, typical(window.lower), typical(window.upper));
    if (scale.lower == -kInf && !window.lower.is(-kInf))
      conditions.push_back(less(std::exchange(window.lower, -kInf), Expr::variable(unknown.id(), {})));
    if (scale.upper == kInf && !window.upper.is(kInf))
      conditions.push_back(less(Expr::variable(unknown.id(), {}), std::exchange(window.upper, kInf)));
    const Expr axis = Expr::variable(unknown.id(), Bounds::open(-kInf, kInf));
    if (unknown.frame && window.lower.is(-kInf) && window.upper.is(kInf) && uses_only(*unknown.frame, axes)) {
      const Expr unit = on_axes((*unknown.frame)[1]);
      unknowns.push_back(on_axes((*unknown.frame)[0]) + unit * axis);
      axes.push_back({unknown.id()});
      scales.emplace_back();
      terms.push_back(log(unit));
      continue;
    }
    const auto [centre, spread] = on_axis(guess, scale);
    const Stretched stretched = stretch_between(axis, on_axes(window.lower), on_axes(window.upper));
    axes.push_back({unknown.id(), false, -kInf, kInf, centre, spread});
    unknowns.push_back(stretched.x);
    scales.push_back(window.lower.is_constant() && window.upper.is_constant() ? std::optional(scale)
                                                                              : std::nullopt);
    terms.push_back(stretched.log_slope);
  }
  terms.push_back(on_axes(problem.log_density));
  Expr holds = 1.0;
  for (const Expr& condition : conditions) holds = both(holds, on_axes(condition));
  log_density = select(holds, add_all(terms), -kInf);
}

Expr Chart::on_axes(const Expr& formula) const {
  return substitute(formula, [&](VarId id) -> std::optional<Expr> {
    for (std::size_t j = 0; j < unknowns.size(); ++j) {
      if (axes[j].id == id) return unknowns[j];
    }
    return std::nullopt;
  });
}

std::vector<double> values_around(const Expr& formula, std::span<const Unknown> unknowns, double reach) {
  const std::size_t count = 1 + 2 * unknowns.size();
  std::vector<VarId> ids;
  std::vector<double> points;
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    const auto at = [&](double spreads) { return unknowns[j].typical(spreads); };
    ids.push_back(unknowns[j].id());
    points.insert(points.end(), count, at(0));
    points[j * count + 1 + 2 * j] = at(-reach);
    points[j * count + 2 + 2 * j] = at(reach);
  }
  return Tape({&formula, 1}, ids).run(points, count);
}

bool changes_sign_within(const Expr& formula, std::span<const Unknown> unknowns, double reach) {
  const auto [least, most] = std::ranges::minmax(values_around(formula, unknowns, reach));
  return least < 0 && most > 0;
}

std::vector<double> swings(const std::vector<double>& values) {
  std::vector<double> all;
  for (std::size_t i = 1; i < values.size(); i += 2) {
    const double swing = (std::abs(values[i] - values[0]) + std::abs(values[i + 1] - values[0])) / 2;
    all.push_back(std::isfinite(swing) ? swing : 0);
  }
  return all;
}

}  // namespace bayes
