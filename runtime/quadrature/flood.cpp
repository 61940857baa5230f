#include "runtime/quadrature/flood.h"

#include <unordered_map>
#include <utility>
#include "runtime/quadrature/nodes.h"

namespace bayes {
namespace {

/// The stretch is nearly linear within this many standard deviations.
constexpr double kLinearReach = 5;
constexpr int kMostIndex = 20000;

/// A function of the index along each axis, tabulated over the runs' range.
class Tables {
 public:
  Tables(const LatticeFrame& frame, std::span<const Run> runs, int stride, double (*f)(double))
      : unused_(kMostLatticeAxes - frame.steps.size()) {
    std::array<int, kMostLatticeAxes> most = least_ = runs.empty() ? least_ : runs[0].index;
    for (const Run& run : runs) {
      for (std::size_t j = 0; j < kMostLatticeAxes; ++j) {
        least_[j] = std::min(least_[j], run.index[j]);
        most[j] = std::max(most[j], run.index[j]);
      }
      most.back() = std::max(most.back(), run.index.back() + stride * run.count);
    }
    for (std::size_t j = 0; j < kMostLatticeAxes; ++j) {
      values_[j].resize(most[j] - least_[j] + 1);
      for (int k = least_[j]; k <= most[j] && j >= unused_; ++k)
        values_[j][k - least_[j]] = f(frame.steps[j - unused_] * (k + frame.shift));
    }
  }

  [[nodiscard]] const double* at(const Run& run, std::size_t axis) const {
    return &values_[axis][run.index[axis] - least_[axis]];
  }

 private:
  std::size_t unused_;
  std::array<int, kMostLatticeAxes> least_ = {};
  std::array<std::vector<double>, kMostLatticeAxes> values_;
};

class Flood {
 public:
  Flood(const Integrand& f, const LatticeFrame& frame)
      : f_(f), frame_(frame), unused_(kMostLatticeAxes - f.dimension()) {}

  std::optional<Footprint> spread(std::span<const Run> start, double depth, std::size_t most_nodes) {
    for (const Run& run : start)
      want(row_at({run.index[0], run.index[1]}), run.index[2], run.index[2] + run.count - 1);
    while (!waiting_.empty()) {
      const std::vector<int> wave = std::exchange(waiting_, {});
      if (!evaluate(wave, most_nodes) || best_ == -kInf) return std::nullopt;
      for (const int row : wave) expand(row, best_ - depth);
    }
    std::sort(rows_.begin(), rows_.end(), [](const Row& a, const Row& b) { return a.key < b.key; });
    Footprint footprint;
    footprint.log_values.reserve(count_);
    for (const Row& row : rows_) {
      footprint.runs.push_back(
          {{row.key[0], row.key[1], row.first}, static_cast<int>(row.log_values.size())});
      footprint.log_values.insert(footprint.log_values.end(), row.log_values.begin(), row.log_values.end());
    }
    return footprint;
  }

 private:
  using Key = std::array<int, 2>;

  struct Row {
    Key key;
    int first = 0;
    std::vector<double> log_values = {};
    int wanted_first = kMostIndex;
    int wanted_last = -kMostIndex;
    bool is_waiting = false;
    std::array<int, 4> neighbours = {-1, -1, -1, -1};
  };

  int row_at(const Key& key) {
    const auto [entry, fresh] = row_of_key_.try_emplace((key[0] + kMostIndex) * 2 * kMostIndex + key[1],
                                                        static_cast<int>(rows_.size()));
    if (fresh) rows_.push_back({key});
    return entry->second;
  }

  void want(int number, int first, int last) {
    Row& row = rows_[number];
    if (first >= row.wanted_first && last <= row.wanted_last) return;
    row.wanted_first = std::min(row.wanted_first, first);
    row.wanted_last = std::max(row.wanted_last, last);
    if (!std::exchange(row.is_waiting, true)) waiting_.push_back(number);
  }

  bool evaluate(const std::vector<int>& wave, std::size_t most_nodes) {
    std::vector<Run> fresh;
    std::vector<double*> targets;

    for (const int number : wave) {
      Row& row = rows_[number];
      if (std::max({std::abs(row.key[0]), std::abs(row.key[1]), -row.wanted_first, row.wanted_last}) >=
          kMostIndex - 1)
        return false;
      const auto known = static_cast<int>(row.log_values.size());
      const int below = known == 0 ? 0 : row.first - row.wanted_first;
      row.log_values.insert(row.log_values.begin(), below, 0.0);
      row.log_values.resize(row.wanted_last - row.wanted_first + 1);
      row.first = row.wanted_first;
      row.is_waiting = false;
      for (const auto& [from, to] :
           {std::pair(0, below), std::pair(below + known, static_cast<int>(row.log_values.size()))}) {
        if (from == to) continue;
        fresh.push_back({{row.key[0], row.key[1], row.first + from}, to - from});
        targets.push_back(&row.log_values[from]);
        count_ += to - from;
      }
    }
    if (count_ > most_nodes) return false;
    const std::vector<double> values = log_values_at(f_, frame_, fresh);
    const double* value = values.data();
    for (std::size_t r = 0; r < fresh.size(); value += fresh[r++].count)
      std::copy_n(value, fresh[r].count, targets[r]);
    best_ = std::max(best_, largest(values));
    return true;
  }

  void expand(int number, double level) {
    const std::vector<double>& values = rows_[number].log_values;
    const auto matters = [level](double log_value) { return log_value > level; };
    const auto from = std::find_if(values.begin(), values.end(), matters);
    if (from == values.end()) return;
    const int first = rows_[number].first + static_cast<int>(from - values.begin());
    const int last = rows_[number].first +
                     static_cast<int>(values.rend() - std::find_if(values.rbegin(), values.rend(), matters)) -
                     1;
    // An end that is still high up has further to go, and taking several steps at once saves waves.
    const auto stride = [&](double end) {
      return end > level ? 1 + static_cast<int>((end - level) / (unused_ == 2 ? 3 : 6)) : 1;
    };
    want(number, first - stride(values.front()), last + stride(values.back()));
    for (std::size_t side = 2 * unused_; side < 4; ++side) {
      if (rows_[number].neighbours[side] < 0) {
        Key key = rows_[number].key;
        key[side / 2] += side % 2 == 0 ? -1 : 1;
        const int neighbour = row_at(key);
        rows_[number].neighbours[side] = neighbour;
      }
      want(rows_[number].neighbours[side], first, last);
    }
  }

  const Integrand& f_;
  const LatticeFrame& frame_;
  std::size_t unused_;
  std::vector<Row> rows_;
  std::unordered_map<int, int> row_of_key_;
  std::vector<int> waiting_;
  std::size_t count_ = 0;
  double best_ = -kInf;
};

}  // namespace

double LatticeFrame::stretch(double t) {
  const double grown = std::exp(t / kLinearReach);
  return kLinearReach / 2 * (grown - 1 / grown);
}

double LatticeFrame::unstretch(double z) { return kLinearReach * std::asinh(z / kLinearReach); }

double LatticeFrame::log_slope(double t) {
  const double grown = std::exp(t / kLinearReach);
  return std::log((grown + 1 / grown) / 2);
}

std::optional<Footprint> flood(const Integrand& f, const LatticeFrame& frame, std::span<const Run> start,
                               double depth, std::size_t most_nodes) {
  return Flood(f, frame).spread(start, depth, most_nodes);
}

std::vector<double> log_values_at(const Integrand& f, const LatticeFrame& frame, std::span<const Run> runs) {
  const std::vector<double> points = coordinates_of(frame, runs, 1);
  std::vector<double> values(points.size() / f.dimension());
  f(points.data(), values.size(), values.data());
  const Tables slopes(frame, runs, 1, LatticeFrame::log_slope);
  double* value = values.data();
  for (const Run& run : runs) {
    const double shared = *slopes.at(run, 0) + *slopes.at(run, 1);
    const double* own = slopes.at(run, 2);
    for (int i = 0; i < run.count; ++i) value[i] = value[i] == -kInf ? -kInf : value[i] + (shared + own[i]);
    value += run.count;
  }
  return values;
}

std::vector<double> coordinates_of(const LatticeFrame& frame, std::span<const Run> runs, int stride) {
  const std::size_t n = frame.steps.size();
  const std::size_t unused = kMostLatticeAxes - n;
  const Tables stretched(frame, runs, stride, LatticeFrame::stretch);
  std::size_t count = 0;
  for (const Run& run : runs) count += run.count;
  std::vector<double> points(n * count);
  double* out = points.data();
  for (std::size_t k = 0; k < n; ++k) {
    for (const Run& run : runs) {
      double offset = 0;
      for (std::size_t j = 0; j <= k && j + 1 < n; ++j)
        offset += frame.factor[k * n + j] * *stretched.at(run, unused + j);
      if (k + 1 < n) {
        out = std::fill_n(out, run.count, frame.centre[k] + offset);
        continue;
      }
      const double* z = stretched.at(run, kMostLatticeAxes - 1);
      for (int i = 0; i < run.count; ++i)
        *out++ =
            frame.centre[k] + (offset + frame.factor.back() * z[static_cast<std::ptrdiff_t>(i) * stride]);
    }
  }
  return points;
}

}  // namespace bayes
