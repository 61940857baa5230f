#include "runtime/infer/marginals/scrambled_values.h"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "stdlib/math/gaussian.h"
#include "stdlib/math/roots.h"
#include "stdlib/math/special.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kBins = 384;
/// The bins reach this many standard deviations, and the series is trusted to this score.
constexpr double kBinnedReach = 9;
constexpr double kFurthestScore = 3;
/// The least of several estimates of one error is, on average, too small by about this much.
constexpr double kSelectionFactor = 1.2;
constexpr std::size_t kGridPoints = 121;

double normal_density(double score) { return std::exp(-score * score / 2 - kLogSqrtTwoPi); }

/// The polynomials that are orthonormal on a grid of scores with normal weights. The grid stops short of the
/// far tails, which are noisy, hard to fit and of no use to a 95% interval.
template <std::size_t N>
class Basis {
 public:
  using Values = std::array<double, N>;

  static const Basis& get() {
    static const Basis basis;
    return basis;
  }
  static double score(std::size_t j) {
    return kFurthestScore * (2 * static_cast<double>(j) / (kGridPoints - 1) - 1);
  }

  /// The polynomials, then their derivatives.
  [[nodiscard]] std::array<Values, 2> at(double x, std::size_t count = N) const {
    Values p = {1};
    Values slope = {0};
    for (std::size_t k = 0; k + 1 < count; ++k) {
      p[k + 1] = (x * p[k] - (k > 0 ? links_[k] * p[k - 1] : 0)) / links_[k + 1];
      slope[k + 1] = (p[k] + x * slope[k] - (k > 0 ? links_[k] * slope[k - 1] : 0)) / links_[k + 1];
    }
    return {p, slope};
  }

  /// What the value at each grid point adds to each coefficient.
  std::array<Values, kGridPoints> projection = {};

 private:
  Basis() {
    std::array<double, kGridPoints> weights{};
    for (std::size_t j = 0; j < kGridPoints; ++j) weights[j] = normal_density(score(j));
    const double total = std::reduce(weights.begin(), weights.end());
    for (std::size_t k = 1; k < N; ++k) {
      links_[k] = 1;
      double squares = 0;
      for (std::size_t j = 0; j < kGridPoints; ++j)
        squares += weights[j] / total * std::pow(at(score(j), k + 1)[0][k], 2);
      links_[k] = std::sqrt(squares);
    }
    for (std::size_t j = 0; j < kGridPoints; ++j) {
      projection[j] = at(score(j))[0];
      for (double& term : projection[j]) term *= weights[j] / total;
    }
  }

  Values links_ = {};
};

double normal_below(double score) { return std::erfc(-score / std::sqrt(2.0)) / 2; }

}  // namespace

ScrambledValues::ScrambledValues(std::shared_ptr<const Nodes> nodes, std::vector<double> values, double noise,
                                 const std::optional<Control>& control, bool has_atoms)
    : nodes_(std::move(nodes)),
      values_(std::move(values)),
      noise_(noise),
      effective_size_(effective_size(nodes_->weights)) {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (nodes_->weights[i] == 0 && !std::isfinite(values_[i])) values_[i] = 0;
    if (std::isnan(values_[i]))
      throw Refusal("this quantity is undefined for some values that the unknowns may take");
  }
  bin(control, has_atoms);
  if (below_.empty()) return;
  if (expand()) choose_order();
}

double ScrambledValues::bound(const std::array<double, kScrambles>& deviations) const {
  return nodes_->class_error(deviations, 1);
}

void ScrambledValues::bin(const std::optional<Control>& control, bool has_atoms) {
  const std::vector<double>& weights = nodes_->weights;
  double centre = std::transform_reduce(values_.begin(), values_.end(), weights.begin(), 0.0);
  double squares = 0;
  double distances = 0;
#pragma omp simd reduction(+ : squares, distances)
  for (std::size_t i = 0; i < values_.size(); ++i) {
    squares += weights[i] * (values_[i] - centre) * (values_[i] - centre);
    distances += weights[i] * std::abs(values_[i] - centre);
  }
  spread_ = std::sqrt(squares);
  if (has_atoms || !(spread_ < 1.7 * distances)) {
    const double range = counted_quantile(0.75).value - counted_quantile(0.25).value;
    if (!(spread_ < 5 * range)) spread_ = range > 0 ? range : spread_;
    return;
  }
  bin_width_ = 2 * kBinnedReach * spread_ / kBins;
  first_edge_ = centre - kBinnedReach * spread_ + bin_width_ / 2;
  below_deviations_.resize(kBins + 2);
  // Sharing a value between two neighbouring bins keeps the estimate continuous in it.
  const auto share = [first = first_edge_, unit = 1 / bin_width_](double value, double weight,
                                                                  const auto& add) {
    const double place = std::clamp((value - first) * unit + 0.5, 0.0, static_cast<double>(kBins));
    const auto b = static_cast<int>(place);
    const double upper_part = weight * (place - static_cast<double>(b));
    add(b, weight - upper_part);
    add(b + 1, upper_part);
  };

  std::array<double, kScrambles> totals{};
  for (std::size_t c = 0, i = 0; c < kScrambles; ++c) {
    std::array<double, kBins + 2> own{};
    double total = 0;
    for (; i < nodes_->class_ends[c]; ++i) {
      const double excess = control ? weights[i] - nodes_->baseline[i] : weights[i];
      share(values_[i], excess, [&](std::size_t b, double part) { own[b] += part; });
      total += excess;
    }
    totals[c] = total;
    for (std::size_t b = 0; b < own.size(); ++b) below_deviations_[b][c] = own[b];
  }
  below_.resize(kBins + 2);
  for (std::size_t i = 0; control && i < control->values.size(); ++i) {
    share(control->values[i], control->weights[i], [&](std::size_t b, double part) { below_[b] += part; });
  }
  std::partial_sum(below_.begin(), below_.end(), below_.begin());
  std::array<double, kScrambles> running{};
  for (std::size_t b = 0; b < below_.size(); ++b) {
    auto& bin = below_deviations_[b];
    std::transform(running.begin(), running.end(), bin.begin(), running.begin(), std::plus<>());
    const double sampled = std::reduce(running.begin(), running.end());
    below_[b] += sampled;
    for (std::size_t c = 0; c < kScrambles; ++c)
      bin[c] = running[c] - below_[b] * totals[c] - (control ? sampled / kScrambles : 0);
  }
}

double ScrambledValues::place_of(double p) const {
  const std::size_t b =
      std::partition_point(below_.begin(), below_.end(), [p](double below) { return below < p; }) -
      below_.begin();
  return b < 2 || b >= kBins ? kNaN : static_cast<double>(b) - (below_[b] - p) / (below_[b] - below_[b - 1]);
}

bool ScrambledValues::expand() {
  constexpr std::size_t kSlopeReach = 6;
  using Polynomials = Basis<kTerms>;
  std::array<double, kGridPoints> places{};
  for (std::size_t j = 0; j < kGridPoints; ++j) {
    places[j] = place_of(normal_below(Polynomials::score(j)));
    if (std::isnan(places[j])) return false;
  }
  for (std::size_t j = 0; j < kGridPoints; ++j) {
    const std::size_t from = std::max(j, kSlopeReach) - kSlopeReach;
    const std::size_t to = std::min(j + kSlopeReach, kGridPoints - 1);
    const double slope =
        bin_width_ * (places[to] - places[from]) / (Polynomials::score(to) - Polynomials::score(from));
    // Binning and interpolating spread each value by a variance of a third of the width squared.
    const double x = first_edge_ + bin_width_ * places[j] -
                     Polynomials::score(j) * bin_width_ * bin_width_ / (6 * std::max(slope, bin_width_));
    const double shift = -slope / normal_density(Polynomials::score(j));
    const Series& projection = Polynomials::get().projection[j];
    const auto b = static_cast<std::size_t>(places[j]);
    const double part = places[j] - static_cast<double>(b);
    for (std::size_t k = 0; k < kTerms; ++k) coefficients_[k] += projection[k] * x;
    for (std::size_t c = 0; c < kScrambles; ++c) {
      const double moved =
          shift * ((1 - part) * below_deviations_[b][c] + part * below_deviations_[b + 1][c]);
      for (std::size_t k = 0; k < kTerms; ++k) deviations_[c][k] += projection[k] * moved;
    }
  }
  return true;
}

Estimate ScrambledValues::series(std::size_t order, double score, bool derivative) const {
  const Series basis = Basis<kTerms>::get().at(score)[derivative ? 1 : 0];
  const auto total = [&](const Series& terms) {
    return std::inner_product(terms.begin(), terms.begin() + order + 1, basis.begin(), 0.0);
  };
  std::array<double, kScrambles> deviations{};
  std::transform(deviations_.begin(), deviations_.end(), deviations.begin(), total);
  const double next = coefficients_[order + 1] * basis[order + 1];
  const double after_next = coefficients_[order + 2] * basis[order + 2];
  // The polynomials oscillate, so the terms beyond are judged by their size, not by their value at this
  // score.
  const double envelope = 0.25 * std::exp(score * score / 4) *
                          std::hypot(coefficients_[order + 1], coefficients_[order + 2]) *
                          (derivative ? 3 : 1);
  // The bins' blur is corrected only on average, which shows when a control leaves little else.
  const double blur = bin_width_ * bin_width_ / (6 * spread_);
  return {total(coefficients_),
          std::hypot(kSelectionFactor * bound(deviations), std::abs(next) + std::abs(after_next) + envelope,
                     blur) +
              2 * noise_ * spread_,
          nodes_->log_integral.dimension};
}

void ScrambledValues::choose_order() {
  constexpr std::array kChecked = {0.005, 0.025, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.975, 0.995};
  std::array<std::optional<Estimate>, kChecked.size()> counted;
  std::transform(kChecked.begin(), kChecked.end(), counted.begin(),
                 [&](double p) { return binned_quantile(p); });
  double least = kInf;
  for (std::size_t order = 2; order + 2 < kTerms; ++order) {
    const double error = series(order, -1.96).error + series(order, 1.96).error;
    bool agrees = error < least;
    for (std::size_t i = 0; i < kChecked.size() && agrees; ++i) {
      const Estimate smooth = series(order, normal_quantile(kChecked[i]));
      agrees = counted[i] && std::abs(smooth.value - counted[i]->value) <= counted[i]->error + smooth.error;
    }
    for (int step = -8; step <= 8 && agrees; ++step)
      agrees = series(order, kFurthestScore * step / 8, true).value > 0;
    if (agrees) std::tie(order_, least) = std::pair(order, error);
  }
}

std::optional<Estimate> ScrambledValues::binned_quantile(double p) const {
  const double middle = place_of(p);
  if (std::isnan(middle)) return std::nullopt;
  const double error = bound(below_deviations_[static_cast<std::size_t>(std::lround(middle))]);
  const double bins = (place_of(p + error) - place_of(p - error)) / 2 + 0.03;
  return std::isnan(bins) ? std::nullopt
                          : std::optional(Estimate{first_edge_ + bin_width_ * middle, bin_width_ * bins});
}

Estimate ScrambledValues::counted_below(double x) const {
  std::array<double, kScrambles> below{};
  std::array<double, kScrambles> totals{};
  for (std::size_t c = 0, i = 0; c < kScrambles; ++c) {
    for (; i < nodes_->class_ends[c]; ++i) {
      below[c] += values_[i] <= x ? nodes_->weights[i] : 0;
      totals[c] += nodes_->weights[i];
    }
  }
  const double total = std::min(std::reduce(below.begin(), below.end()), 1.0);
  for (std::size_t c = 0; c < kScrambles; ++c) below[c] -= total * totals[c];
  // Among n points, a region with probability below 7 / n may not show at all.
  return {total, std::max(bound(below), 7 / effective_size_) + 2 * noise_ * std::min(total, 1 - total),
          nodes_->log_integral.dimension};
}

Estimate ScrambledValues::counted_quantile(double p) const {
  sorted_once_([&] {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (nodes_->weights[i] > 0) sorted_.emplace_back(values_[i], nodes_->weights[i]);
    }
    boost::sort::pdqsort_branchless(sorted_.begin(), sorted_.end(),
                                    [](const auto& a, const auto& b) { return a.first < b.first; });
    for (std::size_t i = 1; i < sorted_.size(); ++i) sorted_[i].second += sorted_[i - 1].second;
  });
  const auto at = [&](double q) {
    return std::partition_point(sorted_.begin(), sorted_.end() - 1,
                                [q](const auto& each) { return each.second < q; })
        ->first;
  };
  const double x = at(p);
  const Estimate below = counted_below(x);
  const bool is_beyond = p - below.error <= 0 || p + below.error >= 1;
  return {x, is_beyond ? kInf : std::max(at(p + below.error) - x, x - at(p - below.error)), below.dimension};
}

Estimate ScrambledValues::quantile(double p) const {
  const double score = normal_quantile(p);
  if (!is_smooth() || std::abs(score) > kFurthestScore - 0.3) return counted_quantile(p);
  const Estimate smooth = series(order_, score);
  const auto binned = binned_quantile(p);
  return binned && binned->error < 0.7 * smooth.error
             ? Estimate{binned->value, kSelectionFactor * binned->error + 2 * noise_ * spread_,
                        smooth.dimension}
             : smooth;
}

std::optional<double> ScrambledValues::score_of(double x) const {
  if (!is_smooth()) return std::nullopt;
  const auto excess = [&](double score) {
    const Series basis = Basis<kTerms>::get().at(score)[0];
    return std::inner_product(basis.begin(), basis.begin() + order_ + 1, coefficients_.begin(), -x);
  };
  const Bracket range{-kFurthestScore, kFurthestScore, excess(-kFurthestScore), excess(kFurthestScore)};
  return range.f_lower < 0 && range.f_upper > 0 ? std::optional(find_root(excess, range, 1e-12).root())
                                                : std::nullopt;
}

Tails ScrambledValues::tails(double x) const {
  const auto score = score_of(x);
  if (!score) return {counted_below(x), Estimate{1} - counted_below(x)};
  const Estimate place = series(order_, *score);
  const double error = place.error * normal_density(*score) / series(order_, *score, true).value;
  const auto below = [&](double z) { return Estimate{normal_below(z), error, place.dimension}; };
  return {below(*score), below(-*score)};
}

Estimate ScrambledValues::density(double x) const {
  if (const auto score = score_of(x)) {
    const Estimate slope = series(order_, *score, true);
    Estimate value = Estimate{normal_density(*score)} / slope;
    value.error += value.value * std::abs(*score) * series(order_, *score).error / slope.value;
    return value;
  }
  // A kernel estimate. Its bias is a third of its difference from one twice as wide.
  const auto smoothed = [&](double width) {
    std::vector<double> kernel(values_.size());
    for (std::size_t i = 0; i < kernel.size(); ++i)
      kernel[i] = std::abs(values_[i] - x) < 6 * width ? normal_density((values_[i] - x) / width) / width : 0;
    return nodes_->average(kernel).mean;
  };
  const double width = 0.4 * spread_ * std::pow(effective_size_, -0.2);
  Estimate value = smoothed(width);
  value.error += std::abs(smoothed(2 * width).value - value.value) + 1 / (effective_size_ * width);
  return value;
}

}  // namespace bayes
