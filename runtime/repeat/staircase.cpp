#include "runtime/repeat/staircase.h"

#include "runtime/question/trend.h"
#include "runtime/repeat/batch.h"
#include "runtime/repeat/switches.h"
#include "stdlib/math/roots.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kLinesPerBlock = 32;

/// An inequality that changes once along the last axis.
struct Switch {
  Expr condition;
  bool ends_true;
  /// Where it changed on the last line, and on the one before.
  std::size_t step = 0;
  std::size_t previous = 0;
};

class Staircase {
 public:
  Staircase(Expr quantity, Axes axes)
      : quantity_(std::move(quantity)), axes_(std::move(axes)), size_(along().values.size()) {}

  [[nodiscard]] Total sum(const std::vector<Switch>& switches) const {
    const auto across = std::span(axes_).first(axes_.size() - 1);
    const auto lines = static_cast<std::size_t>(count_sets(across));
    std::vector<Total> blocks((lines + kLinesPerBlock - 1) / kLinesPerBlock);
    parallel_for(blocks.size(), [&](std::size_t b) {
      std::vector<Switch> own = switches;
      for (std::size_t line = b * kLinesPerBlock; line < std::min(lines, (b + 1) * kLinesPerBlock); ++line) {
        std::vector<double> values;
        const Estimate mass = locate(across, line, values);
        const Total total = sum_line(values, own);
        blocks[b].add({mass * total.sum, total.largest});
      }
    });
    Total total;
    for (const Total& block : blocks) total.add(block);
    return total;
  }

 private:
  [[nodiscard]] const DataAxis& along() const { return axes_.back(); }

  [[nodiscard]] Estimate at(const Expr& x, const std::vector<double>& across, std::size_t i) const {
    Batch one(1);
    for (std::size_t j = 0; j < across.size(); ++j) one.set(axes_[j].id, across[j]);
    one.set(along().id, along().values[i]);
    return one.evaluate(x).estimate();
  }

  /// Finds the switch's step, starting from where the last two lines point. Adds it to the places where
  /// pieces begin, with a piece of its own for each neighbour that is too close to call.
  void cut(Switch& one, const std::vector<double>& across, std::vector<std::size_t>& cuts) const {
    std::unordered_map<std::size_t, Estimate> known;
    const auto truth = [&](std::size_t i) {
      return known.contains(i) ? known[i] : known[i] = at(one.condition, across, i);
    };
    const auto changed = [&](double i) {
      return i >= static_cast<double>(size_) ||
             (truth(static_cast<std::size_t>(i)).value != 0) == one.ends_true;
    };
    const std::size_t guess = std::min(one.step + (one.step == one.previous + 1 ? 1 : 0), size_);
    one.previous = one.step;
    one.step = static_cast<std::size_t>(
        first_integer(changed, static_cast<double>(guess), 0, static_cast<double>(size_)));
    cuts.push_back(one.step);
    for (std::size_t i = one.step; i < size_ && truth(i).error > 0; ++i) cuts.push_back(i + 1);
    for (std::size_t i = one.step; i > 0 && truth(i - 1).error > 0; --i) cuts.push_back(i - 1);
  }

  Total sum_line(const std::vector<double>& across, std::vector<Switch>& switches) const {
    std::vector<std::size_t> cuts = {0, size_};
    for (Switch& one : switches) cut(one, across, cuts);
    std::ranges::sort(cuts);
    Total total;
    for (std::size_t k = 1; k < cuts.size(); ++k) {
      if (cuts[k] == cuts[k - 1]) continue;
      double mass = 0;
      double error = 0;
      for (std::size_t i = cuts[k - 1]; i < cuts[k]; ++i) {
        mass += along().masses[i].value;
        error += along().masses[i].error + kEpsilon / 2 * mass;
      }
      // The data set beside a step has been analysed already.
      const Estimate value = at(quantity_, across, cuts[k - 1] > 0 ? cuts[k - 1] : cuts[k] - 1);
      total.add({Estimate{mass, error, along().masses.front().dimension} * value, std::abs(value.value)});
    }
    return total;
  }

  Expr quantity_;
  Axes axes_;
  std::size_t size_;
};

std::optional<std::vector<Switch>> monotone_switches(const Expr& quantity, const DataAxis& axis) {
  const auto conditions = switches_of(quantity, axis.id);
  if (!conditions) return std::nullopt;
  std::vector<Switch> switches;
  for (const Expr& condition : *conditions) {
    const Trend trend = trend_of(condition, axis.id);
    if (trend == Trend::Unknown) return std::nullopt;
    switches.push_back({condition, trend != Trend::Falling, axis.values.size() / 2});
  }
  return switches;
}

}  // namespace

std::optional<Total> sum_staircase(const Expr& as_written, Axes axes) {
  const Expr quantity = with_plain_switches(as_written);
  std::ranges::stable_sort(axes, {}, [](const DataAxis& axis) { return axis.values.size(); });
  for (std::size_t j = axes.size(); j-- > 0;) {
    const auto switches = monotone_switches(quantity, axes[j]);
    if (!switches || count_sets(axes) > kMostAnalyses * static_cast<double>(axes[j].values.size())) continue;
    std::swap(axes[j], axes.back());
    return Staircase(quantity, std::move(axes)).sum(*switches);
  }
  return std::nullopt;
}

}  // namespace bayes
