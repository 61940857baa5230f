// The error of one pass of a lattice: from the odd and even nodes of each line, from its ends, and from the
// pass before.

#include <numeric>
#include <utility>

#include "runtime/quadrature/lattice.h"

namespace bayes {
namespace {

/// Visits each node with its position in the footprint and its indices.
template <class F>
void for_each_node(std::span<const Run> runs, const F& f) {
  std::size_t i = 0;
  for (const Run& run : runs) {
    std::array<int, kMostLatticeAxes> index = run.index;
    for (const int end = index[2] + run.count; index[2] < end; ++index[2]) f(i++, index);
  }
}

struct Box {
  std::array<int, kMostLatticeAxes> least = {};
  std::array<int, kMostLatticeAxes> extent = {};

  explicit Box(std::span<const Run> runs) {
    for (const Run& run : runs) {
      for (std::size_t j = 0; j < kMostLatticeAxes; ++j) {
        least[j] = std::min(least[j], run.index[j]);
        extent[j] = std::max(extent[j], run.index[j] + (j + 1 == kMostLatticeAxes ? run.count : 1));
      }
    }
    for (std::size_t j = 0; j < kMostLatticeAxes; ++j) extent[j] -= least[j];
  }
};

/// The nodes that differ only along one axis.
struct Line {
  /// The sums of w, k w and k^2 w over the even indices k, then over the odd.
  std::array<std::array<double, 3>, 2> sums = {};
  /// The first two nodes and the last two.
  std::array<int, 4> ends = {-1, -1, -1, -1};

  void add(int node, int k, double weight) {
    // A cliff where the formula breaks down counts as an end, so that what it hides is charged for.
    if (weight == 0) return;
    std::array<double, 3>& own = sums[k & 1];
    own = {own[0] + weight, own[1] + k * weight, own[2] + k * (k * weight)};
    if (ends[1] < 0) ends[ends[0] < 0 ? 0 : 1] = node;
    ends[2] = std::exchange(ends[3], node);
  }

  [[nodiscard]] double mass() const { return sums[0][0] + sums[1][0]; }

  [[nodiscard]] double relative_error() const {
    const double middle = (sums[0][1] + sums[1][1]) / mass();
    const double variance = std::max((sums[0][2] + sums[1][2]) / mass() - middle * middle, 0.1);
    const double in_phase = (sums[0][0] - sums[1][0]) / mass();
    // The alternating sum vanishes by chance if the mass is centred between nodes. Its first moment then does
    // not.
    const double quadrature = ((sums[0][1] - sums[1][1]) / mass() - middle * in_phase) / (3 * variance);
    return std::min(in_phase * in_phase + quadrature * quadrature, 1.0);
  }
};

/// Adds to each node's doubt the error of its line along one axis, and returns the part due to the step.
template <std::size_t kAxis>
double doubt_lines(std::span<const Run> runs, const Box& box, std::span<const double> weights,
                   std::vector<double>& doubts) {
  constexpr std::size_t kOuter = kAxis == 0 ? 1 : 0;
  constexpr std::size_t kInner = kAxis == 2 ? 1 : 2;
  const auto line_of = [&](const auto& k) {
    return (k[kOuter] - box.least[kOuter]) * box.extent[kInner] + k[kInner] - box.least[kInner];
  };
  std::vector<Line> lines(static_cast<std::size_t>(box.extent[kOuter]) * box.extent[kInner]);
  for_each_node(runs, [&](std::size_t i, const auto& k) {
    lines[line_of(k)].add(static_cast<int>(i), k[kAxis], weights[i]);
  });
  std::vector<double> errors(lines.size());
  double total = 0;
  for (std::size_t l = 0; l < lines.size(); ++l) {
    const Line& line = lines[l];
    if (line.mass() < 1e-200) continue;
    errors[l] = line.relative_error();
    total += line.mass() * errors[l];
    // What lies beyond an end is taken to fall half as fast as the weights do, since moments grow there.
    for (const auto& [end, next] :
         {std::pair{line.ends[0], line.ends[1]}, std::pair{line.ends[3], line.ends[2]}}) {
      const double ratio = next < 0 || weights[next] <= weights[end]
                               ? 0.5
                               : std::min(std::sqrt(weights[end] / weights[next]), 0.99);
      doubts[end] += weights[end] * ratio / (1 - ratio) * (ratio > 0.5 ? 2 : 1);
    }
  }
  for_each_node(runs, [&](std::size_t i, const auto& k) { doubts[i] += weights[i] * errors[line_of(k)]; });
  return total;
}

/// Each axis's totals of a value over the nodes with the same index along it.
std::array<std::vector<double>, kMostLatticeAxes> slice(std::span<const Run> runs, const Box& box,
                                                        const double* values) {
  std::array<std::vector<double>, kMostLatticeAxes> totals;
  for (std::size_t j = 0; j < kMostLatticeAxes; ++j) totals[j].resize(box.extent[j]);
  for (const Run& run : runs) {
    double* along = &totals[2][run.index[2] - box.least[2]];
    double total = 0;
    for (int i = 0; i < run.count; ++i, ++values) {
      along[i] += *values;
      total += *values;
    }
    for (const std::size_t j : {0, 1}) totals[j][run.index[j] - box.least[j]] += total;
  }
  return totals;
}

/// A line's odd and even nodes understate the error of a sharp feature far out in a tail. The change since
/// the coarser pass does not, and a share of it is laid on the nodes, mostly on the outer ones.
void doubt_changes(const Pass& before, Lattice& lattice) {
  Pass& pass = lattice.pass;
  const std::size_t n = lattice.slices.size();
  const auto total = [](const std::vector<double>& errors) {
    return std::reduce(errors.begin(), errors.end()) + 1e-300;
  };
  const double share = lattice.unsettled =
      before.errors.empty()
          ? 0
          : std::clamp(2 * std::sqrt(total(pass.line_errors) / total(before.line_errors)), 0.2, 1.0);
  pass.number = before.errors.empty() ? 0 : before.number + 1;
  const double in_total = share * std::abs(pass.log_integral - before.log_integral) / static_cast<double>(n);
  std::array<std::vector<double>, kMostLatticeAxes> added = {{{0}, {0}, {0}}};
  std::array<int, kMostLatticeAxes> first = {};
  for (std::size_t j = 0; j < n; ++j) {
    const Slices& slices = lattice.slices[j];
    const auto place = [&](std::size_t k) {
      return lattice.frame.steps[j] * (slices.first + static_cast<int>(k));
    };
    auto& [mean, square] = pass.moments.emplace_back();
    for (std::size_t k = 0; k < slices.masses.size(); ++k) {
      mean += slices.masses[k] * place(k);
      square += slices.masses[k] * place(k) * place(k);
    }
    pass.errors.push_back(pass.line_errors[j]);
    if (before.errors.empty()) continue;
    const double variance = square - mean * mean;
    const double mean_change = mean - before.moments[j][0];
    const double in_moments =
        share * std::max(std::abs(mean_change) / std::sqrt(variance),
                         std::abs(square - before.moments[j][1] - 2 * mean * mean_change) / (2 * variance));
    pass.changes.push_back({in_total, in_moments});
    // When convergence is this slow, the errors swing, and two passes may agree by chance.
    const std::array earlier = pass.number >= 4 ? before.changes[j] : std::array{0.0, 0.0};
    const double overall = std::max(in_total, earlier[0]);
    const double change = std::max(in_moments, earlier[1]);
    pass.errors[j] += overall + change;
    first[kMostLatticeAxes - n + j] = slices.first;
    std::vector<double>& own = added[kMostLatticeAxes - n + j] = {};
    for (std::size_t k = 0; k < slices.masses.size(); ++k) {
      const double outerness = std::min((place(k) - mean) * (place(k) - mean) / variance, 16.0);
      own.push_back(overall + change * outerness * outerness / 3);
    }
  }
  if (before.errors.empty()) return;
  Nodes& nodes = lattice.nodes;
  for_each_node(pass.runs, [&](std::size_t i, const auto& k) {
    nodes.doubts[i] += nodes.weights[i] *
                       (added[0][k[0] - first[0]] + added[1][k[1] - first[1]] + added[2][k[2] - first[2]]);
  });
}

}  // namespace

std::vector<Slices> slices_of(std::span<const Run> runs, std::size_t dimension,
                              std::span<const double> weights) {
  const Box box(runs);
  auto masses = slice(runs, box, weights.data());
  std::vector<Slices> all;
  for (std::size_t axis = kMostLatticeAxes - dimension; axis < kMostLatticeAxes; ++axis)
    all.push_back({box.least[axis], std::move(masses[axis]), {}});
  return all;
}

bool assess(Lattice& lattice, const Pass& before, double rounding) {
  const std::size_t n = lattice.frame.steps.size();
  Nodes& nodes = lattice.nodes;
  Pass& pass = lattice.pass;
  const Box box(pass.runs);
  if (std::max({box.extent[0] * box.extent[1], box.extent[1] * box.extent[2],
                box.extent[0] * box.extent[2]}) > 500'000)
    return false;

  nodes.doubts = nodes.weights;
  for (double& doubt : nodes.doubts) doubt *= rounding;
  lattice.slices = slices_of(pass.runs, n, nodes.weights);
  for (std::size_t axis = kMostLatticeAxes - n; axis < kMostLatticeAxes; ++axis) {
    const double error = std::array{doubt_lines<0>, doubt_lines<1>, doubt_lines<2>}[axis](
        pass.runs, box, nodes.weights, nodes.doubts);
    pass.line_errors.push_back(std::max(error - rounding, 0.0));
  }
  doubt_changes(before, lattice);
  for (double& error : pass.errors) error = std::max(error - 4 * rounding, 0.0);
  auto doubts = slice(pass.runs, box, nodes.doubts.data());
  for (std::size_t j = 0; j < n; ++j) lattice.slices[j].doubts = std::move(doubts[kMostLatticeAxes - n + j]);
  return true;
}

}  // namespace bayes
