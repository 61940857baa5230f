#include "runtime/repeat/staircase.h"

#include "runtime/question/trend.h"
#include "runtime/repeat/batch.h"
#include "runtime/repeat/switches.h"
#include "stdlib/math/roots.h"
#include "stdlib/sort_distinct.h"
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

/// The data sets that differ only along the last axis.
struct Line {
  std::size_t number;
  /// As the lines before it left them.
  std::vector<Switch> switches;
  /// The values on the other axes, and their probability.
  std::vector<double> others = {};
  Estimate mass = {};
};

/// A run of a line on which the quantity has one value.
struct Piece {
  std::size_t begin;
  std::size_t end;
  Estimate value;
};

class Staircase {
 public:
  Staircase(Expr quantity, Axes axes, std::vector<Switch> switches)
      : quantity_(std::move(quantity)),
        axes_(std::move(axes)),
        switches_(std::move(switches)),
        size_(along().values.size()) {}

  /// Of the lines in the band.
  [[nodiscard]] Sums sum(Band band) const {
    std::vector<Sums> blocks(count_blocks(), {{Total{}}});
    each_line([&](Line& line) {
      Sums& block = blocks[line.number / kLinesPerBlock];
      if (!block.takes(line.mass.value, band)) return;
      Total total;
      for (const auto& [begin, end, value] : pieces_of(line))
        total.add({mass_between(begin, end) * value, std::abs(value.value)});
      block.totals[0].add({line.mass * total.sum, total.largest});
    });
    Sums sums{{Total{}}};
    for (const Sums& block : blocks) sums.add(block);
    return sums;
  }

  /// In the order of the given axes, which are this one's in any order.
  [[nodiscard]] std::vector<Estimate> values(const Axes& given) const {
    const auto stride = [&](const DataAxis& axis) {
      return static_cast<std::size_t>(
          count_sets({given.begin(), std::ranges::find(given, axis.id, &DataAxis::id)}));
    };
    std::vector<Estimate> values(static_cast<std::size_t>(count_sets(given)));
    each_line([&](Line& line) {
      std::size_t first = 0;
      for (std::size_t rest = line.number; const DataAxis& axis : across()) {
        first += rest % axis.values.size() * stride(axis);
        rest /= axis.values.size();
      }
      const std::size_t step = stride(along());
      for (const auto& [begin, end, value] : pieces_of(line)) {
        for (std::size_t i = begin; i < end; ++i) values[first + i * step] = value;
      }
    });
    return values;
  }

 private:
  [[nodiscard]] const DataAxis& along() const { return axes_.back(); }
  [[nodiscard]] std::span<const DataAxis> across() const { return std::span(axes_).first(axes_.size() - 1); }
  [[nodiscard]] std::size_t count_lines() const { return static_cast<std::size_t>(count_sets(across())); }
  [[nodiscard]] std::size_t count_blocks() const {
    return (count_lines() + kLinesPerBlock - 1) / kLinesPerBlock;
  }

  /// The lines of one block are visited in order, on one thread.
  void each_line(const std::function<void(Line&)>& visitor) const {
    parallel_for(count_blocks(), [&](std::size_t b) {
      const std::size_t end = std::min(count_lines(), (b + 1) * kLinesPerBlock);
      for (Line line{b * kLinesPerBlock, switches_}; line.number < end; ++line.number) {
        line.others.clear();
        line.mass = locate(across(), line.number, line.others);
        visitor(line);
      }
    });
  }

  [[nodiscard]] Estimate mass_between(std::size_t begin, std::size_t end) const {
    Estimate mass{0, 0, along().masses.front().dimension};
    for (std::size_t i = begin; i < end; ++i) {
      mass.value += along().masses[i].value;
      mass.error += along().masses[i].error + kEpsilon / 2 * mass.value;
    }
    return mass;
  }

  [[nodiscard]] Estimate at(const Expr& x, const std::vector<double>& others, std::size_t i) const {
    Batch one(1);
    for (std::size_t j = 0; j < others.size(); ++j) one.set(axes_[j].id, others[j]);
    one.set(along().id, along().values[i]);
    return one.evaluate(x).estimate();
  }

  /// Finds the switch's step, starting from where the last two lines point. Adds it to the places where
  /// pieces begin, with a piece of its own for each neighbour that is too close to call.
  void cut(Switch& one, const std::vector<double>& others, std::vector<std::size_t>& cuts) const {
    std::unordered_map<std::size_t, Estimate> known;
    const auto truth = [&](std::size_t i) {
      return known.contains(i) ? known[i] : known[i] = at(one.condition, others, i);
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

  std::vector<Piece> pieces_of(Line& line) const {
    std::vector<std::size_t> cuts = {0, size_};
    for (Switch& one : line.switches) cut(one, line.others, cuts);
    sort_distinct(cuts);
    std::vector<Piece> pieces;
    // The data set beside a step has been analysed already.
    for (std::size_t k = 1; k < cuts.size(); ++k)
      pieces.push_back(
          {cuts[k - 1], cuts[k], at(quantity_, line.others, cuts[k - 1] > 0 ? cuts[k - 1] : cuts[k] - 1)});
    return pieces;
  }

  Expr quantity_;
  Axes axes_;
  std::vector<Switch> switches_;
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

std::optional<Staircase> staircase_of(const Expr& as_written, Axes axes) {
  const Expr quantity = with_plain_switches(as_written);
  std::ranges::stable_sort(axes, {}, [](const DataAxis& axis) { return axis.values.size(); });
  for (std::size_t j = axes.size(); j-- > 0;) {
    const auto switches = monotone_switches(quantity, axes[j]);
    if (!switches || count_sets(axes) > kMostAnalyses * static_cast<double>(axes[j].values.size())) continue;
    std::swap(axes[j], axes.back());
    return Staircase(quantity, std::move(axes), *switches);
  }
  return std::nullopt;
}

}  // namespace

std::function<Sums(Band)> staircase_sum(const Expr& quantity, const Axes& axes) {
  auto found = staircase_of(quantity, axes);
  if (!found) return nullptr;
  return [staircase = std::move(*found)](Band band) { return staircase.sum(band); };
}

std::optional<std::vector<Estimate>> staircase_values(const Expr& quantity, const Axes& axes) {
  const auto staircase = staircase_of(quantity, axes);
  return staircase ? std::optional(staircase->values(axes)) : std::nullopt;
}

}  // namespace bayes
