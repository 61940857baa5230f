#pragma once

#include "runtime/infer/space/problem.h"
#include "stdlib/work/once.h"

namespace bayes {

/// Decides whether a formula's expectation exists, which no grid can tell. It measures the order at which the
/// integrand falls far out along each axis and grows at each zero of a denominator, in logarithms.
class DivergenceTest {
 public:
  /// The peak may be null.
  DivergenceTest(const Problem& problem, const Chart& chart, const Integrand& integrand, const Peak* peak);

  /// inf, -inf or NaN if the expectation does not exist.
  [[nodiscard]] std::optional<double> verdict(const Expr& formula) const;

 private:
  struct Signs {
    bool positive = false;
    bool negative = false;
    void add(double value);
  };
  void test_tails(const Expr& formula, Signs& signs) const;
  /// The log of the formula times the density, at three points on a ray that are near enough to keep their
  /// digits.
  [[nodiscard]] std::array<double, 3> nearer_levels(const Expr& formula, std::size_t base) const;
  void test_pole(const Expr& formula, const Expr& denominator, Signs& signs) const;
  void test_infinite_branches(const Expr& formula, Signs& signs) const;
  [[nodiscard]] std::vector<double> at_probes(const Expr& formula) const;
  /// Whether a formula's values at the probes rule out a tail that diverges, with no need of the density's
  /// own.
  [[nodiscard]] bool has_safe_tails(std::span<const double> values) const;
  /// With the logarithm of each probe's share of its ray. Far from the mass they can be costly.
  [[nodiscard]] const std::vector<double>& log_densities() const;

  const Chart& chart_;
  const Integrand& integrand_;
  std::size_t count_ = 0;
  /// Rays of equally many points each, on the axes. The first point of the first is the peak.
  std::vector<double> probes_;
  std::vector<double> log_lengths_;
  /// The same as log_densities() for a cheap density that bounds the true one. Empty if there is none.
  std::vector<double> log_bounds_;
  mutable Once densities_known_;
  mutable std::vector<double> log_densities_;
};

}  // namespace bayes
