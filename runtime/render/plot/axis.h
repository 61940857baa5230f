#pragma once

// What the terminal's plots and the SVG ones share: ranges, ticks and contour levels.

#include <array>
#include <span>
#include <string>
#include <vector>

#include "bayes/figure.h"

namespace bayes::render {

/// Never empty.
struct Range {
  double lower = 0;
  double upper = 1;

  /// 0 at the lower end and 1 at the upper.
  [[nodiscard]] double share(double x) const { return (x / 2 - lower / 2) / (upper / 2 - lower / 2); }
  [[nodiscard]] double at(double share) const { return lower * (1 - share) + upper * share; }
};

struct Tick {
  double value;
  std::string label;
};

Range x_range(const Figure& figure);
Range y_range(const Figure& figure);

/// At most `most` round values. `whole` allows only integers.
std::vector<Tick> ticks(const Range& range, int most, bool whole = false);
/// The most ticks whose labels fit side by side in so many columns of text.
std::vector<Tick> x_ticks(const Figure& figure, const Range& range, int columns);

/// In the units of x.
double bar_width(const Figure::Series& series);
bool is_shaded(const Figure::Series& series, double x);
/// By linear interpolation; NaN outside the series.
double height_at(const Figure::Series& series, double x);

/// The shares of the mass that the contours of a joint density enclose, outermost first.
inline constexpr std::array kContourPercents = {99, 95, 80, 50};
/// The density at each of those contours.
std::array<double, kContourPercents.size()> contour_levels(const Figure::Grid& grid);

}  // namespace bayes::render
