#include "runtime/render/plot/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>

#include "runtime/render/characters.h"

namespace bayes::render {
namespace {

using Shape = Figure::Series::Shape;
using Role = Figure::Series::Role;

constexpr int kLongestCategory = 16;

/// The smallest range that holds some values.
class Extent {
 public:
  void include(double x) {
    if (!std::isfinite(x)) return;
    lower_ = std::min(lower_, x);
    upper_ = std::max(upper_, x);
  }

  /// With a margin, as a share of the width, on each side.
  [[nodiscard]] Range range(double margin = 0) const {
    if (lower_ > upper_) return {};
    const double size = std::max(std::abs(lower_), std::abs(upper_));
    const double least = std::max(size * 1e-14, 1e-305);
    const double width = upper_ / 2 - lower_ / 2;
    const double extra =
        width == 0 ? std::max(size * 0.05, 0.5) : std::max(2 * margin * width, least - width);
    constexpr double kLargest = std::numeric_limits<double>::max();
    return {std::max(lower_ - extra, -kLargest), std::min(upper_ + extra, kLargest)};
  }

 private:
  double lower_ = std::numeric_limits<double>::infinity();
  double upper_ = -std::numeric_limits<double>::infinity();
};

/// All the labels of an axis end at the step's decimal place.
std::string tick_label(double value, int step_place, const Range& range) {
  const int size =
      static_cast<int>(std::floor(std::log10(std::max(std::abs(range.lower), std::abs(range.upper)))));
  if (value == 0) return "0";
  const bool plain = size >= -4 && (size < 6 || step_place < 3);
  if (plain) return fmt::format("{:.{}f}", value, std::max(-step_place, 0));
  const int place = static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-9));
  const std::string text = fmt::format("{:.{}e}", value, std::max(place - step_place, 0));
  const std::size_t e = text.find('e');
  return fmt::format("{}e{}", text.substr(0, e), std::strtol(&text[e + 1], nullptr, 10));
}

bool has_whole_bars(const Figure& figure) {
  return !figure.series.empty() && std::ranges::all_of(figure.series, [](const Figure::Series& series) {
    return series.shape != Shape::Curve &&
           std::ranges::all_of(series.x, [](double x) { return x == std::floor(x); });
  });
}

/// A density or a bar stands on zero, but a curve such as coverage that stays far above it is shown close up.
std::optional<Range> close_up(const Figure& figure) {
  if (figure.y_label == "density") return std::nullopt;
  Extent extent;
  for (const Figure::Series& series : figure.series) {
    if (series.shape == Shape::Bars || !series.shaded.empty()) return std::nullopt;
    for (const double y : series.y) extent.include(y);
  }
  const Range range = extent.range(0.08);
  return range.lower > range.upper / 2 && range.upper - range.lower > 1e-6 * range.upper
             ? std::optional(range)
             : std::nullopt;
}

std::vector<Tick> category_ticks(const std::vector<std::string>& categories, int columns) {
  constexpr int kNarrowest = 5;
  const int count = static_cast<int>(categories.size());
  const int stride = (count * (kNarrowest + 1) - 1) / columns + 1;
  const int room = std::clamp(columns * stride / count - 1, kNarrowest, 2 * kLongestCategory);
  std::vector<Tick> marks;
  for (int i = 0; i < count; i += stride)
    marks.push_back({i + 1.0, shortened(printable(categories[i]), room)});
  return marks;
}

}  // namespace

Range x_range(const Figure& figure) {
  Extent extent;
  bool marks_at_edges = !figure.forest.empty();
  for (const Figure::Series& series : figure.series) {
    if (series.x.empty()) continue;
    const double half_bar = series.shape == Shape::Bars ? bar_width(series) * 0.6 : 0;
    extent.include(series.x.front() - half_bar);
    extent.include(series.x.back() + half_bar);
    marks_at_edges = marks_at_edges || series.shape == Shape::Points;
  }
  for (const Figure::ForestRow& row : figure.forest) {
    for (const double x : {row.outer.lower, row.median, row.outer.upper}) extent.include(x);
  }
  if (figure.grid) std::ranges::for_each(figure.grid->x, [&](double x) { extent.include(x); });
  return extent.range(marks_at_edges ? 0.03 : 0);
}

Range y_range(const Figure& figure) {
  Extent extent;
  if (figure.grid) {
    for (const double y : figure.grid->y) extent.include(y);
    return extent.range();
  }
  if (const std::optional<Range> close = close_up(figure)) return *close;
  // A prior may have a pole, so a reference may raise the top only so far.
  constexpr double kReferenceReach = 1.6;
  double top = 0;
  double reference_top = 0;
  extent.include(0);
  for (const Figure::Series& series : figure.series) {
    double& highest = series.role == Role::Reference ? reference_top : top;
    for (const double y : series.y) {
      highest = std::max(highest, y);
      if (y < 0) extent.include(y * 1.05);
    }
  }
  extent.include(1.05 * (top > 0 ? std::clamp(reference_top, top, kReferenceReach * top) : reference_top));
  return extent.range();
}

std::vector<Tick> ticks(const Range& range, int most, bool whole) {
  const double rough =
      std::max(range.upper / std::max(most, 1) - range.lower / std::max(most, 1), whole ? 1.0 : 0.0);
  if (!(rough > 0) || !std::isfinite(rough)) return {};
  for (int place = static_cast<int>(std::floor(std::log10(rough)));; ++place) {
    for (const double factor : {1.0, 2.0, 5.0}) {
      const double step = factor * std::pow(10.0, place);
      const double first = std::ceil(range.lower / step - 1e-9);
      const double count = std::floor(range.upper / step + 1e-9) - first + 1;
      if (count > std::max(most, 1)) continue;
      std::vector<Tick> marks;
      for (int i = 0; i < count && std::isfinite(step); ++i) {
        marks.push_back({(first + i) * step, tick_label((first + i) * step, place, range)});
      }
      return marks;
    }
  }
}

std::vector<Tick> x_ticks(const Figure& figure, const Range& range, int columns) {
  if (!figure.categories.empty()) return category_ticks(figure.categories, columns);
  constexpr int kMostTicks = 11;
  constexpr int kGap = 3;
  const bool whole = has_whole_bars(figure);
  for (int most = kMostTicks;; --most) {
    std::vector<Tick> marks = ticks(range, most, whole);
    if (marks.size() < 2) return marks;
    const double room = (range.share(marks[1].value) - range.share(marks[0].value)) * columns;
    if (std::ranges::all_of(marks, [&](const Tick& mark) { return width_of(mark.label) + kGap <= room; }))
      return marks;
  }
}

double bar_width(const Figure::Series& series) {
  if (series.bar_width > 0) return series.bar_width;
  double gap = series.x.size() > 1 ? series.x[1] - series.x[0] : 1;
  for (std::size_t i = 1; i < series.x.size(); ++i) gap = std::min(gap, series.x[i] - series.x[i - 1]);
  return 0.8 * gap;
}

bool is_shaded(const Figure::Series& series, double x) {
  return std::ranges::any_of(
      series.shaded, [&](const Figure::Interval& piece) { return piece.lower <= x && x <= piece.upper; });
}

double height_at(const Figure::Series& series, double x) {
  const std::size_t right = std::ranges::lower_bound(series.x, x) - series.x.begin();
  if (right < series.x.size() && series.x[right] == x) return series.y[right];
  if (right == 0 || right == series.x.size()) return std::numeric_limits<double>::quiet_NaN();
  return std::lerp(series.y[right - 1], series.y[right],
                   Range{series.x[right - 1], series.x[right]}.share(x));
}

std::array<double, kContourPercents.size()> contour_levels(const Figure::Grid& grid) {
  std::vector<double> heights = grid.density;
  std::erase_if(heights, [](double height) { return !(height > 0) || std::isinf(height); });
  std::array<double, kContourPercents.size()> levels{};
  levels.fill(std::numeric_limits<double>::infinity());
  if (heights.empty()) return levels;
  std::ranges::sort(heights, std::greater());
  std::vector<double> mass(heights.size());
  std::partial_sum(heights.begin(), heights.end(), mass.begin());
  std::ranges::transform(kContourPercents, levels.begin(), [&](int percent) {
    return heights[std::ranges::lower_bound(mass, mass.back() / 100 * percent) - mass.begin()];
  });
  return levels;
}

}  // namespace bayes::render
