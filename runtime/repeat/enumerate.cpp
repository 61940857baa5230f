// Sums over a grid of discrete data sets.

#include <numeric>

#include "runtime/question/graph.h"
#include "runtime/question/question.h"
#include "runtime/repeat/axis.h"
#include "runtime/repeat/batch.h"
#include "runtime/repeat/best_arm.h"
#include "runtime/repeat/experiment.h"
#include "runtime/repeat/staircase.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kSetsPerBlock = 512;

Estimate joint_mass(const Experiment& experiment, std::span<const double> values) {
  const Posterior& generator = experiment.generator;
  try {
    const Estimate log_mass =
        generator.of(with_values(generator.model(), Indices(experiment.data), values)).log_evidence();
    return exp(log_mass - generator.log_evidence());
  } catch (const Impossible&) {
    return {};
  }
}

/// Whether the counts of each multinomial add up, which saves most of the grid a fit.
bool counts_add_up(const Experiment& experiment, std::span<const double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Variable& owner = experiment.generator.model().owner(experiment.data[i]);
    if (experiment.data[i] != owner.first || !owner.distribution.is("Multinomial")) continue;
    const auto counts = values.subspan(i, owner.size);
    const Expr& total = owner.distribution.args[0];
    if (total.is_constant() && std::accumulate(counts.begin(), counts.end(), 0.0) != total.value())
      return false;
  }
  return true;
}

Sums sum_block(const Experiment& experiment, const Axes& axes, bool independent, Band band, std::size_t begin,
               std::size_t end) {
  Sums sums{std::vector<Total>(experiment.quantities.size())};
  std::vector<std::size_t> sets;
  std::vector<Estimate> masses;
  std::vector<double> values;
  for (std::size_t number = begin; number < end; ++number) {
    values.clear();
    Estimate mass = locate(axes, number, values);
    if (!independent && mass.value > 0)
      mass = counts_add_up(experiment, values) ? joint_mass(experiment, values) : Estimate{};
    if (!sums.takes(mass.value, band)) continue;
    masses.push_back(mass);
    sets.push_back(number);
  }
  if (sets.empty()) return sums;
  Batch batch = batch_of(axes, sets);
  for (std::size_t q = 0; q < sums.totals.size(); ++q) {
    const Expr results = batch.evaluate(experiment.quantities[q]);
    for (std::size_t i = 0; i < masses.size(); ++i) {
      Estimate result = results.estimate(i);
      // Folding a column does not count its own rounding.
      if (!results.bounds().integer && std::isfinite(result.value))
        result.error += 4 * kEpsilon * std::abs(result.value);
      sums.totals[q].add({masses[i] * result, std::abs(result.value)});
    }
  }
  return sums;
}

Sums sum_grid(const Experiment& experiment, const Axes& axes, bool independent, Band band) {
  const auto sets = static_cast<std::size_t>(count_sets(axes));
  std::vector<Sums> blocks((sets + kSetsPerBlock - 1) / kSetsPerBlock);
  parallel_for(blocks.size(), [&](std::size_t b) {
    blocks[b] = sum_block(experiment, axes, independent, band, b * kSetsPerBlock,
                          std::min(sets, (b + 1) * kSetsPerBlock));
  });
  Sums sums{std::vector<Total>(experiment.quantities.size())};
  for (const Sums& block : blocks) sums.add(block);
  return sums;
}

/// Most data sets are too unlikely to matter. Where each costs an integral, they are left out if they can be.
std::vector<Total> likeliest_first(std::span<const Expr> quantities, const Posterior& generator,
                                   const std::function<Sums(Band)>& sum) {
  constexpr double kUnlikely = 1e-11;
  Sums sums = sum({kUnlikely, kInf});
  if (sums.skipped == 0) return sums.totals;
  std::vector<Total> rough = sums.totals;
  bool is_enough = true;
  for (std::size_t q = 0; q < rough.size(); ++q) {
    Estimate& total = rough[q].sum;
    const double doubt = sums.skipped * greatest_size(quantities[q]);
    total.error += doubt;
    is_enough = is_enough && total.dimension > 0 &&
                doubt <= 0.1 * tolerance_for(generator.tolerance(), 1) * std::abs(total.value);
  }
  if (is_enough) return rough;
  sums.add(sum({0, kUnlikely}));
  return sums.totals;
}

}  // namespace

std::optional<std::vector<Estimate>> sum_over_data(const Experiment& experiment) {
  const Model& model = experiment.generator.model();
  const std::vector<VarId>& data = experiment.data;
  const auto found = axes_of(experiment.generator, data, experiment.quantities);
  if (!found) return std::nullopt;
  const Axes& axes = *found;
  const bool independent = are_independent(model, data);
  std::vector<Total> totals;
  for (const Expr& quantity : experiment.quantities) {
    auto total = independent ? sum_best_arm(quantity, axes) : std::nullopt;
    if (const auto sum = independent && !total ? staircase_sum(quantity, axes) : nullptr)
      total = likeliest_first({&quantity, 1}, experiment.generator, sum)[0];
    if (!total) break;
    totals.push_back(*total);
  }
  if (totals.size() < experiment.quantities.size()) {
    if (count_sets(axes) > kMostAnalyses) return std::nullopt;
    const auto sum = [&](Band band) { return sum_grid(experiment, axes, independent, band); };
    totals = independent ? likeliest_first(experiment.quantities, experiment.generator, sum) : sum({}).totals;
  }
  std::vector<Estimate> averages;
  for (std::size_t q = 0; q < totals.size(); ++q)
    averages.push_back(with_omitted(totals[q], experiment.quantities[q], axes));
  return averages;
}

}  // namespace bayes
