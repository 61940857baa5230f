#include "runtime/quadrature/nodes.h"

#include <bit>
#include <numeric>

#include "runtime/quadrature/sobol.h"
#include "stdlib/expr/kernels/kernels.h"

namespace bayes {

double Nodes::total_doubt() const { return std::reduce(doubts.begin(), doubts.end()); }

double Nodes::class_error(std::span<const double> deviations, double scale) const {
  switch (kind) {
    case Kind::Listed: return 0;
    case Kind::Paired: return 4 * std::abs(deviations[0] - deviations[1]);
    case Kind::Scrambled: {
      const double squares =
          std::inner_product(deviations.begin(), deviations.end(), deviations.begin(), 0.0);
      return kScrambleBound * std::sqrt(squares * kScrambles / (kScrambles - 1));
    }
    case Kind::Lattice: break;
  }
  // An alternating sum is the error at twice the step, and halving the step squares the relative error.
  double error = 0;
  for (std::size_t axes = 1; axes < deviations.size(); ++axes) {
    double alternating = 0;
    for (std::size_t c = 0; c < deviations.size(); ++c) {
      alternating += std::popcount(c & axes) % 2 == 0 ? deviations[c] : -deviations[c];
    }
    if (scale > 0) error += alternating * (alternating / scale);
  }
  return error;
}

Nodes::Average Nodes::average(std::span<const double> values) const {
  const std::size_t heaviest = std::max_element(weights.begin(), weights.end()) - weights.begin();
  const double origin = std::isfinite(values[heaviest]) ? values[heaviest] : 0;
  long double shift = 0;
  for (std::size_t i = 0; i < size(); ++i) shift += weights[i] > 0 ? weights[i] * (values[i] - origin) : 0;
  const auto mean = static_cast<double>(origin + shift);
  if (!std::isfinite(mean)) return {{mean}};

  std::vector<double> deviations(class_ends.size());
  double spread = 0;
  double doubt = 0;
  double magnitude = 0;
  for (std::size_t c = 0, i = 0; c < class_ends.size(); ++c) {
    double total = 0;
    for (; i < class_ends[c]; ++i) {
      if (weights[i] == 0) continue;
      const double deviation = values[i] - mean;
      total += weights[i] * deviation;
      spread += weights[i] * std::abs(deviation);
      magnitude += weights[i] * std::abs(values[i]);
      if (!doubts.empty()) doubt += doubts[i] * std::abs(deviation);
    }
    deviations[c] = total;
  }
  // Centring adds a factor that grows with the frequency, which the squaring would count twice.
  const double scale = kind == Kind::Lattice ? 4 * spread : spread;
  return {{mean, class_error(deviations, scale) + doubt + 4 * kEpsilon * magnitude, log_integral.dimension},
          spread};
}

double Nodes::normalise(std::vector<double> log_weights) {
  weights = std::move(log_weights);
  const double top = weights.empty() ? -kInf : *std::max_element(weights.begin(), weights.end());
  if (top == -kInf) {
    std::fill(weights.begin(), weights.end(), 0.0);
    return top;
  }
  for (double& weight : weights) weight -= top;
  apply_in_place(Op::Exp, weights);
  const auto total = static_cast<double>(std::accumulate(weights.begin(), weights.end(), 0.0L));
  for (double& weight : weights) weight /= total;
  return top + std::log(total);
}

}  // namespace bayes
