// Sums over a grid of discrete data sets. An event that is provably monotone along one axis needs only the
// place on each line of the grid where it turns true.

#include <array>
#include <numeric>

#include "runtime/question/graph.h"
#include "runtime/question/question.h"
#include "runtime/question/trend.h"
#include "runtime/repeat/axis.h"
#include "runtime/repeat/batch.h"
#include "runtime/repeat/experiment.h"
#include "stdlib/math/roots.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Axes = std::vector<DataAxis>;

constexpr double kMostAnalyses = 1e6;
constexpr std::size_t kSetsPerBlock = 512;
constexpr std::size_t kLinesPerBlock = 32;

double count_sets(std::span<const DataAxis> axes) {
  double count = 1;
  for (const DataAxis& axis : axes) count *= static_cast<double>(axis.values.size());
  return count;
}

/// The values of one data set, appended to `values`, and the product of their marginal probabilities.
Estimate locate(std::span<const DataAxis> axes, std::size_t number, std::vector<double>& values) {
  Estimate mass{1};
  for (const DataAxis& axis : axes) {
    values.push_back(axis.values[number % axis.values.size()]);
    mass = mass * axis.masses[number % axis.values.size()];
    number /= axis.values.size();
  }
  return mass;
}

bool are_independent(const Model& model, const std::vector<VarId>& data) {
  if (!model.observations.empty() || !model.events.empty()) {
    return std::ranges::all_of(
        data, [&](VarId id) { return connected(model, data, std::array{leaf_of(model, id)}).size() == 1; });
  }
  std::size_t separate = 0;
  for (const VarId id : data) separate += with_ancestors(model, {id}).size();
  return data.size() < 2 || (model.assumptions.empty() && separate == with_ancestors(model, data).size());
}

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

/// A running total, with the largest size of what was averaged.
struct Total {
  Estimate sum;
  double largest = 0;

  void add(const Total& other) {
    sum = sum + other.sum;
    largest = std::max(largest, other.largest);
  }
};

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

/// The probability of an event that, along the last axis, stays true once it is true.
class Staircase {
 public:
  Staircase(const Expr& event, Axes axes)
      : event_(event), axes_(std::move(axes)), beyond_(along().values.size() + 1) {
    for (std::size_t i = along().values.size(); i-- > 0;) beyond_[i] = beyond_[i + 1] + along().masses[i];
  }

  [[nodiscard]] Total sum() const {
    const auto across = std::span(axes_).first(axes_.size() - 1);
    const auto lines = static_cast<std::size_t>(count_sets(across));
    std::vector<Total> blocks((lines + kLinesPerBlock - 1) / kLinesPerBlock);
    parallel_for(blocks.size(), [&](std::size_t b) {
      std::size_t step = along().values.size() / 2;
      std::size_t previous = step;
      for (std::size_t line = b * kLinesPerBlock; line < std::min(lines, (b + 1) * kLinesPerBlock); ++line) {
        std::vector<double> values;
        const Estimate mass = locate(across, line, values);
        const bool moved_up = step == previous + 1;
        previous = step;
        step += moved_up ? 1 : 0;
        if (mass.value > 0) blocks[b].add({mass * sum_line(values, step), 1});
      }
    });
    Total total;
    for (const Total& block : blocks) total.add(block);
    return total;
  }

 private:
  [[nodiscard]] const DataAxis& along() const { return axes_.back(); }

  /// `step` is a guess at the first position where the event holds, and is set to the true one.
  Estimate sum_line(const std::vector<double>& across, std::size_t& step) const {
    const std::size_t size = along().values.size();
    std::unordered_map<std::size_t, Estimate> known;
    const auto holds = [&](std::size_t i) {
      if (const auto found = known.find(i); found != known.end()) return found->second;
      Batch one(1);
      for (std::size_t j = 0; j < across.size(); ++j) one.set(axes_[j].id, across[j]);
      one.set(along().id, along().values[i]);
      return known[i] = one.evaluate(event_).estimate();
    };
    const auto is_true = [&](double i) {
      return i >= static_cast<double>(size) || holds(static_cast<std::size_t>(i)).value != 0;
    };
    step = static_cast<std::size_t>(
        first_integer(is_true, static_cast<double>(std::min(step, size)), 0, static_cast<double>(size)));
    Estimate mass = beyond_[step];
    for (std::size_t i = step; i < size && holds(i).error > 0; ++i) mass.error += along().masses[i].value;
    for (std::size_t i = step; i > 0 && holds(i - 1).error > 0; --i)
      mass.error += along().masses[i - 1].value;
    for (const auto& entry : known) mass.dimension = std::max(mass.dimension, entry.second.dimension);
    return mass;
  }

  Expr event_;
  Axes axes_;
  /// The mass from each position on.
  std::vector<Estimate> beyond_;
};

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

std::optional<Total> sum_staircase(const Expr& event, Axes axes) {
  if (!event.bounds().boolean()) return std::nullopt;
  std::ranges::stable_sort(axes, {}, [](const DataAxis& axis) { return axis.values.size(); });
  for (std::size_t j = axes.size(); j-- > 0;) {
    const Trend trend = trend_of(event, axes[j].id);
    if (trend == Trend::Unknown ||
        count_sets(axes) > kMostAnalyses * static_cast<double>(axes[j].values.size()))
      continue;
    if (trend == Trend::Falling) {
      std::ranges::reverse(axes[j].values);
      std::ranges::reverse(axes[j].masses);
    }
    std::swap(axes[j], axes.back());
    return Staircase(event, std::move(axes)).sum();
  }
  return std::nullopt;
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
  Axes axes;
  for (const VarId id : data) {
    auto axis = axis_of(experiment.generator, id);
    if (!axis || count_sets(axes) > kMostAnalyses * kMostAnalyses) return std::nullopt;
    drop_impossible(*axis);
    axes.push_back(std::move(*axis));
  }
  const bool independent = are_independent(model, data);
  std::vector<Total> totals;
  if (independent && experiment.quantities.size() == 1) {
    if (const auto total = sum_staircase(experiment.quantities[0], axes)) totals = {*total};
  }
  if (totals.empty() && count_sets(axes) > kMostAnalyses) return std::nullopt;
  if (totals.empty()) totals = sum_grid(experiment, axes, independent);
  std::vector<Estimate> averages;
  for (std::size_t q = 0; q < totals.size(); ++q)
    averages.push_back(with_omitted(totals[q], experiment.quantities[q], axes));
  return averages;
}

}  // namespace bayes
