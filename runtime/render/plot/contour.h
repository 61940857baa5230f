#pragma once

#include <vector>

#include "bayes/figure.h"

namespace bayes::render {

struct Point {
  double x;
  double y;
};

/// The closed outlines of where the density reaches the level, by marching squares.
std::vector<std::vector<Point>> contour(const Figure::Grid& grid, double level);

}  // namespace bayes::render
