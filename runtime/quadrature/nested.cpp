#include "runtime/quadrature/nested.h"

#include <map>
#include <numeric>

#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kLineOverhead = 3000;
/// What a first scan for peaks may cost.
constexpr double kScanWork = 2e4;
constexpr std::size_t kMostHints = 16;
/// How far the seeds of a line are spread, in the spreads of its axis.
constexpr double kFanReach = 12;

/// The nodes below one point of an outer axis: the inner coordinates of each, then its log weight.
using Rows = std::vector<double>;

/// Under heavy tails, the peak at a far landmark may be lower than the seed before it. Then it shows only if
/// the valley between them is sampled.
void add_valleys(std::vector<double>& landmarks, const Axis& axis) {
  std::vector<double> places = landmarks;
  places.insert(std::ranges::upper_bound(places, axis.centre), axis.centre);
  for (std::size_t i = 1; i < places.size(); ++i) {
    if (places[i] - places[i - 1] > kFanReach * axis.spread)
      landmarks.push_back(std::midpoint(places[i - 1], places[i]));
  }
}

class Nest {
 public:
  Nest(const Integrand& f, std::span<const Peak> peaks, double stretch, double most_work)
      : f_(f),
        axes_(f.axes()),
        peaks_(peaks),
        stretch_(stretch),
        longest_full_range_(longest_full_range(axes_)),
        hints_(f.dimension()),
        work_left_(most_work) {}

  /// The largest share of any sum that its listed terms leave out.
  [[nodiscard]] double unlisted() const { return unlisted_; }

  void fix(std::span<const double> fixed, double lower, double upper, SumEffort effort) {
    needs_terms_ = effort.needs_terms;
    most_terms_ = effort.most_terms;
    outer_.assign(fixed.begin(), fixed.end());
    first_ = fixed.size();
    longest_full_range_ = LineJob{}.longest_full_range;
    axes_[first_].lower = std::max(axes_[first_].lower, lower);
    axes_[first_].upper = std::min(axes_[first_].upper, upper);
  }

  Profile integrate(double tolerance, double log_negligible, Rows* rows) {
    const std::size_t level = outer_.size();
    const Axis& axis = axes_[level];
    const bool innermost = level + 1 == f_.dimension();
    std::map<double, Rows> below;
    LineJob job = plan(level, tolerance);
    job.log_negligible = log_negligible;
    std::vector<Sample> seen;
    double first_infinite = kNaN;
    const LineFunction line = [&](std::span<const double> x, double* log_values, double* errors) {
      if (innermost) return evaluate(x, log_values, errors);
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double allowed =
            axis.discrete && level == first_ ? -kInf : negligible_at(x[i], seen, axis, job);
        outer_.push_back(x[i]);
        const Profile along = integrate(tolerance / 4, allowed, rows ? &below[x[i]] : nullptr);
        const Estimate inner = along.log_integral;
        outer_.pop_back();
        const bool breaks_down = inner.value == kInf || inner.error == kUnresolvedError;
        log_values[i] = breaks_down ? -kInf : inner.value;
        errors[i] = breaks_down ? kInf : std::min(inner.error, 1.0);
        // Far from the mass, an inner integral may only seem to diverge because its peak has left the range
        // of doubles. At a lone point, such as a location on its one datum, it adds nothing to the total.
        if (inner.value == kInf && std::abs(x[i] - axis.centre) < 30 * axis.spread &&
            !is_buried(along, seen)) {
          if (std::isnan(first_infinite)) first_infinite = x[i];
          const double rounding = 1e-12 * (std::abs(x[i]) + axis.spread);
          diverges_ = diverges_ || axis.discrete || std::abs(x[i] - first_infinite) > rounding;
        }
        note(seen, {x[i], log_values[i]});
      }
    };
    Profile profile = axis.discrete ? sum_line(line, job, axis.lower, axis.upper) : integrate_line(line, job);
    if (level == 0 && !axis.discrete) profile = rescan_if_rugged(std::move(profile), line, job);
    if (axis.discrete) unlisted_ = std::max(unlisted_, std::min(profile.omitted, 1.0));
    if (level == first_) profile.diverges_inside = diverges_;
    if (!profile.summits.empty()) hints_[level] = profile.summits;
    if (rows != nullptr) *rows = gather(profile, below, f_.dimension() - level - 1);
    return profile;
  }

 private:
  /// Keeps the best sample so far, and the furthest ones on each side that are nearly as good.
  static void note(std::vector<Sample>& seen, const Sample& sample) {
    if (sample.log_value == -kInf) return;
    if (seen.empty() || sample.log_value > seen[0].log_value + 2) seen.assign(3, sample);
    if (sample.log_value > seen[0].log_value) seen[0] = sample;
    if (sample.log_value < seen[0].log_value - 2) return;
    if (sample.x < seen[1].x) seen[1] = sample;
    if (sample.x > seen[2].x) seen[2] = sample;
  }

  /// Whether a line lies so far below the best that an overflow along it cannot be told from a divergence.
  static bool is_buried(const Profile& along, const std::vector<Sample>& seen) {
    return !seen.empty() && !along.summits.empty() &&
           std::ranges::max(along.summits, {}, &Summit::log_value).log_value < seen[0].log_value - 745;
  }

  /// An inner integral far below the best one needs fewer digits. Its error is carried outwards regardless.
  static double negligible_at(double x, const std::vector<Sample>& seen, const Axis& axis,
                              const LineJob& job) {
    if (seen.empty()) return -kInf;
    const double width = axis.discrete ? 1 : seen[2].x - seen[1].x;
    const double share = width / (width + std::abs(x - seen[0].x) + 1e-300);
    return seen[0].log_value + std::log(1e-3 * job.tolerance * share * share);
  }

  void spend(double nanoseconds) {
    work_left_ -= nanoseconds;
    if (work_left_ < 0) {
      throw Refusal("this integral is too irregular to finish in reasonable time",
                    "Ask for less with --tolerance 1e-3, or simplify the model's constraints.");
    }
  }

  void evaluate(std::span<const double> x, double* log_values, double* errors) {
    spend(f_.cost() * static_cast<double>(x.size()) + kLineOverhead / 4);
    points_.clear();
    for (const double fixed : outer_) points_.insert(points_.end(), x.size(), fixed);
    points_.insert(points_.end(), x.begin(), x.end());
    f_(points_.data(), x.size(), log_values, errors);
  }

  LineJob plan(std::size_t level, double tolerance) {
    const Axis& axis = axes_[level];
    const std::size_t inner_levels = f_.dimension() - level - 1;
    LineJob job{f_.landmarks(level).find(outer_)};
    job.tolerance = tolerance;
    job.stretch = stretch_;
    job.needs_terms = needs_terms_;
    job.longest_full_range = f_.dimension() == 1
                                 ? std::clamp(1e8 / f_.cost(), 2e4, f_.is_irregular() ? 4e6 : 2e5)
                                 : longest_full_range_;
    job.most_terms = most_terms_;
    job.most_splits = inner_levels > 0 ? 150 : level > 0 ? 300 : 5000;
    if (axis.discrete && axis.upper - axis.lower < 100) return job;
    if (!axis.discrete && !job.seeds.empty()) add_valleys(job.seeds, axis);
    if (axis.discrete && f_.is_irregular()) {
      const double reach =
          std::min(f_.dimension() == 1 ? 1e6 : 14 * axis.spread + 30, 30 * axis.spread + 1e3);
      job.dense_lower = std::round(axis.centre - reach);
      job.dense_upper = std::round(axis.centre + reach);
      for (const double root : std::vector(job.seeds))
        job.seeds.insert(job.seeds.end(), {root - 1, root + 1});
    }
    const auto add_around = [&](double x, double left, double right) {
      job.seeds.insert(job.seeds.end(), {x - 1.5 * left, x, x + 1.5 * right});
    };
    for (const Peak& peak : peaks_.first(std::min(peaks_.size(), kMostHints))) {
      const double sd = std::sqrt(peak.covariance[level * f_.dimension() + level]);
      // A climb that ran down a funnel's neck marks no mass.
      if (!peak.converged && peaks_[0].converged && sd < 4 * kEpsilon * axis.spread) continue;
      if (hints_[level].empty() || peaks_.size() > 1) add_around(peak.point[level], sd, sd);
    }
    for (const Summit& hint : hints_[level]) add_around(hint.x, hint.left_width, hint.right_width);
    const double affordable = f_.dimension() == 1 ? kScanWork / f_.cost()
                              : level == 0        ? 24
                              : inner_levels == 0 ? 16
                                                  : 8;
    add_fan(job.seeds, axis.centre, axis.spread, kFanReach,
            static_cast<std::size_t>(std::clamp(affordable, 8.0, 128.0)));
    if (f_.dimension() == 1) add_fan(job.seeds, axis.centre, kFanReach * axis.spread, 1e6, 24);
    // A Mass may have a second mode anywhere.
    if (axis.discrete && first_ > 0 && inner_levels == 0) add_fan(job.seeds, axis.centre, 1e3, 1e6, 40);
    if (axis.discrete) {
      job.find_steps = [this, level] {
        std::vector<double> grid;
        add_fan(grid, axes_[level].centre, axes_[level].spread, 1e12, 128);
        return f_.kinks(level).find(outer_, grid);
      };
      return job;
    }
    std::vector<double> grid = job.seeds;
    if (f_.kinks(level).needs_grid()) {
      add_fan(grid, axis.centre, axis.spread, 1e4, level == 0 ? 256 : 32);
      for (const Summit& hint : hints_[level])
        add_fan(grid, hint.x, (hint.left_width + hint.right_width) / 2, 12, 32);
      for (const Peak& peak : peaks_)
        add_fan(grid, peak.point[level], std::sqrt(peak.covariance[level * f_.dimension() + level]), 12, 32);
    }
    job.breaks = f_.kinks(level).find(outer_, grid);
    return job;
  }

  /// Several peaks suggest more. The scan is made finer until it finds nothing new.
  Profile rescan_if_rugged(Profile profile, const LineFunction& line, LineJob job) {
    const Axis& axis = f_.axes()[0];
    const std::size_t finest = f_.dimension() == 1 ? 200'000 : 400;
    for (std::size_t count = f_.dimension() == 1 ? 500 : 100; profile.summits.size() > 2 && count <= finest;
         count *= 4) {
      add_fan(job.seeds, axis.centre, axis.spread, kFanReach, count);
      Profile finer = integrate_line(line, job);
      const double change = std::abs(finer.log_integral.value - profile.log_integral.value);
      const bool agrees = change <= finer.log_integral.error + profile.log_integral.error;
      profile = std::move(finer);
      if (agrees) break;
      if (4 * count > finest)
        throw Refusal("the density has too many separate peaks to integrate",
                      "Narrow the prior to the range that matters.");
    }
    return profile;
  }

  static Rows gather(const Profile& profile, const std::map<double, Rows>& below, std::size_t inner_levels) {
    Rows rows;
    const double least = profile.log_integral.value - (profile.terms.empty() ? 60 : 740);
    const auto add = [&](double x, double log_value, double log_weight) {
      if (log_value + log_weight <= least) return;
      if (inner_levels == 0) rows.insert(rows.end(), {x, log_value + log_weight});
      if (inner_levels == 0) return;
      const Rows& inner = below.at(x);
      for (std::size_t start = 0; start < inner.size(); start += inner_levels + 1) {
        rows.push_back(x);
        rows.insert(rows.end(), &inner[start], &inner[start] + inner_levels + 1);
        rows.back() += log_weight;
      }
    };
    for (const Sample& term : profile.terms) add(term.x, term.log_value, 0);
    for (const Panel& panel : profile.panels) {
      for (std::size_t i = 0; i < Panel::kPoints; ++i)
        add(panel.point(i), panel.log_values[i], std::log(panel.weight(i)));
    }
    return rows;
  }

  const Integrand& f_;
  std::vector<Axis> axes_;
  /// The outermost axis that is not held fixed.
  std::size_t first_ = 0;
  std::span<const Peak> peaks_;
  double stretch_;
  double longest_full_range_;
  /// The summits of the last line at each level.
  std::vector<std::vector<Summit>> hints_;
  std::vector<double> outer_;
  std::vector<double> points_;
  double work_left_;
  bool needs_terms_ = true;
  std::size_t most_terms_ = LineJob{}.most_terms;
  bool diverges_ = false;
  double unlisted_ = 0;
};

int continuous_axes(const Integrand& f) {
  return static_cast<int>(
      std::count_if(f.axes().begin(), f.axes().end(), [](const Axis& axis) { return !axis.discrete; }));
}

}  // namespace

double count_states(std::span<const Axis> axes, double longest_full_range) {
  double states = 1;
  for (const Axis& axis : axes) {
    const double range = axis.upper - axis.lower + 1;
    states *= !axis.discrete                ? 100
              : range <= longest_full_range ? range
                                            : std::min(range, 12 * axis.spread + 10);
  }
  return states;
}

double longest_full_range(std::span<const Axis> axes) {
  const double usual = LineJob{}.longest_full_range;
  return count_states(axes, usual) > kMostStates ? 1000 : usual;
}

Profile integrate_nested(const Integrand& f, std::span<const Peak> peaks, double tolerance,
                         double most_work) {
  Profile profile = Nest(f, peaks, 1, most_work).integrate(tolerance, -kInf, nullptr);
  profile.log_integral.dimension = continuous_axes(f);
  return profile;
}

Profile integrate_inner(const Integrand& f, std::span<const double> fixed, double tolerance, double lower,
                        double upper, SumEffort effort) {
  Nest nest(f, {}, 1, kMostWork);
  nest.fix(fixed, lower, upper, effort);
  return nest.integrate(tolerance, -kInf, nullptr);
}

Nodes nested_nodes(const Integrand& f, std::span<const Peak> peaks, double tolerance, double most_work) {
  Nodes nodes;
  nodes.kind = continuous_axes(f) == 0 ? Nodes::Kind::Listed : Nodes::Kind::Paired;
  const std::size_t width = f.dimension() + 1;
  Rows all;
  double unlisted = 0;
  for (const double stretch : {1.0, 0.77}) {
    Rows rows;
    Nest nest(f, peaks, stretch, most_work);
    nodes.log_integral = nest.integrate(tolerance, -kInf, &rows).log_integral;
    unlisted = nest.unlisted();
    all.insert(all.end(), rows.begin(), rows.end());
    nodes.class_ends.push_back(all.size() / width);
    if (nodes.kind == Nodes::Kind::Listed) break;
  }
  nodes.log_integral.dimension = continuous_axes(f);
  const std::size_t count = all.size() / width;
  nodes.points.resize(count * width);
  for (std::size_t k = 0; k < all.size(); ++k) nodes.points[k % width * count + k / width] = all[k];
  nodes.weights = weights_from({nodes.points.end() - static_cast<std::ptrdiff_t>(count), nodes.points.end()});
  nodes.points.resize(count * f.dimension());
  for (const double weight : nodes.weights)
    nodes.doubts.push_back(weight * (nodes.log_integral.error + 2 * unlisted));
  // What was cut off is charged to the outermost nodes, where a growing function would show it.
  for (std::size_t j = 0; j < f.dimension() && count > 0; ++j) {
    const auto values = nodes.coordinate(j);
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    const double reach = f.axes()[j].discrete ? 2 * (*most - *least) : 100;
    for (const auto& [end, bound] :
         {std::pair(least, f.axes()[j].lower), std::pair(most, f.axes()[j].upper)}) {
      // An end that still has weight is the edge of the support, not a cut.
      const double weight = nodes.weights[end - values.begin()];
      if (*end != bound && weight < (unlisted > 1e-12 ? 1e-6 : 1e-9))
        nodes.doubts[end - values.begin()] += reach * weight;
    }
  }
  return nodes;
}

}  // namespace bayes
