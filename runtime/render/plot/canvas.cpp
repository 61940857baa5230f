#include "runtime/render/plot/canvas.h"

#include <array>

#include "runtime/render/characters.h"

namespace bayes::render {
namespace {

/// U+2800 plus one bit for each dot, in UTF-8.
std::string braille(unsigned dots) {
  return {'\xE2', static_cast<char>(0xA0U | (dots >> 6U)), static_cast<char>(0x80U | (dots & 0x3FU))};
}

}  // namespace

Canvas::Cell* Canvas::cell(int column, int row) {
  const bool inside = column >= 0 && column < columns_ && row >= 0 && row < rows_;
  return inside ? &cells_[row * columns_ + column] : nullptr;
}

void Canvas::put(int column, int row, std::string_view glyph, std::string_view colour) {
  if (Cell* target = cell(column, row)) *target = {.glyph = glyph, .colour = colour};
}

void Canvas::put_behind(int column, int row, std::string_view glyph, std::string_view colour) {
  Cell* target = cell(column, row);
  if (target == nullptr || target->dots != 0 || !target->glyph.empty()) return;
  target->behind = glyph;
  target->colour = colour;
}

void Canvas::dot(int x, int y, std::string_view colour) {
  static constexpr std::array<std::array<unsigned, kDotsUp>, kDotsAcross> kBits = {
      {{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}}};
  Cell* target = x < 0 || y < 0 ? nullptr : cell(x / kDotsAcross, y / kDotsUp);
  if (target == nullptr || !target->glyph.empty()) return;
  target->dots |= kBits[x % kDotsAcross][y % kDotsUp];
  target->colour = colour;
}

std::string Canvas::line(int row, const TextStyle& style) const {
  std::string text;
  std::string run;
  std::string_view colour;
  for (int column = 0; column < columns_; ++column) {
    const Cell& here = cells_[row * columns_ + column];
    if (here.colour != colour) {
      text += painted(run, colour, style);
      run.clear();
      colour = here.colour;
    }
    run += !here.glyph.empty() ? std::string(here.glyph)
           : here.dots != 0    ? braille(here.dots)
                               : std::string(here.behind);
  }
  text += painted(run, colour, style);
  return text.erase(text.find_last_not_of(' ') + 1);
}

}  // namespace bayes::render
