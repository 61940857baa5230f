#include "runtime/quadrature/lattice.h"

#include <array>
#include <numeric>
#include <utility>

#include "runtime/quadrature/lattice_error.h"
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
std::vector<Run> starting_runs(const LatticeFrame& frame, const Lattice& before) {
  const std::size_t unused = kMostLatticeAxes - frame.steps.size();
  // The first new index in the cell of each old one, and of the one after the last.
  std::array<std::vector<int>, kMostLatticeAxes> firsts;
  for (std::size_t j = 0; j < frame.steps.size(); ++j) {
    const Slices& slices = before.slices[j];
    for (std::size_t k = 0; k <= slices.totals.size(); ++k) {
      const double edge = before.frame.place(j, slices.first + static_cast<double>(k) - 0.5);
      firsts[unused + j].push_back(
          static_cast<int>(std::ceil(std::clamp(frame.index_at(j, edge), -1e6, 1e6))));
    }
  }
  const auto at = [&](std::size_t axis, int k) {
    return axis < unused ? k : firsts[axis][k - before.slices[axis - unused].first];
  };
  std::vector<Run> runs = {{{0, 0, -3}, 7}};
  for (const Run& run : before.pass.inner_runs) {
    // One more at each end is the likely rim.
    const int first = at(2, run.index[2]) - 1;
    for (int a = at(0, run.index[0]); a < at(0, run.index[0] + 1); ++a) {
      for (int b = at(1, run.index[1]); b < at(1, run.index[1] + 1); ++b)
        runs.push_back({{a, b, first}, at(2, run.index[2] + run.count) + 1 - first});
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

/// Of the weights, relative to each.
double rounding_of(const Integrand& f, const Lattice& lattice) {
  const LatticeFrame& frame = lattice.frame;
  const std::size_t n = f.dimension();
  // A large constant shows that large terms cancel. Their rounding is random, and mostly averages out.
  double rounding =
      8 + 2 * std::abs(lattice.log_integral.value - frame.log_volume()) + f.largest_constant() / 8;
  for (std::size_t j = 0; j < n; ++j) rounding += std::abs(frame.centre[j]) / frame.factor[j * n + j];
  return kEpsilon * rounding;
}

std::unique_ptr<Lattice> lattice_of(const LatticeFrame& frame, Footprint footprint) {
  auto lattice = std::make_unique<Lattice>();
  lattice->frame = frame;
  lattice->pass.runs = std::move(footprint.runs);
  lattice->weights = std::move(footprint.log_values);
  lattice->log_integral = {normalise_logs(lattice->weights) + frame.log_volume(), 0,
                           static_cast<int>(frame.steps.size())};
  lattice->slices = slices_of(lattice->pass.runs, frame.steps.size(), lattice->weights);
  return lattice;
}

/// One pass at fixed steps, not yet assessed.
std::unique_ptr<Lattice> fill(const Integrand& f, const LatticeFrame& frame, double tolerance,
                              std::size_t most_nodes, const Lattice* before) {
  const std::size_t n = f.dimension();
  // Nodes are cheap in few dimensions, and moments need the tails.
  const double depth = -std::log(tolerance) + std::array{12.0, 6.0, 3.0}[n - 1];
  LatticeValues values(frame, &f);
  auto footprint = flood(values, n, before != nullptr ? starting_runs(frame, *before) : central_runs(n),
                         depth, before == nullptr && n == kMostLatticeAxes ? 1 : 0, most_nodes);
  if (!footprint || is_sprawling(footprint->runs)) return nullptr;
  std::vector<Run> inner_runs = runs_above(*footprint, depth);
  auto lattice = lattice_of(frame, std::move(*footprint));
  lattice->pass.inner_runs = std::move(inner_runs);
  return lattice;
}

/// The stretch that suits the slices along an axis.
Stretch stretch_for(const Lattice& lattice, std::size_t j) {
  const Slices& slices = lattice.slices[j];
  std::vector<double> places;
  std::vector<double> heights;
  for (int k = slices.first; const double mass : slices.totals) {
    places.push_back(lattice.frame.place(j, k));
    heights.push_back(std::log(mass + 1e-300) - lattice.frame.log_slope(j, k++));
  }
  return Stretch::fitting(places, heights);
}

/// For the pass after this one.
LatticeFrame finer_frame(const Lattice& lattice, double tolerance, bool refits) {
  LatticeFrame frame = lattice.frame;
  const std::size_t n = frame.steps.size();
  for (std::size_t j = 0; j < n; ++j) {
    // The log of the error goes as a power of the step, between -1 near a pole and -2 for a Gaussian.
    const double progress = std::log(std::min(lattice.pass.line_errors[j], 0.5) + 1e-300) /
                            std::log(tolerance / static_cast<double>(n));
    double shrink = std::max(std::pow(progress, 0.65), 0.4);
    if (refits && shrink < kLeastShrink) {
      frame.stretches[j] = stretch_for(lattice, j);
      // The steep side, which set the error, is now squeezed.
      shrink *= 1 + 0.5 * frame.stretches[j].lean * frame.stretches[j].lean;
    }
    frame.steps[j] *= std::min(shrink, kLeastShrink);
  }
  return frame;
}

/// Makes ever finer passes until one meets the tolerance.
std::unique_ptr<Lattice> converge(const Integrand& f, std::shared_ptr<const Lattice> coarser,
                                  LatticeFrame frame, double tolerance, std::size_t most_nodes) {
  constexpr int kMostPasses = 11;
  constexpr std::size_t kManyNodes = 300'000;
  const bool is_refitted = frame.stretches != coarser->frame.stretches;
  for (int number = 1; number < kMostPasses; ++number) {
    checkpoint();
    const double growth = std::exp(coarser->frame.log_volume() - frame.log_volume());
    if (growth * static_cast<double>(coarser->weights.size()) > static_cast<double>(most_nodes)) break;
    auto lattice = fill(f, frame, tolerance, most_nodes, coarser.get());
    if (!lattice) break;
    Assessment assessment(*lattice, rounding_of(f, *lattice));
    assessment.compare_with(*coarser, number >= 4);
    const double line_error = lattice->pass.line_error();
    // A jump or a corner that the formula did not reveal makes the error fall only as a power of the step.
    const bool has_stalled = (number >= 3 || is_refitted) && line_error > 100 * tolerance &&
                             line_error > 0.2 * coarser->pass.line_error();
    // A slow lattice in three dimensions soon outgrows its limit, and the nested rule would take far longer.
    const double slack =
        frame.steps.size() == kMostLatticeAxes && lattice->weights.size() > kManyNodes ? 4 : 1;
    bool is_settled = lattice->pass.error() <= slack * tolerance;
    // The first pass may be too rough to vouch for this one, and a copy costs less than a finer pass.
    if (!is_settled && number == 1 && line_error < tolerance / 2) {
      coarser = lattice->shifted(f);
      assessment.compare_with(*coarser, false);
      // They differ by twice the error.
      is_settled = lattice->pass.error() <= 2 * tolerance;
    }
    if (is_settled) {
      assessment.assign_doubts();
      lattice->witness = std::move(coarser);
      return lattice;
    }
    if (has_stalled) break;
    frame = finer_frame(*lattice, tolerance, false);
    coarser = std::move(lattice);
  }
  return nullptr;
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

std::unique_ptr<Lattice> integrate_lattice(const Integrand& f, const LatticeFrame& frame, double tolerance,
                                           std::size_t most_nodes) {
  checkpoint();
  const std::shared_ptr<Lattice> first = fill(f, frame, tolerance, most_nodes, nullptr);
  if (!first || (!kinks_of(f.formula()).empty() &&
                 has_kink_among(f.formula(), f.ids(), first->nodes(), 1e-3 * tolerance)))
    return nullptr;
  const Assessment lines(*first, rounding_of(f, *first));
  const LatticeFrame fitted = finer_frame(*first, tolerance, true);
  auto found = converge(f, first, fitted, tolerance, most_nodes);
  if (found || fitted.stretches == frame.stretches) return found;
  return converge(f, first, finer_frame(*first, tolerance, false), tolerance, most_nodes);
}

std::unique_ptr<Lattice> refine_lattice(const Integrand& f, const Lattice& coarse,
                                        std::span<const double> shrinks, double tolerance,
                                        std::size_t most_nodes) {
  LatticeFrame frame = coarse.frame;
  for (std::size_t j = 0; j < frame.steps.size(); ++j) frame.steps[j] *= shrinks[j];
  auto finer = fill(f, frame, tolerance, most_nodes, &coarse);
  if (!finer) return nullptr;
  Assessment assessment(*finer, rounding_of(f, *finer));
  assessment.compare_with(coarse, false);
  assessment.assign_doubts();
  return std::isfinite(finer->log_integral.error) ? std::move(finer) : nullptr;
}

const std::shared_ptr<const Lattice>& Lattice::shifted(const Integrand& f) const {
  shifted_once_([&] {
    LatticeFrame moved = frame;
    moved.shift = 0.5;
    Footprint footprint{pass.runs, {}};
    LatticeValues(moved, &f).evaluate(footprint.runs, footprint.log_values);
    auto copy = lattice_of(moved, std::move(footprint));
    copy->pass.line_errors = pass.line_errors;
    shifted_ = std::move(copy);
  });
  return shifted_;
}

Slices midway_slices(const Integrand& f, const Lattice& lattice, std::size_t axis) {
  const Lattice& copy = *lattice.shifted(f);
  const double ratio = std::exp(copy.log_integral.value - lattice.log_integral.value);
  Slices slices = copy.slices[axis];
  for (double& mass : slices.totals) mass *= ratio;
  return slices;
}

bool covers(const Lattice& lattice, const Peak& peak) {
  const LatticeFrame& frame = lattice.frame;
  const std::size_t n = frame.steps.size();
  std::array<int, kMostLatticeAxes> index = {};
  std::vector<double> z(n);
  for (std::size_t j = 0; j < n; ++j) {
    const double* row = &frame.factor[j * n];
    z[j] = (peak.point[j] - frame.centre[j] - std::inner_product(row, row + j, z.begin(), 0.0)) / row[j];
    const double own = frame.index_at(j, z[j]);
    if (!(std::abs(own) < 1e6)) return false;
    index[kMostLatticeAxes - n + j] = static_cast<int>(std::lround(own));
    // A peak that falls between the nodes leaves no trace on them.
    std::vector<double> neighbour = peak.point;
    for (std::size_t k = j; k < n; ++k)
      neighbour[k] += frame.factor[k * n + j] * (frame.place(j, own + 1) - z[j]);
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
