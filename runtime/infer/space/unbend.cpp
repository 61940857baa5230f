#include "runtime/infer/space/unbend.h"

namespace bayes {

std::vector<bool> bending_axes(const Chart& chart, const Integrand& integrand, const Peak& peak) {
  constexpr double kReach = 1.5;
  constexpr double kLeastGain = 1.5;
  const std::size_t n = peak.point.size();
  std::vector<bool> bends(n);
  for (std::size_t j = 0; j < n; ++j) {
    const Scale scale = chart.scales[j].value_or(Scale{});
    if (scale.lower == -kInf && scale.upper == kInf) continue;
    const double start = peak.point[j];
    const double variance = peak.covariance[j * n + j];
    double gain = 0;
    for (const double side : {-kReach, kReach}) {
      // This unknown moves to one place. The others follow its move on the axis, or in its own units.
      const double end = start + side * std::sqrt(variance);
      const auto height_after = [&](double move) {
        std::vector<double> point = peak.point;
        for (std::size_t k = 0; k < n; ++k) point[k] += move * peak.covariance[k * n + j] / variance;
        point[j] = end;
        double height = 0;
        integrand(point.data(), 1, &height);
        return std::max(height, peak.height - 100);
      };
      gain += height_after((scale.from_axis(end) - scale.from_axis(start)) / scale.slope(start)) -
              height_after(end - start);
    }
    bends[j] = gain > kLeastGain;
  }
  return bends;
}

Peak unbent(const Chart& chart, const std::vector<bool>& bends, Peak peak) {
  const std::size_t n = peak.point.size();
  for (std::size_t j = 0; j < n; ++j) {
    if (!bends[j]) continue;
    const Scale& scale = chart.scales[j].value();
    const double slope = scale.slope(peak.point[j]);
    peak.point[j] = scale.from_axis(peak.point[j]);
    peak.height -= std::log(slope);
    for (std::size_t k = 0; k < n; ++k) {
      peak.covariance[j * n + k] *= slope;
      peak.covariance[k * n + j] *= slope;
    }
  }
  return peak;
}

}  // namespace bayes
