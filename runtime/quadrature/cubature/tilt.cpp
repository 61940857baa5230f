#include "runtime/quadrature/cubature/tilt.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "stdlib/expr/kernels/wide.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kBlock = Tilt::kBlock;
using Term = std::array<std::size_t, 3>;
// Left to itself, the compiler runs these loops across the terms, which takes gathers.
constexpr std::size_t kLanes = 4;
/// So many totals stay in registers.
constexpr std::size_t kHeld = 8;
constexpr std::size_t kVectors = kBlock / kLanes;
using Lanes = double __attribute__((vector_size(kLanes * sizeof(double))));

/// A value at each point of a block.
struct alignas(sizeof(Lanes)) Row {
  Lanes lanes[kVectors];

  static Row from(const double* values) {
    Row row;
    std::memcpy(&row, values, sizeof row);
    return row;
  }
};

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
  for (Lanes& ones : rows[0].lanes) ones = Lanes{} + 1;
  for (std::size_t j = 0; row_of(j, 1) < rows.size(); ++j) {
    Row* own = &rows[row_of(j, 1)];
    own[0] = Row::from(normals + j * stride);
    for (std::size_t v = 0; v < kVectors; ++v) {
      const Lanes z = own[0].lanes[v];
      own[1].lanes[v] = (z * z - 1) * (1 / kNorms[2]);
      own[2].lanes[v] = z * (z * z - 3) * (1 / kNorms[3]);
    }
  }
}

BAYES_WIDE Row combination(const std::vector<Row>& rows, std::span<const Term> terms,
                           const double* coefficients) {
  Row row;
  for (std::size_t first = 0; first < kVectors; first += kHeld) {
    Lanes totals[kHeld] = {};
    for (const double* coefficient = coefficients; const auto& [a, b, c] : terms) {
      const double factor = *coefficient++;
#pragma GCC unroll 8
      for (std::size_t v = 0; v < kHeld; ++v)
        totals[v] +=
            factor * rows[a].lanes[first + v] * (rows[b].lanes[first + v] * rows[c].lanes[first + v]);
    }
#pragma GCC unroll 8
    for (std::size_t v = 0; v < kHeld; ++v) row.lanes[first + v] = totals[v];
  }
  return row;
}

BAYES_WIDE void add_projections(const std::vector<Row>& rows, std::span<const Term> terms, const Row& values,
                                std::vector<Row>& totals) {
  for (std::size_t t = 0; t < terms.size(); ++t) {
    const auto [a, b, c] = terms[t];
    Lanes total{};
#pragma GCC unroll 16
    for (std::size_t v = 0; v < kVectors; ++v)
      total += values.lanes[v] * rows[a].lanes[v] * (rows[b].lanes[v] * rows[c].lanes[v]);
    totals[t / kVectors].lanes[t % kVectors] += total;
  }
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::size_t Tilt::points_for(std::size_t dimension) {
  const std::size_t terms = (dimension + 1) * (dimension + 2) * (dimension + 3) / 6;
  return std::bit_ceil(std::max<std::size_t>(1024, 5 * terms));
}

// Least squares by conjugate gradients. The terms are nearly orthogonal on the points, so a few steps do.
Tilt::Tilt(std::span<const double> normals, std::span<const double> reference,
           std::span<const double> weights)
    : n_(normals.size() / weights.size()), terms_(terms_for(n_)), coefficients_(terms_.size()) {
  constexpr int kSteps = 5;
  const std::size_t count = weights.size();
  std::vector<Row> rows(row_of(n_, 1));
  const auto project = [&](const auto& values_from) {
    std::vector<Row> by_lane(terms_.size() / kVectors + 1);
    for (std::size_t first = 0; first < count; first += kBlock) {
      checkpoint();
      fill_rows(&normals[first], count, rows);
      add_projections(rows, terms_, values_from(first), by_lane);
    }
    std::vector<double> totals(terms_.size());
    for (std::size_t k = 0; k < totals.size() * kLanes; ++k)
      totals[k / kLanes] += by_lane[k / kBlock].lanes[k / kLanes % kVectors][k % kLanes];
    return totals;
  };
  std::vector<double> excess(count);
  for (std::size_t i = 0; i < count; ++i) excess[i] = reference[i] * (weights[i] - reference[i]);
  std::vector<double> residual = project([&](std::size_t first) { return Row::from(&excess[first]); });
  std::vector<double> direction = residual;
  for (int step = 0; step < kSteps && dot(residual, residual) > 0; ++step) {
    const auto image = project([&](std::size_t first) {
      Row values = combination(rows, terms_, direction.data());
      const Row own = Row::from(&reference[first]);
      for (std::size_t v = 0; v < kVectors; ++v) values.lanes[v] *= own.lanes[v] * own.lanes[v];
      return values;
    });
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
    const Row row = combination(rows, terms_, coefficients_.data());
    std::memcpy(values + first, &row, sizeof row);
  }
}

// Given a . z = s, a product of He_k(z_j) has the mean He_K(s) times the product of a_j^k, with K the total
// degree.
Tilt::Series Tilt::along(std::span<const double> direction, std::optional<double> first) const {
  // What each row multiplies a term by, and adds to its degree.
  std::vector<std::pair<double, std::size_t>> rows(row_of(n_, 1));
  rows[0].first = 1;
  for (std::size_t j = 0; j < direction.size(); ++j) {
    double power = 1;
    for (std::size_t degree = 1; degree <= 3; ++degree) {
      power *= direction[j];
      rows[row_of(j, degree)] = {power / kNorms[degree], degree};
      if (j == 0 && first) rows[degree] = {hermite(*first)[degree] / kNorms[degree], 0};
    }
  }
  Series series{};
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    const auto [a, b, c] = terms_[t];
    series[rows[a].second + rows[b].second + rows[c].second] +=
        coefficients_[t] * rows[a].first * rows[b].first * rows[c].first;
  }
  return series;
}

}  // namespace bayes
