#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/render/characters.h"
#include "runtime/render/plot/axis.h"
#include "runtime/render/plot/contour.h"
#include "runtime/render/plot/svg_marks.h"

namespace bayes {
namespace {

using namespace render;
using namespace render::svg;
using Series = Figure::Series;

constexpr std::array<std::string_view, kContourPercents.size()> kContourFills = {"#e3eef7", "#b0d0e8",
                                                                                 "#63a5d1", "#0b66a3"};

constexpr double kWidth = 680;
constexpr double kMargin = 24;
constexpr double kLineHeight = 20;
/// A generous mean for the 13-pixel type.
constexpr double kCharacterWidth = 7.4;
constexpr int kLongestLabel = 36;

std::string with_minus_sign(const std::string& label) {
  return label.starts_with('-') ? "−" + label.substr(1) : label;
}

class SvgPlot {
 public:
  explicit SvgPlot(const Figure& figure) : figure_(figure), x_(x_range(figure)), y_(y_range(figure)) {
    if (figure.forest.empty()) y_ticks_ = ticks(y_, 7);
    int label_columns = 0;
    for (const Tick& tick : y_ticks_) label_columns = std::max(label_columns, width_of(tick.label));
    for (const auto& row : figure.forest) label_columns = std::max(label_columns, width_of(row_name(row)));
    left_ = kMargin + label_columns * kCharacterWidth + (figure.forest.empty() ? kLineHeight : 0);
    legend_x_ = left_;
  }

  std::string draw() && {
    const std::string title =
        shortened(figure_.title, static_cast<int>((kWidth - left_) / kCharacterWidth / 1.15));
    body_ += text(left_, kMargin + 4, title, R"( font-size="15" font-weight="600")");
    if (figure_.grid) {
      draw_grid(*figure_.grid);
    } else if (!figure_.forest.empty()) {
      draw_forest();
    } else {
      draw_series();
    }
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1:.0f}\" viewBox=\"0 0 {0} "
        "{1:.0f}\" role=\"img\" "
        "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"13\" "
        "fill=\"#222\">\n<title>{2}</title>\n{3}{4}</svg>\n",
        kWidth, bottom_ + 54, markup_escaped(figure_.title), box(0, 0, kWidth, bottom_ + 54, "white"), body_);
  }

 private:
  static constexpr double kRight = kWidth - kMargin - 6;
  static constexpr double kSwatch = 22;

  static std::string row_name(const Figure::ForestRow& row) {
    return shortened(printable(row.name), kLongestLabel);
  }
  [[nodiscard]] double across(double x) const {
    return std::lerp(left_, kRight, std::clamp(x_.share(x), 0.0, 1.0));
  }
  [[nodiscard]] double up(double y) const {
    return std::lerp(bottom_, top_, std::clamp(y_.share(y), 0.0, 50.0));
  }
  [[nodiscard]] std::string at(double x, double y) const {
    return fmt::format("{:.1f} {:.1f}", across(x), up(y));
  }

  /// Writes the label of a legend entry, and returns where its swatch starts.
  Point legend(std::string_view label) {
    const std::string shown = shortened(label, 2 * kLongestLabel);
    const double width = kSwatch + 24 + width_of(shown) * kCharacterWidth;
    if (legend_x_ + width > kWidth && legend_x_ > left_) {
      legend_x_ = left_;
      legend_y_ += kLineHeight;
    }
    body_ += text(legend_x_ + kSwatch + 6, legend_y_ + 4.5, shown);
    return {std::exchange(legend_x_, legend_x_ + width), legend_y_};
  }

  void legend_box(std::string_view label, std::string_view colour, double opacity) {
    const auto [x, y] = legend(label);
    body_ += box(x, y - 6, kSwatch, 12, colour, opacity);
  }

  void legend_entry(const Pen& pen) {
    if (pen.series->label.empty()) return;
    const bool is_curve = pen.series->shape == Series::Shape::Curve;
    if (!is_curve && !pen.draws_dots()) return legend_box(pen.series->label, pen.colour, pen.opacity(false));
    const auto [x, y] = legend(pen.series->label);
    body_ +=
        is_curve ? pen.stroke(fmt::format("M{:.1f} {:.1f}h{}", x, y, kSwatch)) : pen.mark(x + kSwatch / 2, y);
  }

  /// Fixes the panel below the legend, and draws its axes.
  void open_panel(double height) {
    top_ = legend_y_ + kLineHeight;
    bottom_ = top_ + height;
    for (const Tick& tick : y_ticks_) {
      body_ += line(left_, up(tick.value), kRight, up(tick.value), "#ececec");
      body_ += text(left_ - 8, up(tick.value) + 4.5, with_minus_sign(tick.label), R"( text-anchor="end")");
    }
    for (const Tick& tick : x_ticks(figure_, x_, static_cast<int>((kRight - left_) / kCharacterWidth))) {
      const double x = across(tick.value);
      if (figure_.series.empty()) body_ += line(x, top_, x, bottom_, tick.value == 0 ? "#aaa" : "#ececec");
      body_ += line(x, bottom_, x, bottom_ + 5, kInk);
      const double half_label = width_of(tick.label) * kCharacterWidth / 2;
      body_ += text(std::min(x, kWidth - half_label), bottom_ + kLineHeight, with_minus_sign(tick.label),
                    R"( text-anchor="middle")");
    }
    body_ += line(left_, bottom_, kRight, bottom_, kInk);
    body_ += text((left_ + kRight) / 2, bottom_ + 42, shortened(figure_.x_label, 2 * kLongestLabel),
                  R"( text-anchor="middle")");
    if (y_ticks_.empty()) return;
    body_ += text(-(top_ + bottom_) / 2, kLineHeight, shortened(figure_.y_label, kLongestLabel),
                  R"svg( text-anchor="middle" transform="rotate(-90)")svg");
  }

  void draw_series() {
    const std::vector<Pen> pens = pens_for(figure_);
    for (const Pen& pen : pens) legend_entry(pen);
    const auto shades = [](const Pen& pen) { return !pen.series->shaded.empty(); };
    if (const auto pen = std::ranges::find_if(pens, shades); pen != pens.end()) {
      const bool several = std::ranges::count_if(pens, shades) > 1;
      legend_box(pen->series->shaded_label, several ? kGrey : pen->colour, pen->opacity(true));
    }
    open_panel(290);
    // An inner viewport cuts off whatever rises above the panel.
    body_ += fmt::format(
        "<svg y=\"{0:.1f}\" width=\"{1}\" height=\"{2:.1f}\" viewBox=\"0 {0:.1f} {1} {2:.1f}\">\n", top_,
        kWidth, bottom_ - top_ + 5);
    for (const Pen& pen : pens) pen.series->shape == Series::Shape::Curve ? draw_curve(pen) : draw_marks(pen);
    body_ += "</svg>\n";
  }

  void draw_curve(const Pen& pen) {
    const Series& series = *pen.series;
    if (series.x.empty()) return;
    for (const Figure::Interval& piece : series.shaded) {
      const double lower = std::max(piece.lower, series.x.front());
      const double upper = std::min(piece.upper, series.x.back());
      if (!(lower < upper)) continue;
      std::string path = fmt::format("M{}L{}", at(lower, 0), at(lower, height_at(series, lower)));
      for (std::size_t i = 0; i < series.x.size(); ++i) {
        if (lower < series.x[i] && series.x[i] < upper) path += 'L' + at(series.x[i], series.y[i]);
      }
      body_ += fmt::format("<path d=\"{}L{}L{}Z\" fill=\"{}\" fill-opacity=\"{}\"/>\n", path,
                           at(upper, height_at(series, upper)), at(upper, 0), pen.colour, pen.opacity(true));
    }
    std::string path;
    for (std::size_t i = 0; i < series.x.size(); ++i)
      path += (i == 0 ? 'M' : 'L') + at(series.x[i], series.y[i]);
    body_ += series.x.size() == 1 ? pen.mark(across(series.x[0]), up(series.y[0])) : pen.stroke(path);
  }

  void draw_marks(const Pen& pen) {
    const Series& series = *pen.series;
    const double width = bar_width(series);
    for (std::size_t i = 0; i < series.x.size(); ++i) {
      const double x = series.x[i];
      const double y = up(series.y[i]);
      const double pixels = std::max(across(x + width / 2) - across(x - width / 2), 1.5);
      body_ += pen.draws_dots() ? pen.mark(across(x), y)
                                : box(across(x) - pixels / 2, std::min(y, up(0)), pixels, std::abs(up(0) - y),
                                      pen.colour, pen.opacity(is_shaded(series, x)));
    }
  }

  void draw_forest() {
    const std::string_view colour = kPalette.front();
    const Point median = legend("median");
    body_ += dot(median.x + kSwatch / 2, median.y, "white", colour);
    for (const auto& [label, width] : {std::pair{"50% interval", 5.0}, {"95% interval", 1.5}}) {
      const auto [x, y] = legend(label);
      body_ += line(x, y, x + kSwatch, y, colour, width);
    }
    const double spacing = figure_.forest.size() <= 20 ? 26 : 16;
    open_panel(spacing * static_cast<double>(figure_.forest.size()) + 4);
    double y = top_ + spacing / 2;
    for (const Figure::ForestRow& row : figure_.forest) {
      body_ += text(left_ - 8, y + 4.5, row_name(row), R"( text-anchor="end")");
      body_ += line(across(row.outer.lower), y, across(row.outer.upper), y, colour, 1.5);
      body_ += line(across(row.inner.lower), y, across(row.inner.upper), y, colour, 5);
      body_ += dot(across(row.median), y, "white", colour);
      y += spacing;
    }
  }

  void draw_grid(const Figure::Grid& grid) {
    for (std::size_t k = kContourPercents.size(); k-- > 0;) {
      legend_box(fmt::format("{}%{}", kContourPercents[k], k == 0 ? " of the mass" : ""), kContourFills[k],
                 1);
    }
    open_panel(400);
    const auto levels = contour_levels(grid);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      std::string path;
      for (const std::vector<Point>& outline : contour(grid, levels[k])) {
        for (const Point& point : outline)
          path += (&point == outline.data() ? 'M' : 'L') + at(point.x, point.y);
        path += 'Z';
      }
      body_ += fmt::format(
          "<path d=\"{}\" fill=\"{}\" fill-rule=\"evenodd\" stroke=\"{}\" stroke-width=\"0.6\"/>\n", path,
          kContourFills[k], kContourFills.back());
    }
  }

  const Figure& figure_;
  Range x_;
  Range y_;
  std::vector<Tick> y_ticks_;
  double left_ = 0;
  double top_ = 0;
  double bottom_ = 0;
  double legend_x_ = 0;
  double legend_y_ = kMargin + 26;
  std::string body_;
};

}  // namespace

std::string to_svg(const Figure& figure) { return SvgPlot(figure).draw(); }

}  // namespace bayes
