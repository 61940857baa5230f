#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "stdlib/expr/tape.h"

namespace bayes {

/// Rows of a least-squares problem: each is the sum of its terms, and the density is exp(-row^2 / 2).
struct GaussianRows {
  /// scale * column * unknown. The scale has size 1. The column is constant, or else costs work at every
  /// point.
  struct Term {
    /// The unknown of each row, or of all rows. The number of unknowns stands for the constant 1.
    Indices unknowns;
    Expr scale;
    Expr column;
  };

  std::size_t rows = 1;
  std::vector<Term> terms;
};

/// A Gaussian integral whose coefficients depend on other variables, solved by sparse Cholesky factorisation.
/// Solutions are remembered, since questions revisit the same points.
class GaussianSystem {
 public:
  GaussianSystem(std::size_t unknowns, std::span<const GaussianRows> blocks, std::span<const VarId> inputs);
  ~GaussianSystem();
  GaussianSystem(const GaussianSystem&) = delete;
  GaussianSystem& operator=(const GaussianSystem&) = delete;

  struct Integral {
    /// The least sum of squares, and the log determinant of the precision.
    Estimate misfit;
    Estimate log_determinant;
    /// The sum of squares with every unknown at 0.
    double misfit_at_zero = 0;
  };
  [[nodiscard]] Integral integral(std::span<const double> point) const;
  /// At so many points, given each input's values.
  [[nodiscard]] std::vector<Integral> integrals(std::span<const double* const> inputs,
                                                std::size_t count) const;

  /// The sum of coefficients times unknowns.
  struct Form {
    std::span<const int> unknowns;
    std::span<const double> coefficients;
  };
  [[nodiscard]] Estimate mean(std::span<const double> point, const Form& form) const;
  [[nodiscard]] Estimate covariance(std::span<const double> point, const Form& a, const Form& b) const;

  /// Roughly the nanoseconds that one point takes.
  [[nodiscard]] double cost() const;

 private:
  struct Solver;
  struct Solution;
  [[nodiscard]] std::shared_ptr<const Solution> solution(std::span<const double> point) const;

  std::unique_ptr<const Solver> solver_;
  mutable std::mutex lock_;
  mutable std::unordered_map<std::uint64_t, std::shared_ptr<const Solution>> solutions_;
  /// Once those are too many, the latest few, since a formula asks for many moments at each point.
  mutable std::vector<std::pair<std::uint64_t, std::shared_ptr<const Solution>>> latest_;
};

}  // namespace bayes
