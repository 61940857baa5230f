// Between its turning points a function is monotone, so each stretch has one root for any value.

#include "runtime/marginal/turning.h"

#include "runtime/marginal/end_density.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/tape.h"
#include "stdlib/math/roots.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

constexpr std::size_t kMostStretches = 4;
constexpr int kStepsInGap = 8;
/// A turning point with less mass than this on one side makes no pole worth the name.
constexpr double kNegligible = 1e-12;

/// Between the landmarks, and on from them towards the ends.
std::vector<double> scan_of(const Marginal& base) {
  const Bounds ends = base.support();
  const auto is_outside = [&](double x) { return !(x > ends.lower && x < ends.upper); };
  std::vector<double> marks = base.landmarks();
  std::erase_if(marks, is_outside);
  std::vector<double> scan = marks;
  for (std::size_t i = 0; i + 1 < marks.size(); ++i) {
    for (double step = 1; step < kStepsInGap; ++step)
      scan.push_back(std::lerp(marks[i], marks[i + 1], step / kStepsInGap));
  }
  for (const double ratio : {1.2, 2.0, 4.0, 30.0, 1e3, 1e6}) {
    if (marks.empty()) break;
    const double reach = (ratio - 1) * (marks.back() - marks.front());
    scan.insert(scan.end(), {marks.front() - reach, marks.back() + reach,
                             ends.lower + (marks.front() - ends.lower) / ratio,
                             ends.upper - (ends.upper - marks.back()) / ratio});
  }
  std::erase_if(scan, is_outside);
  sort_distinct(scan);
  return scan;
}

class TurningMarginal final : public Marginal {
 public:
  TurningMarginal(MarginalPtr base, VarId id, const Expr& forward)
      : base_(std::move(base)),
        id_(id),
        forward_(forward),
        slope_(derivative(forward, id)),
        values_({&forward_, 1}, {&id, 1}) {}

  /// False unless the values agree with the slopes.
  bool find_stretches() {
    const std::vector<double> scan = scan_of(*base_);
    const Tape slope({&slope_, 1}, {&id_, 1});
    const std::vector<double> slopes = slope.run(scan, scan.size());
    const std::vector<double> values = values_.run(scan, scan.size());
    stretches_ = {{at_end(base_->support().lower, 1)}};
    for (std::size_t i = 0, last = scan.size(); i < scan.size(); ++i) {
      if (!std::isnormal(slopes[i]) || !std::isfinite(values[i])) continue;
      if (last < i && (slopes[last] < 0) != (slopes[i] < 0)) {
        const double x = find_root(
                             [&](double at) {
                               return slope.run({&at, 1}, 1)[0];
                             },
                             {scan[last], scan[i], slopes[last], slopes[i]})
                             .root();
        stretches_.back().push_back({x, value_at(x)});
        stretches_.push_back({stretches_.back().back()});
      }
      stretches_.back().push_back({scan[i], values[i]});
      last = i;
    }
    stretches_.back().push_back(at_end(base_->support().upper, -1));
    for (const Stretch& stretch : stretches_) {
      const auto [least, most] = std::minmax(stretch.front().value, stretch.back().value);
      range_ = {std::min(range_.lower, least), std::max(range_.upper, most), true, true};
    }
    return stretches_.size() <= kMostStretches && std::ranges::all_of(stretches_, is_monotone);
  }

  Tails tails(double y) const override {
    Tails total;
    for (const Stretch& stretch : stretches_) {
      const Estimate x = root(stretch, y);
      const Tails at_root = base_->tails(x.value);
      const Estimate moved{0, x.error > 0 ? std::min(1.0, base_->density(x.value).value * x.error) : 0};
      const Estimate before = mass_between(base_->tails(stretch.front().x), at_root) + moved;
      const Estimate after = mass_between(at_root, base_->tails(stretch.back().x)) + moved;
      total = rises(stretch) ? Tails{total.lower + before, total.upper + after}
                             : Tails{total.lower + after, total.upper + before};
    }
    return total;
  }

  Estimate density(double y) const override {
    Estimate total;
    for (const Stretch& stretch : stretches_) {
      const auto [least, most] = std::minmax(stretch.front().value, stretch.back().value);
      if (y < least || y > most) continue;
      total =
          total + (y > least && y < most
                       ? density_at(root(stretch, y))
                       : density_at_edge(y == stretch.front().value ? stretch.front().x : stretch.back().x));
    }
    return total;
  }

  std::vector<double> landmarks() const override {
    std::vector<double> points = base_->landmarks();
    for (double& x : points) x = value_at(x);
    // The density has a pole at a turning point, and may jump where a stretch ends.
    for (const Stretch& stretch : stretches_) {
      for (const double y : {stretch.front().value, stretch.back().value}) {
        points.push_back(y);
        if (y > range_.lower && y < range_.upper)
          points.insert(points.end(), {std::nextafter(y, -kInf), std::nextafter(y, kInf)});
      }
    }
    std::erase_if(points, [](double y) { return !std::isfinite(y); });
    sort_distinct(points);
    return points;
  }

  /// Beside a pole, a far quantile is the end but for rounding.
  Estimate quantile(double p) const override {
    const double end = p < 0.5 ? range_.lower : range_.upper;
    const double reach = 1e-12 * std::abs(end);
    if (p > 0 && p < 1 && std::min(p, 1 - p) < 1e-5 && std::isfinite(end)) {
      const Estimate beside = p < 0.5 ? tails(end + reach).lower : tails(end - reach).upper;
      if (beside.value - beside.error > std::min(p, 1 - p)) return {end, reach, beside.dimension};
    }
    return Marginal::quantile(p);
  }

  double guess_quantile(double p) const override {
    return value_at(base_->quantile(rises(stretches_[0]) ? p : 1 - p).value);
  }
  Bounds support() const override { return range_; }
  bool has_density() const override { return true; }

 private:
  using Stretch = std::vector<Extremum>;

  static bool rises(const Stretch& stretch) { return stretch.front().value < stretch.back().value; }

  static bool is_monotone(const Stretch& stretch) {
    const double sign = rises(stretch) ? 1 : -1;
    return stretch.front().value != stretch.back().value &&
           std::ranges::adjacent_find(stretch, [sign](const Extremum& a, const Extremum& b) {
             return !(sign * (b.value - a.value) >=
                      -16 * kEpsilon * std::min(std::abs(a.value), std::abs(b.value)));
           }) == stretch.end();
  }

  double value_at(double x) const { return values_.run({&x, 1}, 1)[0]; }

  /// As a limit, where the formula itself has no value.
  Extremum at_end(double end, double inwards) const {
    if (const double value = value_at(end); !std::isnan(value)) return {end, value};
    return {end, value_at(std::isinf(end) ? -inwards * 1e150
                                          : end + inwards * std::max(1e-300, kEpsilon * std::abs(end)))};
  }

  /// Or else the end of the stretch that is nearest to the value.
  Estimate root(const Stretch& stretch, double y) const {
    const double sign = rises(stretch) ? 1 : -1;
    if (sign * (y - stretch.front().value) <= 0) return {stretch.front().x};
    if (sign * (y - stretch.back().value) >= 0) return {stretch.back().x};
    const auto after =
        std::ranges::find_if(stretch, [&](const Extremum& at) { return sign * (at.value - y) > 0; });
    const auto gap = [&](double x) {
      const double value = value_at(x);
      return (std::isnan(value) ? (after + 1 == stretch.end() ? after : after - 1)->value : value) - y;
    };
    const double x = find_root(gap, {after[-1].x, after->x, after[-1].value - y, after->value - y}).root();
    const double blur = (substitute(forward_, id_, x).estimate().error + kEpsilon * std::abs(y)) /
                        std::abs(substitute(slope_, id_, x).value());
    return {x, std::fmin(blur + kEpsilon * std::abs(x), after->x - after[-1].x)};
  }

  Estimate density_at(Estimate x) const {
    const Estimate own = base_->density(x.value);
    if (own.value == 0 && own.error == 0) return own;
    const Estimate ratio = own / abs(substitute(slope_, id_, x)).estimate();
    const double beside = base_->density(x.value + x.error).value;
    return ratio + Estimate{0, beside > 0 ? ratio.value * std::abs(std::log(beside / own.value)) : 0};
  }

  /// At a turning point, or at an end of the base.
  Estimate density_at_edge(double x) const {
    const Bounds ends = base_->support();
    if (x > ends.lower && x < ends.upper) {
      const Tails sides = base_->tails(x);
      return {std::min(sides.lower.value, sides.upper.value) > kNegligible ? kInf : 0};
    }
    return density_at_end(
        [&](double tail) { return density_at({base_->quantile(x == ends.lower ? tail : 1 - tail).value}); });
  }

  MarginalPtr base_;
  VarId id_;
  Expr forward_;
  Expr slope_;
  Tape values_;
  /// Each has its two ends, and the scan's points between them.
  std::vector<Stretch> stretches_;
  Bounds range_{kInf, -kInf};
};

}  // namespace

MarginalPtr turning_marginal(MarginalPtr base, VarId id, const Expr& forward) {
  const auto marginal = std::make_shared<TurningMarginal>(std::move(base), id, forward);
  return marginal->find_stretches() ? marginal : nullptr;
}

}  // namespace bayes
