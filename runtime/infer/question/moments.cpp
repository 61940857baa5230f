// Moments over all the cases of a posterior.

#include "runtime/infer/question/average.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// The weights sum to 1, so their errors matter only as far as the values differ.
Estimate weighted(const std::vector<Scene>& scenes, const std::vector<Estimate>& values) {
  if (scenes.size() == 1) return values[0];
  Estimate total;
  for (std::size_t s = 0; s < scenes.size(); ++s)
    total = total + Estimate{scenes[s].weight.value, 0, scenes[s].weight.dimension} * values[s];
  for (std::size_t s = 0; s < scenes.size() && std::isfinite(total.value); ++s) {
    total.error += scenes[s].weight.error * std::abs(values[s].value - total.value) +
                   4 * kEpsilon * scenes[s].weight.value * std::abs(values[s].value);
  }
  return total;
}

std::vector<Estimate> means_of(Engine& engine, const std::vector<Scene>& scenes, std::size_t target) {
  std::vector<Estimate> means(scenes.size());
  parallel_for(scenes.size(),
               [&](std::size_t s) { means[s] = mean_in(engine, scenes[s], scenes[s].targets[target]); });
  return means;
}

}  // namespace

Estimate expectation(Engine& engine, const Expr& q) {
  const std::vector<Scene> scenes = engine.scenes({q});
  const Estimate mean = weighted(scenes, means_of(engine, scenes, 0));
  // What is all but certain has a tiny spread, which only its complement can be measured against.
  if (q.op() != Op::Variable || !q.bounds().boolean() || mean.dimension == 0 || mean.value < 0.999)
    return mean;
  const std::vector<Scene> opposite = engine.scenes({equal(q, 0.0)});
  const Estimate other = Estimate{1} - weighted(opposite, means_of(engine, opposite, 0));
  return other.error < mean.error ? other : mean;
}

Estimate covariance(Engine& engine, const Expr& q, const Expr& r) {
  const std::vector<Scene> scenes = engine.scenes({q, r});
  const std::vector<Estimate> q_means = means_of(engine, scenes, 0);
  const std::vector<Estimate> r_means = same(q, r) ? q_means : means_of(engine, scenes, 1);
  const Estimate q_mean = weighted(scenes, q_means);
  const Estimate r_mean = weighted(scenes, r_means);
  if (!std::isfinite(q_mean.value) || !std::isfinite(r_mean.value)) {
    return {same(q, r) && !std::isnan(q_mean.value) ? kInf : kNaN, 0, q_mean.dimension};
  }
  std::vector<Estimate> parts(scenes.size());
  parallel_for(scenes.size(), [&](std::size_t s) {
    parts[s] = covariance_in(engine, scenes[s], {q_means[s], r_means[s]});
    if (scenes.size() > 1)
      parts[s] = parts[s] + (q_means[s] - Estimate{q_mean.value}) * (r_means[s] - Estimate{r_mean.value});
  });
  return weighted(scenes, parts);
}

}  // namespace bayes
