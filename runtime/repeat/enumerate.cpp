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
/// Any more would make far too many data sets, even with two values each.
constexpr std::size_t kMostAxes = 40;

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

std::vector<Total> sum_block(const Experiment& experiment, const Axes& axes, bool independent,
                             std::size_t begin, std::size_t end) {
  std::vector<std::vector<double>> columns(axes.size());
  std::vector<Estimate> masses;
  std::vector<double> values;
  for (std::size_t number = begin; number < end; ++number) {
    values.clear();
    Estimate mass = locate(axes, number, values);
    if (!independent && mass.value > 0)
      mass = counts_add_up(experiment, values) ? joint_mass(experiment, values) : Estimate{};
    if (mass.value == 0) continue;
    masses.push_back(mass);
    for (std::size_t j = 0; j < axes.size(); ++j) columns[j].push_back(values[j]);
  }
  std::vector<Total> totals(experiment.quantities.size());
  if (masses.empty()) return totals;
  Batch batch(masses.size());
  for (std::size_t j = 0; j < axes.size(); ++j) batch.set(axes[j].id, Expr::column(std::move(columns[j])));
  for (std::size_t q = 0; q < totals.size(); ++q) {
    const Expr results = batch.evaluate(experiment.quantities[q]);
    for (std::size_t i = 0; i < masses.size(); ++i) {
      Estimate result = results.estimate(i);
      // Folding a column does not count its own rounding.
      if (!results.bounds().integer && std::isfinite(result.value))
        result.error += 4 * kEpsilon * std::abs(result.value);
      totals[q].add({masses[i] * result, std::abs(result.value)});
    }
  }
  return totals;
}

std::vector<Total> sum_grid(const Experiment& experiment, const Axes& axes, bool independent) {
  const auto sets = static_cast<std::size_t>(count_sets(axes));
  std::vector<std::vector<Total>> blocks((sets + kSetsPerBlock - 1) / kSetsPerBlock);
  parallel_for(blocks.size(), [&](std::size_t b) {
    blocks[b] =
        sum_block(experiment, axes, independent, b * kSetsPerBlock, std::min(sets, (b + 1) * kSetsPerBlock));
  });
  std::vector<Total> totals(experiment.quantities.size());
  for (const auto& block : blocks) {
    for (std::size_t q = 0; q < totals.size(); ++q) totals[q].add(block[q]);
  }
  return totals;
}

/// Drops the values that cannot occur, where a statistic has no answer to be monotone in.
void drop_impossible(DataAxis& axis) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < axis.values.size(); ++i) {
    if (axis.masses[i].value == 0) continue;
    axis.values[kept] = axis.values[i];
    axis.masses[kept++] = axis.masses[i];
  }
  axis.values.resize(kept);
  axis.masses.resize(kept);
}

Estimate with_omitted(Total total, const Expr& quantity, const Axes& axes) {
  const double bound = std::max(std::abs(quantity.bounds().lower), std::abs(quantity.bounds().upper));
  for (const DataAxis& axis : axes) {
    if (axis.omitted == 0 || !std::isfinite(total.sum.value)) continue;
    total.sum.error += std::min(axis.omitted * bound, axis.omitted_if_growing * std::max(total.largest, 1.0));
  }
  return total.sum;
}

}  // namespace

std::optional<std::vector<Estimate>> sum_over_data(const Experiment& experiment) {
  const Model& model = experiment.generator.model();
  const std::vector<VarId>& data = experiment.data;
  const bool may_be_infinite =
      std::ranges::any_of(experiment.quantities, [](const Expr& x) { return !x.bounds().bounded(); });
  Axes axes;
  for (const VarId id : data) {
    auto axis = axis_of(experiment.generator, id, may_be_infinite);
    if (!axis || axes.size() > kMostAxes) return std::nullopt;
    drop_impossible(*axis);
    axes.push_back(std::move(*axis));
  }
  const bool independent = are_independent(model, data);
  std::vector<Total> totals;
  for (const Expr& quantity : experiment.quantities) {
    auto total = independent ? sum_best_arm(quantity, axes) : std::nullopt;
    if (independent && !total) total = sum_staircase(quantity, axes);
    if (!total) break;
    totals.push_back(*total);
  }
  if (totals.size() < experiment.quantities.size()) {
    if (count_sets(axes) > kMostAnalyses) return std::nullopt;
    totals = sum_grid(experiment, axes, independent);
  }
  std::vector<Estimate> averages;
  for (std::size_t q = 0; q < totals.size(); ++q)
    averages.push_back(with_omitted(totals[q], experiment.quantities[q], axes));
  return averages;
}

}  // namespace bayes
