#include "runtime/quadrature/tilt.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "stdlib/expr/kernels/wide.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kBlock = Tilt::kBlock;
using Term = std::array<std::size_t, 3>;
using Row = std::array<double, kBlock>;

constexpr std::array kNorms = {1.0, 1.0, 1.4142135623730951, 2.4494897427831779};

std::array<double, 4> hermite(double z) { return {1, z, z * z - 1, z * (z * z - 3)}; }

std::size_t row_of(std::size_t coordinate, std::size_t degree) { return 3 * coordinate + degree; }

std::vector<Term> terms_for(std::size_t n) {
  std::vector<Term> terms = {{0, 0, 0}};
  for (std::size_t i = 0; i < n; ++i) {
    for (const std::size_t degree : {1, 2, 3}) terms.push_back({row_of(i, degree), 0, 0});
    for (std::size_t j = 0; j < i; ++j) {
      terms.push_back({row_of(i, 1), row_of(j, 1), 0});
      terms.push_back({row_of(i, 2), row_of(j, 1), 0});
      terms.push_back({row_of(i, 1), row_of(j, 2), 0});
      for (std::size_t k = 0; k < j; ++k) terms.push_back({row_of(i, 1), row_of(j, 1), row_of(k, 1)});
    }
  }
  return terms;
}

BAYES_WIDE void fill_rows(const double* normals, std::size_t stride, std::vector<Row>& rows) {
  rows[0].fill(1);
  for (std::size_t j = 0; row_of(j, 1) < rows.size(); ++j) {
    Row* own = &rows[row_of(j, 1)];
    for (std::size_t i = 0; i < kBlock; ++i) {
      const auto values = hermite(normals[j * stride + i]);
      for (std::size_t degree = 1; degree <= 3; ++degree)
        own[degree - 1][i] = values[degree] * (1 / kNorms[degree]);
    }
  }
}

BAYES_WIDE Row combination(const std::vector<Row>& rows, std::span<const Term> terms,
                           const double* coefficients) {
  Row total{};
  for (const auto& [a, b, c] : terms) {
    const double coefficient = *coefficients++;
    for (std::size_t i = 0; i < kBlock; ++i) total[i] += coefficient * rows[a][i] * rows[b][i] * rows[c][i];
  }
  return total;
}

BAYES_WIDE void add_projections(const std::vector<Row>& rows, std::span<const Term> terms,
                                const double* values, double* totals) {
  for (const auto& [a, b, c] : terms) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (std::size_t i = 0; i < kBlock; ++i) total += values[i] * rows[a][i] * rows[b][i] * rows[c][i];
    *totals++ += total;
  }
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::size_t Tilt::points_for(std::size_t dimension) {
  return std::bit_ceil(std::max<std::size_t>(1024, 5 * terms_for(dimension).size()));
}

// Least squares by conjugate gradients. The terms are nearly orthogonal on the points, so a few steps do.
Tilt::Tilt(std::span<const double> normals, std::span<const double> weights)
    : n_(normals.size() / weights.size()), terms_(terms_for(n_)), coefficients_(terms_.size()) {
  constexpr int kSteps = 5;
  const std::size_t count = weights.size();
  std::vector<Row> rows(row_of(n_, 1));
  const auto project = [&](const auto& values_from) {
    std::vector<double> totals(terms_.size());
    for (std::size_t first = 0; first < count; first += kBlock) {
      checkpoint();
      fill_rows(&normals[first], count, rows);
      add_projections(rows, terms_, values_from(first).data(), totals.data());
    }
    return totals;
  };
  std::vector<double> excess(weights.begin(), weights.end());
  for (double& value : excess) value -= 1;
  std::vector<double> residual = project([&](std::size_t first) { return std::span(excess).subspan(first); });
  std::vector<double> direction = residual;
  for (int step = 0; step < kSteps && dot(residual, residual) > 0; ++step) {
    const auto image = project([&](std::size_t) { return combination(rows, terms_, direction.data()); });
    const double before = dot(residual, residual);
    const double length = before / dot(direction, image);
    for (std::size_t t = 0; t < terms_.size(); ++t) {
      coefficients_[t] += length * direction[t];
      residual[t] -= length * image[t];
    }
    const double kept = dot(residual, residual) / before;
    for (std::size_t t = 0; t < terms_.size(); ++t) direction[t] = residual[t] + kept * direction[t];
  }
  const double mean = 1 + coefficients_[0];
  for (double& coefficient : coefficients_) coefficient /= mean;
  coefficients_[0] = 0;
}

void Tilt::evaluate(const double* normals, std::size_t count, double* values) const {
  std::vector<Row> rows(row_of(n_, 1));
  for (std::size_t first = 0; first < count; first += kBlock) {
    fill_rows(normals + first, count, rows);
    std::ranges::copy(combination(rows, terms_, coefficients_.data()), values + first);
  }
}

// Given a . z = s, a product of He_k(z_j) has the mean He_K(s) times the product of a_j^k, with K the total
// degree.
std::vector<double> Tilt::along(std::span<const double> direction, std::span<const double> scores) const {
  std::array<double, 4> by_degree{};
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    double product = coefficients_[t];
    std::size_t total = 0;
    for (const std::size_t row : terms_[t]) {
      if (row == 0) continue;
      const std::size_t coordinate = (row - 1) / 3;
      const std::size_t degree = row - row_of(coordinate, 0);
      product *= coordinate < direction.size() ? std::pow(direction[coordinate], degree) / kNorms[degree] : 0;
      total += degree;
    }
    by_degree[total] += product;
  }
  std::vector<double> means;
  for (const double score : scores) {
    const auto values = hermite(score);
    means.push_back(std::inner_product(values.begin(), values.end(), by_degree.begin(), 0.0));
  }
  return means;
}

}  // namespace bayes
