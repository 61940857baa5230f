#include "runtime/quadrature/lattice.h"

#include <array>
#include <numeric>
#include <utility>

#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// In conditional standard deviations. A Gaussian needs one pass after this.
constexpr double kGaussianStep = 0.88;
/// Each pass shrinks every step by at least this much, so that the two have unrelated errors.
constexpr double kLeastShrink = 0.85;

/// Nodes that matter for any peak of about the frame's size.
std::vector<Run> central_runs(std::size_t dimension) {
  constexpr int kRadius = 5;
  std::vector<Run> runs;
  for (int a = -kRadius; a <= kRadius; ++a) {
    for (int b = -kRadius; b <= kRadius; ++b) {
      const int room = kRadius * kRadius - a * a - b * b;
      if (room < 0 || (a != 0 && dimension < 3) || (b != 0 && dimension < 2)) continue;
      const auto reach = static_cast<int>(std::sqrt(room));
      runs.push_back({{a, b, -reach}, 2 * reach + 1});
    }
  }
  return runs;
}

/// The coarser pass's nodes that mattered, at the new steps: nearly all that the flood will want.
std::vector<Run> starting_runs(const LatticeFrame& frame, const Pass& before) {
  if (before.runs.empty()) return central_runs(frame.steps.size());
  std::vector<Run> runs = {{{0, 0, -3}, 7}};
  std::array<double, kMostLatticeAxes> ratios = {1, 1, 1};
  for (std::size_t j = 0; j < frame.steps.size(); ++j)
    ratios[kMostLatticeAxes - frame.steps.size() + j] = before.steps[j] / frame.steps[j];
  const auto at = [&](std::size_t j, double k) { return static_cast<int>(std::ceil(k * ratios[j])); };
  for (const Run& run : before.inner_runs) {
    const int first = at(2, run.index[2] - 0.5);
    for (int a = at(0, run.index[0] - 0.5); a < at(0, run.index[0] + 0.5); ++a) {
      for (int b = at(1, run.index[1] - 0.5); b < at(1, run.index[1] + 0.5); ++b)
        runs.push_back({{a, b, first}, at(2, run.index[2] + run.count - 0.5) - first});
    }
  }
  return runs;
}

std::vector<Run> runs_above(const Footprint& footprint, double depth) {
  const double level = largest(footprint.log_values) - depth;
  std::vector<Run> inner;
  const double* values = footprint.log_values.data();
  for (Run run : footprint.runs) {
    const double* next = values + run.count;
    for (; run.count > 0 && values[run.count - 1] <= level;) --run.count;
    for (; run.count > 0 && *values <= level; ++values, ++run.index[2]) --run.count;
    if (run.count > 0) inner.push_back(run);
    values = next;
  }
  return inner;
}

/// One pass at fixed steps.
std::unique_ptr<Lattice> fill(const Integrand& f, const LatticeFrame& frame, double tolerance,
                              std::size_t most_nodes, const Pass& before) {
  const std::size_t n = f.dimension();
  // Nodes are cheap in few dimensions, and moments need the tails.
  const double depth = -std::log(tolerance) + std::array{12.0, 6.0, 3.0}[n - 1];
  LatticeValues values(frame, &f);
  auto footprint = flood(values, n, starting_runs(frame, before), depth, most_nodes);
  if (!footprint) return nullptr;
  auto lattice = std::make_unique<Lattice>();
  lattice->frame = frame;
  Pass& pass = lattice->pass;
  pass.steps = frame.steps;
  pass.inner_runs = runs_above(*footprint, depth);
  pass.runs = std::move(footprint->runs);
  lattice->weights = std::move(footprint->log_values);
  pass.log_integral = normalise_logs(lattice->weights);
  // A large constant shows that large terms cancel. Their rounding is random, and mostly averages out.
  double rounding = kEpsilon * (8 + 2 * std::abs(pass.log_integral) + f.largest_constant() / 8);
  for (std::size_t j = 0; j < n; ++j) {
    pass.log_integral += std::log(frame.steps[j] * frame.factor[j * n + j]);
    rounding += kEpsilon * std::abs(frame.centre[j]) / frame.factor[j * n + j];
  }
  if (!assess(*lattice, before, rounding)) return nullptr;
  lattice->log_integral = {pass.log_integral, std::reduce(lattice->doubts.begin(), lattice->doubts.end()),
                           static_cast<int>(n)};
  return lattice;
}

}  // namespace

std::optional<LatticeFrame> frame_for(const Peak& peak, bool slice_all) {
  const std::size_t n = peak.point.size();
  const auto factor = cholesky(peak.covariance, n);
  if (!factor) return std::nullopt;
  const Matrix inverse = inverse_of_lower(*factor, n);
  LatticeFrame upright{peak.point, Matrix(n * n), {}, false};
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
  return LatticeFrame{peak.point, *factor, std::vector(n, kGaussianStep), true};
}

std::unique_ptr<Lattice> integrate_lattice(const Integrand& f, LatticeFrame frame, double tolerance,
                                           std::size_t most_nodes) {
  constexpr int kMostPasses = 9;
  const double axis_tolerance = tolerance / static_cast<double>(f.dimension());
  const Pass none;
  std::unique_ptr<Lattice> coarser;
  for (int count = 0; count < kMostPasses; ++count) {
    checkpoint();
    const Pass& before = coarser ? coarser->pass : none;
    auto lattice = fill(f, frame, tolerance, most_nodes, before);
    if (!lattice) break;
    const Pass& pass = lattice->pass;
    if (count == 0 && !kinks_of(f.formula()).empty() &&
        has_kink_among(f.formula(), f.ids(), lattice->nodes(), 1e-3 * tolerance))
      break;
    lattice->coarser = std::move(coarser);
    if (count > 0 && std::reduce(pass.errors.begin(), pass.errors.end()) <= tolerance) return lattice;
    // A jump or a corner that the formula did not reveal makes the error fall only as a power of the step.
    const double line_error = std::reduce(pass.line_errors.begin(), pass.line_errors.end());
    if (count >= 3 && line_error > 100 * tolerance &&
        line_error > 0.2 * std::reduce(before.line_errors.begin(), before.line_errors.end()))
      break;
    auto expected_nodes = static_cast<double>(lattice->weights.size());
    for (std::size_t j = 0; j < f.dimension(); ++j) {
      // The log of the error goes as a power of the step, between -1 near a pole and -2 for a Gaussian.
      const double progress =
          std::log(std::min(pass.line_errors[j], 0.5) + 1e-300) / std::log(axis_tolerance);
      const double shrink = std::clamp(std::pow(progress, 0.65), 0.45, kLeastShrink);
      frame.steps[j] *= shrink;
      expected_nodes /= shrink;
    }
    if (expected_nodes > static_cast<double>(most_nodes)) break;
    coarser = std::move(lattice);
    coarser->coarser.reset();
  }
  return nullptr;
}

std::unique_ptr<Lattice> refine_lattice(const Integrand& f, const Lattice& coarse,
                                        std::span<const double> shrinks, double tolerance,
                                        std::size_t most_nodes) {
  LatticeFrame frame = coarse.frame;
  for (std::size_t j = 0; j < frame.steps.size(); ++j) frame.steps[j] *= shrinks[j];
  Pass before = coarse.pass;
  before.number = 0;
  return fill(f, frame, tolerance, most_nodes, before);
}

std::vector<Slices> midway_slices(const Integrand& f, const Lattice& lattice) {
  LatticeFrame frame = lattice.frame;
  frame.shift = 0.5;
  const std::size_t n = f.dimension();
  std::vector<double> weights;
  LatticeValues(frame, &f).evaluate(lattice.pass.runs, weights);
  double log_integral = normalise_logs(weights);
  for (std::size_t j = 0; j < n; ++j) log_integral += std::log(frame.steps[j] * frame.factor[j * n + j]);
  const double total = std::exp(log_integral - lattice.pass.log_integral);
  std::vector<Slices> all = slices_of(lattice.pass.runs, n, weights);
  for (Slices& slices : all) {
    for (double& mass : slices.masses) mass *= total;
  }
  return all;
}

bool covers(const Lattice& lattice, const Peak& peak) {
  const LatticeFrame& frame = lattice.frame;
  const std::size_t n = frame.steps.size();
  std::array<int, kMostLatticeAxes> index = {};
  std::vector<double> z(n);
  for (std::size_t j = 0; j < n; ++j) {
    const double* row = &frame.factor[j * n];
    z[j] = (peak.point[j] - frame.centre[j] - std::inner_product(row, row + j, z.begin(), 0.0)) / row[j];
    const double t = LatticeFrame::unstretch(z[j]);
    if (!(std::abs(t / frame.steps[j]) < 1e6)) return false;
    index[kMostLatticeAxes - n + j] = static_cast<int>(std::lround(t / frame.steps[j]));
    // A peak that falls between the nodes leaves no trace on them.
    std::vector<double> neighbour = peak.point;
    for (std::size_t k = j; k < n; ++k)
      neighbour[k] += frame.factor[k * n + j] * (LatticeFrame::stretch(t + frame.steps[j]) - z[j]);
    if (peak.converged && distance_from(peak, neighbour) > 3) return false;
  }
  return std::any_of(lattice.pass.runs.begin(), lattice.pass.runs.end(), [&](const Run& run) {
    return run.index[0] == index[0] && run.index[1] == index[1] && run.index[2] <= index[2] &&
           index[2] < run.index[2] + run.count;
  });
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
