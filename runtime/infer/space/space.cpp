#include "runtime/infer/space/space.h"

#include <fmt/core.h>

#include "runtime/infer/posterior.h"
#include "runtime/infer/space/unbend.h"
#include "runtime/quadrature/nested.h"
#include "runtime/quadrature/peak_search.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr int kMostLatticeRefinements = 3;

/// Only a known total can vouch for a lattice that has a jump in it.
bool may_suit_lattice(const Problem& problem) {
  return problem.known && problem.unknowns.size() == problem.continuous_dimension() &&
         problem.unknowns.size() <= kMostLatticeAxes;
}

}  // namespace

Refusal lost_mass() {
  return Refusal("the integration could not find where this distribution's mass lies",
                 "Its scales may be too extreme: try other units.");
}

double Accuracy::tolerance(std::size_t dimension) const {
  return tolerance_for(requested, static_cast<int>(dimension));
}

Space::Space(Problem problem, Accuracy accuracy, std::span<const Tuner> tuners, const PeakTaker& taker)
    : problem_(std::move(problem)),
      accuracy_(accuracy),
      dimension_(problem_.continuous_dimension()),
      chart_(problem_, may_suit_lattice(problem_) ? Chart::Corners::Avoid : Chart::Corners::Allow),
      integrand_(std::make_unique<Integrand>(chart_.log_density, chart_.axes)) {
  if (chart_.log_density.is(-kInf)) {
    log_integral_ = {-kInf};
    return;
  }
  if (!integrate(tuners, taker)) return;
  record_guesses();
  measure_noise();
  log_integral_.dimension = std::max(log_integral_.dimension, noise_.dimension);
  // Mass that a known total shows to be missing could be anywhere.
  if (problem_.known && !agrees(log_integral_, *problem_.known)) {
    noise_.error += std::min(std::abs(log_integral_.value - problem_.known->value), 1e3) * 20;
  }
  log_integral_.error += noise_.error;
}

void Space::measure_noise() {
  noise_ = noise_of_logarithm(chart_.log_density);
  noise_.error += surrogate_error_;
  visit(problem_.log_density, [&](const Expr& node) {
    if (node.op() == Op::Call && node.size() == 1) noise_.error += at_peak(node).error;
    return node.op() != Op::Call && node.size() == 1;
  });
}

Estimate Space::at_peak(const Expr& formula) const {
  const Expr value = substitute(
      formula, [&](VarId id) { return Expr(problem_.unknowns[position_of(id).value()].guess.middle); });
  return std::isfinite(value.value()) && std::isfinite(value.estimate().error) ? value.estimate()
                                                                               : Estimate{};
}

const DivergenceTest& Space::divergence() const {
  const std::lock_guard lock(lock_);
  if (!divergence_)
    divergence_.emplace(problem_, chart_, *integrand_, peaks_.empty() ? nullptr : peaks_.data());
  return *divergence_;
}

/// A tail quantile needs a fraction of the tolerance, and nodes are cheap in few dimensions.
double Space::lattice_tolerance() const {
  return std::min(std::max(std::array{1e-4, 0.05, 0.1}[dimension_ - 1] * tolerance(),
                           std::min(noise_.error, 0.05 * tolerance())),
                  1e-5);
}

double Space::nested_tolerance() const {
  constexpr double kCostly = 400;
  const double share = dimension_ <= 1   ? (dimension_ == 1 && integrand_->cost() > kCostly ? 1e-3 : 1e-5)
                       : dimension_ == 2 ? 5e-3
                                         : 2e-2;
  return std::clamp(share * accuracy_.tolerance(std::min(dimension_, kMostLatticeAxes)), 1e-14, 1e-5);
}

std::size_t Space::most_nodes() const {
  const double most = std::array{2e4, 2e5, lattices_.empty() ? 2e6 : 6e6}[dimension_ - 1];
  return static_cast<std::size_t>(std::clamp(5e9 / integrand_->cost(), 2e4, most));
}

bool Space::agrees(const Estimate& log_integral, const Estimate& reference) const {
  const double allowed = log_integral.error + reference.error + noise_.error + 1e-4 * tolerance();
  return std::abs(log_integral.value - reference.value) <= 2 * allowed;
}

bool Space::integrate(std::span<const Tuner> tuners, const PeakTaker& taker) {
  if (dimension_ < chart_.axes.size()) {
    integrate_adaptively();
    return true;
  }
  std::vector<double> centre;
  for (const Axis& axis : chart_.axes) centre.push_back(axis.centre);
  for (const Tuner& tuner : tuners) tuner(integrand_->ids(), {}, 0);
  std::optional<Peak> unfit_for_lattice;
  // A known total shows whether the first peak found holds all the mass, which spares the search.
  if (problem_.known && dimension_ <= kMostLatticeAxes) {
    peaks_ = {climb(integrand_->function(), centre)};
    if (peaks_[0].converged) static_cast<void>(tune(tuners));
    noise_ = noise_of_logarithm(chart_.log_density);
    if (peaks_[0].converged && try_lattice(peaks_[0]) &&
        agrees(lattices_[0]->log_integral, *problem_.known)) {
      rule_ = Rule::Lattice;
      log_integral_ = lattices_[0]->log_integral;
      return true;
    }
    if (peaks_[0].converged && lattices_.empty()) unfit_for_lattice = peaks_[0];
    lattices_.clear();
    peaks_.clear();
  }
  if (chart_.has_avoided_corner) {
    redraw(Chart(problem_));
    return integrate(tuners, taker);
  }
  // A rough inner rule is uneven enough to pass for many peaks, so it is tuned at the first one.
  std::optional<Peak> tuned_at;
  if (!tuners.empty()) {
    peaks_ = {climb(integrand_->function(), centre)};
    const bool is_usable = std::isfinite(peaks_[0].height) && cholesky(peaks_[0].covariance, dimension_);
    if (is_usable && tune(tuners) && peaks_[0].converged) tuned_at = peaks_[0];
  }
  if (dimension_ > 1 || !tuners.empty())
    peaks_ = find_peaks(*integrand_, tuned_at ? tuned_at->point : centre);
  if (taker && dimension_ > 1 && peaks_.size() > 1 &&
      std::all_of(peaks_.begin(), peaks_.end(), [](const Peak& peak) { return peak.converged; })) {
    std::vector<std::vector<Guess>> places;
    for (const Peak& peak : peaks_) places.push_back(guesses_from({&peak, 1}));
    if (taker(places)) return false;
  }
  const bool is_tuned = tuned_at && !peaks_.empty() && distance_from(*tuned_at, peaks_[0].point) < 0.5;
  if (!is_tuned && tune(tuners)) {
    for (Peak& peak : peaks_) (*integrand_)(peak.point.data(), 1, &peak.height);
  }
  noise_ = noise_of_logarithm(chart_.log_density);
  if (dimension_ > 1 && dimension_ <= kMostLatticeAxes && peaks_.size() == 1 && peaks_[0].converged) {
    surrogate_error_ = integrand_->approximate_near(peaks_[0], 0.02 * tolerance());
  }
  // A surrogate allows more nodes than the first attempt had.
  const auto has_failed = [&](const Peak& peak) {
    return unfit_for_lattice && surrogate_error_ == 0 && distance_from(*unfit_for_lattice, peak.point) < 0.1;
  };
  if (dimension_ > kMostLatticeAxes) {
    rule_ = Rule::Cubature;
    if (!peaks_.empty()) unbend();
    log_integral_ =
        peaks_.empty() ? Estimate{-kInf} : cubature().nodes(cubature().first_level()).log_integral;
  } else if (dimension_ > 1 && !peaks_.empty() && peaks_[0].converged && !has_failed(peaks_[0]) &&
             try_lattice(peaks_[0])) {
    rule_ = Rule::Lattice;
    log_integral_ = lattices_[0]->log_integral;
  } else {
    integrate_adaptively();
  }
  return true;
}

void Space::unbend() {
  const std::vector<bool> bends = bending_axes(chart_, *integrand_, peaks_[0]);
  if (std::ranges::count(bends, true) == 0) return;
  for (Peak& peak : peaks_) peak = unbent(chart_, bends, peak);
  redraw(Chart(problem_, Chart::Corners::Allow, bends));
}

void Space::redraw(Chart chart) {
  chart_ = std::move(chart);
  integrand_ = std::make_unique<Integrand>(chart_.log_density, chart_.axes);
}

bool Space::try_lattice(const Peak& peak) const {
  const auto is_remote = [&](const Peak& other) {
    return other.converged && distance_from(peak, other.point) > 30 &&
           laplace_log_mass(other) > laplace_log_mass(peak) - 15;
  };
  if (std::any_of(peaks_.begin(), peaks_.end(), is_remote)) return false;
  const auto frame = frame_for(peak, !problem_.known);
  auto found = frame ? integrate_lattice(*integrand_, *frame, lattice_tolerance(), most_nodes()) : nullptr;
  const auto is_missed = [&](const Peak& other) {
    return !covers(*found, other) &&
           laplace_log_mass(other) > found->log_integral.value + std::log(1e-4 * lattice_tolerance());
  };
  // A cliff that cuts off much is left to the adaptive rule, which can tell a divergence.
  if (found && found->log_integral.error > 1e-3) found.reset();
  if (found && std::any_of(peaks_.begin(), peaks_.end(), is_missed)) found.reset();
  if (!found) return false;
  lattices_.push_back(std::move(found));
  return true;
}

void Space::integrate_adaptively() {
  const double states = count_states(chart_.axes, longest_full_range(chart_.axes));
  if (states > kMostStates && dimension_ < chart_.axes.size() && chart_.axes.size() > 1) {
    throw Refusal(fmt::format("this needs a sum over about {:.0e} combinations of {} discrete unknowns, and "
                              "the limit is {:.0e}",
                              states, chart_.axes.size() - dimension_, kMostStates),
                  "Give each discrete unknown data of its own, or replace their total by one variable.");
  }
  rule_ = dimension_ == 0 ? Rule::Sum : chart_.axes.size() == 1 ? Rule::Line : Rule::Nested;
  if (rule_ == Rule::Sum) {
    adaptive_nodes_ = nested_nodes(*integrand_, {}, nested_tolerance(), accuracy_.most_work);
    log_integral_ = adaptive_nodes_->log_integral;
    return;
  }
  profile_ = integrate_nested(*integrand_, peaks_, nested_tolerance(), accuracy_.most_work);
  log_integral_ = profile_.log_integral;

  if (rule_ == Rule::Line) {
    peaks_.clear();
    for (const Summit& summit : profile_.summits) {
      const double width = std::min((summit.left_width + summit.right_width) / 2,
                                    2 * std::min(summit.left_width, summit.right_width) + 1);
      peaks_.push_back({{summit.x}, summit.log_value, {width * width}, true});
    }
    std::stable_sort(peaks_.begin(), peaks_.end(),
                     [](auto& a, auto& b) { return laplace_log_mass(a) > laplace_log_mass(b); });
  }
}

bool Space::tune(std::span<const Tuner> tuners) const {
  if (tuners.empty() || peaks_.empty()) return false;

  const Peak& peak = peaks_[0];
  const std::size_t n = dimension_;
  const std::size_t count = 1 + 4 * n;
  std::vector<double> points(n * count);
  for (std::size_t k = 0; k < n; ++k) {
    std::fill_n(&points[k * count], count, peak.point[k]);
    for (std::size_t j = 0; j < n; ++j) {
      const double move = peak.covariance[k * n + j] / std::sqrt(peak.covariance[j * n + j]);
      for (const std::size_t side : {0, 1}) {
        points[k * count + 1 + 2 * j + side] += (side == 0 ? -2.5 : 2.5) * move;
        points[k * count + 1 + 2 * (n + j) + side] += (side == 0 ? -4 : 4) * move;
      }
    }
  }
  const std::vector<double> unknowns = Tape(chart_.unknowns, integrand_->ids()).run(points, count);
  const double share = n > kMostLatticeAxes ? 0.05 : 0.01;
  bool changed = false;
  for (const Tuner& tuner : tuners)
    changed = tuner(integrand_->ids(), unknowns, share * tolerance() / static_cast<double>(tuners.size())) ||
              changed;
  return changed;
}

void Space::record_guesses() {
  const std::size_t n = chart_.axes.size();
  if (rule_ == Rule::Sum && adaptive_nodes_->size() > 0 && adaptive_nodes_->total_doubt() < 1e-3) {
    for (std::size_t j = 0; j < n; ++j) {
      const auto [mean, spread] = adaptive_nodes_->average(adaptive_nodes_->coordinate(j));
      problem_.unknowns[j].guess = {mean.value - spread, std::round(mean.value), mean.value + spread};
    }
  }
  if (peaks_.empty()) return;
  const std::vector<Guess> guesses = guesses_from(peaks_);
  for (std::size_t j = 0; j < n; ++j) problem_.unknowns[j].guess = guesses[j];
}

std::vector<Guess> Space::guesses_from(std::span<const Peak> peaks) const {
  const std::size_t n = chart_.axes.size();
  std::vector<double> points(n * (1 + 2 * n));
  for (std::size_t k = 0; k < n; ++k) {
    double* row = &points[k * (1 + 2 * n)];
    std::fill_n(row, 1 + 2 * n, peaks[0].point[k]);
    for (const Peak& peak : peaks) {
      row[1 + 2 * k] = std::min(row[1 + 2 * k], peak.point[k] - std::sqrt(peak.covariance[k * n + k]));
      row[2 + 2 * k] = std::max(row[2 + 2 * k], peak.point[k] + std::sqrt(peak.covariance[k * n + k]));
    }
  }
  const std::vector<double> unknowns = Tape(chart_.unknowns, integrand_->ids()).run(points, 1 + 2 * n);
  std::vector<Guess> guesses;
  for (std::size_t k = 0; k < n; ++k) {
    const double* row = &unknowns[k * (1 + 2 * n)];
    guesses.push_back({row[1 + 2 * k], row[0], row[2 + 2 * k]});
  }
  return guesses;
}

std::optional<std::size_t> Space::position_of(VarId id) const {
  const auto& ids = integrand_->ids();
  const auto found = std::find(ids.begin(), ids.end(), id);
  return found == ids.end() ? std::nullopt : std::optional<std::size_t>(found - ids.begin());
}

Estimate Space::log_integral() const {
  Estimate result = log_integral_;
  if (rule_ != Rule::Cubature || result.value == -kInf) return result;
  for (int refinement = 1; result.error > kEvidenceShare * tolerance() + noise_.error; ++refinement) {
    const Nodes* finer = nodes(refinement);
    if (finer == nullptr) break;
    result = finer->log_integral;
    result.error += noise_.error;
  }
  return result;
}

const Lattice* Space::lattice(int refinement) const {
  const std::lock_guard lock(lock_);
  if (rule_ == Rule::Line && lattices_.empty() && !lattices_exhausted_) {
    const bool fits =
        !peaks_.empty() && try_lattice(peaks_[0]) && agrees(lattices_[0]->log_integral, log_integral_);
    if (!fits) lattices_.clear();
    lattices_exhausted_ = !fits;
  }
  while (!lattices_.empty() && !lattices_exhausted_ && static_cast<int>(lattices_.size()) <= refinement) {
    const double sharper = lattice_tolerance() * std::pow(0.01, static_cast<double>(lattices_.size()));
    auto finer = refine_lattice(*integrand_, *lattices_.back(),
                                std::vector(dimension_, std::array{0.4, 0.7, 0.8}[dimension_ - 1]), sharper,
                                most_nodes());
    lattices_exhausted_ = !finer || lattices_.size() >= kMostLatticeRefinements;
    if (finer) lattices_.push_back(std::move(finer));
  }
  return refinement < static_cast<int>(lattices_.size()) ? lattices_[refinement].get() : nullptr;
}

const Lattice* Space::shrunk_lattice(const Shrinkings& shrinkings) const {
  const std::lock_guard lock(lock_);
  if (rule_ != Rule::Lattice) return nullptr;
  if (!shrunk_lattices_.contains(shrinkings)) {
    std::vector<double> shrinks;
    for (const int times : shrinkings) shrinks.push_back(0.85 * std::pow(0.5, times));
    shrunk_lattices_[shrinkings] =
        refine_lattice(*integrand_, *lattices_[0], shrinks, 0.1 * lattice_tolerance(), most_nodes());
  }
  return shrunk_lattices_[shrinkings].get();
}

const Nodes* Space::nodes(int refinement) const {
  if (rule_ == Rule::Cubature) {
    const int level = cubature().first_level() + refinement;
    return refinement == 0 || level <= Cubature::top_level(integrand_->cost(), dimension_)
               ? &cubature().nodes(level)
               : nullptr;
  }
  const std::lock_guard lock(lock_);
  if (lattice(0) != nullptr) return lattice(refinement) != nullptr ? &lattice(refinement)->nodes() : nullptr;
  if (refinement > 0) return nullptr;
  if (!adaptive_nodes_)
    adaptive_nodes_ = nested_nodes(*integrand_, peaks_, nested_tolerance(), accuracy_.most_work);
  if (adaptive_nodes_->size() == 0) throw lost_mass();
  return &*adaptive_nodes_;
}

const Cubature& Space::cubature() const {
  const std::lock_guard lock(lock_);
  if (!cubature_) cubature_ = std::make_unique<Cubature>(*integrand_, peaks_);
  return *cubature_;
}

}  // namespace bayes
