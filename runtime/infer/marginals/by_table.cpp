// A few counts are independent given their parameters, so each combination's chance is a product at each
// node.

#include <numeric>

#include "runtime/infer/answer/average.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/steps.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/tape.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr double kOmittedTail = 1e-13;
constexpr double kMostCombinations = 2e5;
constexpr double kMostProducts = 3e8;

/// The likely values of each link.
using Values = std::vector<std::vector<double>>;

std::optional<Values> likely_values(Engine& engine, const Scene& scene, std::span<const Link> counts) {
  Values values;
  double combinations = 1;
  for (const Link& link : counts) {
    Bounds range = link.leaf.bounds();
    if (range.upper - range.lower > 100) {
      const MarginalPtr own = marginal_in(engine, scene.about({link.leaf}));
      range = {own->quantile(kOmittedTail).value, own->quantile(1 - kOmittedTail).value};
    }
    combinations *= range.upper - range.lower + 1;
    if (!(combinations <= kMostCombinations)) return std::nullopt;
    values.emplace_back();
    for (double k = range.lower; k <= range.upper; ++k) values.back().push_back(k);
  }
  return values;
}

/// At each combination, with the last link changing fastest.
std::vector<double> at_combinations(const Expr& q, std::span<const Link> counts, const Values& values) {
  std::size_t count = 1;
  for (const auto& own : values) count *= own.size();
  std::vector<VarId> ids;
  std::vector<double> points;
  for (std::size_t j = 0, run = count; j < values.size(); ++j) {
    ids.push_back(counts[j].id());
    run /= values[j].size();
    for (std::size_t i = 0; i < count; ++i) points.push_back(values[j][i / run % values[j].size()]);
  }
  return Tape({&q, 1}, ids).run(points, count);
}

/// In the same order.
std::vector<double> chances_of_combinations(std::span<const Link> counts, const Values& values,
                                            const Cloud& cloud) {
  const std::size_t nodes = cloud.nodes->size();
  std::vector<std::vector<double>> masses;
  for (std::size_t j = 0; j < values.size(); ++j) {
    std::vector<Expr> formulas;
    for (const double k : values[j]) formulas.push_back(exp(counts[j].law.log_pdf(k)));
    masses.push_back(cloud.values(formulas));
  }
  std::vector<double> chances;
  const std::function<void(std::size_t, const std::vector<double>&)> add = [&](std::size_t j,
                                                                               const auto& weights) {
    checkpoint();
    std::vector<double> own(nodes);
    for (auto row = masses[j].begin(); row != masses[j].end(); row += static_cast<std::ptrdiff_t>(nodes)) {
      if (j + 1 == masses.size()) {
        chances.push_back(std::transform_reduce(weights.begin(), weights.end(), row, 0.0));
      } else {
        std::transform(weights.begin(), weights.end(), row, own.begin(), std::multiplies<>());
        add(j + 1, own);
      }
    }
  };
  add(0, cloud.nodes->weights);
  return chances;
}

}  // namespace

MarginalPtr marginal_by_table(Engine& engine, const Scene& scene) {
  std::vector<Link> counts;
  std::vector<Expr> parameters;
  for (const Link& link : scene.links) {
    if (!depends_on(scene.targets[0], link.id())) continue;
    if (!link.leaf.bounds().integer || !scene.is_childless(link)) return nullptr;
    counts.push_back(link);
    link.law.for_each_arg([&](const Expr& arg) { parameters.push_back(arg); });
  }
  if (counts.size() < 2 || variables_of(scene.targets[0]).size() != counts.size()) return nullptr;
  const Scene rest = scene.about(parameters);
  if (rest.continuous_dimension() == 0 || needs_draws(rest)) return nullptr;
  const auto values = likely_values(engine, scene, counts);
  if (!values) return nullptr;
  const std::vector<double> places = at_combinations(scene.targets[0], counts, *values);
  if (std::ranges::any_of(places, [](double x) { return std::isnan(x); })) return nullptr;
  const SpacePtr core = engine.space_of(rest);
  const auto is_endless = [](const Link& link) { return !link.leaf.bounds().bounded(); };
  const auto range =
      std::ranges::any_of(counts, is_endless) ? std::optional(scene.targets[0].bounds()) : std::nullopt;
  std::vector<double> coarser;
  for (int refinement = 0;; ++refinement) {
    const Cloud cloud = cloud_of(core, refinement);
    if (!cloud.nodes || static_cast<double>(cloud.nodes->size() * places.size()) > kMostProducts)
      return nullptr;
    std::vector<double> chances = chances_of_combinations(counts, *values, cloud);
    const double unseen = cloud.nodes->total_doubt() + 2 * kOmittedTail * static_cast<double>(values->size());
    std::vector<Atom> atoms;
    double total_error = coarser.empty() ? kInf : unseen;
    for (std::size_t i = 0; i < coarser.size(); ++i) {
      const double error = std::abs(chances[i] - coarser[i]) + (2 * cloud.noise + 1e-13) * chances[i];
      total_error += error;
      if (chances[i] > 0)
        atoms.push_back({places[i], {chances[i], error, cloud.nodes->log_integral.dimension}});
    }
    if (total_error <= core->tolerance())
      return atomic_marginal(std::move(atoms), {unseen, range, blur_of(scene)});
    coarser = std::move(chances);
  }
}

}  // namespace bayes
