#include "runtime/quadrature/short_sum.h"

#include <numeric>

#include "runtime/quadrature/nodes.h"

namespace bayes {
namespace {

/// Where the distant terms are, in lengths of the run that is added up.
constexpr std::array kDistances = {1.2,  1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0,
                                   50.0, 1e2, 3e2, 1e3, 1e4, 1e5, 1e7,  1e9};
constexpr double kLogNegligible = -40;

}  // namespace

std::optional<double> short_sum(const Integrand& f, std::span<const double> fixed, double lower,
                                double upper) {
  if (!(std::abs(lower) < 1e6) || upper < kInf || f.is_irregular()) return std::nullopt;
  // A narrow peak could hide at a landmark.
  const std::vector<double> landmarks = f.landmarks(fixed.size()).find(fixed);
  for (const std::size_t run : {48, 240}) {
    const auto length = static_cast<double>(run);
    if (!landmarks.empty() && landmarks.back() > lower + length) continue;
    const std::size_t count = run + kDistances.size();
    std::vector<double> points;
    points.reserve((fixed.size() + 1) * count);
    for (const double x : fixed) points.insert(points.end(), count, x);
    for (double k = 0; k < length; ++k) points.push_back(lower + k);
    for (const double distance : kDistances) points.push_back(lower + std::round(distance * length));
    std::vector<double> logs(count);
    f(points.data(), count, logs.data());
    const std::span terms = std::span(logs).first(run);
    const double floor = largest(terms) + kLogNegligible;
    // Each bounds those up to the next.
    bool has_faded = std::isfinite(floor);
    for (std::size_t k = 0; k < kDistances.size() && has_faded; ++k)
      has_faded =
          logs[run + k] <= logs[run + k - 1] && logs[run + k - 1] + std::log(kDistances[k] * length) < floor;
    if (has_faded) return normalise_logs(terms);
  }
  return std::nullopt;
}

}  // namespace bayes
