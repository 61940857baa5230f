#include "runtime/quadrature/flood.h"

#include <algorithm>
#include <utility>

#include "runtime/quadrature/nodes.h"

namespace bayes {
namespace {

constexpr int kMostIndex = 20000;

/// The last indices from `first` to `last`.
struct Range {
  int first = kMostIndex;
  int last = -kMostIndex;

  [[nodiscard]] bool is_empty() const { return first > last; }
  [[nodiscard]] bool holds(Range other) const {
    return other.is_empty() || (other.first >= first && other.last <= last);
  }
  void include(Range other) { *this = {std::min(first, other.first), std::max(last, other.last)}; }
};

/// A vector that grows in either direction to take in any index. That moves its items.
template <class Item>
class Unbounded {
 public:
  Item& operator[](int index) {
    if (static_cast<std::size_t>(index - first_) >= items_.size()) take_in(index);
    return items_[index - first_];
  }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }

 private:
  [[gnu::noinline]] void take_in(int index) {
    const int size = static_cast<int>(items_.size());
    const int spare = std::max(size, 20);
    const int first = size == 0 || index < first_ ? index - (size == 0 ? 4 : spare) : first_;
    std::vector<Item> grown((size == 0 || index > first_ ? index + spare : first_ + size) - first);
    if (size > 0) std::ranges::move(items_, grown.begin() + (first_ - first));
    items_ = std::move(grown);
    first_ = first;
  }

  int first_ = 0;
  std::vector<Item> items_;
};

class Flood {
 public:
  Flood(LatticeValues& values, std::size_t dimension, int margin)
      : values_(values), dimension_(dimension), margin_(margin) {}

  std::optional<Footprint> spread(std::span<const Run> start, double depth, std::size_t most_nodes) {
    pieces_.reserve(3 * start.size());
    for (const Run& run : start)
      want({run.index[0], run.index[1]}, {run.index[2], run.index[2] + run.count - 1});
    for (std::vector<Key> wave; !waiting_.empty(); wave.clear()) {
      std::swap(wave, waiting_);
      const std::size_t known_pieces = pieces_.size();
      const std::size_t known_values = log_values_.size();
      if (!std::ranges::all_of(wave, [&](const Key& key) { return add_pieces(key); })) return std::nullopt;
      const auto fresh = std::span(pieces_).subspan(known_pieces);
      const std::size_t count = nodes_in(fresh);
      if (known_values + count > most_nodes) return std::nullopt;
      if (known_values == 0) log_values_.reserve(2 * count);
      values_.evaluate(fresh, log_values_);
      best_ = std::max(best_, largest(std::span(log_values_).subspan(known_values)));
      if (best_ == -kInf) return std::nullopt;
      for (std::size_t at = known_values; const Run& piece : fresh)
        note(piece, &log_values_[std::exchange(at, at + piece.count)], best_ - depth);
      for (const Key& key : wave) expand(key, best_ - depth);
    }
    return footprint();
  }

 private:
  using Key = std::array<int, 2>;

  struct Row {
    Range known;
    Range wanted;
    /// What spans the nodes that matter, and how much of that its neighbours have been told of.
    Range inner;
    Range told;
    /// The logarithms at the two ends of what is known.
    std::array<double, 2> ends = {};
    Key key = {};
    /// Among the footprint's values.
    std::uint32_t start = 0;
    bool is_waiting = false;
  };

  Row& row_at(const Key& key) { return rows_[key[0]][key[1]]; }

  void want(const Key& key, Range range) {
    Row& row = row_at(key);
    if (row.wanted.holds(range)) return;
    row.wanted.include(range);
    if (!std::exchange(row.is_waiting, true)) waiting_.push_back(key);
  }

  /// Lists what a row lacks. False if it strays too far.
  bool add_pieces(const Key& key) {
    Row& row = row_at(key);
    const auto add = [&](Range range) {
      if (!range.is_empty()) pieces_.push_back({{key[0], key[1], range.first}, range.last - range.first + 1});
    };
    add(row.known.is_empty() ? row.wanted : Range{row.wanted.first, row.known.first - 1});
    if (!row.known.is_empty()) add({row.known.last + 1, row.wanted.last});
    row.known = row.wanted;
    row.key = key;
    row.is_waiting = false;
    return std::max({std::abs(key[0]), std::abs(key[1]), -row.known.first, row.known.last}) < kMostIndex - 1;
  }

  void note(const Run& piece, const double* log_values, double level) {
    Row& row = row_at({piece.index[0], piece.index[1]});
    const int start = piece.index[2];
    Range range{0, piece.count - 1};
    if (start == row.known.first) row.ends[0] = log_values[0];
    if (start + range.last == row.known.last) row.ends[1] = log_values[range.last];
    while (!range.is_empty() && log_values[range.first] <= level) ++range.first;
    if (range.is_empty()) return;
    while (log_values[range.last] <= level) --range.last;
    row.inner.include({start + range.first, start + range.last});
  }

  void expand(const Key& key, double level) {
    Row& row = row_at(key);
    const Range inner = row.inner;
    if (row.told.holds(inner)) return;
    row.told = inner;
    // An end that is still high up has further to go, and taking several steps at once saves waves.
    const auto stride = [&](double end) {
      return end > level ? 1 + static_cast<int>((end - level) / (dimension_ == 1 ? 3 : 6)) : 1;
    };
    want(key, {inner.first - stride(row.ends[0]), inner.last + stride(row.ends[1])});
    const Range beside{inner.first - margin_, inner.last + margin_};
    for (const int side : {-1, 1}) {
      if (dimension_ > 2) want({key[0] + side, key[1]}, beside);
      if (dimension_ > 1) want({key[0], key[1] + side}, beside);
    }
  }

  Footprint footprint() {
    Footprint footprint{{}, std::vector<double>(log_values_.size())};
    footprint.runs.reserve(pieces_.size());
    std::uint32_t filled = 0;
    for (Unbounded<Row>& plane : rows_) {
      for (Row& row : plane) {
        if (row.known.is_empty()) continue;
        footprint.runs.push_back(
            {{row.key[0], row.key[1], row.known.first}, row.known.last - row.known.first + 1});
        row.start = std::exchange(filled, filled + footprint.runs.back().count);
      }
    }
    for (const double* from = log_values_.data(); const Run& piece : pieces_) {
      const Row& row = row_at({piece.index[0], piece.index[1]});
      std::copy_n(std::exchange(from, from + piece.count), piece.count,
                  &footprint.log_values[row.start + (piece.index[2] - row.known.first)]);
    }
    return footprint;
  }

  LatticeValues& values_;
  std::size_t dimension_;
  int margin_;
  Unbounded<Unbounded<Row>> rows_;
  std::vector<Key> waiting_;
  /// The nodes in the order in which they were wanted.
  std::vector<Run> pieces_;
  std::vector<double> log_values_;
  double best_ = -kInf;
};

}  // namespace

std::optional<Footprint> flood(LatticeValues& values, std::size_t dimension, std::span<const Run> start,
                               double depth, int margin, std::size_t most_nodes) {
  return Flood(values, dimension, margin).spread(start, depth, most_nodes);
}

}  // namespace bayes
