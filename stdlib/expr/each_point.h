#pragma once

#include <span>
#include <utility>
#include <vector>

#include "stdlib/expr/node.h"

namespace bayes {

/// Sets the point to the i-th value of as many arguments, and says whether that has moved it.
inline bool move_to(std::span<double> point, std::span<const double* const> args, std::size_t i) {
  bool has_moved = i == 0;
  for (std::size_t j = 0; j < point.size(); ++j)
    has_moved = bits(std::exchange(point[j], args[j][i])) != bits(args[j][i]) || has_moved;
  return has_moved;
}

/// Function::evaluate, from a function of one point. Along an inner line of an integral the arguments often
/// stay put, and then it is not asked again.
template <class ValueAt>
void evaluate_each(std::span<const double* const> args, std::span<double> out, const ValueAt& value_at) {
  std::vector<double> point(args.size());
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = move_to(point, args, i) ? value_at(point) : out[i - 1];
}

}  // namespace bayes
