#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/render/characters.h"
#include "runtime/render/plot/axis.h"
#include "runtime/render/plot/canvas.h"

namespace bayes {
namespace {

using namespace render;
using Series = Figure::Series;

constexpr std::array<std::string_view, 6> kColours = {"38;5;32",  "38;5;166", "38;5;36",
                                                      "38;5;175", "38;5;214", "38;5;117"};
/// Each overlaid series carries a mark, so that it can be told apart without colour.
constexpr std::array<std::string_view, 8> kMarks = {"●", "▲", "■", "◆", "▼", "★", "✚", "✖"};
constexpr std::array<std::string_view, 9> kEighths = {"", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr std::array<std::string_view, kContourPercents.size()> kShades = {"░", "▒", "▓", "█"};

constexpr int kNarrowest = 30;
constexpr int kWidest = 100;
constexpr int kRows = 12;
constexpr int kGridRows = 18;

/// Which of `count` equal parts of the range holds x; -1 or `count` outside it.
int part_of(const Range& range, double x, int count) {
  const double share = range.share(x);
  if (!(share > -1e-9)) return -1;
  return share > 1 + 1e-9 ? count : std::clamp(static_cast<int>(share * count), 0, count - 1);
}

double middle_of(const Range& range, int part, int count) { return range.at((part + 0.5) / count); }

/// The labels at the left of each row, from the bottom, all of one width.
std::vector<std::string> row_labels(const Figure& figure, const Range& y, int width) {
  std::vector<std::string> labels(figure.grid ? kGridRows : kRows);
  if (figure.forest.empty()) {
    const int rows = static_cast<int>(labels.size());
    for (const Tick& tick : ticks(y, rows / 2))
      labels[std::clamp(part_of(y, tick.value, rows), 0, rows - 1)] = tick.label;
  } else {
    labels.clear();
    for (const auto& row : figure.forest) labels.push_back(shortened(printable(row.name), width / 3));
    std::ranges::reverse(labels);
  }
  int widest = 0;
  for (const std::string& label : labels) widest = std::max(widest, width_of(label));
  for (std::string& label : labels) label = padded_left(label, widest + 2) + (label.empty() ? " │" : " ┤");
  return labels;
}

class TerminalPlot {
 public:
  TerminalPlot(const Figure& figure, const TextStyle& style)
      : figure_(figure),
        style_(style),
        width_(std::clamp(style.width, kNarrowest, kWidest)),
        x_(x_range(figure)),
        y_(y_range(figure)),
        labels_(row_labels(figure, y_, width_)),
        indent_(width_of(labels_.front())),
        canvas_(std::max(width_ - indent_ - 1, 8), static_cast<int>(labels_.size())),
        axis_(canvas_.columns(), 1) {}

  std::string draw() && {
    for (int column = 0; column < axis_.columns(); ++column) axis_.put(column, 0, "─", kPlain);
    if (figure_.grid) draw_grid(*figure_.grid);
    if (!figure_.forest.empty()) draw_forest();
    draw_series();

    std::string text = painted(shortened(printable(figure_.title), width_), kBold, style_) + '\n';
    if (!figure_.y_label.empty()) text += "  " + shortened(printable(figure_.y_label), width_ - 2) + '\n';
    for (int row = canvas_.rows() - 1; row >= 0; --row)
      text += labels_[row] + canvas_.line(row, style_) + '\n';
    text += x_axis() + legend();
    for (const std::string& note : figure_.notes) text += wrapped("note: " + printable(note), width_, 2);
    return text;
  }

 private:
  struct LegendEntry {
    std::string_view sample;
    std::string_view colour;
    std::string label;
  };

  [[nodiscard]] int column_of(double x) const { return part_of(x_, x, canvas_.columns()); }
  [[nodiscard]] int row_of(double y) const { return part_of(y_, y, canvas_.rows()); }

  std::string x_axis() {
    std::string labels;
    for (const Tick& tick : x_ticks(figure_, x_, axis_.columns())) {
      const int column = column_of(tick.value);
      const bool in_set = shaded_ != nullptr && is_shaded(*shaded_, tick.value);
      axis_.put(column, 0, in_set ? "┯" : "┬", in_set ? kColours.front() : kPlain);
      const int start =
          std::min(indent_ + column - (width_of(tick.label) - 1) / 2, width_ - width_of(tick.label));
      if (labels.empty() || start > width_of(labels)) labels = padded_right(labels, start) + tick.label;
    }
    std::string text = fmt::format("{}└{}\n{}\n", spaces(indent_ - 1), axis_.line(0, style_), labels);
    const std::string name = shortened(printable(figure_.x_label), axis_.columns());
    return name.empty() ? text
                        : text + spaces(indent_ + (axis_.columns() - width_of(name)) / 2) + name + '\n';
  }

  [[nodiscard]] std::string legend() const {
    std::string text;
    int used = 0;
    for (const LegendEntry& entry : legend_) {
      const std::string label = shortened(printable(entry.label), width_ - 8);
      if (label.empty()) continue;
      const int width = width_of(entry.sample) + width_of(label) + 4;
      if (used > 0 && used + width > width_) text += '\n';
      used = used + width > width_ ? width : used + width;
      text += fmt::format("   {} {}", painted(entry.sample, entry.colour, style_), label);
    }
    return text.empty() ? text : text + '\n';
  }

  void draw_series() {
    const auto mains = std::ranges::count(figure_.series, Series::Role::Main, &Series::role);
    std::size_t index = 0;
    for (const Series& series : figure_.series) {
      if (series.role != Series::Role::Main || series.x.empty()) continue;
      draw_main(series, kColours[index % kColours.size()], mains > 1 ? kMarks[index % kMarks.size()] : "");
      ++index;
    }
    for (const Series& series : figure_.series) {
      if (series.role != Series::Role::Main && !series.x.empty()) draw_context(series);
    }
    if (shaded_ != nullptr) legend_.push_back({"━━", kColours.front(), shaded_->shaded_label});
  }

  /// A series without a mark is the only one, and may fill the space under it.
  void draw_main(const Series& series, std::string_view colour, std::string_view mark) {
    if (mark.empty()) draw_set(series, colour);
    if (series.shape == Series::Shape::Curve) {
      draw_curve(series, colour, 1);
      const std::size_t peak = std::ranges::max_element(series.y) - series.y.begin();
      if (!mark.empty()) canvas_.put(column_of(series.x[peak]), row_of(series.y[peak]), mark, colour);
      legend_.push_back({mark.empty() ? "⠒⠒" : mark, colour, series.label});
    } else if (series.shape == Series::Shape::Bars && mark.empty()) {
      draw_bars(series, colour);
      legend_.push_back({"█", colour, series.label});
    } else {
      draw_points(series, mark.empty() ? kMarks.front() : mark, colour);
    }
  }

  /// A prior, a nominal level or the data.
  void draw_context(const Series& series) {
    if (series.shape == Series::Shape::Curve) {
      draw_curve(series, kFaint, 2 * Canvas::kDotsAcross);
      legend_.push_back({"⠂ ⠂", kFaint, series.label});
    } else {
      draw_points(series, series.role == Series::Role::Data ? "×" : "○", kPlain);
    }
  }

  void draw_set(const Series& series, std::string_view colour) {
    for (const Figure::Interval& piece : series.shaded) {
      shaded_ = &series;
      for (int column = column_of(piece.lower); column <= column_of(piece.upper); ++column) {
        axis_.put(column, 0, "━", colour);
        if (series.shape != Series::Shape::Curve) continue;
        const int top = row_of(height_at(series, middle_of(x_, column, canvas_.columns())));
        for (int row = 0; row < top; ++row) canvas_.put_behind(column, row, "░", colour);
      }
    }
  }

  /// A stride above 1 gives a dotted line.
  void draw_curve(const Series& series, std::string_view colour, int stride) {
    const int across = canvas_.columns() * Canvas::kDotsAcross;
    const int up = canvas_.rows() * Canvas::kDotsUp;
    int x = part_of(x_, series.x.front(), across);
    int y = part_of(y_, series.y.front(), up);
    int drawn = 0;
    canvas_.dot(x, y, colour);
    for (std::size_t i = 1; i < series.x.size(); ++i) {
      const int dx = part_of(x_, series.x[i], across) - x;
      const int dy = part_of(y_, series.y[i], up) - y;
      const int steps = std::max(std::abs(dx), std::abs(dy));
      for (int step = 1; step <= steps; ++step) {
        const auto part = [&](int d) {
          return static_cast<int>(std::lround(static_cast<double>(d) * step / steps));
        };
        if (++drawn % stride == 0) canvas_.dot(x + part(dx), y + part(dy), colour);
      }
      x += dx;
      y += dy;
    }
  }

  void draw_bars(const Series& series, std::string_view colour) {
    const double exact_width = (x_.share(x_.lower + bar_width(series))) * canvas_.columns();
    const int width = std::max(static_cast<int>(exact_width), 1);
    std::vector<int> eighths(canvas_.columns());
    for (std::size_t i = 0; i < series.x.size(); ++i) {
      const int height = static_cast<int>(std::lround(y_.share(series.y[i]) * canvas_.rows() * 8));
      const int first = column_of(series.x[i]) - (width - 1) / 2;
      for (int column = std::max(first, 0); column < std::min(first + width, canvas_.columns()); ++column) {
        eighths[column] = std::max(eighths[column], height);
      }
    }
    for (int column = 0; column < canvas_.columns(); ++column) {
      for (int row = 0; row * 8 < eighths[column]; ++row) {
        canvas_.put(column, row, kEighths[std::min(eighths[column] - row * 8, 8)], colour);
      }
    }
  }

  void draw_points(const Series& series, std::string_view mark, std::string_view colour) {
    for (std::size_t i = 0; i < series.x.size(); ++i)
      canvas_.put(column_of(series.x[i]), row_of(series.y[i]), mark, colour);
    legend_.push_back({mark, colour, series.label});
  }

  void draw_forest() {
    const std::string_view colour = kColours.front();
    int row = canvas_.rows();
    for (const Figure::ForestRow& entry : figure_.forest) {
      canvas_.put_behind(column_of(0), --row, "┊", kFaint);
      for (int c = column_of(entry.outer.lower); c <= column_of(entry.outer.upper); ++c)
        canvas_.put(c, row, "─", colour);
      for (int c = column_of(entry.inner.lower); c <= column_of(entry.inner.upper); ++c)
        canvas_.put(c, row, "━", colour);
      canvas_.put(column_of(entry.median), row, "●", colour);
    }
    legend_ = {{"●", colour, "median"}, {"━━", colour, "50% interval"}, {"──", colour, "95% interval"}};
  }

  void draw_grid(const Figure::Grid& grid) {
    const auto levels = contour_levels(grid);
    for (int row = 0; row < canvas_.rows(); ++row) {
      const int j = part_of({}, (row + 0.5) / canvas_.rows(), static_cast<int>(grid.y.size()));
      for (int column = 0; column < canvas_.columns(); ++column) {
        const int i = part_of({}, (column + 0.5) / canvas_.columns(), static_cast<int>(grid.x.size()));
        for (std::size_t k = 0; k < levels.size() && grid.density[j * grid.x.size() + i] >= levels[k]; ++k) {
          canvas_.put(column, row, kShades[k], kColours.front());
        }
      }
    }
    for (std::size_t k = levels.size(); k-- > 0;) {
      legend_.push_back({kShades[k], kColours.front(),
                         fmt::format("{}%{}", kContourPercents[k], k == 0 ? " of the mass" : "")});
    }
  }

  const Figure& figure_;
  const TextStyle& style_;
  int width_;
  Range x_;
  Range y_;
  std::vector<std::string> labels_;
  int indent_;
  Canvas canvas_;
  Canvas axis_;
  const Series* shaded_ = nullptr;
  std::vector<LegendEntry> legend_;
};

}  // namespace

std::string to_text(const Figure& figure, const TextStyle& style) {
  if (!figure.file.empty())
    return fmt::format("{}: saved as {}\n", printable(figure.title), printable(figure.file));
  return TerminalPlot(figure, style).draw();
}

}  // namespace bayes
