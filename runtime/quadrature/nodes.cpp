#include "runtime/quadrature/nodes.h"

#include <array>
#include <bit>
#include <numeric>
#include <tuple>

#include "runtime/quadrature/cubature/sobol.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"
#include "stdlib/math/gaussian.h"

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
    // A feature in a tail converges more slowly than the whole. One axis has the nodes to allow for that.
    const double share = scale > 0 ? std::abs(alternating) / scale : 0;
    error += std::abs(alternating) * share * (deviations.size() == 2 ? 16 : 1);
  }
  return error;
}

Nodes::Average Nodes::average(std::span<const double> values) const {
  const double* w = weights.data();
  const double* x = values.data();
  double rough = 0;
#pragma omp simd reduction(+ : rough)
  for (std::size_t i = 0; i < weights.size(); ++i) rough += w[i] * x[i];
  if (std::isnan(rough)) {
    // What happens where there is no weight does not count.
    std::vector<double> cleaned(values.begin(), values.end());
    bool changed = false;
    for (std::size_t i = 0; i < size(); ++i) {
      if (w[i] == 0 && !std::isfinite(x[i])) std::tie(cleaned[i], changed) = std::pair(0.0, true);
    }
    if (changed) return average(cleaned);
  }
  if (!std::isfinite(rough)) return {{rough}};

  std::array<double, kScrambles> deviations{};
  const double* doubted = doubts.empty() ? w : doubts.data();
  double spread = 0;
  double doubt = 0;
  double greatest = 0;
  for (std::size_t c = 0, start = 0; c < class_ends.size(); start = class_ends[c++]) {
    double total = 0;
#pragma omp simd reduction(+ : total, spread, doubt) reduction(max : greatest)
    for (std::size_t i = start; i < class_ends[c]; ++i) {
      const double distance = std::abs(x[i] - rough);
      total += w[i] * (x[i] - rough);
      spread += w[i] * distance;
      doubt += doubted[i] * distance;
      greatest = greatest > w[i] * distance ? greatest : w[i] * distance;
    }
    deviations[c] = total;
  }
  // Centring adds a factor that grows with the frequency, which a lattice's squaring would count twice.
  double error =
      class_error(std::span(deviations).first(class_ends.size()), 4 * spread) + (doubts.empty() ? 0 : doubt);
  // Skewed terms make Student's bound too short: the next one not yet seen may be as large as the largest.
  if (kind == Kind::Scrambled) error += greatest;
  const double rounding =
      kEpsilon * (4 * std::abs(rough) + (4 + std::sqrt(static_cast<double>(size()))) * spread);
  return {
      {rough + std::reduce(deviations.begin(), deviations.end()), error + rounding, log_integral.dimension},
      spread};
}

double normalise_logs(std::span<double> weights) {
  const double top = largest(weights);
  if (top == -kInf) {
    std::fill(weights.begin(), weights.end(), 0.0);
    return top;
  }
  for (double& weight : weights) weight -= top;
  apply_in_place(Op::Exp, weights);
  constexpr std::size_t kBlock = 64;
  long double sum = 0;
  for (std::size_t start = 0; start < weights.size(); start += kBlock)
    sum += std::reduce(&weights[start], &weights[start] + std::min(kBlock, weights.size() - start));
  const auto total = static_cast<double>(sum);
#pragma omp simd
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= 1 / total;
  return top + std::log(total);
}

std::vector<double> weights_from(std::vector<double> log_weights) {
  normalise_logs(log_weights);
  return log_weights;
}

BAYES_WIDE double largest(std::span<const double> values) {
  double top = -kInf;
#pragma omp simd reduction(max : top)
  for (std::size_t i = 0; i < values.size(); ++i) top = top < values[i] ? values[i] : top;
  return top;
}

std::vector<double> normal_scores(std::span<const double> masses) {
  std::vector<double> above(masses.size());
  std::partial_sum(masses.rbegin(), masses.rend(), above.rbegin());
  std::vector<double> scores;
  double below = 0;
  for (std::size_t i = 0; i < masses.size(); below += masses[i++]) {
    const double tail = std::max(std::min(below + masses[i] / 2, above[i] - masses[i] / 2), 1e-300);
    scores.push_back(below + masses[i] < above[i] ? normal_quantile(tail) : -normal_quantile(tail));
  }
  return scores;
}

double effective_size(std::span<const double> weights) {
  const double squares = std::transform_reduce(weights.begin(), weights.end(), weights.begin(), 0.0);
  return squares > 0 ? 1 / squares : 0;
}

bool Nodes::is_outgrown_by(std::span<const double> values, const Average& average, double hidden) const {
  if (kind == Kind::Scrambled) return false;
  const double scale = average.spread + hidden;
  const double top = largest(weights);
  const double most_power = log_integral.dimension == 3 ? 0.5 : 0.42;
  const double least_gap = scale * std::pow(1e8, most_power);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double gap = std::abs(values[i] - average.mean.value);
    if (gap < least_gap || weights[i] > 1e-8 * top || weights[i] * gap < 1e-16 * scale) continue;
    if (std::log(gap / scale) > most_power * std::log(top / weights[i])) return true;
  }
  return false;
}

}  // namespace bayes
