// The last resort: data sets from a Sobol sequence, pushed through each variable's quantile function.
// Independent scrambles with fixed seeds give the error, as a 99.9% Student-t bound.

#include <fmt/core.h>

#include "runtime/quadrature/cubature/sobol.h"
#include "runtime/question/graph.h"
#include "runtime/repeat/batch.h"
#include "runtime/repeat/experiment.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kBlock = 64;
constexpr std::size_t kMostBlocks = 64;
/// About as many dimensions as the sequence has.
constexpr std::size_t kMostVariables = 3600;
/// With 99.9% confidence, something that n draws never showed has a probability below this over n.
constexpr double kUnseen = 7;

/// One scramble's totals for one quantity.
struct Tally {
  double weight = 0;
  double sum = 0;
  double error = 0;
  double least = kInf;
  double most = -kInf;
};

std::vector<VarId> drawn_ids(const Experiment& experiment) {
  const Model& model = experiment.generator.model();
  std::vector<VarId> ids;
  for (const auto* formulas : {&experiment.quantities, &model.assumptions}) {
    for (const Expr& x : *formulas) std::ranges::copy(variables_of(x), std::back_inserter(ids));
  }
  ids = with_ancestors(model, ids);
  if (ids.size() > kMostVariables) {
    throw Refusal(fmt::format("each data set has {} separate values to generate, over the limit of {}",
                              ids.size(), kMostVariables),
                  "generate totals or means instead of single observations");
  }
  return ids;
}

class Sampler {
 public:
  explicit Sampler(const Experiment& experiment)
      : experiment_(experiment),
        model_(experiment.generator.model()),
        ids_(drawn_ids(experiment)),
        sobol_(std::max<std::size_t>(ids_.size(), 1)) {}

  void add_block(std::size_t scramble, std::size_t block, std::vector<Tally>& tallies) const {
    Batch batch = draw(uniforms(scramble, block));
    Expr allowed = 1.0;
    for (const Expr& assumption : model_.assumptions) allowed = both(allowed, batch.evaluate(assumption));
    for (std::size_t q = 0; q < tallies.size(); ++q) {
      const Expr values = batch.evaluate(experiment_.quantities[q]);
      for (std::size_t i = 0; i < kBlock; ++i) {
        if (allowed.value(i) == 0) continue;
        const Estimate value = values.estimate(i);
        Tally& tally = tallies[q];
        tally = {tally.weight + 1, tally.sum + value.value, tally.error + value.error,
                 std::min(tally.least, value.value), std::max(tally.most, value.value)};
      }
    }
  }

  [[nodiscard]] int dimension() const { return std::max(static_cast<int>(ids_.size()), 4); }

 private:
  /// A column for each variable.
  [[nodiscard]] std::vector<std::vector<double>> uniforms(std::size_t scramble, std::size_t block) const {
    std::vector<std::vector<double>> columns(ids_.size(), std::vector<double>(kBlock));
    for (std::size_t j = 0; j < ids_.size(); ++j)
      sobol_.fill(j, scramble, block * kBlock, kBlock, columns[j].data());
    return columns;
  }

  [[nodiscard]] Batch draw(std::vector<std::vector<double>> uniforms) const {
    Batch batch(kBlock);
    for (std::size_t j = 0; j < ids_.size();) {
      checkpoint();
      const Distribution d =
          model_.distribution_of(ids_[j]).map([&](const Expr& arg) { return exact(batch.evaluate(arg)); });
      const auto next = [&](const Distribution& from) {
        return exact(from.quantile(Expr::column(std::move(uniforms[j++]))));
      };
      const VarId first = ids_[j];
      const std::vector<Expr> values = d.is("Dirichlet")     ? shares(d, next)
                                       : d.is("Multinomial") ? counts(d, next)
                                                             : std::vector{next(d)};
      for (std::size_t k = 0; k < values.size(); ++k)
        batch.set(first + static_cast<VarId>(k), exact(values[k]));
    }
    return batch;
  }

  using Draw = std::function<Expr(const Distribution&)>;

  static std::vector<Expr> shares(const Distribution& dirichlet, const Draw& next) {
    std::vector<Expr> parts;
    for (const Expr& alpha : dirichlet.args) parts.push_back(next(make("Gamma", {alpha, 1.0})));
    const Expr total = add_all(parts);
    for (Expr& part : parts) part = part / total;
    return parts;
  }

  static std::vector<Expr> counts(const Distribution& multinomial, const Draw& next) {
    std::vector<Expr> parts;
    Expr left = multinomial.args[0];
    for (auto rest = std::span(multinomial.args).subspan(1); !rest.empty(); rest = rest.subspan(1)) {
      parts.push_back(
          next(make("Binomial", {left, exact(select(rest[0], min(rest[0] / add_all(rest), 1.0), 0.0))})));
      left = left - parts.back();
    }
    return parts;
  }

  const Experiment& experiment_;
  const Model& model_;
  std::vector<VarId> ids_;
  Sobol sobol_;
};

struct Pooled {
  Estimate mean;
  /// One data set makes most of the error, so the average may not exist.
  bool heavy_tailed = false;
};

Pooled pool(const std::vector<std::vector<Tally>>& scrambles, std::size_t q, const Expr& quantity) {
  Tally all;
  for (const auto& tallies : scrambles) {
    const Tally& own = tallies[q];
    all = {all.weight + own.weight, all.sum + own.sum, all.error + own.error, std::min(all.least, own.least),
           std::max(all.most, own.most)};
  }
  if (all.weight == 0) throw Refusal("the assumptions are too unlikely to generate data under");
  const double mean = all.sum / all.weight;
  if (!std::isfinite(mean)) return {{mean}};
  double squares = 0;
  for (const auto& tallies : scrambles) squares += std::pow(tallies[q].sum - mean * tallies[q].weight, 2);
  const double sampling = kScrambleBound * std::sqrt(squares * kScrambles / (kScrambles - 1)) / all.weight;
  const double reach = std::max(all.most - mean, mean - all.least);
  const Bounds& bounds = quantity.bounds();
  const bool bounded = std::isfinite(bounds.upper - bounds.lower);
  // Beyond a step that no draw has crossed, the quantity could be anywhere in its range.
  const bool has_steps =
      any_node(quantity, [](const Expr& x) { return x.bounds().boolean() && !x.is_constant(); });
  const double jump = has_steps && bounded ? bounds.upper - bounds.lower
                      : reach > 0          ? reach
                                           : 1 + std::abs(mean);
  const double unseen = quantity.is_constant() ? 0 : kUnseen * jump / all.weight;
  return {{mean, std::max(sampling, unseen) + all.error / all.weight},
          !bounded && reach > 0.02 * all.weight * std::max(std::abs(mean), sampling)};
}

}  // namespace

std::vector<Estimate> sample_data(const Experiment& experiment) {
  const Sampler sampler(experiment);
  const double tolerance = tolerance_for(experiment.generator.tolerance(), sampler.dimension());
  std::vector scrambles(kScrambles, std::vector<Tally>(experiment.quantities.size()));
  for (std::size_t done = 0, blocks = 1;; done = blocks, blocks *= 2) {
    parallel_for(kScrambles, [&](std::size_t scramble) {
      for (std::size_t block = done; block < blocks; ++block)
        sampler.add_block(scramble, block, scrambles[scramble]);
    });
    std::vector<Estimate> means;
    bool finished = true;
    for (std::size_t q = 0; q < experiment.quantities.size(); ++q) {
      const auto [mean, heavy_tailed] = pool(scrambles, q, experiment.quantities[q]);
      if (heavy_tailed && blocks == kMostBlocks) {
        throw Refusal("a few generated data sets dominate this average, so it may not exist",
                      "fix the true values with `at`, or average something bounded");
      }
      finished = finished && !heavy_tailed && !(mean.error > tolerance * std::max(1.0, std::abs(mean.value)));
      means.push_back({mean.value, mean.error, sampler.dimension()});
    }
    if (finished || blocks == kMostBlocks) return means;
  }
}

}  // namespace bayes
