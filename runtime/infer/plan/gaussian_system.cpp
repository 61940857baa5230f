// The constant is treated as a last unknown, so one factorisation L D L' of the bordered matrix gives
// everything: its last pivot is the least sum of squares, and its last row gives the means.

#include "runtime/infer/plan/gaussian_system.h"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCholesky>
#include <optional>
#include <utility>

#include "stdlib/expr/node.h"
#include "stdlib/work/arena.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

using Sparse = Eigen::SparseMatrix<double>;
template <class Real>
using Factorisation =
    Eigen::SimplicialLDLT<Eigen::SparseMatrix<Real>, Eigen::Upper, Eigen::NaturalOrdering<int>>;

/// A factor this small is kept and solved against, which is steadier than combining covariances.
constexpr Eigen::Index kLargestKeptFactor = 600;
constexpr double kMostRememberedBytes = 1.5e8;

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

/// The entries of the inverse that lie on the factor's pattern (Takahashi, Fagan and Chen 1973).
void invert_selected(const Sparse& lower, std::span<const double> pivots, std::vector<double>& diagonal,
                     std::vector<double>& below) {
  const auto n = static_cast<int>(pivots.size()) - 1;
  const int* starts = lower.outerIndexPtr();
  const int* rows = lower.innerIndexPtr();
  const double* values = lower.valuePtr();
  diagonal.assign(n, 0);
  below.assign(lower.nonZeros(), 0);
  std::vector<int> place(n + 1, -1);
  for (int j = n - 1; j >= 0; --j) {
    const int end =
        starts[j + 1] > starts[j] && rows[starts[j + 1] - 1] == n ? starts[j + 1] - 1 : starts[j + 1];
    for (int a = starts[j]; a < end; ++a) place[rows[a]] = a;
    for (int a = starts[j]; a < end; ++a) {
      const int k = rows[a];
      below[a] -= values[a] * diagonal[k];
      for (int b = starts[k]; b < starts[k + 1]; ++b) {
        const int other = place[rows[b]];
        if (other < 0) continue;
        below[other] -= values[a] * below[b];
        below[a] -= values[other] * below[b];
      }
    }
    diagonal[j] = 1 / pivots[j];
    for (int a = starts[j]; a < end; ++a) {
      diagonal[j] -= values[a] * below[a];
      place[rows[a]] = -1;
    }
  }
}

Sparse square_matrix(int size, [[maybe_unused]] const std::vector<Eigen::Triplet<double>>& triplets) {
  Sparse matrix(size, size);
// The analyser loses track of the size inside Eigen, and then reports a write to an empty matrix.
#ifndef __clang_analyzer__
  matrix.setFromTriplets(triplets.begin(), triplets.end());
#endif
  return matrix;
}

}  // namespace

struct GaussianSystem::Solution {
  Integral integral;
  /// The relative error of the pivots, and the error of the means in their own standard deviations.
  double rounding = 0;
  double drift = 0;
  std::vector<double> pivots;
  std::vector<double> means;
  /// The factor's entries if it is small, or else the inverse's.
  std::vector<double> below;
  std::vector<double> variances;
};

struct GaussianSystem::Assembly {
  Assembly(std::size_t unknowns, std::span<const GaussianRows> blocks, std::span<const VarId> inputs)
      : n(static_cast<int>(unknowns)) {
    std::vector<Expr> outputs;
    std::size_t output_rows = 0;
    std::unordered_map<std::uint64_t, std::size_t> places;
    const auto output = [&](const Expr& x) {
      const auto [entry, fresh] = places.try_emplace(x.hash(), output_rows);
      if (fresh) outputs.push_back(x);
      output_rows += fresh ? x.size() : 0;
      return entry->second;
    };
    for (int j = 0; j <= n; ++j) entry_of(j, j);
    for (const GaussianRows& block : blocks) {
      for (std::size_t a = 0; a < block.terms.size(); ++a) {
        for (std::size_t b = 0; b <= a; ++b) add_product(block, a, b, output);
      }
    }
    tape.emplace(outputs, inputs);
    order();
    cost += tape->cost() * 8 + 500;
  }

  int entry_of(int i, int j) {
    const auto [low, high] = std::minmax(i, j);
    const auto [found, fresh] = entry_by_pair.try_emplace(
        static_cast<std::uint64_t>(low) << 32U | static_cast<std::uint32_t>(high), pairs.size());
    if (fresh) pairs.emplace_back(low, high);
    return found->second;
  }

  template <class Output>
  void add_product(const GaussianRows& block, std::size_t a, std::size_t b, const Output& output) {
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
    cost += static_cast<double>(std::max(product.rows, product.entries.size()));
    products.push_back(std::move(product));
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
    totals.resize(pairs.size());
    for (std::size_t row = 0; row < rows; ++row)
      totals[product.entries[row]] += product.values[row] * at(row);
    std::vector<int> entries;
    product.values.clear();
    for (const int entry : product.entries) {
      if (totals[entry] == 0) continue;
      entries.push_back(entry);
      product.append(std::exchange(totals[entry], 0));
    }
    product.entries = std::move(entries);
    product.values.shrink_to_fit();
  }

  /// Orders the unknowns to keep the factor sparse, and renumbers the entries by their place in the matrix.
  void order() {
    std::vector<Eigen::Triplet<double>> triplets;
    for (const auto& [i, j] : pairs) {
      if (j < n) triplets.emplace_back(i, j, 1);
    }
    const Sparse inner = square_matrix(n, triplets);
    Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> by_place;
    Eigen::AMDOrdering<int>()(inner, by_place);
    place_of.assign(n + 1, n);
    for (int place = 0; place < n; ++place) place_of[by_place.indices()[place]] = place;
    triplets.clear();
    for (const auto& [i, j] : pairs) {
      triplets.emplace_back(std::min(place_of[i], place_of[j]), std::max(place_of[i], place_of[j]),
                            static_cast<double>(triplets.size()));
    }
    pattern = square_matrix(n + 1, triplets);
    std::vector<int> renumbered(pairs.size());
    for (int k = 0; k < pattern.nonZeros(); ++k)
      renumbered[static_cast<std::size_t>(pattern.valuePtr()[k])] = k;
    for (Product& product : products) {
      for (int& entry : product.entries) entry = renumbered[entry];
    }
    pattern.coeffs().setZero();
    Sparse identity = pattern;
    identity.diagonal().setOnes();
    shape = Factorisation<double>(identity).matrixL().nestedExpression();
    for (int j = 0; j < n; ++j)
      cost += 20 + std::pow(shape.outerIndexPtr()[j + 1] - shape.outerIndexPtr()[j], 2);
    entry_by_pair = {};
  }

  /// A matrix and a factorisation that has analysed its pattern.
  template <class Real>
  struct Workspace {
    explicit Workspace(const Sparse& pattern) : matrix(pattern.cast<Real>()), means(pattern.rows(), 1) {
      factorisation.analyzePattern(matrix);
    }
    Eigen::SparseMatrix<Real> matrix;
    Factorisation<Real> factorisation;
    std::vector<Real> means;
  };

  /// One point's share of what the tape wrote for several.
  struct Outputs {
    const double* first;
    std::size_t stride;
    double operator[](std::size_t row) const { return first[row * stride]; }
  };

  /// Solves at each point in turn, and shows each solution to `take`.
  template <class Take>
  void factorise_each(std::span<const double> points, std::size_t count, const Take& take) const {
    const std::vector<double> outputs = tape.value().run(points, count);
    std::unique_lock lock(spare_lock);
    if (spare.empty()) spare.push_back(std::make_unique<Workspace<double>>(pattern));
    std::unique_ptr<Workspace<double>> workspace = std::move(spare.back());
    spare.pop_back();
    lock.unlock();
    Solution solution;
    for (std::size_t i = 0; i < count; ++i) {
      factorise({outputs.data() + i, count}, *workspace, solution);
      // Groups that differ by far more than their own errors leave a small difference of large numbers.
      const Estimate& misfit = solution.integral.misfit;
      if (misfit.error > 1e-9 + 1e-13 * std::abs(misfit.value)) {
        Workspace<long double> wide(pattern);
        factorise({outputs.data() + i, count}, wide, solution);
      }
      take(solution);
    }
    lock.lock();
    spare.push_back(std::move(workspace));
  }

  [[nodiscard]] Solution factorise(std::span<const double> point) const {
    Solution found;
    factorise_each(point, 1, [&](Solution& solution) { found = std::move(solution); });
    return found;
  }

  template <class Real>
  void fill(Outputs outputs, Eigen::SparseMatrix<Real>& result) const {
    result.coeffs().setZero();
    Real* sums = result.valuePtr();
    for (const Product& product : products) {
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

  /// With `below` holding the factor's entries.
  template <class Real>
  void factorise(Outputs outputs, Workspace<Real>& workspace, Solution& solution) const {
    constexpr auto kRounding = static_cast<double>(std::numeric_limits<Real>::epsilon());
    Eigen::SparseMatrix<Real>& bordered = workspace.matrix;
    fill(outputs, bordered);
    const auto diagonal = [&](int j) -> Real& {
      return bordered.valuePtr()[bordered.outerIndexPtr()[j + 1] - 1];
    };
    const auto at_zero = static_cast<double>(diagonal(n));
    // A perfect fit would give a zero pivot, which the library takes for failure.
    const double lift = at_zero > 0 ? at_zero : 1;
    diagonal(n) += lift;
    workspace.factorisation.factorize(bordered);
    if (workspace.factorisation.info() != Eigen::Success) {
      const std::vector undefined(n + 1, kNaN);
      solution = {{{kNaN}, {kNaN}, at_zero},           0, 0, undefined, undefined,
                  std::vector(shape.nonZeros(), kNaN), {}};
      return;
    }
    const Eigen::SparseMatrix<Real>& lower = workspace.factorisation.matrixL().nestedExpression();
    const Eigen::VectorX<Real> pivots = workspace.factorisation.vectorD();
    solution.pivots.assign(pivots.begin(), pivots.end());
    solution.below.assign(lower.valuePtr(), lower.valuePtr() + lower.nonZeros());
    std::vector<Real>& means = workspace.means;
    solution.rounding = 0;
    double log_determinant = 0;
    double growth = 0;
    double magnitude = at_zero;
    for (int j = n - 1; j >= 0; --j) {
      Real mean = 0;
      for (typename Eigen::SparseMatrix<Real>::InnerIterator below(lower, j); below; ++below)
        mean -= below.value() * means[below.row()];
      means[j] = mean;
      log_determinant += std::log(solution.pivots[j]);
      const auto loss = static_cast<double>(diagonal(j) / pivots[j]);
      growth += loss;
      solution.rounding = std::max({solution.rounding, 8 * kRounding * loss, 8 * kEpsilon});
      magnitude += static_cast<double>(diagonal(j) * mean * mean);
    }
    solution.means.assign(means.begin(), means.end());
    solution.drift = std::sqrt(8 * kRounding * solution.rounding * magnitude);
    const auto misfit = static_cast<double>(pivots[n] - lift);
    solution.integral = {{misfit, 4 * std::max(kRounding * magnitude, kEpsilon * misfit)},
                         {log_determinant, 4 * (kRounding * growth + kEpsilon * std::abs(log_determinant))},
                         at_zero};
  }

  /// a' Q^-1 b from the factor.
  [[nodiscard]] double solve(const Solution& solution, const Form& a, const Form& b) const {
    Arena arena;
    std::pmr::vector<std::array<double, 2>> y(n + 1, &arena);
    for (std::size_t k = 0; k < a.unknowns.size(); ++k) y[place_of[a.unknowns[k]]][0] += a.coefficients[k];
    for (std::size_t k = 0; k < b.unknowns.size(); ++k) y[place_of[b.unknowns[k]]][1] += b.coefficients[k];
    double total = 0;
    for (int j = 0; j < n; ++j) {
      if (y[j][0] == 0 && y[j][1] == 0) continue;
      total += y[j][0] * y[j][1] / solution.pivots[j];
      for (int k = shape.outerIndexPtr()[j]; k < shape.outerIndexPtr()[j + 1]; ++k) {
        for (const int side : {0, 1}) y[shape.innerIndexPtr()[k]][side] -= solution.below[k] * y[j][side];
      }
    }
    return total;
  }

  /// The same from the inverse's entries, with the total of the terms' magnitudes, if it has all that are
  /// needed.
  [[nodiscard]] std::optional<std::pair<double, double>> look_up(const Solution& solution, const Form& a,
                                                                 const Form& b) const {
    std::pair<double, double> total;
    for (std::size_t p = 0; p < a.unknowns.size(); ++p) {
      for (std::size_t q = 0; q < b.unknowns.size(); ++q) {
        const auto [column, row] = std::minmax(place_of[a.unknowns[p]], place_of[b.unknowns[q]]);
        const int* end = shape.innerIndexPtr() + shape.outerIndexPtr()[column + 1];
        const int* found = std::lower_bound(shape.innerIndexPtr() + shape.outerIndexPtr()[column], end, row);
        if (row != column && (found == end || *found != row)) return std::nullopt;
        const double term =
            a.coefficients[p] * b.coefficients[q] *
            (row == column ? solution.variances[row] : solution.below[found - shape.innerIndexPtr()]);
        total = {total.first + term, total.second + std::abs(term)};
      }
    }
    return total;
  }

  [[nodiscard]] bool keeps_factor() const { return shape.nonZeros() <= kLargestKeptFactor; }

  int n;
  std::optional<Tape> tape;
  std::vector<Product> products;
  std::vector<int> place_of;
  /// The upper triangle of the bordered matrix, all zero, and the pattern of its factor.
  Sparse pattern;
  Sparse shape;
  double cost = 0;

  std::unordered_map<std::uint64_t, int> entry_by_pair;
  std::vector<std::pair<int, int>> pairs;
  std::vector<long double> totals;
  mutable std::mutex spare_lock;
  mutable std::vector<std::unique_ptr<Workspace<double>>> spare;
};

GaussianSystem::GaussianSystem(std::size_t unknowns, std::span<const GaussianRows> blocks,
                               std::span<const VarId> inputs)
    : assembly_(std::make_unique<const Assembly>(unknowns, blocks, inputs)) {}

GaussianSystem::~GaussianSystem() = default;

double GaussianSystem::cost() const { return assembly_->cost; }

GaussianSystem::Integral GaussianSystem::integral(std::span<const double> point) const {
  return assembly_->factorise(point).integral;
}

std::vector<GaussianSystem::Integral> GaussianSystem::integrals(std::span<const double* const> inputs,
                                                                std::size_t count) const {
  constexpr std::size_t kMostOutputs = 1 << 16;
  const std::size_t batch = kMostOutputs / (assembly_->tape.value().output_rows() + 1) + 1;
  std::vector<Integral> found;
  for (std::size_t first = 0; first < count; first += batch) {
    const std::size_t size = std::min(batch, count - first);
    std::vector<double> points;
    for (const double* values : inputs) points.insert(points.end(), values + first, values + first + size);
    assembly_->factorise_each(points, size,
                              [&](const Solution& solution) { found.push_back(solution.integral); });
  }
  return found;
}

std::shared_ptr<const GaussianSystem::Solution> GaussianSystem::solution(
    std::span<const double> point) const {
  std::uint64_t key = 0;
  for (const double x : point) key = mix(key, bits(x));
  {
    const std::lock_guard lock(lock_);
    // None is ever dropped, so threads need not contend for its count of owners.
    if (const auto found = solutions_.find(key); found != solutions_.end())
      return {std::shared_ptr<const Solution>(), found->second.get()};
  }
  auto solved = std::make_shared<Solution>(assembly_->factorise(point));
  if (!assembly_->keeps_factor()) {
    Sparse lower = assembly_->shape;
    std::copy(solved->below.begin(), solved->below.end(), lower.valuePtr());
    invert_selected(lower, solved->pivots, solved->variances, solved->below);
    solved->pivots = {};
  }
  const double bytes = 300 + 8 * static_cast<double>(2 * solved->means.size() + solved->below.size());
  const std::lock_guard lock(lock_);
  if (bytes * static_cast<double>(solutions_.size()) < kMostRememberedBytes) solutions_.emplace(key, solved);
  return solved;
}

Estimate GaussianSystem::mean(std::span<const double> point, const Form& form) const {
  const auto solved = solution(point);
  Estimate total;
  for (std::size_t k = 0; k < form.unknowns.size(); ++k) {
    const int place = assembly_->place_of[form.unknowns[k]];
    const double term = form.coefficients[k] * solved->means[place];
    const double variance = assembly_->keeps_factor() ? 1 / solved->pivots[place] : solved->variances[place];
    total.value += term;
    total.error += solved->rounding * std::abs(term) +
                   solved->drift * std::abs(form.coefficients[k]) * std::sqrt(variance);
  }
  return total;
}

Estimate GaussianSystem::covariance(std::span<const double> point, const Form& a, const Form& b) const {
  const auto solved = solution(point);
  if (!assembly_->keeps_factor()) {
    const auto found =
        a.unknowns.size() * b.unknowns.size() < 10000 ? assembly_->look_up(*solved, a, b) : std::nullopt;
    if (found) return {found->first, 2 * solved->rounding * found->second};
  }
  const double value = assembly_->keeps_factor() ? assembly_->solve(*solved, a, b)
                                                 : assembly_->solve(assembly_->factorise(point), a, b);
  return {value, 2 * solved->rounding * std::abs(value)};
}

}  // namespace bayes
