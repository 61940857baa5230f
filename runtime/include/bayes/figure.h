#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bayes {

/// What one `plot` statement draws, for any renderer. It holds series, or a forest, or a grid.
struct Figure {
  struct Interval {
    double lower = 0;
    double upper = 0;
  };

  struct Series {
    enum class Shape { Curve, Bars, Points };
    /// A reference (the prior, a nominal level) is drawn more faintly; data are a histogram or frequencies.
    enum class Role { Main, Reference, Data };
    std::string label;
    Shape shape = Shape::Curve;
    Role role = Role::Main;
    /// Finite, with x increasing.
    std::vector<double> x = {};
    std::vector<double> y = {};
    /// Of bars, in the units of x; 0 leaves it to the renderer.
    double bar_width = 0;
    /// The ranges of x to shade under the series, and what they are, such as "95% credible set".
    std::vector<Interval> shaded = {};
    std::string shaded_label = {};
  };

  struct ForestRow {
    std::string name;
    double median = 0;
    /// The central 50% and 95%.
    Interval inner;
    Interval outer;
  };

  /// A joint density: the value at (x[i], y[j]) is density[j * x.size() + i]. Both axes are evenly spaced.
  struct Grid {
    std::vector<double> x;
    std::vector<double> y;
    std::vector<double> density;
  };

  int line = 0;
  std::string title;
  std::string x_label;
  std::string y_label;
  /// When not empty, x = 1, 2, ... stand for these.
  std::vector<std::string> categories;
  std::vector<Series> series;
  std::vector<ForestRow> forest;
  std::optional<Grid> grid;
  std::vector<std::string> notes;
  /// The path that `to` named, where the run has saved the figure as SVG; otherwise empty.
  std::string file;
};

}  // namespace bayes
