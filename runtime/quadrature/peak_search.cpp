#include "runtime/quadrature/peak_search.h"

#include <numeric>

#include "runtime/quadrature/cubature/sobol.h"
#include "runtime/quadrature/sketch.h"
#include "stdlib/expr/concavity.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// A peak with less than exp(-this) of the largest one's mass is dropped.
constexpr double kIrrelevant = 30;
constexpr std::size_t kMostPeaks = 64;
/// Where only a conflict with the prior hints at a second peak, the mirrors are likelier starts than
/// scattered points.
constexpr std::size_t kClimbsForConflict = 6;
/// Inner integrals are dearest far from the mass. So a density that takes this many nanoseconds, and shows no
/// sign of a second peak, is searched only to this many standard deviations.
constexpr double kCostly = 500;
constexpr double kNearReach = 25;
/// With more unknowns than this, they are not moved one by one to suit the data.
constexpr std::size_t kMostUnknownsMoved = 6;

using Point = std::vector<double>;

/// Whether a change of sign could leave a product as it was. A shape less 1 changes sign, but not
/// symmetrically.
bool is_signed(const Expr& x) {
  if (x.op() == Op::Mul && x.arg(0).is_constant()) return is_signed(x.arg(1));
  if (x.op() == Op::Mul && x.arg(1).is_constant()) return is_signed(x.arg(0));
  const bool is_shifted_shape = x.op() == Op::Sub && ((x.arg(0).op() == Op::Exp && x.arg(1).is(1)) ||
                                                      (x.arg(0).is(1) && x.arg(1).op() == Op::Exp));
  return !x.is_constant() && x.bounds().lower < 0 && x.bounds().upper > 0 && !is_shifted_shape;
}

/// Mixtures, periodic terms, heavy tails and products of unknowns are what make several peaks likely.
bool invites_many_peaks(const Integrand& f) {
  return any_node(f.formula(), [&](const Expr& node) {
    const Op op = node.op();
    const bool is_location = op == Op::Square && node.arg(0).op() == Op::Sub &&
                             node.arg(0).arg(1).op() != Op::Variable && !node.arg(0).arg(1).is_constant();
    return op == Op::Sin || op == Op::Cos || op == Op::LogAddExp || op == Op::Select || op == Op::Abs ||
           is_location || (op == Op::Square && node.size() > 1) ||
           (op == Op::Log1p && node.arg(0).bounds().lower >= 0) ||
           (op == Op::Mul && is_signed(node.arg(0)) && is_signed(node.arg(1)));
  });
}

/// Each column of data less a formula, and on request all that is squared.
std::vector<Expr> residuals_of(const Expr& formula, bool with_squares) {
  constexpr std::size_t kMostRows = 100'000;
  std::vector<Expr> residuals = with_squares ? squared_terms(formula, kMostRows) : std::vector<Expr>();
  visit(formula, [&](const Expr& x) {
    const auto is_data = [](const Expr& arg) { return arg.op() == Op::Column; };
    const auto is_listed = [&](const Expr& other) { return same(other, x); };
    if (x.op() == Op::Sub && x.size() <= kMostRows && std::ranges::any_of(x.args(), is_data) &&
        is_signed(x) && std::ranges::none_of(residuals, is_listed))
      residuals.push_back(x);
    return !x.is_constant();
  });
  return residuals;
}

class PeakSearch {
 public:
  explicit PeakSearch(const Integrand& f)
      : f_(f),
        n_(f.dimension()),
        sobol_(n_),
        is_concave_(is_concave(f.formula())),
        has_kinks_(n_ > 3 && any_node(f.formula(), [](const Expr& x) { return x.op() == Op::Abs; })) {
    if (is_concave_) return;
    if (const auto sketch = sketch_of(f.formula())) sketch_.emplace(*sketch, f.axes());
  }

  std::vector<Peak> run(const Point& first_start) {
    Point centre;
    Point spread;
    for (const Axis& axis : f_.axes()) {
      centre.push_back(axis.centre);
      spread.push_back(axis.spread);
    }
    try_starts({first_start});
    if (!peaks_.empty() && peaks_[0].converged && is_concave_) return peaks_;
    // Data far from the prior often leave a second peak near the prior.
    bool conflicts = false;
    for (std::size_t j = 0; j < n_ && !peaks_.empty(); ++j)
      conflicts = conflicts || std::abs(peaks_[0].point[j] - centre[j]) > 3 * spread[j];
    const bool invites = invites_many_peaks(f_);
    const bool suspicious = conflicts || invites;
    const auto climbs = static_cast<std::size_t>(suspicious ? std::clamp(4e6 / climb_cost(), 3.0, 24.0) : 1);
    const bool doubtful = peaks_.empty() || !peaks_[0].converged;
    scatter(centre, spread,
            doubtful  ? climbs + 4
            : invites ? climbs
                      : std::min(climbs, kClimbsForConflict),
            suspicious || doubtful || f_.cost() < kCostly ? kInf : kNearReach);
    for (double widen = 10; peaks_.empty() && widen < 1e9; widen *= 30) {
      for (double& each : spread) each *= 30;
      scatter(centre, spread, 4);
    }
    if (!peaks_.empty()) try_close_fits(suspicious);
    if (!peaks_.empty() && f_.cost() < kCostly * 10) try_without_priors();
    if (suspicious && !peaks_.empty()) try_mirrors(climbs);
    // Each find suggests more, so the search goes on until a round adds nothing.
    for (std::size_t known = 1; peaks_.size() > known && peaks_.size() < kMostPeaks;) {
      known = peaks_.size();
      try_mirrors(2 * climbs);
      scatter(centre, spread, 2 * climbs);
    }
    return peaks_;
  }

 private:
  /// Where climbs on the sketch end, less those places that an earlier one reached.
  std::vector<Point> ends_on_sketch(std::span<const Point> starts) {
    std::vector<Point> ends;
    std::vector<Peak> reached = climb_from_each(sketch_.value().function(), starts, sketch_peaks_);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      Peak& end = reached[i];
      const auto is_near = [&](const Peak& peak) { return distance_from(peak, end.point) < kSamePeak; };
      if (!peaks_.empty() && std::ranges::any_of(sketch_peaks_, is_near)) continue;
      // The rows that the sketch lacks may rule its peak out.
      double height = -kInf;
      if (end.converged) f_(end.point.data(), 1, &height);
      ends.push_back(height > -kInf ? end.point : starts[i]);
      if (height > -kInf) sketch_peaks_.push_back(std::move(end));
    }
    return ends;
  }

  /// Climbs side by side, each knowing only the peaks from before.
  void try_starts(std::vector<Point> starts) {
    if (sketch_) starts = ends_on_sketch(starts);
    std::vector<Peak> settled;
    std::copy_if(peaks_.begin(), peaks_.end(), std::back_inserter(settled),
                 [](const Peak& p) { return p.converged; });
    std::vector<Peak> found = climb_from_each(f_.function(), starts, settled);
    parallel_for(has_kinks_ ? found.size() : 0, [&](std::size_t i) {
      if (found[i].height > -kInf) found[i] = broadened(f_.function(), found[i]);
    });
    for (Peak& peak : found) add(std::move(peak));
  }

  [[nodiscard]] double climb_cost() const {
    return 10 * (f_.cost() * static_cast<double>(n_ * (n_ + 3) + 32) / 2 + 3000);
  }

  void add(Peak peak) {
    if (peak.height == -kInf) return;
    const auto is_twin = [&](const Peak& other) {
      return distance_from(other, peak.point) < 1 || distance_from(peak, other.point) < 1;
    };
    const auto twin = std::find_if(peaks_.begin(), peaks_.end(), is_twin);
    if (twin == peaks_.end()) {
      peaks_.push_back(std::move(peak));
    } else if (peak.height > twin->height && (peak.converged || !twin->converged)) {
      *twin = std::move(peak);
    }
    // A stalled climb has no trustworthy width, so it is ranked by its height.
    const double top = std::max_element(peaks_.begin(), peaks_.end(), [](auto& a, auto& b) {
                         return a.height < b.height;
                       })->height;
    std::erase_if(peaks_, [&](const Peak& p) { return !p.converged && p.height < top - kIrrelevant; });
    std::stable_sort(peaks_.begin(), peaks_.end(), [](const Peak& a, const Peak& b) {
      return std::pair(a.converged, laplace_log_mass(a)) > std::pair(b.converged, laplace_log_mass(b));
    });
    const double least = laplace_log_mass(peaks_[0]) - kIrrelevant;
    std::erase_if(peaks_, [&](const Peak& p) { return p.converged && laplace_log_mass(p) < least; });
  }

  /// Climbs from the best few of the candidates.
  void try_best(const std::vector<Point>& candidates, std::size_t climbs) {
    const std::size_t count = candidates.size();
    std::vector<double> points(n_ * count);
    for (std::size_t k = 0; k < points.size(); ++k) points[k] = candidates[k % count][k / count];
    std::vector<double> values(count);
    (sketch_ && !peaks_.empty() ? *sketch_ : f_)(points.data(), count, values.data());
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return values[a] > values[b]; });
    std::vector<Point> starts;
    for (std::size_t i = 0; i < std::min(climbs, count) && values[order[i]] > -kInf; ++i)
      starts.push_back(candidates[order[i]]);
    try_starts(std::move(starts));
  }

  /// Points beyond the reach, in the first peak's standard deviations, are drawn in to it.
  void scatter(const Point& centre, const Point& spread, std::size_t climbs, double reach = kInf) {
    const std::size_t count = (peaks_.empty() ? 64 : 8) * climbs;
    std::vector<Point> candidates(count, centre);
    std::vector<double> uniform(count);
    for (std::size_t j = 0; j < n_; ++j) {
      sobol_.fill(j, 0, scattered_, count, uniform.data());
      for (std::size_t i = 0; i < count; ++i)
        candidates[i][j] += 1.5 * spread[j] * normal_quantile(uniform[i]);
    }
    for (std::size_t i = 0; i < count && reach < kInf; ++i) {
      const double share = std::min(reach / distance_from(peaks_[0], candidates[i]), 1.0);
      for (std::size_t j = 0; j < n_; ++j)
        candidates[i][j] = std::lerp(peaks_[0].point[j], candidates[i][j], share);
    }
    scattered_ += count;
    try_best(candidates, climbs);
  }

  /// A peak that puts the data down to noise may hide one that fits them. So one unknown moves to where the
  /// middle residual vanishes, while another, which may be the log of a scale or precision, is scanned.
  void try_close_fits(bool is_suspicious) {
    if (n_ > kMostUnknownsMoved) return;
    std::vector<Point> candidates;
    for (const Expr& residual : residuals_of(f_.formula(), is_suspicious)) {
      for (std::size_t i = 0; i < n_; ++i) {
        Point fit = peaks_[0].point;
        fit[i] = median_zero(residual, i, fit);
        if (!(distance_from(peaks_[0], fit) > 4)) continue;
        candidates.push_back(fit);
        for (std::size_t j = 0; j < n_; ++j) {
          for (double step = 1; j != i && step < 30; step = 1.3 * step + 1) {
            candidates.emplace_back(fit)[j] -= step;
            candidates.emplace_back(fit)[j] += step;
          }
        }
      }
    }
    if (!candidates.empty()) try_best(candidates, 2);
  }

  /// An unknown that is as unsure as its prior may be held there, far from what the data favour. So a climb
  /// goes on with the terms in it alone all but taken away.
  void try_without_priors() {
    constexpr double kTakenShare = 0.9999;
    if (n_ > kMostUnknownsMoved || any_node(f_.formula(), [](const Expr& x) { return x.op() == Op::Call; }))
      return;
    const auto is_held = [&](VarId id) {
      const std::size_t j = std::ranges::find(f_.ids(), id) - f_.ids().begin();
      return std::sqrt(peaks_[0].covariance[j * n_ + j]) > 0.6 * f_.axes()[j].spread;
    };
    if (std::ranges::none_of(f_.ids(), is_held)) return;
    Expr priors = 0.0;
    for (const Expr& term : terms_of(f_.formula())) {
      if (term.node().lowest == term.node().highest && is_held(term.node().lowest)) priors = priors + term;
    }
    const Tape tape({&priors, 1}, f_.ids());
    const auto rest = [&](const double* points, std::size_t count, double* values) {
      f_(points, count, values);
      const std::vector<double> taken = tape.run({points, n_ * count}, count);
      for (std::size_t i = 0; i < count; ++i) values[i] -= kTakenShare * taken[i];
    };
    const Point start = climb(rest, peaks_[0].point).point;
    if (distance_from(peaks_[0], start) > 4) try_starts({start});
  }

  /// Of the rows of a formula, along one axis through a point. The point's own place if there is none.
  [[nodiscard]] double median_zero(const Expr& formula, std::size_t axis, const Point& point) const {
    const VarId id = f_.ids()[axis];
    const auto inverse = depends_on(formula, id) ? invert(formula, id, 0.0) : std::nullopt;
    if (!inverse) return point[axis];
    std::vector<double> zeros = Tape({&inverse->x, 1}, f_.ids()).run(point, 1);
    std::erase_if(zeros, [](double x) { return !std::isfinite(x); });
    if (zeros.empty()) return point[axis];
    const auto middle = zeros.begin() + static_cast<std::ptrdiff_t>(zeros.size() / 2);
    std::nth_element(zeros.begin(), middle, zeros.end());
    return *middle;
  }

  /// Symmetries give twin peaks: a change of sign, or a swap of two unknowns. So does one unknown keeping to
  /// its prior.
  void try_mirrors(std::size_t climbs) {
    std::vector<Point> candidates;
    for (const Peak& peak : std::span(peaks_).first(std::min<std::size_t>(peaks_.size(), 8))) {
      const auto add = [&](const auto& change) {
        Point mirror = peak.point;
        change(mirror);
        const auto is_known = [&](const Peak& other) { return distance_from(other, mirror) < 4; };
        if (std::none_of(peaks_.begin(), peaks_.end(), is_known)) candidates.push_back(std::move(mirror));
      };
      add([](Point& x) { std::transform(x.begin(), x.end(), x.begin(), std::negate<>()); });
      for (std::size_t i = 0; i < n_; ++i) {
        add([&](Point& x) { x[i] = -x[i]; });
        add([&](Point& x) { x[i] = f_.axes()[i].centre; });
        for (std::size_t j = 0; j < i && n_ <= 12; ++j) {
          add([&](Point& x) { std::swap(x[i], x[j]); });
          add([&](Point& x) { std::tie(x[i], x[j]) = std::pair(-x[i], -x[j]); });
        }
      }
    }
    if (!candidates.empty()) try_best(candidates, climbs);
  }

  const Integrand& f_;
  std::size_t n_;
  Sobol sobol_;
  bool is_concave_;
  bool has_kinks_;
  std::optional<Integrand> sketch_;
  /// However low, since the sketch's heights are only rough.
  std::vector<Peak> sketch_peaks_;
  std::size_t scattered_ = 0;
  std::vector<Peak> peaks_;
};

}  // namespace

std::vector<Peak> find_peaks(const Integrand& f, const std::vector<double>& first_start) {
  return PeakSearch(f).run(first_start);
}

}  // namespace bayes
