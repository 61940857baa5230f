#pragma once

// The elements that an SVG plot is made of, in pixels.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/figure.h"

namespace bayes::render::svg {

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
inline constexpr std::array<std::string_view, 7> kPalette = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                             "#e69f00", "#56b4e9", "#000000"};
inline constexpr std::string_view kGrey = "#707070";
inline constexpr std::string_view kInk = "#222";

std::string text(double x, double y, std::string_view words, std::string_view attributes = "");
std::string line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1);
std::string box(double x, double y, double width, double height, std::string_view colour, double opacity = 1);
std::string dot(double x, double y, std::string_view fill, std::string_view stroke);

/// How one series is drawn.
struct Pen {
  const Figure::Series* series;
  std::string_view colour;
  bool dashed;
  /// Its bars would hide the main ones, or be hidden by them.
  bool beside_bars;

  [[nodiscard]] bool is_main() const { return series->role == Figure::Series::Role::Main; }
  [[nodiscard]] bool draws_dots() const {
    return series->shape == Figure::Series::Shape::Points || beside_bars;
  }
  [[nodiscard]] double opacity(bool shaded) const;
  [[nodiscard]] std::string stroke(const std::string& path) const;
  [[nodiscard]] std::string mark(double x, double y) const;
};

/// In the order of drawing: a histogram at the back, and dots in front.
std::vector<Pen> pens_for(const Figure& figure);

}  // namespace bayes::render::svg
