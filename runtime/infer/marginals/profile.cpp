#include <numeric>

#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/end_density.h"

namespace bayes {
namespace {

class ProfileMarginal : public Marginal {
 public:
  ProfileMarginal(Profile profile, Scale scale, double slack, int dimension, const Bounds& range)
      : panels_(std::move(profile.panels)),
        scale_(scale),
        support_(Bounds::open(std::max(scale.lower, range.lower), std::min(scale.upper, range.upper))),
        slack_(slack + profile.omitted / 2),
        dimension_(dimension),
        below_(panels_.size() + 1),
        above_(panels_.size() + 1) {
    std::vector<Estimate> masses;
    for (const Panel& panel : panels_) {
      const double unit = units_.emplace_back(std::exp(panel.log_scale - profile.log_integral.value));
      masses.push_back({unit * panel.mass, unit * (panel.truncation + panel.inherited + panel.rounding)});
    }
    const auto add = [](Estimate a, Estimate b) { return Estimate{a.value + b.value, a.error + b.error}; };
    std::partial_sum(masses.begin(), masses.end(), below_.begin() + 1, add);
    std::partial_sum(masses.rbegin(), masses.rend(), above_.rbegin() + 1, add);
    spread_ = solve(0.75, &Panel::rough_place_of) - solve(0.25, &Panel::rough_place_of);
  }

  [[nodiscard]] Bounds support() const override { return support_; }
  [[nodiscard]] bool has_density() const override { return true; }
  [[nodiscard]] bool has_cheap_quantiles() const override { return true; }
  [[nodiscard]] Estimate probability(double /*x*/) const override { return {}; }

  [[nodiscard]] Tails tails(double x) const override {
    const double u = x <= support_.lower ? -kInf : x >= support_.upper ? kInf : scale_.to_axis(x);
    if (std::isinf(u)) return {{u > 0 ? 1.0 : 0.0}, {u > 0 ? 0.0 : 1.0}};
    Tails result = tails_on_axis(u);
    const std::size_t p = panel_at(u);
    const double rounding = p < panels_.size() && u > panels_[p].lower
                                ? 2 * kEpsilon * (std::abs(u) + 1) * units_[p] * std::abs(panels_[p].value(u))
                                : 0;
    result.lower.error += rounding;
    result.upper.error += rounding;
    return result;
  }

  [[nodiscard]] Estimate density(double x) const override {
    if (x < support_.lower || x > support_.upper) return {};
    if (std::isinf(x)) return {};
    if (x == support_.lower || x == support_.upper) return density_on_end(x);
    const Estimate inside = density_inside(scale_.to_axis(x));
    if (inside.error < 1e-5 * inside.value) return inside;
    // The nodes fade out just short of an end, where a density that is level there still has its limit.
    const double end = x - support_.lower < support_.upper - x ? support_.lower : support_.upper;
    const double nearness = std::abs(x - end) / std::abs(scale_.from_axis(solve(0.5)) - end);
    Estimate limit = nearness < 1e-5 ? density_on_end(end) : Estimate{};
    limit.error += nearness * limit.value;
    return limit.value > 0 && limit.value < kInf && limit.error < inside.error ? limit : inside;
  }

  [[nodiscard]] std::vector<double> landmarks() const override {
    std::vector<double> points;
    for (std::size_t p = 0; p < panels_.size(); ++p) {
      if (below_[p + 1].value < 1e-11 || above_[p].value < 1e-11) continue;
      points.push_back(panels_[p].lower);
      for (std::size_t i = 1; i < Panel::kPoints - 1; ++i) points.push_back(panels_[p].point(i));
      points.push_back(panels_[p].upper);
    }
    const double first = solve(1e-9);
    const double last = solve(1 - 1e-9);
    std::erase_if(points, [&](double u) { return u < first || u > last; });
    for (double& point : points) point = scale_.from_axis(point);
    points.insert(points.begin(), {support_.lower, scale_.from_axis(first)});
    points.insert(points.end(), {scale_.from_axis(last), support_.upper});
    std::erase_if(points, [](double x) { return !std::isfinite(x); });
    points.erase(std::unique(points.begin(), points.end()), points.end());
    return points;
  }

  [[nodiscard]] Estimate quantile(double p) const override {
    if (!(p > 0 && p < 1)) return Marginal::quantile(p);
    const double u = solve(p);
    const double x = scale_.from_axis(u);
    const double error = tails_on_axis(u).lower.error;
    const std::size_t at = std::min(panel_at(u), panels_.size() - 1);
    const double width = panels_[at].upper - panels_[at].lower;
    const double shift = error / (units_[at] * panels_[at].value(u));
    const auto moved = [&](double q) {
      return q <= 0 ? support_.lower : q >= 1 ? support_.upper : scale_.from_axis(solve(q));
    };
    const double spread = shift > 0 && shift < 1e-4 * std::min({width, u - panels_[at].lower + 1e-3 * width,
                                                                panels_[at].upper - u + 1e-3 * width})
                              ? shift * scale_.slope(u)
                              : std::max(moved(p + error) - x, x - moved(p - error));
    return {x, spread + 2 * kEpsilon * (std::abs(x) + std::abs(u) * scale_.slope(u)), dimension_};
  }

 private:
  /// The first panel that ends at or after u.
  [[nodiscard]] std::size_t panel_at(double u) const {
    return std::partition_point(panels_.begin(), panels_.end(),
                                [u](const Panel& panel) { return panel.upper < u; }) -
           panels_.begin();
  }

  [[nodiscard]] Estimate density_on_end(double end) const {
    const auto place = [&](double tail) { return solve(end == support_.lower ? tail : 1 - tail); };
    const auto distance = [&](double tail) { return std::abs(scale_.from_axis(place(tail)) - end); };
    // The mass may stop short of the end.
    if (distance(1e-9) > 0.9 * distance(1e-5) && distance(1e-9) > 1e-12 * std::abs(end))
      return {0, 0, dimension_};
    return density_at_end([&](double tail) { return density_on_axis(place(tail)); });
  }

  /// A point at which the mass begins or ends belongs to it.
  [[nodiscard]] Estimate density_inside(double u) const {
    Estimate found = density_on_axis(u);
    const double rounding = 1e-12 * spread_;
    for (const double beside : {u - rounding, u + rounding}) {
      if (found.value == 0 && panel_at(beside) != panel_at(u)) found = density_on_axis(beside);
    }
    return found;
  }

  [[nodiscard]] Estimate density_on_axis(double u) const {
    const std::size_t p = panel_at(u);
    const double slope = scale_.slope(u);
    // The mass that was left out is taken to be spread no more narrowly than the rest.
    const double unseen = slack_ / (slope * spread_);
    if (p == panels_.size() || u < panels_[p].lower) return {0, unseen, dimension_};
    const auto [log_value, error] = panels_[p].log_value(u);
    const double value = units_[p] * std::exp(log_value) / slope;
    return {value, unseen + units_[p] * error / slope + value * (below_.back().error + slack_), dimension_};
  }

  [[nodiscard]] Tails tails_on_axis(double u) const {
    const std::size_t p = panel_at(u);
    Estimate lower = below_[p];
    Estimate upper = above_[p];
    if (p < panels_.size() && u > panels_[p].lower) {
      const Panel& panel = panels_[p];
      const double part = std::clamp(panel.mass_below(u), 0.0, panel.mass);
      const double inherited = panel.inherited_below(u);
      const double own = panel.truncation + panel.rounding;
      lower = {lower.value + units_[p] * part, lower.error + units_[p] * (own / 2 + inherited)};
      upper = {above_[p + 1].value + units_[p] * (panel.mass - part),
               above_[p + 1].error + units_[p] * (own / 2 + panel.inherited - inherited)};
    }
    const double error = lower.error * upper.value + upper.error * lower.value + slack_;
    return {{lower.value, error, dimension_}, {upper.value, error, dimension_}};
  }

  [[nodiscard]] double solve(double p, double (Panel::*place_of)(double) const = &Panel::place_of) const {
    const auto reaches = std::partition_point(below_.begin() + 1, below_.end() - 1,
                                              [p](const Estimate& mass) { return mass.value < p; });
    const std::size_t at = reaches - below_.begin() - 1;
    const Panel& panel = panels_[at];
    const double wanted = (p - below_[at].value) / units_[at];
    return wanted < panel.mass ? (panel.*place_of)(wanted) : panel.upper;
  }

  std::vector<Panel> panels_;
  Scale scale_;
  Bounds support_;
  double slack_;
  int dimension_;
  /// The interquartile range on the axis.
  double spread_ = 0;
  /// What turns each panel's numbers into probabilities, and the mass before and from each panel on.
  std::vector<double> units_;
  std::vector<Estimate> below_;
  std::vector<Estimate> above_;
};

}  // namespace

MarginalPtr profile_marginal(Profile profile, Scale scale, double slack, int dimension, const Bounds& range) {
  if (profile.panels.empty() || !std::isfinite(profile.log_integral.value)) return nullptr;
  return std::make_shared<ProfileMarginal>(std::move(profile), scale, slack, dimension, range);
}

}  // namespace bayes
