#include "runtime/render/plot/svg_marks.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/render/characters.h"

namespace bayes::render::svg {

using Series = Figure::Series;

std::string text(double x, double y, std::string_view words, std::string_view attributes) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, attributes,
                     markup_escaped(printable(words)));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour, double width) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\" stroke-width=\"{}\"/>\n", x1, y1,
                     x2, y2, colour, width);
}

std::string box(double x, double y, double width, double height, std::string_view colour, double opacity) {
  return fmt::format(
      "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\" "
      "fill-opacity=\"{}\"/>\n",
      x, y, width, height, colour, opacity);
}

std::string dot(double x, double y, std::string_view fill, std::string_view stroke) {
  return fmt::format(
      "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3.2\" fill=\"{}\" stroke=\"{}\" stroke-width=\"1.4\"/>\n", x,
      y, fill, stroke);
}

double Pen::opacity(bool shaded) const {
  if (series->shape == Series::Shape::Curve) return 0.2;
  return is_main() && (shaded || series->shaded.empty()) ? 0.7 : 0.28;
}

std::string Pen::stroke(const std::string& path) const {
  return fmt::format(
      "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linejoin=\"round\"{}/>\n", path,
      colour, is_main() ? 2 : 1.4, dashed ? " stroke-dasharray=\"5 4\"" : "");
}

std::string Pen::mark(double x, double y) const {
  return dot(x, y, series->role == Series::Role::Reference ? "white" : colour, colour);
}

std::vector<Pen> pens_for(const Figure& figure) {
  std::vector<Pen> pens;
  std::size_t mains = 0;
  const bool main_bars = std::ranges::any_of(figure.series, [](const Series& series) {
    return series.role == Series::Role::Main && series.shape == Series::Shape::Bars;
  });
  for (const Series& series : figure.series) {
    const bool is_main = series.role == Series::Role::Main;
    const bool beside_bars = main_bars && !is_main && series.shape == Series::Shape::Bars;
    const std::string_view neutral = beside_bars ? kInk : kGrey;
    pens.push_back({&series, is_main ? kPalette[mains % kPalette.size()] : neutral,
                    !is_main || mains >= kPalette.size(), beside_bars});
    mains += is_main ? 1 : 0;
  }
  std::ranges::stable_sort(pens, {}, [](const Pen& pen) {
    return pen.draws_dots() ? 2 : pen.is_main() ? 1 : 0;
  });
  return pens;
}

}  // namespace bayes::render::svg
