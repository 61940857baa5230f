#include "runtime/infer/answer/afresh.h"

#include <numeric>

#include "runtime/infer/answer/coincidences.h"
#include "stdlib/distributions/formulas.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// A tail may go on past where a rate underflows, and 1 - exp(-rate) must not end it there.
Expr log_size(const Expr& factor) {
  return rewrite(log(abs(factor)), [](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Log1mexp || !x.arg(0).bounds().negative()) return std::nullopt;
    return log1mexp_of_exp(log(-x.arg(0)));
  });
}

/// The integral of g, which is positive where the product's conditions hold, against the normalised density.
Estimate integrate_positive(const Problem& base, Estimate log_total, const Product& g, Accuracy accuracy) {
  Problem problem = base;
  problem.known.reset();
  std::ranges::transform(g.conditions, std::back_inserter(problem.conditions), without_ties);
  for (const Expr& factor : g.factors) problem.multiply(log_size(factor));
  const Space space(std::move(problem), accuracy);
  const bool diverges = space.profile().diverges_inside && !g.formula().bounds().bounded();
  const Estimate log_integral = diverges ? Estimate{kInf, 0, 2} : space.log_integral();
  const int dimension = std::max(log_integral.dimension, log_total.dimension);
  if (log_integral.value == -kInf) return {0, 0, dimension};
  return exp(log_integral - log_total);
}

/// The formula as a sum of pieces without corners, whose conditions can become the bounds of a lattice. It
/// stays whole if that would take many.
std::vector<Expr> smooth_pieces(const Expr& g) {
  constexpr int kMostSplits = 12;
  std::vector<Expr> smooth;
  std::vector<Expr> waiting = {g};
  for (int splits = 0; !waiting.empty();) {
    const Expr piece = waiting.back();
    waiting.pop_back();
    std::vector<Expr> parts = sides_of_corner(piece);
    if (parts.empty()) parts = Product(piece).pieces(false);
    if (parts.empty()) parts = sides_of_pole(piece);
    if (parts.empty() && !piece.is(0)) smooth.push_back(piece);
    if (!parts.empty() && ++splits > kMostSplits) return {g};
    waiting.insert(waiting.end(), parts.begin(), parts.end());
  }
  return smooth;
}

/// A bound bends its unknown's axis, and with it any ridge that the unknown shares with others. So those that
/// no condition involves go last, and are measured from their regression on the rest.
Problem straightened(const Space& space, const Expr& g) {
  Problem problem = space.problem();
  const std::size_t n = problem.unknowns.size();
  if (space.rule() != Space::Rule::Lattice) return problem;
  const Peak& peak = space.peaks()[0];
  const auto is_own_axis = [&](std::size_t j) { return space.chart().unknowns[j].op() == Op::Variable; };
  const std::vector<Expr> conditions = Product(g).conditions;
  std::vector<std::size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  const auto free = std::ranges::stable_partition(order, [&](std::size_t j) {
    return !is_own_axis(j) || std::ranges::any_of(conditions, [&](const Expr& x) {
      return depends_on(x, problem.unknowns[j].id());
    });
  });
  // A fixed bound goes outside, or else it would meet another in a corner.
  const auto others = std::ranges::stable_partition(order.begin(), free.begin(), [&](std::size_t j) {
    return std::ranges::any_of(
        conditions, [&](const Expr& x) { return variables_of(x) == std::vector{problem.unknowns[j].id()}; });
  });
  const bool has_both = others.begin() != order.begin() && conditions.size() > 1;
  if (!has_both && !space.lattice(0)->frame.sheared) return problem;
  Matrix covariance;
  for (const std::size_t j : order) {
    for (const std::size_t k : order) covariance.push_back(peak.covariance[j * n + k]);
  }
  const auto factor = cholesky(covariance, n);
  if (!factor || conditions.empty() || !problem.conditions.empty()) return problem;
  const Matrix inverse = inverse_of_lower(*factor, n);
  for (std::size_t j = 0; j < n; ++j) {
    problem.unknowns[j] = space.problem().unknowns[order[j]];
    if (j + free.size() < n) continue;
    const double sd = (*factor)[j * n + j];
    Expr centre = peak.point[order[j]];
    for (std::size_t k = 0; k < j; ++k) {
      if (is_own_axis(order[k]))
        centre = centre - sd * inverse[j * n + k] * (problem.unknowns[k].leaf - peak.point[order[k]]);
    }
    problem.unknowns[j].frame = {centre, sd};
  }
  return problem;
}

/// A condition as a bound that a chart can take, if it solves to one that is infinite only beyond the
/// lattice.
std::optional<Expr> as_finite_bound(const Space& space, const Expr& condition) {
  const std::vector<Unknown>& unknowns = space.problem().unknowns;
  const auto last = std::find_if(unknowns.rbegin(), unknowns.rend(),
                                 [&](const Unknown& x) { return depends_on(condition, x.id()); });
  const auto window = last == unknowns.rend() ? std::nullopt : solve_comparison(condition, last->leaf);
  if (!window || window->lower.is(-kInf) == window->upper.is(kInf)) return std::nullopt;
  const Expr& bound = window->upper.is(kInf) ? window->lower : window->upper;
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (bound.is_constant() || bound.bounds().finite() ||
      !std::ranges::all_of(space.values({&bound, 1}, *space.nodes(0)), is_finite))
    return std::nullopt;
  const Expr held = min(max(bound, -1e300), 1e300);
  return window->upper.is(kInf) ? less(held, last->leaf) : less(last->leaf, held);
}

}  // namespace

Estimate integrate_afresh(const Problem& base, Estimate log_total, const Expr& g, Accuracy accuracy) {
  const Product whole(g);
  Expr value = 1.0;
  for (const Expr& factor : whole.factors) value = value * factor;
  Estimate total;
  for (const double sign : {1.0, -1.0}) {
    const Bounds bounds = (sign * value).bounds();
    if (bounds.upper <= 0) continue;
    Product side = whole;
    if (bounds.lower < 0) side.conditions.push_back(less(0.0, sign * value));
    total = total + Estimate{sign} * integrate_positive(base, log_total, side, accuracy);
  }
  return total;
}

Estimate integrate_afresh(const Space& space, const Expr& g) {
  return integrate_afresh(straightened(space, g), space.problem().known.value_or(space.log_integral()), g,
                          space.accuracy());
}

std::optional<Estimate> by_smooth_pieces(const Space& space, const Expr& g, Demand demand) {
  if (space.rule() != Space::Rule::Lattice || space.chart().axes.size() == 1) return std::nullopt;
  std::vector<Expr> pieces = smooth_pieces(g);
  bool trusts_lattice = false;
  for (Expr& piece : pieces) {
    Product product(piece);
    for (Expr& condition : product.conditions) {
      const auto bound = as_finite_bound(space, condition);
      trusts_lattice = trusts_lattice || bound;
      condition = bound.value_or(condition);
    }
    piece = trusts_lattice ? product.formula() : piece;
  }
  if (pieces.size() == 1 && !trusts_lattice && same(pieces[0], g)) return std::nullopt;
  Estimate total{0, 0, space.log_integral().dimension};
  try {
    for (const Expr& piece : pieces) total = total + integrate_afresh(space, piece);
  } catch (const Refusal&) {
    // A piece may be a sliver that rounding made.
    return std::nullopt;
  }
  const Nodes& nodes = *space.nodes(0);
  const std::vector<double> values = space.values({&g, 1}, nodes);
  // What lies beyond the lattice may have been lost.
  if (trusts_lattice) {
    const auto [least, most] = std::ranges::minmax(values);
    total.error += nodes.total_doubt() * (g.bounds().boolean() ? 1 : std::max(-least, most));
  }
  const double size = std::abs(total.value);
  const double scale = demand.kind == Demand::Kind::Probability ? std::min(0.5, 10 * size)
                       : demand.kind == Demand::Kind::Location  ? std::max(size, nodes.average(values).spread)
                                                                : size;
  return total.error <= space.tolerance() * scale && std::isfinite(size) && (size > 0 || !trusts_lattice)
             ? std::optional(total)
             : std::nullopt;
}

Estimate rare_probability(const Problem& problem, Estimate log_total, const Expr& event, double tolerance) {
  return integrate_positive(problem, log_total, Product(event), {tolerance / kEvidenceShare});
}

}  // namespace bayes
