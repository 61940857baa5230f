#include "runtime/quadrature/flood.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "runtime/quadrature/nodes.h"
#include "stdlib/work/arena.h"

namespace bayes {
namespace {

constexpr int kMostIndex = 20000;

/// The last indices from `first` to `last`.
struct Range {
  int first = kMostIndex;
  int last = -kMostIndex;

  [[nodiscard]] bool is_empty() const { return first > last; }
  void include(Range other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};

class Flood {
 public:
  Flood(LatticeValues& values, std::size_t dimension)
      : values_(values), unused_(kMostLatticeAxes - dimension) {}

  std::optional<Footprint> spread(std::span<const Run> start, double depth, std::size_t most_nodes) {
    rows_.reserve(2 * start.size() + 16);
    row_of_key_.reserve(2 * start.size() + 16);
    for (const Run& run : start)
      want(row_at({run.index[0], run.index[1]}), {run.index[2], run.index[2] + run.count - 1});
    for (std::vector<int> wave; !waiting_.empty(); wave.clear()) {
      std::swap(wave, waiting_);
      const std::size_t known_pieces = pieces_.size();
      const std::size_t known_values = log_values_.size();
      if (!std::ranges::all_of(wave, [&](int row) { return add_pieces(row); }) || count_ > most_nodes)
        return std::nullopt;
      values_.evaluate(std::span(pieces_).subspan(known_pieces), log_values_);
      best_ = std::max(best_, largest(std::span(log_values_).subspan(known_values)));
      if (best_ == -kInf) return std::nullopt;
      for (std::size_t p = known_pieces, at = known_values; p < pieces_.size(); at += pieces_[p++].count)
        note(p, &log_values_[at], best_ - depth);
      for (const int row : wave) expand(row, best_ - depth);
    }
    return footprint();
  }

 private:
  using Key = std::array<int, 2>;

  struct Row {
    Key key;
    Range known = {};
    Range wanted = {};
    /// What spans the nodes that matter.
    Range inner = {};
    /// The logarithms at the two ends of what is known.
    std::array<double, 2> ends = {};
    bool is_waiting = false;
    std::array<int, 4> neighbours = {-1, -1, -1, -1};
  };

  int row_at(const Key& key) {
    const auto [entry, fresh] = row_of_key_.try_emplace((key[0] + kMostIndex) * 2 * kMostIndex + key[1],
                                                        static_cast<int>(rows_.size()));
    if (fresh) rows_.push_back({key});
    return entry->second;
  }

  void want(int number, Range range) {
    Row& row = rows_[number];
    if (range.is_empty() || (range.first >= row.wanted.first && range.last <= row.wanted.last)) return;
    row.wanted.include(range);
    if (!std::exchange(row.is_waiting, true)) waiting_.push_back(number);
  }

  /// Lists what a row lacks. False if it strays too far.
  bool add_pieces(int number) {
    Row& row = rows_[number];
    const auto add = [&](Range range) {
      if (range.is_empty()) return;
      pieces_.push_back({{row.key[0], row.key[1], range.first}, range.last - range.first + 1});
      row_of_piece_.push_back(number);
      count_ += pieces_.back().count;
    };
    add(row.known.is_empty() ? row.wanted : Range{row.wanted.first, row.known.first - 1});
    if (!row.known.is_empty()) add({row.known.last + 1, row.wanted.last});
    row.known = row.wanted;
    row.is_waiting = false;
    return std::max({std::abs(row.key[0]), std::abs(row.key[1]), -row.known.first, row.known.last}) <
           kMostIndex - 1;
  }

  void note(std::size_t piece, const double* log_values, double level) {
    Row& row = rows_[row_of_piece_[piece]];
    const int start = pieces_[piece].index[2];
    Range range{0, pieces_[piece].count - 1};
    if (start == row.known.first) row.ends[0] = log_values[0];
    if (start + range.last == row.known.last) row.ends[1] = log_values[range.last];
    while (!range.is_empty() && log_values[range.first] <= level) ++range.first;
    if (range.is_empty()) return;
    while (log_values[range.last] <= level) --range.last;
    row.inner.include({start + range.first, start + range.last});
  }

  void expand(int number, double level) {
    const Range inner = rows_[number].inner;
    if (inner.is_empty()) return;
    // An end that is still high up has further to go, and taking several steps at once saves waves.
    const auto stride = [&](double end) {
      return end > level ? 1 + static_cast<int>((end - level) / (unused_ == 2 ? 3 : 6)) : 1;
    };
    want(number, {inner.first - stride(rows_[number].ends[0]), inner.last + stride(rows_[number].ends[1])});
    for (std::size_t side = 2 * unused_; side < 4; ++side) {
      if (rows_[number].neighbours[side] < 0) {
        Key key = rows_[number].key;
        key[side / 2] += side % 2 == 0 ? -1 : 1;
        const int neighbour = row_at(key);
        rows_[number].neighbours[side] = neighbour;
        rows_[neighbour].neighbours[side ^ 1U] = number;
      }
      want(rows_[number].neighbours[side], inner);
    }
  }

  [[nodiscard]] Footprint footprint() const {
    std::vector<std::pair<int, int>> order;
    order.reserve(rows_.size());
    for (const auto& [key, number] : row_of_key_) {
      if (!rows_[number].known.is_empty()) order.emplace_back(key, number);
    }
    std::ranges::sort(order, {}, &std::pair<int, int>::first);
    Footprint footprint{{}, std::vector<double>(count_)};
    footprint.runs.reserve(order.size());
    std::vector<std::size_t> starts(rows_.size());
    for (std::size_t filled = 0; const auto& [key, number] : order) {
      const Row& row = rows_[number];
      footprint.runs.push_back(
          {{row.key[0], row.key[1], row.known.first}, row.known.last - row.known.first + 1});
      starts[number] = std::exchange(filled, filled + footprint.runs.back().count);
    }
    for (std::size_t p = 0, at = 0; p < pieces_.size(); at += pieces_[p++].count) {
      const int number = row_of_piece_[p];
      std::copy_n(&log_values_[at], pieces_[p].count,
                  &footprint.log_values[starts[number] + (pieces_[p].index[2] - rows_[number].known.first)]);
    }
    return footprint;
  }

  LatticeValues& values_;
  std::size_t unused_;
  std::vector<Row> rows_;
  Arena arena_;
  std::pmr::unordered_map<int, int> row_of_key_{&arena_};
  std::vector<int> waiting_;
  /// The nodes in the order in which they were wanted.
  std::vector<Run> pieces_;
  std::vector<int> row_of_piece_;
  std::vector<double> log_values_;
  std::size_t count_ = 0;
  double best_ = -kInf;
};

}  // namespace

std::optional<Footprint> flood(LatticeValues& values, std::size_t dimension, std::span<const Run> start,
                               double depth, std::size_t most_nodes) {
  return Flood(values, dimension).spread(start, depth, most_nodes);
}

}  // namespace bayes
