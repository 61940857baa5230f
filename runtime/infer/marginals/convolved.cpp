// Lifts, differences, odds ratios and totals of independent quantities are sums on some scale, so their
// densities are convolutions.

#include <map>

#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/intervals.h"
#include "runtime/quadrature/convolution.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// In spreads of the narrowest term. The first suits a normal density.
constexpr std::array kSteps = {0.36, 0.18, 0.08, 0.03};

constexpr std::size_t kMostTerms = 40;

/// Writes a / (a + b) as 1 / (1 + b / a).
Expr divided_out(const Expr& x) {
  const Expr part = meeting_point(x);
  const Expr* rest = part.size() == 1 ? rest_of_share(part) : nullptr;
  return rest != nullptr ? replaced(x, part, 1.0 / (1.0 + *rest / part.arg(0))) : x;
}

/// A formula's terms by their variable, if none has two. Constants join the first.
std::optional<std::map<VarId, Expr>> terms_by_variable(const Expr& sum) {
  std::map<VarId, Expr> terms;
  Combination all;
  all.add(sum);
  for (const auto& [atom, coefficient] : all.terms) {
    if (atom.size() > 1 || atom.node().lowest != atom.node().highest) return std::nullopt;
    Expr& own = terms[atom.node().lowest];
    own = own + Expr(coefficient) * atom;
  }
  if (!terms.empty()) terms.begin()->second = terms.begin()->second + all.constant;
  return terms;
}

/// The distribution of a function of one link, on the given axis.
std::optional<Summand> summand_of(const Expr& term, const Link& link, const Expr& axis, double& noise) {
  const auto inverse = monotone_inverse(term, link.id(), axis);
  if (!inverse) return std::nullopt;
  const Guess guess = guess_for(link.law);
  const Expr typical = substitute(term, link.id(), Expr::column({guess.low, guess.middle, guess.high}));
  const double spread = std::abs(typical.value(2) - typical.value(0)) / 2;
  const Expr own = link.law.log_pdf(link.leaf);
  if (!(spread > 0 && spread < kInf) || !kinks_of(own).empty()) return std::nullopt;
  const VarId id = axis.ids()[0];
  const Expr slope = derivative(inverse->x, id);
  const Expr log_density =
      substitute(own, link.id(), inverse->x) + log(inverse->increasing.is(1) ? slope : -slope);
  // Beyond the term's range, the inverse may stay at an end or turn back.
  const Bounds range = term.bounds();
  noise += substitute(own, link.id(), guess.high).estimate().error;
  const auto log_values = [tape = Tape({&log_density, 1}, {&id, 1}), range](std::span<const double> places) {
    std::vector<double> values = tape.run(places, places.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!(places[i] > range.lower && places[i] < range.upper)) values[i] = -kInf;
    }
    return values;
  };
  return Summand{log_values, typical.value(1), spread};
}

bool is_plain(const Link& link) {
  bool is_exact = true;
  link.law.for_each_arg(
      [&](const Expr& arg) { is_exact = is_exact && arg.is_constant() && arg.estimate().dimension == 0; });
  return is_exact && link.law.parts.empty() && !link.law.has_atoms() && !has_costly_tails(link.law);
}

MarginalPtr marginal_of_sum(std::span<const Summand> summands, const Bounds& range, double noise,
                            Accuracy accuracy) {
  // More terms than three cost little more, so they aim as high, and settle for their own tolerance.
  const double aim = accuracy.tolerance(std::min(summands.size(), kMostLatticeAxes));
  MarginalPtr best;
  // The map to the quantity's own scale may move its spread.
  double least = 0.5 * accuracy.tolerance(summands.size()) / aim;
  for (const double step : kSteps) {
    auto profile = convolve(summands, step, std::min(aim, 1e-6), noise);
    MarginalPtr marginal =
        profile ? profile_marginal(std::move(*profile), {}, 0, static_cast<int>(summands.size()), range)
                : nullptr;
    const double excess = marginal ? shortfall(*marginal, aim) : kInf;
    if (excess <= 0.5) return marginal;
    if (excess < least) std::tie(best, least) = std::pair(std::move(marginal), excess);
  }
  return best;
}

}  // namespace

MarginalPtr convolved_marginal(const Scene& scene, Accuracy accuracy) {
  if (!scene.cores.empty() || scene.links.size() < 2 || scene.links.size() > kMostTerms ||
      !std::ranges::all_of(scene.links, is_plain))
    return nullptr;
  const auto is_short = [&](const Expr& total) { return total.arg(0).size() <= scene.links.size(); };
  const Expr target = divided_out(unrolled(scene.targets[0], is_short));
  const Expr part = meeting_point(target);
  const bool is_product = is_positive_product(part);
  const Expr sum = is_product ? log(part) : part;
  const auto terms = terms_by_variable(sum);
  if (!terms || terms->size() != scene.links.size()) return nullptr;
  const VarId id = scene.next_id;
  const Expr axis = Expr::variable(id, Bounds::open(-kInf, kInf));
  const Expr quantity = replaced(target, part, is_product ? exp(axis) : axis);
  const auto inverse = monotone_inverse(quantity, id, axis);
  if (!inverse) return nullptr;
  std::vector<Summand> summands;
  double noise = 0;
  for (const Link& link : scene.links) {
    auto summand = summand_of(terms->at(link.id()), link, axis, noise);
    if (!summand) return nullptr;
    summands.push_back(std::move(*summand));
  }
  MarginalPtr marginal = marginal_of_sum(summands, sum.bounds(), noise, accuracy);
  if (!marginal || same(quantity, axis)) return marginal;
  return mapped_marginal(std::move(marginal), id, quantity, inverse->x, inverse->increasing.is(1));
}

}  // namespace bayes
