#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bayes/render.h"

namespace bayes::render {

/// A block of terminal cells. Each shows a glyph, or else Braille dots, or else a background glyph.
/// Columns run from the left and rows from the bottom. Whatever falls outside is left out.
class Canvas {
 public:
  static constexpr int kDotsAcross = 2;
  static constexpr int kDotsUp = 4;

  Canvas(int columns, int rows)
      : columns_(columns), rows_(rows), cells_(static_cast<std::size_t>(columns) * rows) {}
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int rows() const { return rows_; }

  /// Glyphs and colours are not copied, so they are literals.
  void put(int column, int row, std::string_view glyph, std::string_view colour);
  void put_behind(int column, int row, std::string_view glyph, std::string_view colour);
  void dot(int x, int y, std::string_view colour);
  /// Without trailing spaces.
  [[nodiscard]] std::string line(int row, const TextStyle& style) const;

 private:
  struct Cell {
    std::string_view glyph;
    std::string_view behind = " ";
    unsigned dots = 0;
    std::string_view colour;
  };
  Cell* cell(int column, int row);

  int columns_;
  int rows_;
  std::vector<Cell> cells_;
};

}  // namespace bayes::render
