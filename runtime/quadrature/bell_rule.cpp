#include "runtime/quadrature/bell_rule.h"

#include <cmath>
#include <utility>

#include "runtime/quadrature/dense.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

BellRule hermite_rule(std::size_t order) {
  // Golub and Welsch (1969): the nodes are the eigenvalues of the recurrence's matrix.
  Matrix recurrence(order * order);
  for (std::size_t k = 1; k < order; ++k) {
    recurrence[k * order + k - 1] = recurrence[(k - 1) * order + k] = std::sqrt(static_cast<double>(k));
  }
  BellRule rule{eigensystem(recurrence, order).values, {}};
  for (const double x : rule.nodes) {
    double previous = 0;
    double current = 1;
    double squares = 0;
    for (std::size_t k = 0; k < order; ++k) {
      squares += current * current;
      if (k + 1 == order) rule.last_polynomials.push_back({previous, current});
      const auto degree = static_cast<double>(k);
      previous = std::exchange(current, (x * current - std::sqrt(degree) * previous) / std::sqrt(degree + 1));
    }
    rule.log_weights.push_back(kLogSqrtTwoPi + x * x / 2 - std::log(squares));
  }
  return rule;
}

BellRule stretched_rule(std::size_t order) {
  const auto count = static_cast<double>(order);
  const double step = (11 + 0.5 * std::sqrt(count)) / count;
  BellRule rule;
  for (std::size_t k = 0; k < order; ++k) {
    const double t = step * (static_cast<double>(k) - std::floor(count / 2));
    rule.nodes.push_back(2 * std::sinh(t / 2));
    rule.log_weights.push_back(std::log(step * std::cosh(t / 2)));
  }
  return rule;
}

}  // namespace

BellRule bell_rule(std::size_t order) {
  return order <= kMostHermiteOrder ? hermite_rule(order) : stretched_rule(order);
}

}  // namespace bayes
