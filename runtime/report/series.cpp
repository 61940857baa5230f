#include "runtime/report/series.h"

#include <map>

#include "stdlib/sort_distinct.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

using Series = Figure::Series;

constexpr int kEvenPoints = 160;
constexpr double kMaxBars = 150;

std::vector<double> even_points(const PlotRange& window) {
  std::vector<double> points;
  for (int i = 0; i <= kEvenPoints; ++i)
    points.push_back(std::lerp(window.lower, window.upper, 1.0 * i / kEvenPoints));
  return points;
}

/// An even grid, with more points wherever the marginal has detail finer than that.
std::vector<double> curve_points(const Marginal& marginal, const PlotRange& window, const Series& style) {
  constexpr std::size_t kMaxLandmarks = 200;
  std::vector<double> points = even_points(window);
  const double spacing = points[1] - points[0];
  const std::vector<double> landmarks = marginal.landmarks();
  const std::size_t stride = 1 + landmarks.size() / kMaxLandmarks;
  for (std::size_t i = stride; i < landmarks.size(); i += stride) {
    if (landmarks[i] - landmarks[i - stride] < 2 * spacing)
      points.insert(points.end(), {landmarks[i - stride], landmarks[i]});
  }
  for (const PlotRange& shaded : style.shaded) points.insert(points.end(), {shaded.lower, shaded.upper});
  if (const std::optional<Estimate> peak = marginal.peak()) points.push_back(peak->value);
  const Bounds support = marginal.support();
  points.insert(points.end(), {support.lower - 1e-3 * spacing, support.lower, support.upper,
                               support.upper + 1e-3 * spacing});
  // Near a pole the curve would dwarf everything else.
  for (const double end : {support.lower, support.upper}) {
    const double inwards = end == support.lower ? spacing : -spacing;
    if (!std::isfinite(end) ||
        !(marginal.density(end + 1e-9 * inwards).value > 2 * marginal.density(end + 1e-6 * inwards).value))
      continue;
    std::erase_if(points, [&](double x) { return std::abs(x - end) < 0.5 * spacing; });
  }
  std::erase_if(points, [&](double x) { return !(x >= window.lower && x <= window.upper); });
  return points;
}

void trace(Series& series, std::vector<double> points, const std::function<Estimate(double)>& height) {
  sort_distinct(points);
  std::vector<double> heights(points.size());
  parallel_for(points.size(), [&](std::size_t i) { heights[i] = height(points[i]).value; });
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!std::isfinite(heights[i])) continue;
    series.x.push_back(points[i]);
    series.y.push_back(std::max(heights[i], 0.0));
  }
}

std::vector<double> atoms_within(const Marginal& marginal, const PlotRange& window) {
  std::vector<double> places;
  for (const Atom& atom : marginal.atoms()) {
    if (atom.value >= window.lower && atom.value <= window.upper) places.push_back(atom.value);
  }
  return places;
}

}  // namespace

PlotRange window_of(const Marginal& marginal) {
  constexpr double kFewValues = 30;
  const Bounds support = marginal.support();
  const std::vector<Atom> atoms = marginal.atoms();
  if (!marginal.has_density() && std::isfinite(support.upper - support.lower)) {
    if (!atoms.empty() && static_cast<double>(atoms.size()) <= kFewValues)
      return {atoms.front().value, atoms.back().value};
    if (support.integer && support.upper - support.lower <= kFewValues) return {support.lower, support.upper};
  }
  const double lower = marginal.quantile(0.02).value;
  const double upper = marginal.quantile(0.98).value;
  const double margin = std::max(0.4 * (upper - lower), support.integer ? 2.0 : 0.0);
  PlotRange window{std::max(lower - margin, marginal.quantile(5e-4).value - 0.2 * margin),
                   std::min(upper + margin, marginal.quantile(1 - 5e-4).value + 0.2 * margin)};
  if (window.lower - support.lower < 0.5 * margin) window.lower = support.lower;
  if (support.upper - window.upper < 0.5 * margin) window.upper = support.upper;
  if (window.lower < window.upper) return window;
  const double room = window.lower == 0 ? 1 : 1e-3 * std::abs(window.lower);
  return {window.lower - room, window.upper + room};
}

PlotRange spanning(const PlotRange& a, const PlotRange& b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}

std::vector<Series> series_of(const Marginal& marginal, const PlotRange& window, Series style) {
  const auto probability = [&](double x) { return marginal.probability(x); };
  std::vector<double> places = atoms_within(marginal, window);
  if (marginal.has_density()) {
    trace(style, curve_points(marginal, window, style), [&](double x) { return marginal.density(x); });
    if (places.empty()) return {style};
    Series spikes{style.label + " (probability of a single value)", Series::Shape::Points, style.role};
    trace(spikes, std::move(places), probability);
    return {style, spikes};
  }
  if (marginal.support().integer && (places.empty() || static_cast<double>(places.size()) > kMaxBars)) {
    places = even_points({std::ceil(window.lower), std::floor(window.upper)});
    for (double& k : places) k = std::round(k);
    if (window.upper - window.lower > kMaxBars) {
      trace(style, std::move(places), probability);
      return {style};
    }
  }
  style.shape = Series::Shape::Bars;
  trace(style, std::move(places), probability);
  return {style};
}

Series data_series(std::vector<double> values, bool discrete) {
  Series series{"data", Series::Shape::Bars, Series::Role::Data};
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const double range = values.back() - values.front();
  double width = 1;
  if (!discrete || range > kMaxBars) {
    // Freedman and Diaconis's width, kept between 5 and 60 bins.
    const double quartiles = values[3 * values.size() / 4] - values[values.size() / 4];
    width = std::clamp(2 * quartiles / std::cbrt(count), range / 60, range / 5);
    if (width == 0) return {"data", Series::Shape::Points, Series::Role::Data, {values.front()}, {0}};
    series.bar_width = width;
  }
  const double last_bin = std::ceil(range / width) - 1;
  std::map<double, double> heights;
  for (const double x : values) {
    const double bin = std::min(std::floor((x - values.front()) / width), last_bin);
    heights[series.bar_width == 0 ? x : values.front() + (bin + 0.5) * width] += 1 / (count * width);
  }
  for (const auto& [x, height] : heights) {
    series.x.push_back(x);
    series.y.push_back(height);
  }
  return series;
}

void name_categories(Figure& figure, const Target& target) {
  if (!target.label) return;
  std::map<double, double> places;
  for (const Series& series : figure.series) {
    for (std::size_t i = 0; i < series.x.size(); ++i) {
      if (series.y[i] > 0) places[series.x[i]] = 0;
    }
  }
  for (auto& [value, place] : places) {
    figure.categories.push_back(target.label(value));
    place = static_cast<double>(figure.categories.size());
  }
  for (Series& series : figure.series) {
    Series moved{series.label, Series::Shape::Bars, series.role};
    for (std::size_t i = 0; i < series.x.size(); ++i) {
      if (!places.contains(series.x[i])) continue;
      moved.x.push_back(places[series.x[i]]);
      moved.y.push_back(series.y[i]);
    }
    series = std::move(moved);
  }
}

}  // namespace bayes
