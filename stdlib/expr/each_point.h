#pragma once

#include <span>
#include <utility>
#include <vector>

#include "stdlib/expr/node.h"

namespace bayes {

/// Function::evaluate, from a function of one point. Along an inner line of an integral the arguments often
/// stay put, and then it is not asked again.
template <class ValueAt>
void evaluate_each(std::span<const double* const> args, std::span<double> out, const ValueAt& value_at) {
  std::vector<double> point(args.size());
  for (std::size_t i = 0; i < out.size(); ++i) {
    bool has_moved = i == 0;
    for (std::size_t j = 0; j < args.size(); ++j)
      has_moved = bits(std::exchange(point[j], args[j][i])) != bits(args[j][i]) || has_moved;
    out[i] = has_moved ? value_at(point) : out[i - 1];
  }
}

}  // namespace bayes
