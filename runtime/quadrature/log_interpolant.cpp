#include "runtime/quadrature/log_interpolant.h"

#include <algorithm>
#include <numeric>

#include "runtime/quadrature/stretch.h"
#include "stdlib/expr/kernels/wide.h"

namespace bayes {
namespace {

using Knot = LogInterpolant::Knot;

constexpr std::size_t kMostKnots = 150;
/// In spreads, near the centre.
constexpr double kFirstStep = 0.7;
/// The share of the tolerance that may lie beyond the last knot.
constexpr double kTailShare = 1e-4;

struct Sampler {
  const LineFunction& f;
  double centre;
  double spread;

  void add_knots(std::span<const double> scores, std::vector<Knot>& knots) const {
    std::vector<double> places;
    for (const double score : scores) places.push_back(centre + spread * score);
    std::vector<double> values(2 * places.size());
    f(places, values.data(), &values[places.size()]);
    for (std::size_t i = 0; i < places.size(); ++i)
      knots.push_back({(places[i] - centre) / spread, values[i], values[places.size() + i]});
    std::ranges::sort(knots, {}, &Knot::x);
  }
};

/// Ever more widely spaced, until the density has fallen to nothing on both sides. Empty if it does not.
std::vector<Knot> knots_across(const Sampler& sampler, double tolerance) {
  const auto is_negligible = [&](const Knot& end, const Knot& next) {
    return end.log_value <= next.log_value &&
           std::exp(end.log_value) * sampler.spread * std::abs(end.x) < kTailShare * tolerance;
  };
  std::vector<Knot> knots;
  for (int low = -8, high = 7, below = 0, above = -1; low < below || high > above;) {
    std::vector<double> places;
    const auto add = [&](int k) { places.push_back(Stretch{}.at(kFirstStep * k)); };
    while (below > low) add(--below);
    while (above < high) add(++above);
    sampler.add_knots(places, knots);
    if (knots.size() > kMostKnots) return {};
    const bool is_left_open = !is_negligible(knots[0], knots[1]);
    const bool is_right_open = !is_negligible(knots.back(), knots.rbegin()[1]);
    const int step = is_left_open && is_right_open ? 4 : 8;
    low -= is_left_open ? step : 0;
    high += is_right_open ? step : 0;
  }
  while (knots.size() > 2 && is_negligible(knots.rbegin()[1], knots.rbegin()[2])) knots.pop_back();
  while (knots.size() > 2 && is_negligible(knots[1], knots[2])) knots.erase(knots.begin());
  return knots;
}

BAYES_WIDE std::vector<double> divided_differences(std::span<const Knot> knots, std::size_t orders) {
  const std::size_t count = knots.size();
  std::vector<double> xs(count);
  std::vector<double> table(orders * count);
  std::ranges::transform(knots, xs.begin(), &Knot::x);
  std::ranges::transform(knots, table.begin(), &Knot::log_value);
  for (std::size_t order = 1; order < orders; ++order) {
    double* const row = &table[order * count];
    const double* const above = row - count;
#pragma omp simd
    for (std::size_t k = 0; k < count - order; ++k)
      row[k] = (above[k + 1] - above[k]) / (xs[k + order] - xs[k]);
  }
  return table;
}

}  // namespace

LogInterpolant::LogInterpolant(std::vector<Knot> knots, double centre, double spread,
                               std::optional<Stretch> stretch)
    : knots_(std::move(knots)), centre_(centre), spread_(spread), stretch_(stretch) {
  const std::vector<double> differences = divided_differences(knots_, std::min(kMostPoints, knots_.size()));
  forms_.reserve(knots_.size());
  for (std::size_t k = 0; k + 1 < knots_.size(); ++k) forms_.push_back(form_after(k, differences));
}

std::optional<LogInterpolant> LogInterpolant::of_density(const LineFunction& f, double centre, double spread,
                                                         double tolerance) {
  constexpr int kMostRounds = 5;
  // Rounding would blur the knots' places.
  if (!(kEpsilon * std::abs(centre) < tolerance * spread)) return std::nullopt;
  const Sampler sampler{f, centre, spread};
  std::vector<Knot> knots = knots_across(sampler, tolerance);
  const auto vanishes = [](const Knot& knot) { return !std::isfinite(knot.log_value); };
  for (int round = 0; round < kMostRounds; ++round) {
    if (knots.size() < kLeastKnots || std::ranges::any_of(knots, vanishes)) break;
    LogInterpolant interpolant(knots, centre, spread);
    const std::vector<double> wanted = interpolant.wanted_knots(tolerance);
    if (wanted.empty()) return interpolant;
    if (knots.size() + wanted.size() > kMostKnots) break;
    sampler.add_knots(wanted, knots);
  }
  return std::nullopt;
}

std::vector<double> LogInterpolant::wanted_knots(double tolerance) const {
  std::vector<double> errors;
  for (std::size_t k = 0; k < forms_.size(); ++k) {
    const Knot& left = knots_[k];
    const Knot& right = knots_[k + 1];
    const auto [log_value, error] = forms_[k].at((left.x + right.x) / 2);
    const double mass =
        spread_ * (right.x - left.x) * std::exp(std::max({left.log_value, log_value, right.log_value}));
    const double doubt = std::min(left.doubt, right.doubt);
    errors.push_back(error < doubt / 4 ? 0 : mass * error);
    // Where the values themselves are far off, the gaps need be no better.
    tolerance +=
        (right.x - left.x) * spread_ * std::exp(std::min(left.log_value, right.log_value)) * doubt / 4;
  }
  if (std::reduce(errors.begin(), errors.end()) <= tolerance) return {};
  std::vector<double> wanted;
  for (std::size_t k = 0; k < errors.size(); ++k) {
    if (!(errors[k] < tolerance / static_cast<double>(2 * errors.size())))
      wanted.push_back((knots_[k].x + knots_[k + 1].x) / 2);
  }
  return wanted;
}

std::pair<double, double> LogInterpolant::Form::at(double x) const {
  double value = differences[terms - 1];
  double basis = 1;
  for (std::size_t k = terms - 1; k-- > 0;) {
    value = differences[k] + (x - points[k]) * value;
    basis *= x - points[k];
  }
  return {value, error_rate * std::abs(basis)};
}

/// It adds the nearer and surer neighbour each time.
LogInterpolant::Form LogInterpolant::form_after(std::size_t knot, std::span<const double> differences) const {
  const double middle = (knots_[knot].x + knots_[knot + 1].x) / 2;
  const double suspect = 15 * (knots_[knot].doubt + knots_[knot + 1].doubt) + 1e-9;
  const std::size_t count = std::min(kMostPoints, knots_.size());
  Form form;
  std::array<double, kMostPoints + 1> bases;
  std::array<double, kMostPoints> sizes;
  bases[0] = 1;
  for (std::size_t n = 0, left = knot + 1, right = left; n < count; ++n) {
    const auto cost = [&](std::size_t k) {
      return std::abs(knots_[k].x - middle) * (knots_[k].doubt > suspect && n >= 2 ? 3 : 1);
    };
    form.points[n] =
        knots_[left > 0 && (right == knots_.size() || cost(left - 1) < cost(right)) ? --left : right++].x;
    form.differences[n] = differences[n * knots_.size() + left];
    sizes[n] = std::abs(form.differences[n]) * bases[n];
    bases[n + 1] = bases[n] * std::abs(middle - form.points[n]);
  }
  double least = kInf;
  for (std::size_t k = 2; k + 2 < count; ++k) {
    const double error = sizes[k] / 4 + 2 * (sizes[k + 1] + sizes[k + 2]);
    if (k > 2 && !(error < least)) continue;
    least = error;
    form.terms = k + 2;
  }
  form.error_rate = least / bases[form.terms - 1];
  return form;
}

std::pair<double, double> LogInterpolant::at(double x, std::size_t& gap) const {
  if (!(x >= knots_.front().x && x <= knots_.back().x)) return {-kInf, 0};
  while (x < knots_[gap].x) --gap;
  while (x > knots_[gap + 1].x) ++gap;
  const Knot& left = knots_[gap];
  const Knot& right = knots_[gap + 1];
  const auto [log_value, error] = forms_[gap].at(x);
  const double inherited = left.doubt + (right.doubt - left.doubt) * ((x - left.x) / (right.x - left.x));
  return {log_value, error + inherited};
}

Profile LogInterpolant::integral(double tolerance, double noise) const {
  const auto place = [this](const Knot& knot) {
    return centre_ + spread_ * (stretch_ ? stretch_->at(knot.x) : knot.x);
  };
  LineJob job{{}, {place(knots_.front()), place(knots_.back())}, tolerance};
  std::ranges::transform(knots_, std::back_inserter(job.seeds), place);
  job.most_splits = 20;
  job.roughness = 0.3;
  const auto f = [&](std::span<const double> u, double* log_values, double* errors) {
    // Until they are filled, the outputs hold each point's place before the stretch, and the log of its
    // slope.
    const std::span places(errors, u.size());
    const std::span log_slopes(log_values, u.size());
    std::ranges::transform(u, places.begin(), [this](double x) { return (x - centre_) / spread_; });
    stretch_ ? stretch_->undo(places, log_slopes) : void(std::ranges::fill(log_slopes, 0));
    for (std::size_t i = 0, gap = 0; i < u.size(); ++i) {
      const auto [log_value, error] = at(places[i], gap);
      log_values[i] = log_value - log_slopes[i];
      errors[i] = std::min(error + noise, 2.0);
    }
  };
  return integrate_line(f, job);
}

}  // namespace bayes
