#include "runtime/render/plot/contour.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

namespace bayes::render {
namespace {

using Node = std::pair<int, int>;
/// From a node inside the outline to a neighbour outside.
using Crossing = std::pair<Node, Node>;

/// The grid with a border of empty nodes that lie on its edge, so that every outline closes.
class BorderedGrid {
 public:
  explicit BorderedGrid(const Figure::Grid& grid) : grid_(grid) {}
  [[nodiscard]] int columns() const { return static_cast<int>(grid_.x.size()); }
  [[nodiscard]] int rows() const { return static_cast<int>(grid_.y.size()); }

  [[nodiscard]] double height(Node node) const {
    const auto [i, j] = node;
    if (i < 0 || j < 0 || i >= columns() || j >= rows()) return 0;
    const double value = grid_.density[j * grid_.x.size() + i];
    return std::isnan(value) ? 0 : std::min(value, 1e300);
  }

  [[nodiscard]] Point where(const Crossing& crossing, double level) const {
    const auto [inside, outside] = crossing;
    // The log of a density is much nearer to linear than the density itself.
    const double t =
        std::log(height(inside) / level) / std::log(height(inside) / std::max(height(outside), level * 1e-6));
    return {std::lerp(grid_.x[inside.first], grid_.x[std::clamp(outside.first, 0, columns() - 1)], t),
            std::lerp(grid_.y[inside.second], grid_.y[std::clamp(outside.second, 0, rows() - 1)], t)};
  }

 private:
  const Figure::Grid& grid_;
};

/// Going round a square, joins each side that leaves the region to the next side that enters it.
void link_square(const BorderedGrid& grid, int i, int j, double level, std::map<Crossing, Crossing>& next) {
  const std::array<Node, 4> corners = {{{i, j}, {i + 1, j}, {i + 1, j + 1}, {i, j + 1}}};
  const auto corner = [&](std::size_t k) { return corners[k % corners.size()]; };
  const auto inside = [&](std::size_t k) { return grid.height(corner(k)) >= level; };
  for (std::size_t k = 0; k < corners.size(); ++k) {
    if (!inside(k) || inside(k + 1)) continue;
    std::size_t back = k + 2;
    while (!inside(back)) ++back;
    next[{corner(k), corner(k + 1)}] = {corner(back), corner(back - 1)};
  }
}

}  // namespace

std::vector<std::vector<Point>> contour(const Figure::Grid& grid, double level) {
  const BorderedGrid bordered(grid);
  std::map<Crossing, Crossing> next;
  for (int j = -1; j < bordered.rows(); ++j) {
    for (int i = -1; i < bordered.columns(); ++i) link_square(bordered, i, j, level, next);
  }
  std::vector<std::vector<Point>> outlines;
  while (!next.empty()) {
    std::vector<Point>& outline = outlines.emplace_back();
    for (auto step = next.extract(next.begin()); step; step = next.extract(step.mapped())) {
      outline.push_back(bordered.where(step.key(), level));
    }
  }
  return outlines;
}

}  // namespace bayes::render
