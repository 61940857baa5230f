#include "runtime/infer/space/groups/hermite_batch.h"

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"

namespace bayes {
namespace {

/// Adds the log weights to the terms, and takes away each cell's height.
BAYES_WIDE void level_terms(double* terms, std::span<const double> log_weights,
                            std::span<const double> heights) {
  for (const double log_weight : log_weights) {
#pragma omp simd
    for (std::size_t i = 0; i < heights.size(); ++i) terms[i] += log_weight - heights[i];
    terms += heights.size();
  }
}

BAYES_WIDE void add_terms(const double* terms, std::span<const Offset> offsets, const BellRule& rule,
                          HermiteBatch::Totals& totals) {
  double* const masses = totals[0].data();
  double* const firsts = totals[1].data();
  double* const seconds = totals[2].data();
  double* const next_to_lasts = totals[3].data();
  double* const lasts = totals[4].data();
  const std::size_t cells = totals[0].size();
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    const double x = offsets[k][0];
    const double next_to_last = k < rule.last_polynomials.size() ? rule.last_polynomials[k][0] : 0;
    const double last = k < rule.last_polynomials.size() ? rule.last_polynomials[k][1] : 0;
#pragma omp simd
    for (std::size_t i = 0; i < cells; ++i) {
      const double term = terms[i] > 0 ? terms[i] : 0;
      masses[i] += term;
      firsts[i] += x * term;
      seconds[i] += x * x * term;
      next_to_lasts[i] += next_to_last * term;
      lasts[i] += last * term;
    }
    terms += cells;
  }
}

}  // namespace

HermiteBatch::HermiteBatch(GroupDensity::At density, std::span<const GroupStart> starts)
    : density_(std::move(density)),
      cells_(density_.cells()),
      has_two_(density_.effects() == 2),
      frames_(density_.frames_from(starts)) {}

bool HermiteBatch::step() {
  evaluate(std::span(kStencil).first(has_two_ ? 7 : 3));
  return frames_.improve(values_.data());
}

void HermiteBatch::settle(int most_steps) {
  for (int steps = 0; steps < most_steps; ++steps) {
    if (step()) return;
  }
  frames_.give_up();
}

std::vector<bool> HermiteBatch::weigh_hastily(const BellRule& rule) {
  step();
  weigh(rule);
  frames_.accept_balanced(totals_[1], totals_[2], totals_[0]);
  return frames_.unsettled_points();
}

void HermiteBatch::weigh(const BellRule& rule) {
  offsets_.clear();
  std::vector<double> log_weights;
  const std::size_t order = rule.nodes.size();
  for (std::size_t k = 0; k < (has_two_ ? order * order : order); ++k) {
    offsets_.push_back({rule.nodes[k % order], has_two_ ? rule.nodes[k / order] : 0});
    log_weights.push_back(rule.log_weights[k % order] + (has_two_ ? rule.log_weights[k / order] : 0));
  }
  evaluate(offsets_);
  const double* middle = &values_[order / 2 * (has_two_ ? order + 1 : 1) * cells_];
  heights_.assign(middle, middle + cells_);
  level_terms(values_.data(), log_weights, heights_);
  apply_in_place(Op::Exp, std::span(values_).first(offsets_.size() * cells_));
  for (std::vector<double>& totals : totals_) totals.assign(cells_, 0);
  add_terms(values_.data(), offsets_, rule, totals_);
}

std::vector<double> HermiteBatch::results(InnerResult result) {
  if (result == InnerResult::LogIntegral) {
    std::vector<double> results = totals_[0];
    frames_.scale_masses(results);
    apply_in_place(Op::Log, results);
    for (std::size_t cell = 0; cell < cells_; ++cell) results[cell] += heights_[cell];
    return results;
  }
  std::vector<double> places((offsets_.size() + 1) * cells_);
  for (std::size_t k = 0; k < offsets_.size(); ++k) frames_.place(offsets_[k], &places[k * cells_]);
  return density_.moments(result, std::span(places).first(offsets_.size() * cells_), values_);
}

std::vector<double> HermiteBatch::roughness() const {
  std::vector<double> squares(cells_);
#pragma omp simd
  for (std::size_t i = 0; i < cells_; ++i) {
    const double mass = totals_[0][i] + 1e-100;
    squares[i] = (totals_[3][i] * totals_[3][i] + totals_[4][i] * totals_[4][i]) / (mass * mass);
  }
  return squares;
}

void HermiteBatch::evaluate(std::span<const Offset> offsets) {
  values_.resize(std::max(values_.size(), offsets.size() * cells_));
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    frames_.place(offsets[k], density_.places());
    density_.evaluate(&values_[k * cells_]);
  }
}

}  // namespace bayes
