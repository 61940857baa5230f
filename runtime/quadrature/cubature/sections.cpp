#include "runtime/quadrature/cubature/sections.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "stdlib/math/estimate.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// The sections end this far below the heaviest, in logarithms.
constexpr double kDepth = 20;
constexpr std::size_t kMostSections = 60;

using Offsets = std::vector<std::vector<double>>;

/// The centre, a step each way along every axis, then the same along the diagonal of every pair.
Offsets stencil(std::size_t m, bool with_pairs) {
  Offsets offsets = {std::vector<double>(m)};
  const auto add = [&](std::size_t i, std::size_t j, double length) {
    for (const double sign : {1.0, -1.0}) {
      std::vector<double>& offset = offsets.emplace_back(m);
      offset[i] = offset[j] = sign * length;
    }
  };
  for (std::size_t i = 0; i < m; ++i) add(i, i, 1);
  for (std::size_t i = 0; i < m && with_pairs; ++i) {
    for (std::size_t j = 0; j < i; ++j) add(i, j, std::numbers::sqrt2 / 2);
  }
  return offsets;
}

std::vector<double> values_on(const BatchFunction& f, std::size_t driver, const CrossSection& section,
                              const Offsets& offsets) {
  const std::size_t m = section.centre.size();
  const std::size_t count = offsets.size();
  std::vector<double> points((m + 1) * count);
  std::fill_n(&points[driver * count], count, section.place);
  for (std::size_t j = 0; j < m; ++j) {
    const double* row = &section.factor[j * m];
    for (std::size_t i = 0; i < count; ++i)
      points[(j < driver ? j : j + 1) * count + i] =
          section.centre[j] + std::inner_product(row, row + j + 1, offsets[i].begin(), 0.0);
  }
  std::vector<double> values(count);
  f(points.data(), count, values.data());
  return values;
}

/// What a peak's own Gaussian gives, so many standard deviations along the driver.
std::optional<CrossSection> section_of(const Peak& peak, std::size_t driver, double sds) {
  const std::size_t n = peak.point.size();
  const double* shared = &peak.covariance[driver * n];
  const double sd = std::sqrt(shared[driver]);
  CrossSection section{peak.point[driver] + sds * sd, {}, {}};
  Matrix covariance;
  for (std::size_t j = 0; j < n; ++j) {
    if (j == driver) continue;
    section.centre.push_back(peak.point[j] + sds * shared[j] / sd);
    for (std::size_t k = 0; k < n; ++k) {
      if (k != driver)
        covariance.push_back(peak.covariance[j * n + k] - shared[j] * shared[k] / shared[driver]);
    }
  }
  auto factor = cholesky(covariance, n - 1);
  if (!factor) return std::nullopt;
  section.factor = std::move(*factor);
  return section;
}

/// One step of Newton's method, on differences over a whole standard deviation, which follow the mean of a
/// skewed density better than its mode.
std::optional<CrossSection> improved(const CrossSection& section, std::span<const double> values) {
  constexpr double kLeastCurvature = 0.2;
  constexpr double kLongestStep = 4;
  const std::size_t m = section.centre.size();
  const auto bend = [&](std::size_t pair) {
    return 2 * values[0] - values[1 + 2 * pair] - values[2 + 2 * pair];
  };
  Matrix curvature(m * m);
  for (std::size_t i = 0, pair = m; i < m; ++i) {
    curvature[i * m + i] = bend(i);
    for (std::size_t j = 0; j < i; ++j)
      curvature[i * m + j] = curvature[j * m + i] = bend(pair++) - (bend(i) + bend(j)) / 2;
  }
  const Eigensystem system = eigensystem(curvature, m);
  Matrix covariance(m * m);
  for (std::size_t k = 0; k < m * m * m; ++k) {
    const std::size_t axis = k % m;
    covariance[k / m] += system.vectors[k / m / m * m + axis] * system.vectors[k / m % m * m + axis] /
                         std::max(system.values[axis], kLeastCurvature);
  }
  const auto scaling = cholesky(covariance, m);
  if (!scaling) return std::nullopt;
  std::vector<double> slopes(m);
  for (std::size_t i = 0; i < m; ++i) slopes[i] = (values[1 + 2 * i] - values[2 + 2 * i]) / 2;
  std::vector<double> step(m);
  for (std::size_t i = 0; i < m; ++i)
    step[i] = std::inner_product(slopes.begin(), slopes.end(), &covariance[i * m], 0.0);
  const double rise = std::inner_product(slopes.begin(), slopes.end(), step.begin(), 0.0);
  const double share = std::min(1.0, kLongestStep / std::sqrt(rise));
  CrossSection next{section.place, section.centre, Matrix(m * m), values[0] + rise / 2};
  for (std::size_t i = 0; i < m; ++i) {
    for (std::size_t k = 0; k <= i; ++k) {
      const double entry = section.factor[i * m + k];
      next.centre[i] += entry * share * step[k];
      for (std::size_t j = 0; j <= k; ++j) next.factor[i * m + j] += entry * (*scaling)[k * m + j];
    }
    next.log_mass += std::log(next.factor[i * m + i]);
  }
  return next;
}

class Tracer {
 public:
  Tracer(const BatchFunction& f, std::span<const Peak> peaks, std::size_t driver)
      : f_(f), peaks_(peaks), driver_(driver), offsets_(stencil(peaks[0].point.size() - 1, true)) {}

  std::vector<CrossSection> trace() {
    const auto guess = section_of(peaks_[0], driver_, 0);
    const auto start = guess ? settled(*guess) : std::nullopt;
    if (!start) return {};
    constexpr double kLeastNanoseconds = 5e4;
    std::array<std::vector<CrossSection>, 2> sides;
    parallel_for(
        2, [&](std::size_t side) { sides[side] = follow(*start, side == 0 ? -1 : 1); }, kLeastNanoseconds);
    std::vector<CrossSection> all(sides[0].rbegin(), sides[0].rend());
    const std::vector<CrossSection>& upper = sides[1];
    all.insert(all.end(), upper.begin() + 1, upper.end());
    const double heaviest = std::ranges::max_element(all, {}, &CrossSection::log_mass)->log_mass;
    const bool has_tails = std::max(all.front().log_mass, all.back().log_mass) < heaviest - kDepth / 3;
    const auto is_passed = [&](const Peak& peak) {
      const CrossSection& nearest = *std::ranges::min_element(
          all, {}, [&](const CrossSection& s) { return std::abs(s.place - peak.point[driver_]); });
      const auto own = section_of(peak, driver_, 0);
      return !peak.converged || (own && nearest.change_to(*own) < 2);
    };
    return has_tails && all.size() >= 4 && std::ranges::all_of(peaks_.subspan(1), is_passed)
               ? all
               : std::vector<CrossSection>{};
  }

 private:
  [[nodiscard]] std::optional<CrossSection> settled(CrossSection section) const {
    constexpr int kMostSteps = 8;
    for (int step = 0; step < kMostSteps; ++step) {
      const std::vector<double> values = values_on(f_, driver_, section, offsets_);
      auto next =
          std::isfinite(std::reduce(values.begin(), values.end())) ? improved(section, values) : std::nullopt;
      if (!next || next->change_to(section) < 0.35) return next;
      section = std::move(*next);
    }
    return std::nullopt;
  }

  /// Outwards from the start, in steps that grow while the sections change as the last ones foretell.
  std::vector<CrossSection> follow(const CrossSection& start, double direction) const {
    double heaviest = start.log_mass;
    const std::size_t n = peaks_[0].point.size();
    double step = 0.7 * direction * std::sqrt(peaks_[0].covariance[driver_ * (n + 1)]);
    std::vector<CrossSection> found = {start};
    CrossSection behind = section_of(peaks_[0], driver_, -direction).value();
    for (int failures = 0; found.size() < kMostSections && failures < 3;) {
      const CrossSection& last = found.back();
      const double ratio = step / (last.place - behind.place);
      CrossSection guess = last;
      guess.place += step;
      for (std::size_t j = 0; j + 1 < n; ++j) guess.centre[j] += ratio * (last.centre[j] - behind.centre[j]);
      std::optional<CrossSection> next = settled(guess);
      const double depth = heaviest - last.log_mass;
      if (!next || last.log_mass - next->log_mass > 5 + depth) {
        step /= 2.5;
        ++failures;
        continue;
      }
      const double foretold =
          last.log_mass + (found.size() > 1 ? ratio * (last.log_mass - behind.log_mass) : 0);
      const double surprise =
          (std::abs(next->log_mass - foretold) + 1.5 * next->change_to(guess)) / (1 + depth / 2);
      step *= std::clamp(std::sqrt(0.6 / surprise), 0.6, 1.6);
      heaviest = std::max(heaviest, next->log_mass);
      const auto is_ahead = [&](const Peak& peak) {
        return peak.converged && (peak.point[driver_] - next->place) * direction > 0;
      };
      const bool is_done = next->log_mass < heaviest - kDepth && std::ranges::none_of(peaks_, is_ahead);
      behind = last;
      found.push_back(std::move(*next));
      if (is_done) break;
    }
    return found;
  }

  const BatchFunction& f_;
  std::span<const Peak> peaks_;
  std::size_t driver_;
  Offsets offsets_;
};

}  // namespace

double CrossSection::change_to(const CrossSection& other) const {
  const std::size_t m = centre.size();
  std::vector<double> moves(m);
  double most = 0;
  for (std::size_t j = 0; j < m; ++j) {
    const double* row = &factor[j * m];
    moves[j] = (other.centre[j] - centre[j] - std::inner_product(row, row + j, moves.begin(), 0.0)) / row[j];
    most = std::max({most, std::abs(moves[j]), std::abs(std::log(other.factor[j * m + j] / row[j]))});
  }
  return most;
}

std::optional<std::size_t> find_driver(const BatchFunction& f, std::span<const Peak> peaks) {
  constexpr double kReach = 1.5;
  const std::size_t n = peaks[0].point.size();
  const Offsets offsets = stencil(n - 1, false);
  std::optional<std::size_t> best;
  double most = 0.1;
  for (std::size_t driver = 0; driver < n; ++driver) {
    double change = 0;
    for (const Peak& peak : peaks) {
      const auto low = section_of(peak, driver, -kReach);
      const auto high = section_of(peak, driver, kReach);
      if (!low || !high) continue;
      const std::vector<double> below = values_on(f, driver, *low, offsets);
      const std::vector<double> above = values_on(f, driver, *high, offsets);
      for (std::size_t i = 1; i < offsets.size(); i += 2) {
        const double ratio =
            (2 * below[0] - below[i] - below[i + 1]) / (2 * above[0] - above[i] - above[i + 1]);
        change += std::isfinite(ratio) && ratio > 0 ? std::pow(std::log(ratio), 2) : 0;
      }
    }
    if (change > most) std::tie(best, most) = std::pair(driver, change);
  }
  return best;
}

std::vector<CrossSection> sections_along(const BatchFunction& f, std::span<const Peak> peaks,
                                         std::size_t driver) {
  return Tracer(f, peaks, driver).trace();
}

}  // namespace bayes
