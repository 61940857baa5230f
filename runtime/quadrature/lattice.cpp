#include "runtime/quadrature/lattice.h"

#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// The stretch is nearly linear within this many standard deviations.
constexpr double kLinearReach = 5;
/// In conditional standard deviations. A Gaussian needs one pass after this.
constexpr double kGaussianStep = 0.88;
/// Each pass shrinks every step by at least this much, so that the two have unrelated errors.
constexpr double kLeastShrink = 0.85;
constexpr int kMostIndex = 20000;

/// Unused axes come first and stay at 0, so that rows always run along the last entry.
using Index = std::array<int, kMostLatticeAxes>;

/// The nodes that share all indices but the last.
struct Row {
  int first = 0;
  std::vector<double> log_values;
  int wanted_first = kMostIndex;
  int wanted_last = -kMostIndex;
};

/// The stretched coordinate and the log of its derivative at each index of an axis, computed on demand.
class AxisTable {
 public:
  explicit AxisTable(double step) : step_(step) {}
  std::pair<double, double> operator()(int k) {
    while (static_cast<int>(entries_.size()) <= std::abs(k)) {
      const double t = step_ * static_cast<double>(entries_.size());
      entries_.emplace_back(Frame::stretch(t), Frame::log_slope(t));
    }
    const auto [z, log_slope] = entries_[std::abs(k)];
    return {k < 0 ? -z : z, log_slope};
  }

 private:
  double step_;
  std::vector<std::pair<double, double>> entries_;
};

class Flood {
 public:
  Flood(const Integrand& f, const Frame& frame)
      : f_(f), frame_(frame), n_(f.dimension()), unused_(kMostLatticeAxes - n_) {
    for (const double step : frame.steps) tables_.emplace_back(step);
  }

  /// Spreads from the centre to every node within `depth` of the highest, and to those next to them.
  bool spread(double depth, std::size_t most_nodes) {
    want({0, 0}, -3, 3);
    while (!waiting_.empty()) {
      std::vector<Key> wave = std::exchange(waiting_, {});
      std::sort(wave.begin(), wave.end());
      wave.erase(std::unique(wave.begin(), wave.end()), wave.end());
      if (!evaluate(wave, most_nodes) || best_ == -kInf) return false;
      for (const Key& key : wave) expand(key, best_ - depth);
    }
    return true;
  }

  /// Lists the nodes in lexicographic order.
  void list(std::vector<Index>& indices, std::vector<double>& log_values) const {
    indices.reserve(count_);
    log_values.reserve(count_);
    for (const auto& [key, row] : rows_) {
      log_values.insert(log_values.end(), row.log_values.begin(), row.log_values.end());
      for (std::size_t i = 0; i < row.log_values.size(); ++i)
        indices.push_back({key[0], key[1], row.first + static_cast<int>(i)});
    }
  }

  /// Writes the nodes' coordinates, and returns the logs of the stretch's derivative.
  std::vector<double> place(std::span<const Index> indices, std::vector<double>& points) {
    const std::size_t count = indices.size();
    points.assign(n_ * count, 0);
    std::vector<double> log_slopes(count);
    for (std::size_t j = 0; j < n_; ++j) {
      for (std::size_t i = 0; i < count; ++i) {
        const auto [z, log_slope] = tables_[j](indices[i][unused_ + j]);
        log_slopes[i] += log_slope;
        for (std::size_t k = j; k < (frame_.sheared ? n_ : j + 1); ++k)
          points[k * count + i] += frame_.factor[k * n_ + j] * z;
        points[j * count + i] += frame_.centre[j];
      }
    }
    return log_slopes;
  }

 private:
  using Key = std::array<int, 2>;

  void want(const Key& key, int first, int last) {
    Row& row = rows_[key];
    if (first >= row.wanted_first && last <= row.wanted_last) return;
    row.wanted_first = std::min(row.wanted_first, first);
    row.wanted_last = std::max(row.wanted_last, last);
    waiting_.push_back(key);
  }

  bool evaluate(const std::vector<Key>& wave, std::size_t most_nodes) {
    std::vector<Index> fresh;
    std::vector<double*> targets;
    for (const Key& key : wave) {
      Row& row = rows_[key];
      if (std::max({std::abs(key[0]), std::abs(key[1]), -row.wanted_first, row.wanted_last}) >= kMostIndex)
        return false;
      const int known = static_cast<int>(row.log_values.size());
      if (known > 0) row.log_values.insert(row.log_values.begin(), row.first - row.wanted_first, 0.0);
      row.log_values.resize(row.wanted_last - row.wanted_first + 1);
      for (int k = row.wanted_first; k <= row.wanted_last; ++k) {
        if (k >= row.first && k < row.first + known) continue;
        fresh.push_back({key[0], key[1], k});
        targets.push_back(&row.log_values[k - row.wanted_first]);
      }
      row.first = row.wanted_first;
    }
    count_ += fresh.size();
    if (count_ > most_nodes) return false;
    std::vector<double> points;
    const std::vector<double> log_slopes = place(fresh, points);
    std::vector<double> values(fresh.size());
    f_(points.data(), fresh.size(), values.data());
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      *targets[i] = values[i] == -kInf ? -kInf : values[i] + log_slopes[i];
      best_ = std::max(best_, *targets[i]);
    }
    return true;
  }

  void expand(const Key& key, double level) {
    const Row& row = rows_[key];
    const auto matters = [&](double log_value) { return log_value > level; };
    const auto from = std::find_if(row.log_values.begin(), row.log_values.end(), matters);
    if (from == row.log_values.end()) return;
    const auto to = std::find_if(row.log_values.rbegin(), row.log_values.rend(), matters);
    const int first = row.first + static_cast<int>(from - row.log_values.begin());
    const int last = row.first + static_cast<int>(row.log_values.rend() - to) - 1;
    // An end that is still high up has further to go, and taking several steps at once saves waves.
    const auto stride = [&](double end) {
      return end > level ? 1 + static_cast<int>((end - level) / (n_ == 1 ? 4 : 7)) : 1;
    };
    want(key, first - stride(row.log_values.front()), last + stride(row.log_values.back()));
    for (std::size_t j = unused_; j < key.size(); ++j) {
      for (const int move : {-1, 1}) {
        Key neighbour = key;
        neighbour[j] += move;
        want(neighbour, first, last);
      }
    }
  }

  const Integrand& f_;
  const Frame& frame_;
  std::size_t n_;
  std::size_t unused_;
  std::vector<AxisTable> tables_;
  std::map<Key, Row> rows_;
  std::vector<Key> waiting_;
  std::size_t count_ = 0;
  double best_ = -kInf;
};

struct Box {
  Index least;
  Index extent;
};

Box box_of(std::span<const Index> indices) {
  Box box{};
  for (std::size_t j = 0; j < kMostLatticeAxes; ++j) {
    const auto [low, high] =
        std::minmax_element(indices.begin(), indices.end(), [j](auto& a, auto& b) { return a[j] < b[j]; });
    box.least[j] = (*low)[j];
    box.extent[j] = (*high)[j] - (*low)[j] + 1;
  }
  return box;
}

/// Adds to each node's doubt the error of its line along one axis, and returns the part due to the step.
double doubt_lines(std::span<const Index> indices, const Box& box, std::size_t axis,
                   std::span<const double> weights, std::vector<double>& doubts) {
  struct Line {
    double mass = 0;
    double alternating = 0;
    /// The alternating sum vanishes by chance if the mass is centred between nodes. This one then does not.
    double shifted = 0;
    double relative_error = 0;
    double first_moment = 0;
    double second_moment = 0;
    /// The first two nodes and the last two.
    std::array<int, 4> ends = {-1, -1, -1, -1};
  };
  const std::size_t a = (axis + 1) % kMostLatticeAxes;
  const std::size_t b = (axis + 2) % kMostLatticeAxes;
  const auto line_of = [&](const Index& k) {
    return static_cast<std::size_t>(k[a] - box.least[a]) * box.extent[b] + k[b] - box.least[b];
  };
  std::vector<Line> lines(static_cast<std::size_t>(box.extent[a]) * box.extent[b]);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    Line& line = lines[line_of(indices[i])];
    const int k = indices[i][axis];
    const double signed_weight = k % 2 == 0 ? weights[i] : -weights[i];
    line.mass += weights[i];
    line.first_moment += k * weights[i];
    line.second_moment += k * (k * weights[i]);
    line.alternating += signed_weight;
    line.shifted += k * signed_weight;
    const int node = static_cast<int>(i);
    line.ends = {line.ends[0] < 0 ? node : line.ends[0],
                 line.ends[1] < 0 && line.ends[0] >= 0 ? node : line.ends[1], line.ends[3], node};
  }
  double total = 0;
  for (Line& line : lines) {
    if (line.mass == 0) continue;
    const double middle = line.first_moment / line.mass;
    const double variance = std::max(line.second_moment / line.mass - middle * middle, 0.1);
    const double in_phase = line.alternating / line.mass;
    const double quadrature = (line.shifted / line.mass - middle * in_phase) / (3 * variance);
    line.relative_error = std::min(in_phase * in_phase + quadrature * quadrature, 1.0);
    total += line.mass * line.relative_error;
    for (const auto& [end, next] :
         {std::pair{line.ends[0], line.ends[1]}, std::pair{line.ends[3], line.ends[2]}}) {
      const double ratio =
          next < 0 || weights[next] <= weights[end] ? 0.5 : std::min(weights[end] / weights[next], 0.99);
      doubts[end] += weights[end] * ratio / (1 - ratio);
    }
  }
  for (std::size_t i = 0; i < indices.size(); ++i)
    doubts[i] += weights[i] * lines[line_of(indices[i])].relative_error;
  return total;
}

/// Puts the nodes into their parity classes, leaving out those of no weight.
void sort_by_parity(std::vector<Index>& indices, std::size_t n, Nodes& nodes) {
  const auto class_of = [n](const Index& k) {
    std::size_t parities = 0;
    for (std::size_t j = 0; j < n; ++j)
      parities |= static_cast<std::size_t>(k[kMostLatticeAxes - n + j] % 2 != 0) << j;
    return parities;
  };
  std::vector<std::size_t> next((std::size_t{1} << n) + 1);
  for (std::size_t i = 0; i < indices.size(); ++i)
    next[class_of(indices[i]) + 1] += nodes.weights[i] > 0 ? 1 : 0;
  std::partial_sum(next.begin(), next.end(), next.begin());
  nodes.class_ends.assign(next.begin() + 1, next.end());
  std::vector<Index> sorted(next.back());
  std::vector<double> weights(next.back());
  std::vector<double> doubts(next.back());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (nodes.weights[i] == 0) continue;
    const std::size_t to = next[class_of(indices[i])]++;
    sorted[to] = indices[i];
    weights[to] = nodes.weights[i];
    doubts[to] = nodes.doubts[i];
  }
  indices = std::move(sorted);
  nodes.weights = std::move(weights);
  nodes.doubts = std::move(doubts);
}

/// A line's odd and even nodes understate the error of a sharp feature far out in a tail. The change since
/// the coarser pass does not, and a share of it, which is returned, is laid on the nodes, mostly on the outer
/// ones.
double doubt_changes(std::span<const Index> indices, const Frame& frame, const Pass& before, Pass& pass,
                     Nodes& nodes) {
  const std::size_t n = frame.steps.size();
  const auto total = [](const std::vector<double>& errors) {
    return std::reduce(errors.begin(), errors.end()) + 1e-300;
  };
  const double share =
      before.errors.empty()
          ? 0
          : std::clamp(2 * std::sqrt(total(pass.line_errors) / total(before.line_errors)), 0.2, 1.0);
  const double overall = share * std::abs(pass.log_integral - before.log_integral) / static_cast<double>(n);
  for (std::size_t j = 0; j < n; ++j) {
    const auto place = [&](std::size_t i) { return frame.steps[j] * indices[i][kMostLatticeAxes - n + j]; };
    auto& [mean, square] = pass.moments.emplace_back();
    for (std::size_t i = 0; i < indices.size(); ++i) {
      mean += nodes.weights[i] * place(i);
      square += nodes.weights[i] * place(i) * place(i);
    }
    pass.errors.push_back(pass.line_errors[j]);
    if (before.errors.empty()) continue;
    const double variance = square - mean * mean;
    const double mean_change = mean - before.moments[j][0];
    const double change =
        share * std::max(std::abs(mean_change) / std::sqrt(variance),
                         std::abs(square - before.moments[j][1] - 2 * mean * mean_change) / (2 * variance));
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const double outerness = std::min(std::pow(place(i) - mean, 2) / variance, 16.0);
      nodes.doubts[i] += nodes.weights[i] * (overall + change * outerness * outerness / 3);
    }
    pass.errors[j] += overall + change;
  }
  return share;
}

/// One pass at fixed steps.
std::optional<Lattice> fill(const Integrand& f, const Frame& frame, double tolerance, std::size_t most_nodes,
                            const Pass& before) {
  const std::size_t n = f.dimension();
  Flood flood(f, frame);
  // Nodes are cheap in few dimensions, and moments need the tails.
  if (!flood.spread(-std::log(tolerance) + std::array{16.0, 6.0, 2.0}[n - 1], most_nodes))
    return std::nullopt;
  std::vector<Index> indices;
  std::vector<double> log_values;
  flood.list(indices, log_values);
  const Box box = box_of(indices);
  if (std::max({box.extent[0] * box.extent[1], box.extent[1] * box.extent[2],
                box.extent[0] * box.extent[2]}) > 1'000'000)
    return std::nullopt;

  Lattice lattice{frame, {}, {}, {}};
  Pass& pass = lattice.pass;
  Nodes& nodes = lattice.nodes;
  nodes.kind = Nodes::Kind::Lattice;
  double log_integral = nodes.normalise(std::move(log_values));
  double rounding = kEpsilon * (8 + 2 * std::abs(log_integral));
  for (std::size_t j = 0; j < n; ++j) {
    log_integral += std::log(frame.steps[j] * frame.factor[j * n + j]);
    rounding += kEpsilon * std::abs(frame.centre[j]) / frame.factor[j * n + j];
  }
  for (const double weight : nodes.weights) nodes.doubts.push_back(weight * rounding);

  for (std::size_t axis = kMostLatticeAxes - n; axis < kMostLatticeAxes; ++axis) {
    pass.line_errors.push_back(
        std::max(doubt_lines(indices, box, axis, nodes.weights, nodes.doubts) - rounding, 0.0));
  }
  pass.log_integral = log_integral;
  lattice.unsettled = doubt_changes(indices, frame, before, pass, nodes);
  for (double& error : pass.errors) error = std::max(error - 4 * rounding, 0.0);
  for (std::size_t axis = kMostLatticeAxes - n; axis < kMostLatticeAxes; ++axis) {
    Slices slices{box.least[axis], std::vector<double>(box.extent[axis]),
                  std::vector<double>(box.extent[axis])};
    for (std::size_t i = 0; i < indices.size(); ++i) {
      slices.masses[indices[i][axis] - slices.first] += nodes.weights[i];
      slices.doubts[indices[i][axis] - slices.first] += nodes.doubts[i];
    }
    lattice.slices.push_back(std::move(slices));
  }
  nodes.log_integral = {log_integral, nodes.total_doubt(), static_cast<int>(n)};
  sort_by_parity(indices, n, nodes);
  flood.place(indices, nodes.points);
  return lattice;
}

}  // namespace

double Frame::stretch(double t) { return kLinearReach * std::sinh(t / kLinearReach); }

double Frame::log_slope(double t) { return std::log(std::cosh(t / kLinearReach)); }

std::optional<Frame> frame_for(const Peak& peak, bool slice_all) {
  const std::size_t n = peak.point.size();
  const auto factor = cholesky(peak.covariance, n);
  if (!factor) return std::nullopt;
  const Matrix inverse = inverse_of_lower(*factor, n);
  Frame upright{peak.point, Matrix(n * n), {}, false};
  double extra_nodes = 1;
  for (std::size_t j = 0; j < n; ++j) {
    double precision = 0;
    for (std::size_t i = j; i < n; ++i) precision += inverse[i * n + j] * inverse[i * n + j];
    const double sd = std::sqrt(peak.covariance[j * n + j]);
    upright.factor[j * n + j] = sd;
    upright.steps.push_back(kGaussianStep / (sd * std::sqrt(precision)));
    extra_nodes *= (*factor)[j * n + j] * std::sqrt(precision);
  }
  if (extra_nodes <= (slice_all ? 2.0 * static_cast<double>(n) : 1.2)) return upright;
  return Frame{peak.point, *factor, std::vector(n, kGaussianStep), true};
}

std::optional<Lattice> integrate_lattice(const Integrand& f, Frame frame, double tolerance,
                                         std::size_t most_nodes) {
  constexpr int kMostPasses = 8;
  const double axis_tolerance = tolerance / static_cast<double>(f.dimension());
  Pass before;
  Nodes coarser;
  for (int count = 0; count < kMostPasses; ++count) {
    checkpoint();
    auto lattice = fill(f, frame, tolerance, most_nodes, before);
    if (!lattice) break;
    Pass& pass = lattice->pass;
    if (count == 0 && has_kink_among(f.formula(), f.ids(), lattice->nodes, 1e-3 * tolerance)) break;
    lattice->coarser = std::move(coarser);
    if (count > 0 && std::reduce(pass.errors.begin(), pass.errors.end()) <= tolerance) return lattice;
    auto expected_nodes = static_cast<double>(lattice->nodes.size());
    for (std::size_t j = 0; j < f.dimension(); ++j) {
      // The log of the error goes as a power of the step, between -1 near a pole and -2 for a Gaussian.
      const double progress =
          std::log(std::min(pass.line_errors[j], 0.5) + 1e-300) / std::log(axis_tolerance);
      const double shrink = std::clamp(std::pow(progress, 0.65), 0.45, kLeastShrink);
      frame.steps[j] *= shrink;
      expected_nodes /= shrink;
    }
    if (expected_nodes > static_cast<double>(most_nodes)) break;
    before = std::move(pass);
    coarser = std::move(lattice->nodes);
  }
  return std::nullopt;
}

std::optional<Lattice> refine_lattice(const Integrand& f, const Lattice& coarse, double shrink,
                                      double tolerance, std::size_t most_nodes) {
  Frame frame = coarse.frame;
  for (double& step : frame.steps) step *= shrink;
  return fill(f, frame, tolerance, most_nodes, coarse.pass);
}

bool has_kink_among(const Expr& formula, std::span<const VarId> ids, const Nodes& nodes, double negligible) {
  constexpr std::size_t kMostValues = 1 << 22;
  const std::vector<Expr> kinks = kinks_of(formula);
  if (kinks.empty()) return false;
  const Tape tape(kinks, ids);
  if (tape.output_rows() * nodes.size() > kMostValues) return true;
  const std::vector<double> values = tape.run(nodes.points, nodes.size());
  for (std::size_t row = 0; row < tape.output_rows(); ++row) {
    std::array<double, 2> sides{};
    for (std::size_t i = 0; i < nodes.size(); ++i)
      sides[values[row * nodes.size() + i] > 0 ? 1 : 0] += nodes.weights[i];
    if (std::min(sides[0], sides[1]) > negligible) return true;
  }
  return false;
}

}  // namespace bayes
