#pragma once

// Small square matrices, stored row by row.

#include <cstddef>
#include <optional>
#include <vector>

namespace bayes {

using Matrix = std::vector<double>;

/// The lower factor, if the matrix is positive definite.
std::optional<Matrix> cholesky(const Matrix& symmetric, std::size_t n);

struct Eigensystem {
  std::vector<double> values;
  /// One in each column.
  Matrix vectors;
};

Eigensystem eigensystem(const Matrix& symmetric, std::size_t n);

Matrix inverse_of_lower(const Matrix& lower, std::size_t n);

}  // namespace bayes
