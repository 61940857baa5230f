#include "stdlib/distributions/likely_counts.h"

#include <numeric>

#include "stdlib/math/roots.h"

namespace bayes {

std::optional<std::vector<double>> likely_counts(const Distribution& law, double middle, double log_cut) {
  constexpr double kMostValues = 100'000;
  constexpr double kShortRun = 1000;
  double first = law.bounds().lower;
  double last = law.bounds().upper;
  if (last - first > kShortRun) {
    middle = std::round(middle);
    const auto is_reached = [&](double k) { return law.log_cdf(k).value() > log_cut; };
    const auto is_passed = [&](double k) { return law.log_sf(k).value() < log_cut; };
    if (!(std::abs(middle) < 1e15 && law.log_pdf(middle + kMostValues).value() < log_cut))
      return std::nullopt;
    first = first_integer(is_reached, middle, std::max(first, middle - kMostValues), middle);
    last = first_integer(is_passed, middle, middle, std::min(last, middle + kMostValues));
    if (last - first >= kMostValues) return std::nullopt;
  }
  std::vector<double> counts(static_cast<std::size_t>(last - first) + 1);
  std::iota(counts.begin(), counts.end(), first);
  return counts;
}

}  // namespace bayes
