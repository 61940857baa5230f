#include "runtime/quadrature/line.h"

#include <numeric>

#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kPoints = Panel::kPoints;
/// The first panel spans this many widths of its summit, and each later one ends this much further out.
constexpr double kFirstWidths = 6.5;
constexpr double kGrowth = 4;
/// Moments weigh the tails more than the integral does, so they are followed further.
constexpr double kTailShare = 1e-3;
/// The share of a panel between its edge and its first point.
constexpr double kBlindShare = 0.0025;

/// The advancing edge of the panels on one side of a summit.
struct Front {
  double origin;
  double direction;
  double limit;
  double edge;
  double first_step;
  /// A bound on the log of the mass between the edge and the limit.
  double log_remainder = kInf;
};

class LineIntegrator {
 public:
  LineIntegrator(const LineFunction& f, const LineJob& job)
      : f_(f), job_(job), survey_(survey(f, job.seeds, job.breaks)) {}

  Profile run() {
    Profile profile;
    if (survey_.diverges) profile.log_integral.value = kInf;
    if (survey_.diverges || survey_.summits.empty()) return profile;
    place_fronts();
    do {
      checkpoint();
      advance_fronts();
      if (pending_.empty()) break;
      evaluate_pending();
      weigh();
      split_worst();
    } while (true);

    for (const Front& front : fronts_) profile.omitted += std::exp(front.log_remainder - log_total_);
    if (log_total_ == -kInf) return {};
    const bool never_falls = profile.omitted == kInf;
    double error = profile.omitted + std::accumulate(errors_.begin(), errors_.end(), 0.0);
    for (std::size_t i = 0; i < panels_.size(); ++i)
      error += (panels_[i].inherited + panels_[i].rounding()) * shares_[i];
    profile.log_integral = {never_falls ? kInf : log_total_, error, 1};
    profile.panels = std::move(panels_);
    profile.summits = std::move(survey_.summits);
    return profile;
  }

 private:
  /// Neighbouring summits share the ground at the lowest sample between them.
  void place_fronts() {
    const auto& summits = survey_.summits;
    const auto& samples = survey_.samples;
    double previous_limit = -kInf;
    for (std::size_t i = 0; i < summits.size(); ++i) {
      const Summit& summit = summits[i];
      double limit = kInf;
      if (i + 1 < summits.size()) {
        const auto from =
            std::partition_point(samples.begin(), samples.end(), [&](auto s) { return s.x <= summit.x; });
        const auto to =
            std::partition_point(from, samples.end(), [&](auto s) { return s.x < summits[i + 1].x; });
        limit = std::min_element(from, to, [](auto a, auto b) { return a.log_value < b.log_value; })->x;
      }
      // A summit beside a break is that break, so that no sliver of a panel lies between them.
      double origin = summit.x;
      const double near = 1e-11 * std::abs(origin) + 1e-99;
      const auto at_break = std::lower_bound(job_.breaks.begin(), job_.breaks.end(), origin - near);
      if (at_break != job_.breaks.end() && *at_break <= origin + near)
        origin = std::clamp(*at_break, previous_limit, limit);
      const double widths = kFirstWidths * job_.stretch;
      fronts_.push_back({origin, -1, previous_limit, origin, widths * summit.left_width});
      fronts_.push_back({origin, 1, limit, origin, widths * summit.right_width});
      previous_limit = limit;
    }
  }

  [[nodiscard]] double allowed_share() const {
    return std::max(job_.tolerance, std::exp(job_.log_negligible - log_total_));
  }

  void advance_fronts() {
    const double log_enough =
        log_total_ + std::log(kTailShare * allowed_share() / static_cast<double>(fronts_.size()));
    for (Front& front : fronts_) {
      if (front.edge == front.limit) front.log_remainder = -kInf;
      if (front.log_remainder == -kInf || front.log_remainder <= log_enough || std::abs(front.edge) > 1e300)
        continue;
      const double reached = std::abs(front.edge - front.origin);
      const double next =
          front.origin + front.direction * (reached == 0 ? front.first_step : kGrowth * reached);
      const double edge = front.direction > 0 ? std::min(next, front.limit) : std::max(next, front.limit);
      add_pending(std::min(front.edge, edge), std::max(front.edge, edge));
      front.edge = edge;
      front.log_remainder = kNaN;
    }
  }

  void add_pending(double lower, double upper) {
    for (auto cut = std::upper_bound(job_.breaks.begin(), job_.breaks.end(), lower);
         cut != job_.breaks.end() && *cut < upper; ++cut) {
      pending_.push_back({lower, *cut});
      lower = *cut;
    }
    if (lower < upper) pending_.push_back({lower, upper});
  }

  void evaluate_pending() {
    const std::size_t count = pending_.size() * kPoints;
    std::vector<double> buffer(3 * count);
    for (std::size_t i = 0; i < count; ++i) buffer[i] = pending_[i / kPoints].point(i % kPoints);
    f_(std::span(buffer).first(count), &buffer[count], &buffer[2 * count]);
    for (std::size_t p = 0; p < pending_.size(); ++p) {
      std::copy_n(&buffer[count + p * kPoints], kPoints, pending_[p].log_values.begin());
      pending_[p].fit(&buffer[2 * count + p * kPoints]);
    }
    panels_.insert(panels_.end(), pending_.begin(), pending_.end());
    pending_.clear();
    std::sort(panels_.begin(), panels_.end(),
              [](const Panel& a, const Panel& b) { return a.lower < b.lower; });
    for (Front& front : fronts_) {
      if (std::isnan(front.log_remainder)) front.log_remainder = remainder(front);
    }
  }

  /// Extrapolates the last panel's fall as a power of the distance, and adds what the survey saw beyond.
  [[nodiscard]] double remainder(const Front& front) const {
    const bool rightwards = front.direction > 0;
    const auto after = std::partition_point(panels_.begin(), panels_.end(),
                                            [&](const Panel& p) { return p.lower < front.edge; });
    if (front.edge == front.limit) return -kInf;
    const Panel& panel = rightwards ? *(after - 1) : *after;
    const std::size_t outer = rightwards ? kPoints - 1 : 0;
    const std::size_t inner = rightwards ? kPoints - 6 : 5;
    const double distance = std::abs(panel.point(outer) - front.origin);
    const double power = (panel.log_values[inner] - panel.log_values[outer]) /
                         std::log(distance / std::abs(panel.point(inner) - front.origin));
    const double reach =
        std::min(power > 1 ? distance / (power - 1) : kInf, std::abs(front.limit - front.edge));
    double bound = panel.log_values[outer] == -kInf ? -kInf : panel.log_values[outer] + std::log(reach);
    for (const Sample& sample : survey_.samples) {
      const bool is_beyond =
          (sample.x - front.edge) * front.direction > 0 && (front.limit - sample.x) * front.direction >= 0;
      if (is_beyond && sample.log_value + 700 > bound) {
        bound = std::max(bound, sample.log_value + std::log(std::abs(sample.x - front.edge)));
      }
    }
    return bound;
  }

  /// Totals the panels, and finds each one's error as a share of the total.
  void weigh() {
    double top = -kInf;
    for (const Panel& panel : panels_) top = std::max(top, panel.log_scale + std::log(panel.mass));
    shares_.assign(panels_.size(), 0);
    errors_.assign(panels_.size(), 0);
    if (top == -kInf) return;
    double total = 0;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      shares_[i] = std::exp(panels_[i].log_scale - top);
      total += shares_[i] * panels_[i].mass;
    }
    log_total_ = top + std::log(total);
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      shares_[i] /= total;
      errors_[i] = panels_[i].truncation * shares_[i];
      if (i > 0) charge_mismatch(i);
    }
  }

  /// A feature can hide between a panel's edge and its first point, but then the neighbours disagree there.
  void charge_mismatch(std::size_t i) {
    const Panel& left = panels_[i - 1];
    const Panel& right = panels_[i];
    if (left.upper != right.lower || std::binary_search(job_.breaks.begin(), job_.breaks.end(), left.upper))
      return;
    const double gap = kBlindShare * std::abs(left.ends()[1] * shares_[i - 1] - right.ends()[0] * shares_[i]);
    errors_[i - 1] += gap * (left.upper - left.lower);
    errors_[i] += gap * (right.upper - right.lower);
  }

  void split_worst() {
    std::vector<double> reducible(panels_.size());
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const Panel& panel = panels_[i];
      const bool is_noise = errors_[i] < 4 * (panel.inherited + panel.rounding()) * shares_[i];
      const bool is_sliver = panel.upper - panel.lower < 64 * kEpsilon * std::abs(panel.lower) + 1e-290;
      reducible[i] = is_noise || is_sliver ? 0 : errors_[i];
    }
    const double allowed = allowed_share();
    if (splits_ >= job_.most_splits || !(std::accumulate(reducible.begin(), reducible.end(), 0.0) > allowed))
      return;
    const double worst = *std::max_element(reducible.begin(), reducible.end());
    const double threshold =
        std::min(worst, std::max(allowed / static_cast<double>(panels_.size()), 1e-3 * worst));
    std::vector<Panel> kept;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const Panel& panel = panels_[i];
      if (reducible[i] < threshold) {
        kept.push_back(panel);
        continue;
      }
      // Mass pressed against one end is reached sooner by a lopsided cut.
      const double tilt = panel.mass > 0 ? panel.coefficients[1] / (3 * panel.coefficients[0]) : 0;
      const double cut = panel.lower + (panel.upper - panel.lower) * (tilt < -0.7  ? 0.25
                                                                      : tilt > 0.7 ? 0.75
                                                                                   : 0.5);
      pending_.insert(pending_.end(), {{panel.lower, cut}, {cut, panel.upper}});
      ++splits_;
    }
    panels_ = std::move(kept);
  }

  const LineFunction& f_;
  const LineJob& job_;
  Survey survey_;
  std::vector<Front> fronts_;
  std::vector<Panel> panels_;
  std::vector<Panel> pending_;
  /// For each panel, what turns its own units into shares of the total, and its error in those.
  std::vector<double> shares_;
  std::vector<double> errors_;
  double log_total_ = -kInf;
  std::size_t splits_ = 0;
};

}  // namespace

Profile integrate_line(const LineFunction& f, const LineJob& job) { return LineIntegrator(f, job).run(); }

}  // namespace bayes
