#include "runtime/quadrature/lattice_error.h"

#include <numeric>
#include <utility>

#include "stdlib/expr/kernels/wide.h"

namespace bayes {
namespace {

constexpr double kLeastMass = 1e-200;

/// Of a line: the sums of w, k w and k^2 w over its indices k, and the first two with alternating signs.
enum Sum { kMass, kMoment, kSquare, kAlternating, kAlternatingMoment, kSums };
/// For each end of a line: its node, its weight and its neighbour's. A cliff where the formula breaks down
/// counts as an end, so that what it hides is charged for.
enum End { kFirstNode, kFirst, kSecond, kLastNode, kFinal, kBeforeFinal, kEnds };

/// Adds a run's nodes to as many lines, at the index k of each.
BAYES_WIDE void add_across(std::span<const double> weights, int k, double* fields, std::size_t lines) {
  const double sign = k % 2 == 0 ? 1 : -1;
#pragma omp simd
  for (int i = 0; i < static_cast<int>(weights.size()); ++i) {
    double* const line = fields + i;
    const double w = weights[i];
    line[kMass * lines] += w;
    line[kMoment * lines] += k * w;
    line[kSquare * lines] += k * (k * w);
    line[kAlternating * lines] += sign * w;
    line[kAlternatingMoment * lines] += sign * (k * w);
  }
}

/// Makes a line of a run that starts at the index k.
void add_along(std::span<const double> weights, int k, double* line, std::size_t lines) {
  std::array<double, kSums> sums{};
  for (double index = k; const double w : weights) {
    sums = {sums[kMass] + w, sums[kMoment] + index * w, sums[kSquare] + index * (index * w),
            w - sums[kAlternating], index * w - sums[kAlternatingMoment]};
    ++index;
  }
  // Those two have the last node's sign.
  const double sign = (k + std::ssize(weights)) % 2 == 0 ? -1 : 1;
  for (std::size_t j = 0; j < sums.size(); ++j) line[j * lines] = (j < kAlternating ? 1 : sign) * sums[j];
}

/// Extends as many lines by a run's nodes, which start at number `node`.
BAYES_WIDE void extend_across(std::span<const double> weights, std::size_t node, double* fields,
                              std::size_t lines) {
  const auto start = static_cast<double>(node);
#pragma omp simd
  for (int i = 0; i < static_cast<int>(weights.size()); ++i) {
    double* const line = fields + i;
    const double w = weights[i];
    const double first = line[kFirst * lines];
    const double second = line[kSecond * lines];
    const double final = line[kFinal * lines];
    const double first_node = line[kFirstNode * lines];
    const double last_node = line[kLastNode * lines];
    const double before = line[kBeforeFinal * lines];
    line[kFirstNode * lines] = first > 0 ? first_node : start + i;
    line[kFirst * lines] = first > 0 ? first : w;
    line[kSecond * lines] = second > 0 ? second : first > 0 ? w : 0;
    line[kLastNode * lines] = w > 0 ? start + i : last_node;
    line[kFinal * lines] = w > 0 ? w : final;
    line[kBeforeFinal * lines] = w > 0 ? final : before;
  }
}

void find_ends(std::span<const double> weights, std::size_t node, double* line, std::size_t lines) {
  const auto has_weight = [](double w) { return w > 0; };
  const auto note_end = [&](auto from, auto to, int side) {
    const auto end = std::find_if(from, to, has_weight);
    if (end == to) return;
    const auto next = std::find_if(end + 1, to, has_weight);
    line[side * lines] = static_cast<double>(node + (&*end - weights.data()));
    line[(side + 1) * lines] = *end;
    line[(side + 2) * lines] = next == to ? 0 : *next;
  };
  note_end(weights.begin(), weights.end(), kFirstNode);
  note_end(weights.rbegin(), weights.rend(), kLastNode);
}

/// Turns each end's weight into the mass beyond it, which is taken to fall half as fast as the weights do,
/// since moments grow there.
BAYES_WIDE void extrapolate(double* ends, const double* nexts, std::size_t lines) {
#pragma omp simd
  for (std::size_t i = 0; i < lines; ++i) {
    const double root = std::sqrt(ends[i] / nexts[i]);
    const double ratio = nexts[i] <= ends[i] ? 0.5 : root < 0.99 ? root : 0.99;
    ends[i] *= ratio / (1 - ratio) * (ratio > 0.5 ? 2 : 1);
  }
}

BAYES_WIDE double relative_errors(const double* fields, std::span<double> errors) {
  const std::size_t lines = errors.size();
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t i = 0; i < lines; ++i) {
    const double* const line = fields + i;
    const double mass = line[kMass * lines];
    const double unit = mass < kLeastMass ? 0 : 1 / mass;
    const double middle = line[kMoment * lines] * unit;
    const double variance = line[kSquare * lines] * unit - middle * middle;
    const double in_phase = line[kAlternating * lines] * unit;
    // The alternating sum vanishes by chance if the mass is centred between nodes. Its first moment then does
    // not.
    const double quadrature = (line[kAlternatingMoment * lines] * unit - middle * in_phase) /
                              (3 * (variance < 0.1 ? 0.1 : variance));
    const double error = in_phase * in_phase + quadrature * quadrature;
    errors[i] = error < 1 ? error : 1;
    total += mass * errors[i];
  }
  return total;
}

/// The mean and mean square of the slices along an axis, with the tails drawn in as by the default stretch.
struct Moments {
  Moments(const Lattice& lattice, std::size_t j) {
    const LatticeFrame& frame = lattice.frame;
    const Slices& slices = lattice.slices[j];
    for (int k = slices.first; const double mass : slices.totals) {
      places.push_back(frame.stretches[j] == Stretch{} ? frame.steps[j] * (k + frame.shift)
                                                       : Stretch{}.inverse(frame.place(j, k)));
      mean += mass * places.back();
      square += mass * places.back() * places.back();
      ++k;
    }
  }

  std::vector<double> places;
  double mean = 0;
  double square = 0;
};

}  // namespace

/// The lines of nodes that differ only along one axis, field by field so that they are summed on vectors.
class Assessment::Lines {
 public:
  Lines(std::span<const Run> runs, const Box& box, std::size_t axis, std::span<const double> weights)
      : runs_(runs),
        weights_(weights),
        box_(box),
        axis_(axis),
        errors_(axis == kRunAxis ? runs.size()
                                 : static_cast<std::size_t>(box.extent[1 - axis]) * box.extent[kRunAxis]) {
    std::vector<double> sums(kSums * errors_.size());
    for (std::size_t r = 0, node = 0; r < runs.size(); node += runs[r++].count)
      (axis == kRunAxis ? add_along : add_across)(weights.subspan(node, runs[r].count), runs[r].index[axis],
                                                  &sums[line_of(r)], errors_.size());
    total_error_ = relative_errors(sums.data(), errors_);
  }

  /// The relative errors due to the step: in all, and of the lines through a run's nodes.
  [[nodiscard]] double total_error() const { return total_error_; }
  [[nodiscard]] const double* errors(std::size_t run) const { return &errors_[line_of(run)]; }

  void doubt_ends(std::vector<double>& doubts) const {
    const std::size_t count = errors_.size();
    std::vector<double> ends(kEnds * count);
    for (std::size_t r = 0, node = 0; r < runs_.size(); node += runs_[r++].count)
      (axis_ == kRunAxis ? find_ends : extend_across)(weights_.subspan(node, runs_[r].count), node,
                                                      &ends[line_of(r)], count);
    for (const int side : {kFirstNode, kLastNode}) {
      double* const nodes = &ends[side * count];
      extrapolate(nodes + count, nodes + 2 * count, count);
      for (std::size_t line = 0; line < count; ++line)
        doubts[static_cast<std::int64_t>(nodes[line])] += nodes[count + line];
    }
  }

 private:
  /// Of a run's first node.
  [[nodiscard]] std::size_t line_of(std::size_t r) const {
    if (axis_ == kRunAxis) return r;
    const auto offset = [&](std::size_t axis) { return runs_[r].index[axis] - box_.least[axis]; };
    return offset(1 - axis_) * box_.extent[kRunAxis] + offset(kRunAxis);
  }

  std::span<const Run> runs_;
  std::span<const double> weights_;
  const Box& box_;
  std::size_t axis_;
  std::vector<double> errors_;
  double total_error_ = 0;
};

bool is_sprawling(std::span<const Run> runs) {
  const auto [a, b, c] = Box(runs).extent;
  return std::max({a * b, b * c, a * c}) > 500'000;
}

Assessment::Assessment(Lattice& lattice, double rounding)
    : lattice_(lattice), rounding_(rounding), box_(lattice.pass.runs) {
  for (std::size_t axis = kMostLatticeAxes - lattice.slices.size(); axis < kMostLatticeAxes; ++axis) {
    const double error = lines_.emplace_back(lattice.pass.runs, box_, axis, lattice.weights).total_error();
    lattice.pass.line_errors.push_back(std::max(error - rounding, 0.0));
  }
}

Assessment::~Assessment() = default;

/// A line's odd and even nodes understate the error of a sharp feature far out in a tail. The change from
/// another pass does not, and a share of it is laid on the nodes, mostly on the outer ones.
void Assessment::compare_with(const Lattice& other, bool is_slow) {
  Pass& pass = lattice_.pass;
  const std::size_t n = lattice_.slices.size();
  const double share = lattice_.unsettled =
      std::clamp(2 * std::sqrt((pass.line_error() + 1e-300) / (other.pass.line_error() + 1e-300)), 0.2, 1.0);
  const double in_total =
      share * std::abs(lattice_.log_integral.value - other.log_integral.value) / static_cast<double>(n);
  pass.errors.resize(n);
  pass.changes.resize(n);
  for (std::size_t j = 0; j < n; ++j) {
    const Moments own(lattice_, j);
    const Moments before(other, j);
    const double variance = own.square - own.mean * own.mean;
    const double mean_change = own.mean - before.mean;
    const double in_moments =
        share * std::max(std::abs(mean_change) / std::sqrt(variance),
                         std::abs(own.square - before.square - 2 * own.mean * mean_change) / (2 * variance));
    pass.changes[j] = {in_total, in_moments};
    const std::array earlier = is_slow ? other.pass.changes[j] : std::array{0.0, 0.0};
    const double overall = std::max(in_total, earlier[0]);
    const double change = std::max(in_moments, earlier[1]);
    pass.errors[j] = std::max(pass.line_errors[j] + overall + change - 4 * rounding_, 0.0);
    std::vector<double>& doubts = changes_[kMostLatticeAxes - n + j] = own.places;
    for (double& x : doubts) {
      const double outerness = std::min((x - own.mean) * (x - own.mean) / variance, 16.0);
      x = overall + change * outerness * outerness / 3;
    }
  }
}

void Assessment::assign_doubts() {
  Lattice& lattice = lattice_;
  const Pass& pass = lattice.pass;
  const std::size_t n = lattice.slices.size();
  const std::size_t unused = kMostLatticeAxes - n;
  lattice.doubts.resize(lattice.weights.size());
  const std::vector<double> none(box_.extent[kRunAxis]);
  for (std::size_t r = 0, node = 0; r < pass.runs.size(); node += pass.runs[r++].count) {
    const Run& run = pass.runs[r];
    const auto change = [&](std::size_t axis) { return &changes_[axis][run.index[axis] - box_.least[axis]]; };
    const auto across = [&](std::size_t axis) {
      return axis < unused ? none.data() : lines_[axis - unused].errors(r);
    };
    const double shared = rounding_ + *lines_.back().errors(r) + *change(0) + *change(1);
    const std::array<const double*, kMostLatticeAxes> own = {across(0), across(1), change(kRunAxis)};
#pragma omp simd
    for (int i = 0; i < run.count; ++i)
      lattice.doubts[node + i] = lattice.weights[node + i] * (shared + own[0][i] + own[1][i] + own[2][i]);
  }
  for (const Lines& each : lines_) each.doubt_ends(lattice.doubts);
  lattice.doubted_slices = slices_of(pass.runs, n, lattice.doubts);
  lattice.log_integral.error = std::reduce(lattice.doubts.begin(), lattice.doubts.end());
}

}  // namespace bayes
