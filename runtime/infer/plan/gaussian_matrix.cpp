#include "runtime/infer/plan/gaussian_matrix.h"

#include <Eigen/OrderingMethods>

#include "stdlib/work/budget.h"

namespace bayes {
namespace {

GaussianMatrix::Sparse square_matrix(int size,
                                     [[maybe_unused]] const std::vector<Eigen::Triplet<double>>& triplets) {
  GaussianMatrix::Sparse matrix(size, size);
// The analyser loses track of the size inside Eigen, and then reports a write to an empty matrix.
#ifndef __clang_analyzer__
  matrix.setFromTriplets(triplets.begin(), triplets.end());
#endif
  return matrix;
}

}  // namespace

class GaussianMatrix::Builder {
 public:
  Builder(GaussianMatrix& matrix, std::size_t unknowns) : matrix_(matrix), n_(static_cast<int>(unknowns)) {}

  void build(std::span<const GaussianRows> blocks, std::span<const VarId> inputs) {
    for (int j = 0; j <= n_; ++j) entry_of(j, j);
    for (const GaussianRows& block : blocks) {
      for (std::size_t a = 0; a < block.terms.size(); ++a) {
        for (std::size_t b = 0; b <= a; ++b) add_product(block, a, b);
      }
    }
    matrix_.cost_ += 8 * matrix_.tape_.emplace(outputs_, inputs).cost();
    order();
  }

 private:
  /// The first row at which the tape will write a formula.
  std::size_t output(const Expr& x) {
    const auto [entry, fresh] = row_by_output_.try_emplace(x.hash(), output_rows_);
    if (fresh) outputs_.push_back(x);
    output_rows_ += fresh ? x.size() : 0;
    return entry->second;
  }

  int entry_of(int i, int j) {
    const auto [low, high] = std::minmax(i, j);
    const auto [found, fresh] = entry_by_pair_.try_emplace(
        static_cast<std::uint64_t>(low) << 32U | static_cast<std::uint32_t>(high), pairs_.size());
    if (fresh) pairs_.emplace_back(low, high);
    return found->second;
  }

  void add_product(const GaussianRows& block, std::size_t a, std::size_t b) {
    checkpoint();
    const GaussianRows::Term& x = block.terms[a];
    const GaussianRows::Term& y = block.terms[b];
    const auto unknown = [](const GaussianRows::Term& term, std::size_t row) {
      return term.unknowns[term.unknowns.size() > 1 ? row : 0];
    };
    Product product{output(x.scale), output(y.scale), {}, {}};
    for (std::size_t row = 0; row < std::max(x.unknowns.size(), y.unknowns.size()); ++row) {
      product.entries.push_back(entry_of(unknown(x, row), unknown(y, row)));
      product.values.push_back(a != b && unknown(x, row) == unknown(y, row) ? 2 : 1);
    }
    if (x.column.is_constant() && y.column.is_constant()) {
      sum_rows(product, x.column.values(), y.column.values(), block.rows);
    } else {
      const auto full = [&](const Expr& column) {
        return output(column.size() == block.rows ? column
                                                  : Expr::column(std::vector(block.rows, column.value())));
      };
      product.columns = {full(x.column), full(y.column)};
      product.rows = block.rows;
    }
    matrix_.cost_ += static_cast<double>(std::max(product.rows, product.entries.size()));
    matrix_.products_.push_back(std::move(product));
  }

  void sum_rows(Product& product, std::span<const double> x, std::span<const double> y, std::size_t rows) {
    const std::size_t x_step = x.size() > 1 ? 1 : 0;
    const std::size_t y_step = y.size() > 1 ? 1 : 0;
    const auto at = [&](std::size_t row) {
      return static_cast<long double>(x[row * x_step]) * y[row * y_step];
    };
    if (product.entries.size() == 1) {
      long double total = 0;
      for (std::size_t row = 0; row < rows; ++row) total += at(row);
      product.append(std::exchange(product.values, {})[0] * total);
      return;
    }
    totals_.resize(pairs_.size());
    for (std::size_t row = 0; row < rows; ++row)
      totals_[product.entries[row]] += product.values[row] * at(row);
    std::vector<int> entries;
    product.values.clear();
    for (const int entry : product.entries) {
      if (totals_[entry] == 0) continue;
      entries.push_back(entry);
      product.append(std::exchange(totals_[entry], 0));
    }
    product.entries = std::move(entries);
    product.values.shrink_to_fit();
  }

  /// Orders the unknowns to keep the factor sparse, and renumbers the entries by their place in the matrix.
  void order() {
    std::vector<Eigen::Triplet<double>> triplets;
    for (const auto& [i, j] : pairs_) {
      if (j < n_) triplets.emplace_back(i, j, 1);
    }
    const Sparse inner = square_matrix(n_, triplets);
    Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> by_place;
    Eigen::AMDOrdering<int>()(inner, by_place);
    std::vector<int>& place_of = matrix_.places_;
    place_of.assign(n_ + 1, n_);
    for (int place = 0; place < n_; ++place) place_of[by_place.indices()[place]] = place;
    triplets.clear();
    for (const auto& [i, j] : pairs_) {
      triplets.emplace_back(std::min(place_of[i], place_of[j]), std::max(place_of[i], place_of[j]),
                            static_cast<double>(triplets.size()));
    }
    Sparse& pattern = matrix_.pattern_ = square_matrix(n_ + 1, triplets);
    std::vector<int> renumbered(pairs_.size());
    for (int k = 0; k < pattern.nonZeros(); ++k)
      renumbered[static_cast<std::size_t>(pattern.valuePtr()[k])] = k;
    for (Product& product : matrix_.products_) {
      for (int& entry : product.entries) entry = renumbered[entry];
    }
    pattern.coeffs().setZero();
  }

  GaussianMatrix& matrix_;
  int n_;
  std::vector<Expr> outputs_;
  std::size_t output_rows_ = 0;
  std::unordered_map<std::uint64_t, std::size_t> row_by_output_;
  std::unordered_map<std::uint64_t, int> entry_by_pair_;
  std::vector<std::pair<int, int>> pairs_;
  std::vector<long double> totals_;
};

GaussianMatrix::GaussianMatrix(std::size_t unknowns, std::span<const GaussianRows> blocks,
                               std::span<const VarId> inputs) {
  Builder(*this, unknowns).build(blocks, inputs);
}

}  // namespace bayes
