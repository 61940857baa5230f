#pragma once

#include <array>
#include <vector>

namespace bayes {

/// Nodes and log weights for an integral over the real line of something like a standard normal density.
struct BellRule {
  std::vector<double> nodes;
  std::vector<double> log_weights;
  /// For Gauss-Hermite, the two highest orthonormal polynomials that are not 0 at every node, at each node.
  std::vector<std::array<double, 2>> last_polynomials = {};
};

inline constexpr std::size_t kMostHermiteOrder = 38;

/// Gauss-Hermite for a low order. Whatever needs more has a long tail or a steep side, and gets a trapezoid
/// rule with sinh spacing, which reaches further as well as closer with each order.
BellRule bell_rule(std::size_t order);

}  // namespace bayes
