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
/// A value with more error than this is on the verge of being lost in rounding.
constexpr double kMostRounding = 0.005;

/// The advancing edge of the panels on one side of a summit.
struct Front {
  double origin;
  double direction;
  double limit;
  double edge;
  double first_step;
  /// A bound on the log of the mass between the edge and the limit.
  double log_remainder = kInf;
  int advances = 0;
};

class LineIntegrator {
 public:
  LineIntegrator(const LineFunction& f, const LineJob& job)
      : f_(f), job_(job), survey_(survey(f, job.seeds, job.breaks)) {}

  Profile run() {
    Profile profile;
    if (survey_.summits.empty()) return profile;
    // A peak cannot be measured if it is narrower than the spacing of doubles, or so low that rounding
    // flattens it.
    constexpr double kFlattened = 1e13;
    const Summit& top = *std::ranges::max_element(survey_.summits, {}, &Summit::log_mass);
    const bool is_narrow = top.left_width + top.right_width < 2000 * kEpsilon * std::abs(top.x);
    if ((is_narrow && !(survey_.diverges && top.log_value > kFlattened)) || top.log_value < -kFlattened)
      return {{top.log_mass(), kUnresolvedError, 1}, {}, {}, {}};
    if (survey_.diverges) return {{kInf}, {}, {}, {}};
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
    profile.omitted += lost_beyond_cliffs();
    const bool never_falls = profile.omitted == kInf;
    double error = profile.omitted + std::accumulate(errors_.begin(), errors_.end(), 0.0);
    for (std::size_t i = 0; i < panels_.size(); ++i)
      error += (panels_[i].inherited + panels_[i].rounding) * shares_[i];
    if (error > kMostRounding && is_hidden_peak()) return {{log_total_, kUnresolvedError, 1}, {}, {}, {}};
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
      const double near = 1e-11 * std::abs(origin) + 10 * survey_.margin;
      const auto at_break = std::lower_bound(job_.breaks.begin(), job_.breaks.end(), origin - near);
      const bool is_alone = (i == 0 || summits[i - 1].x < origin - 2 * near) &&
                            (i + 1 == summits.size() || summits[i + 1].x > origin + 2 * near);
      if (is_alone && at_break != job_.breaks.end() && *at_break <= origin + near)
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
      // A front that has gone on for long has further to go, and takes several panels at once.
      const int panels = 1 + front.advances++ / 3;
      for (int k = 0; k < panels && front.edge != front.limit && std::abs(front.edge) < 1e300; ++k) {
        const double reached = std::abs(front.edge - front.origin);
        const double next =
            front.origin + front.direction * (reached == 0 ? front.first_step : kGrowth * reached);
        const double edge = front.direction > 0 ? std::min(next, front.limit) : std::max(next, front.limit);
        add_pending(std::min(front.edge, edge), std::max(front.edge, edge));
        front.edge = edge;
      }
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
    for (std::size_t p = 0; p < pending_.size(); ++p)
      std::ranges::copy(pending_[p].points(), &buffer[p * kPoints]);
    f_(std::span(buffer).first(count), &buffer[count], &buffer[2 * count]);
    for (std::size_t p = 0; p < pending_.size(); ++p) {
      std::copy_n(&buffer[count + p * kPoints], kPoints, pending_[p].log_values.begin());
      pending_[p].fit(&buffer[2 * count + p * kPoints]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (buffer[2 * count + i] == kInf) holes_.push_back(buffer[i]);
    }
    note_futile_cuts();
    std::vector<const Panel*> order;
    for (const std::vector<Panel>* list : {&panels_, &pending_}) {
      for (const Panel& panel : *list) {
        if (panel.lower < panel.upper) order.push_back(&panel);
      }
    }
    std::sort(order.begin(), order.end(), [](const Panel* a, const Panel* b) { return a->lower < b->lower; });
    std::vector<Panel> merged;
    merged.reserve(order.size());
    for (const Panel* panel : order) merged.push_back(*panel);
    panels_ = std::move(merged);
    pending_.clear();
    for (Front& front : fronts_) {
      if (std::isnan(front.log_remainder)) front.log_remainder = remainder(front);
    }
  }

  /// A cut leaves a kink in one half, but noise in both.
  void note_futile_cuts() {
    for (std::size_t p = 0; p + 1 < pending_.size() && pending_[p].parent_error > 0; p += 2) {
      const auto is_no_better = [](const Panel& half) {
        const double before = half.parent_error * half.mass;
        // Far worse means that the cut has uncovered something.
        return half.parent_error < 1e-4 && half.truncation > 0.1 * before &&
               half.truncation < 1e6 * (before + half.rounding);
      };
      const bool is_futile = is_no_better(pending_[p]) && is_no_better(pending_[p + 1]);
      pending_[p].futile_cuts = pending_[p + 1].futile_cuts = is_futile ? pending_[p].futile_cuts + 1 : 0;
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

  /// A tail is long. A short climb that ends where the arithmetic breaks down is the side of an unseen peak.
  [[nodiscard]] bool is_hidden_peak() const {
    const double lower = panels_.front().lower;
    const double upper = panels_.back().upper;
    return !holes_.empty() && upper - lower < std::max(-lower, upper) / 20;
  }

  /// A heavy tail may end where the arithmetic breaks down, or where a number overflows: past 300 on a
  /// logarithmic axis or 1e100 on a plain one. Returns the share that it would have gone on to add.
  [[nodiscard]] double lost_beyond_cliffs() const {
    if (holes_.empty() && panels_.front().lower > -300 && panels_.back().upper < 300) return 0;
    std::vector<Sample> finite;
    for (const Panel& panel : panels_) {
      const Panel::Values points = panel.points();
      for (std::size_t i = 0; i < kPoints; ++i) {
        if (panel.log_values[i] > -kInf) finite.push_back({points[i], panel.log_values[i]});
      }
    }
    double lost = 0;
    for (const Front& front : {fronts_.front(), fronts_.back()}) {
      if (front.log_remainder > -kInf) continue;
      const Sample last = front.direction > 0 ? finite.back() : finite.front();
      const double span = finite.back().x - finite.front().x;
      const double end = std::abs(last.x);
      const auto is_near = [&](double x) { return std::abs(x - last.x) < 0.02 * span; };
      const bool overflows = ((end > 300 && end < 750) || end > 1e100) && span > end / 20 &&
                             std::ranges::none_of(job_.breaks, is_near);
      // Beyond a break, a hole is only a formula that no longer applies.
      const auto piece_of = [&](double x) { return std::ranges::upper_bound(job_.breaks, x); };
      const bool breaks_down = std::ranges::any_of(holes_, [&](double x) {
        return (x - last.x) * front.direction > 0 && is_near(x) && piece_of(x) == piece_of(last.x);
      });
      if (!overflows && !breaks_down) continue;
      const double wanted = last.x - front.direction * span / 10;
      const Sample earlier =
          std::ranges::min(finite, {}, [&](const Sample& sample) { return std::abs(sample.x - wanted); });
      const double fall = earlier.log_value - last.log_value;
      const double reach =
          end < 1e100 ? std::abs(last.x - earlier.x) / fall : end / (fall / std::log(last.x / earlier.x) - 1);
      const double share = std::exp(last.log_value - log_total_);
      lost += reach > 0 && reach < 1e8 * span ? 1.5 * share * reach
              : share * span > 1e-9           ? kInf
                                              : share * span;
    }
    return lost;
  }

  /// Totals the panels, and finds each one's error as a share of the total.
  void weigh() {
    double top = -kInf;
    for (const Panel& panel : panels_) top = std::max(top, panel.log_mass);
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
      if (!job_.breaks.empty()) charge_beside_breaks(i);
    }
  }

  /// A feature can hide between a panel's edge and its first point, but then the neighbours disagree there.
  void charge_mismatch(std::size_t i) {
    const Panel& left = panels_[i - 1];
    const Panel& right = panels_[i];
    if (left.upper != right.lower || std::binary_search(job_.breaks.begin(), job_.breaks.end(), left.upper))
      return;
    const double gap = kBlindShare * std::abs(left.ends[1] * shares_[i - 1] - right.ends[0] * shares_[i]);
    errors_[i - 1] += gap * (left.upper - left.lower);
    errors_[i] += gap * (right.upper - right.lower);
  }

  /// Beside a break there is no neighbour to agree with, but the survey has sampled there.
  void charge_beside_breaks(std::size_t i) {
    const Panel& panel = panels_[i];
    for (const int side : {0, 1}) {
      const double edge = side == 0 ? panel.lower : panel.upper;
      const double near = edge + (side == 0 ? 1 : -1) * Survey::margin_at(edge, survey_.margin);
      // A panel may also end on the sample itself.
      const double place = std::ranges::binary_search(job_.breaks, edge) ? near : edge;
      const auto sample = std::ranges::lower_bound(survey_.samples, place, {}, &Sample::x);
      if (sample == survey_.samples.end() || sample->x != place || place < panel.lower || place > panel.upper)
        continue;
      const double gap = std::abs(panel.value(place) - std::exp(sample->log_value - panel.log_scale));
      if (std::isfinite(gap)) errors_[i] += kBlindShare * gap * shares_[i] * (panel.upper - panel.lower);
    }
  }

  void split_worst() {
    std::vector<double> reducible(panels_.size());
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const Panel& panel = panels_[i];
      // Cutting is not futile while something hides at an edge.
      const bool is_futile =
          panel.futile_cuts >= 2 && errors_[i] < 1e3 * (panel.truncation + panel.rounding) * shares_[i];
      const bool is_noise =
          is_futile || errors_[i] < (job_.roughness * panel.inherited + 4 * panel.rounding) * shares_[i];
      const bool is_sliver = panel.upper - panel.lower < 64 * kEpsilon * std::abs(panel.lower) + 1e-290;
      reducible[i] = is_noise || is_sliver ? 0 : errors_[i];
    }
    const double allowed = allowed_share();
    if (splits_ >= job_.most_splits || !(std::accumulate(reducible.begin(), reducible.end(), 0.0) > allowed))
      return;
    const double worst = *std::max_element(reducible.begin(), reducible.end());
    const double threshold =
        std::min(worst, std::max(allowed / static_cast<double>(panels_.size()), 1e-3 * worst));

    for (std::size_t i = 0; i < panels_.size(); ++i) {
      Panel& panel = panels_[i];
      if (reducible[i] < threshold) continue;
      // Mass pressed against one end is reached sooner by a lopsided cut.
      const double tilt = panel.mass > 0 ? panel.coefficients[1] / (3 * panel.coefficients[0]) : 0;
      const double cut = panel.lower + (panel.upper - panel.lower) * (tilt < -0.7  ? 0.25
                                                                      : tilt > 0.7 ? 0.75
                                                                                   : 0.5);
      for (const auto& [lower, upper] : {std::pair(panel.lower, cut), std::pair(cut, panel.upper)}) {
        Panel& half = pending_.emplace_back(Panel{lower, upper});
        half.parent_error = panel.mass > 0 ? std::max(panel.truncation / panel.mass, 1e-300) : 1;
        half.futile_cuts = panel.futile_cuts;
      }
      // An empty panel is dropped when the halves are merged in.
      panel.upper = panel.lower;
      ++splits_;
    }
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
  std::vector<double> holes_;
};

}  // namespace

Profile integrate_line(const LineFunction& f, const LineJob& job) { return LineIntegrator(f, job).run(); }

}  // namespace bayes
