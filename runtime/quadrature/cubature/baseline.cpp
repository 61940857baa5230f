#include "runtime/quadrature/cubature/baseline.h"

#include <numbers>
#include <numeric>

#include "runtime/quadrature/cubature/cubic.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// In standard deviations.
constexpr double kReach = 6.5;

}  // namespace

/// Given the driver, another coordinate is normal, times a series in its score.
struct Baseline::Part {
  double weight;
  double mean;
  double sd;
  Tilt::Series tilt;
};

Baseline::Baseline(Proposal reference, const Spine* spine, Sampled pilot, std::span<const double> weights)
    : reference_(std::move(reference)), spine_(spine) {
  const std::size_t count = weights.size();
  std::vector<double> scaled(weights.begin(), weights.end());
  for (double& weight : scaled) weight *= static_cast<double>(count);
  if (count >= Tilt::points_for(pilot.points.size() / count)) {
    const auto [normals, plain] = ratios(pilot);
    tilt_.emplace(normals, plain, scaled);
  }
  std::vector<double> own(count);
  weigh(pilot, own.data());
  for (std::size_t i = 0; i < count; ++i) unexplained_ += std::pow(scaled[i] - own[i], 2);
  unexplained_ /= std::inner_product(scaled.begin(), scaled.end(), scaled.begin(), 0.0);
}

Proposal::Standardised Baseline::ratios(Sampled sampled) const {
  Proposal::Standardised result = reference_.standardised(sampled.points);
  std::ranges::transform(result.densities, sampled.log_densities, result.densities.begin(), std::minus<>());
  apply_in_place(Op::Exp, result.densities);
  return result;
}

void Baseline::weigh(Sampled sampled, double* weights) const {
  const auto [normals, plain] = ratios(sampled);
  std::fill_n(weights, plain.size(), 0.0);
  if (tilt_) tilt_->evaluate(normals.data(), plain.size(), weights);
  for (std::size_t i = 0; i < plain.size(); ++i) weights[i] = plain[i] > 0 ? plain[i] * (1 + weights[i]) : 0;
}

const Control* Baseline::along(std::size_t axis) const {
  std::unique_lock lock(lock_);
  if (!controls_.contains(axis)) {
    lock.unlock();
    std::optional<Control> made = spine_ == nullptr ? along_own(axis)
                                  : axis == spine_->driver()
                                      ? along_own(0)
                                      : mixture_of(parts_of(axis < spine_->driver() ? axis : axis - 1));
    lock.lock();
    controls_.try_emplace(axis, std::move(made));
  }
  const std::optional<Control>& control = controls_.at(axis);
  return control ? &*control : nullptr;
}

Control Baseline::along_own(std::size_t axis) const {
  constexpr std::size_t kPoints = 1500;
  constexpr double kStep = 2 * kReach / (kPoints - 1);
  const auto [unit, sd] = reference_.direction(axis);
  const Tilt::Series series = tilt_ ? tilt_->along(unit) : Tilt::Series{};
  Control control;
  for (std::size_t i = 0; i < kPoints; ++i) {
    const double score = control.scores.emplace_back(kStep * static_cast<double>(i) - kReach);
    const double value = reference_.warp(axis).at(sd * score).first;
    control.values.push_back(spine_ != nullptr ? spine_->place_at(value) : value);
    control.weights.push_back(-score * score / 2 - kLogSqrtTwoPi);
  }
  apply_in_place(Op::Exp, control.weights);
  for (std::size_t i = 0; i < kPoints; ++i)
    control.weights[i] *= kStep * (1 + Tilt::sum(series, control.scores[i]));
  return control;
}

// Two Gauss points between each pair of the spine's cuts.
std::vector<Baseline::Part> Baseline::parts_of(std::size_t follower) const {
  const Warp& lead = reference_.warp(0);
  const double lead_sd = lead.slope * reference_.factor()[0];
  std::vector<double> cuts = spine_->cuts();
  for (const double beyond : {0.5, 0.5, 0.5, 1.0}) {
    cuts.insert(cuts.begin(), cuts.front() - beyond);
    cuts.push_back(cuts.back() + beyond);
  }
  std::vector<Part> parts;
  for (std::size_t k = 0; k + 1 < cuts.size(); ++k) {
    const double half = (cuts[k + 1] - cuts[k]) / 2;
    for (const double side : {-std::numbers::inv_sqrt3, std::numbers::inv_sqrt3}) {
      const double score = cuts[k] + half * (1 + side);
      const double first = (score - lead.centre) / lead_sd;
      if (std::abs(first) > kReach) continue;
      const CrossSection section = spine_->at(score);
      const std::size_t n = section.centre.size() + 1;
      double mean = section.centre[follower];
      std::vector<double> slopes(follower + 2);
      for (std::size_t j = 1; j < slopes.size(); ++j) {
        const double entry = section.factor[follower * (n - 1) + j - 1];
        mean += entry * reference_.warp(j).centre;
        for (std::size_t l = 0; l <= j; ++l)
          slopes[l] += entry * reference_.warp(j).slope * reference_.factor()[j * n + l];
      }
      mean += slopes[0] * first;
      const double sd =
          std::sqrt(std::inner_product(slopes.begin() + 1, slopes.end(), slopes.begin() + 1, 0.0));
      for (double& slope : slopes) slope /= sd;
      parts.push_back({half / lead_sd * std::exp(-first * first / 2 - kLogSqrtTwoPi), mean, sd,
                       tilt_ ? tilt_->along(slopes, first) : Tilt::Series{}});
    }
  }
  return parts;
}

// The trapezoid rule under a sinh, made finer by interpolation.
std::optional<Control> Baseline::mixture_of(std::span<const Part> parts) {
  constexpr std::size_t kPoints = 200;
  constexpr std::size_t kFineness = 10;
  double centre = 0;
  double precision = 0;
  for (const Part& part : parts) {
    centre += part.weight * part.mean / part.sd;
    precision += part.weight / part.sd;
  }
  centre /= precision;
  const double unit = 1.5 / precision;
  std::array<double, 2> ends{};
  for (const Part& part : parts) {
    const double reach = part.sd * std::sqrt(std::max(kReach * kReach + 2 * std::log(part.weight), 0.0));
    ends = {std::min(ends[0], part.mean - reach - centre), std::max(ends[1], part.mean + reach - centre)};
  }
  const double first = std::asinh(ends[0] / unit);
  const double step = (std::asinh(ends[1] / unit) - first) / (kPoints - 1);
  std::vector<double> knots;
  std::vector<double> places;
  for (std::size_t i = 0; i < kPoints; ++i)
    places.push_back(unit * std::sinh(knots.emplace_back(first + step * static_cast<double>(i))));
  std::vector<double> plain(kPoints);
  std::vector<double> tilted(kPoints);
  std::vector<double> bells(kPoints);
  for (const Part& part : parts) {
    const auto score = [&, offset = centre - part.mean, scale = 1 / part.sd](std::size_t i) {
      return (places[i] + offset) * scale;
    };
    for (std::size_t i = 0; i < kPoints; ++i) bells[i] = -score(i) * score(i) / 2 - kLogSqrtTwoPi;
    apply_in_place(Op::Exp, bells);
    const double height = part.weight / part.sd;
    for (std::size_t i = 0; i < kPoints; ++i) {
      plain[i] += height * bells[i];
      tilted[i] += height * bells[i] * (1 + Tilt::sum(part.tilt, score(i)));
    }
  }
  double alternating = 0;
  for (std::size_t i = 0; i < kPoints; ++i) {
    const double width = step * std::hypot(unit, places[i]);
    plain[i] *= width;
    tilted[i] *= width;
    alternating = plain[i] - alternating;
  }
  if (!(std::abs(alternating) + std::abs(std::reduce(tilted.begin(), tilted.end()) - 1) < 1e-6))
    return std::nullopt;
  const std::vector<double> scores = normal_scores(plain);
  Control control;
  for (std::size_t i = 0; i <= (kPoints - 1) * kFineness; ++i) {
    const double knot = first + step * static_cast<double>(i) / kFineness;
    const Cubic cubic(knots, knot);
    control.scores.push_back(cubic.of([&](std::size_t k) { return scores[k]; }));
    control.values.push_back(centre + cubic.of([&](std::size_t k) { return places[k]; }));
    control.weights.push_back(cubic.of([&](std::size_t k) { return tilted[k]; }) / kFineness);
  }
  return control;
}

}  // namespace bayes
