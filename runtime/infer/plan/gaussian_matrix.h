#pragma once

#include <Eigen/SparseCore>
#include <optional>
#include <utility>

#include "runtime/infer/plan/gaussian_system.h"

namespace bayes {

/// The normal equations of a least-squares problem, bordered by its constant as a last unknown, in an order
/// that keeps their factor sparse. Products of constant columns are summed once.
class GaussianMatrix {
 public:
  using Sparse = Eigen::SparseMatrix<double>;

  /// One point's share of what `tape` wrote for several.
  struct Outputs {
    const double* first;
    std::size_t stride;
    double operator[](std::size_t row) const { return first[row * stride]; }
  };

  GaussianMatrix(std::size_t unknowns, std::span<const GaussianRows> blocks, std::span<const VarId> inputs);

  [[nodiscard]] const Tape& tape() const { return tape_.value(); }
  /// The upper triangle, all zero.
  [[nodiscard]] const Sparse& pattern() const { return pattern_; }
  [[nodiscard]] int place_of(int unknown) const { return places_[unknown]; }
  /// Roughly the nanoseconds that filling takes.
  [[nodiscard]] double cost() const { return cost_; }

  /// The result has the pattern's entries.
  template <class Real>
  void fill(Outputs outputs, Eigen::SparseMatrix<Real>& result) const {
    result.coeffs().setZero();
    Real* sums = result.valuePtr();
    for (const Product& product : products_) {
      const Real scale = Real{outputs[product.first_scale]} * outputs[product.second_scale];
      const std::size_t step = product.entries.size() > 1 ? 1 : 0;
      for (std::size_t k = 0; !product.columns && k < product.entries.size(); ++k)
        sums[product.entries[k]] += scale * (Real{product.values[k]} + product.residues[k]);
      for (std::size_t row = 0; product.columns && row < product.rows; ++row) {
        sums[product.entries[row * step]] += scale * product.values[row * step] *
                                             outputs[product.columns->first + row] *
                                             outputs[product.columns->second + row];
      }
    }
  }

 private:
  /// The products of two terms, row by row or already summed, and the entries that they add to.
  struct Product {
    std::size_t first_scale;
    std::size_t second_scale;
    std::vector<int> entries;
    /// Summed products, or else the factor 1 or 2 on each row's.
    std::vector<double> values;
    /// What rounding took from each summed product.
    std::vector<double> residues = {};
    /// Where the tape writes the two columns, if they vary.
    std::optional<std::pair<std::size_t, std::size_t>> columns = {};
    std::size_t rows = 0;

    void append(long double total) {
      residues.push_back(static_cast<double>(total - values.emplace_back(static_cast<double>(total))));
    }
  };

  class Builder;

  std::optional<Tape> tape_;
  std::vector<Product> products_;
  std::vector<int> places_;
  Sparse pattern_;
  double cost_ = 0;
};

}  // namespace bayes
