#include "runtime/infer/marginals/steps.h"

#include <utility>

#include "runtime/infer/answer/coincidences.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/marginals/numeric.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kMostValues = 1e5;
/// Each costs a sum of its own.
constexpr double kMostCombinations = 2000;
constexpr double kOmittedTail = 1e-12;

std::vector<Atom> likely_atoms(const Marginal& marginal, double most) {
  auto atoms = list_atoms(marginal, kOmittedTail, most);
  if (!atoms || static_cast<double>(atoms->size()) > most) throw too_many_values();
  return std::move(*atoms);
}

}  // namespace

Refusal too_many_values() {
  return Refusal("this quantity takes too many separate values to list",
                 "Ask for its mean, or for probabilities of ranges.");
}

std::vector<double> step_values(Engine& engine, const Scene& scene, const Expr& formula) {
  std::vector<Expr> formulas = {formula};
  std::vector<Expr> parts = whole_parts(formula);
  // One part may lie inside another.
  std::ranges::stable_sort(parts, std::greater(), &Expr::depth);
  for (const Expr& part : parts) {
    const std::vector<Atom> atoms = likely_atoms(
        *marginal_in(engine, scene.about({part})),
        (parts.size() > 1 ? kMostCombinations : kMostValues) / static_cast<double>(formulas.size()));
    for (const Expr& before : std::exchange(formulas, {})) {
      for (const Atom& atom : atoms) {
        formulas.push_back(part.op() == Op::Variable ? substitute(before, part.ids()[0], atom.value)
                                                     : replaced(before, part, atom.value));
      }
    }
  }
  std::vector<double> values;
  for (const Expr& each : formulas) {
    if (each.is_constant() && !std::isnan(each.value())) values.push_back(each.value());
  }
  return values;
}

Expr with_steps_written_out(const Expr& q) {
  constexpr std::size_t kMostRows = 10;
  const auto may_rest = [](const Expr& x) { return is_corner(x) || x.bounds().integer; };
  return unrolled(q, [&](const Expr& total) {
    const auto is_random_step = [&](const Expr& x) {
      return !x.is_constant() && x.op() != Op::Variable && may_rest(x);
    };
    return !total.bounds().integer && total.arg(0).size() <= kMostRows && any_node(total, is_random_step);
  });
}

std::optional<std::vector<double>> resting_values(Engine& engine, const Scene& scene, const Expr& q) {
  constexpr std::size_t kMostPlaces = 2000;
  std::vector<Expr> formulas = {q};
  for (const Link& link : scene.links) {
    const std::size_t before = has_alternatives(link) && depends_on(q, link.id()) ? formulas.size() : 0;
    for (const Expr& point : before > 0 ? link.law.family->points(link.law) : std::vector<Expr>{}) {
      for (std::size_t k = 0; k < before && formulas.size() < kMostPlaces; ++k)
        formulas.push_back(substitute(formulas[k], link.id(), point));
    }
  }
  std::vector<double> values = values_without_counts(q);
  try {
    for (const Expr& formula : formulas) {
      for (const Expr& branch : resting_branches(formula))
        std::ranges::copy(step_values(engine, scene, branch), std::back_inserter(values));
    }
  } catch (const Refusal&) {
    return std::nullopt;
  }
  return values;
}

double blur_of(const Scene& scene) {
  const Expr& q = scene.targets[0];
  if (q.bounds().integer || (q.op() != Op::Add && q.op() != Op::Sub)) return 0;
  Expr size = 0.0;
  for (const Expr& term : terms_of(q)) size = size + abs(term);
  double largest = 0;
  for (const double x : values_around(size, scene.problem().unknowns, 3))
    largest = std::isfinite(x) ? std::max(largest, x) : largest;
  return 16 * kEpsilon * largest;
}

MarginalPtr marginal_by_steps(Engine& engine, const Scene& scene, const Expr& part) {
  const VarId id = scene.next_id;
  const Expr forward = replaced(scene.targets[0], part, Expr::variable(id, part.bounds()));
  if (variables_of(forward) != std::vector{id}) return nullptr;
  MarginalPtr base = marginal_in(engine, scene.about({part}));
  if (const auto inverse = monotone_inverse(forward, id, Expr::variable(id, Bounds::open(-kInf, kInf))))
    return mapped_marginal(std::move(base), id, forward, inverse->x, inverse->increasing.is(1));
  std::vector<Atom> atoms = likely_atoms(*base, kMostValues);
  std::erase_if(atoms, [](const Atom& atom) { return atom.probability.value == 0; });
  for (Atom& atom : atoms) {
    atom.value = substitute(forward, id, atom.value).value();
    if (std::isnan(atom.value))
      throw Refusal("this quantity is undefined for some values that the unknowns may take");
  }
  return atomic_marginal(
      std::move(atoms),
      {2 * kOmittedTail, part.bounds().bounded() ? std::nullopt : std::optional(forward.bounds())});
}

}  // namespace bayes
