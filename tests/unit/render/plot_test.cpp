#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <set>
#include <sstream>

#include "runtime/render/characters.h"
#include "runtime/render/plot/axis.h"
#include "runtime/render/plot/contour.h"

namespace bayes::render {
namespace {

Figure bell(double centre, double spread) {
  Figure::Series series{
      .label = "<posterior>", .shaded = {{centre - 2 * spread, centre + 2 * spread}}, .shaded_label = "95%"};
  for (double z = -4; z <= 4; z += 0.125) {
    series.x.push_back(centre + z * spread);
    series.y.push_back(std::exp(-z * z / 2) / spread);
  }
  Figure figure;
  figure.title = figure.x_label = "成功率";
  figure.series = {series};
  return figure;
}

TEST_CASE("ticks are round, distinct and inside any range") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int i = 0; i < 2000; ++i) {
    const double lower = uniform(random) * std::pow(10.0, 30 * uniform(random));
    const Range range{lower, lower + std::abs(lower) * std::pow(10.0, 6 * uniform(random) - 4)};
    const std::vector<Tick> marks = ticks(range, 7);
    std::set<std::string> labels;
    for (const Tick& mark : marks) {
      labels.insert(mark.label);
      CHECK(std::abs(range.share(mark.value) - 0.5) <= 0.5001);
      CHECK(std::abs(range.share(std::stod(mark.label)) - range.share(mark.value)) < 1e-4);
    }
    CHECK(labels.size() == marks.size());
    CHECK(marks.size() >= 2);
    CHECK(marks.size() <= 7);
  }
}

TEST_CASE("plots fit the terminal and stay finite at every scale") {
  for (const Figure& figure :
       {bell(0, 1), bell(1e9, 1e-3), bell(0, 1e300), bell(0, 1e-300), bell(1, 1e-20), Figure()}) {
    for (const int width : {40, 80}) {
      std::istringstream lines(to_text(figure, {.width = width}));
      for (std::string line; std::getline(lines, line);) CHECK(width_of(line) <= width);
    }
    const std::string svg = to_svg(figure);
    for (const char* fault : {"nan", "inf", "<posterior>"}) CHECK(svg.find(fault) == std::string::npos);
  }
}

TEST_CASE("the contours of a standard normal are circles of known radius") {
  Figure::Grid grid;
  for (double z = -5; z <= 5; z += 0.0625) grid.x.push_back(z);
  grid.y = grid.x;
  for (const double y : grid.y) {
    for (const double x : grid.x) grid.density.push_back(std::exp(-(x * x + y * y) / 2));
  }
  const auto levels = contour_levels(grid);
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const auto outlines = contour(grid, levels[k]);
    REQUIRE(outlines.size() == 1);
    const double radius = std::sqrt(-2 * std::log(1 - kContourPercents[k] / 100.0));
    for (const Point& point : outlines.front()) CHECK(std::abs(std::hypot(point.x, point.y) - radius) < 0.02);
  }
}

}  // namespace
}  // namespace bayes::render
