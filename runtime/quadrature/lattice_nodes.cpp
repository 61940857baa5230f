// A lattice's nodes and slices in their parity classes.

#include <utility>

#include "runtime/quadrature/lattice.h"

namespace bayes {
namespace {

/// The class of a run's nodes whose last index is even.
int even_class(const Run& run) { return (run.index[0] & 1) << 2 | (run.index[1] & 1) << 1; }

Nodes all_nodes(const Lattice& lattice) {
  Nodes nodes{Nodes::Kind::Lattice, {}, lattice.weights, lattice.doubts, {}, lattice.log_integral};
  std::vector<Run> halves;
  halves.reserve(2 * lattice.pass.runs.size());
  std::size_t filled = 0;
  for (int parities = 0; parities < 1 << lattice.slices.size(); ++parities) {
    for (std::size_t start = 0; const Run& run : lattice.pass.runs) {
      const std::size_t own = std::exchange(start, start + run.count);
      if (even_class(run) != (parities & 6)) continue;
      const int skipped = (run.index[kRunAxis] ^ parities) & 1;
      halves.push_back(
          {{run.index[0], run.index[1], run.index[kRunAxis] + skipped}, (run.count - skipped + 1) / 2});
      for (std::size_t i = own + skipped; i < start; i += 2, ++filled) {
        nodes.weights[filled] = lattice.weights[i];
        if (!nodes.doubts.empty()) nodes.doubts[filled] = lattice.doubts[i];
      }
    }
    nodes.class_ends.push_back(filled);
  }
  nodes.points = LatticeValues(lattice.frame).coordinates(halves, 2);
  return nodes;
}

Nodes margin(const Lattice& lattice, std::size_t j) {
  const std::vector<double>& weights = lattice.slices[j].by_class;
  const std::size_t slices = lattice.slices[j].totals.size();
  Nodes nodes{Nodes::Kind::Lattice, {}, {}, {}, {}, lattice.log_integral};
  std::vector<Run> places;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) {
      places.emplace_back(Run{{}, 1}).index[kMostLatticeAxes - lattice.slices.size() + j] =
          lattice.slices[j].first + static_cast<int>(i % slices);
      nodes.weights.push_back(weights[i]);
      if (!lattice.doubts.empty()) nodes.doubts.push_back(lattice.doubted_slices[j].by_class[i]);
    }
    if ((i + 1) % slices == 0) nodes.class_ends.push_back(places.size());
  }
  nodes.points = LatticeValues(lattice.frame).coordinates(places, 1);
  return nodes;
}

}  // namespace

std::vector<Slices> slices_of(std::span<const Run> runs, std::size_t dimension,
                              std::span<const double> values) {
  const Box box(runs);
  std::array<std::vector<double>, kMostLatticeAxes> totals;
  for (std::size_t axis = 0; axis < kMostLatticeAxes; ++axis)
    totals[axis].resize(box.extent[axis] << dimension);
  const auto total = [&](std::size_t axis, int parities, int index) {
    return &totals[axis][parities * box.extent[axis] + index - box.least[axis]];
  };
  for (const double* value = values.data(); const Run& run : runs) {
    const std::array classes = {even_class(run) | (run.index[kRunAxis] & 1),
                                even_class(run) | (~run.index[kRunAxis] & 1)};
    const std::array along = {total(kRunAxis, classes[0], run.index[kRunAxis]),
                              total(kRunAxis, classes[1], run.index[kRunAxis])};
    std::array<double, 2> halves = {};
    for (int i = 0; i < run.count; i += 2) {
      along[0][i] += value[i];
      halves[0] += value[i];
      if (i + 1 == run.count) break;
      along[1][i + 1] += value[i + 1];
      halves[1] += value[i + 1];
    }
    for (const std::size_t axis : {0, 1}) {
      for (const int half : {0, 1}) *total(axis, classes[half], run.index[axis]) += halves[half];
    }
    value += run.count;
  }
  std::vector<Slices> all;
  for (std::size_t axis = kMostLatticeAxes - dimension; axis < kMostLatticeAxes; ++axis) {
    Slices& slices = all.emplace_back(
        Slices{box.least[axis], std::vector<double>(box.extent[axis]), std::move(totals[axis])});
    for (auto row = slices.by_class.begin(); row != slices.by_class.end(); row += box.extent[axis])
      std::transform(slices.totals.begin(), slices.totals.end(), row, slices.totals.begin(), std::plus());
  }
  return all;
}

const Nodes& Lattice::nodes(std::optional<std::size_t> only_axis) const {
  const bool has_margin = only_axis && slices.size() > 1 && (*only_axis == 0 || !frame.sheared);
  const std::size_t place = has_margin ? *only_axis : kMostLatticeAxes;
  made_[place]([&] { nodes_[place] = has_margin ? margin(*this, place) : all_nodes(*this); });
  return nodes_[place];
}

}  // namespace bayes
