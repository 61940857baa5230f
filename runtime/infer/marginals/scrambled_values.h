#pragma once

#include <array>

#include "runtime/infer/answer/draws.h"
#include "runtime/marginal/marginal.h"
#include "runtime/quadrature/cubature/sobol.h"
#include "runtime/quadrature/nodes.h"
#include "stdlib/work/once.h"

namespace bayes {

/// One quantity's values at scrambled nodes.
///
/// Counting nodes converges slowly, so the quantile function is also expanded in polynomials of the
/// normal score. Its coefficients are smooth averages, on which quasi-random points do well. An answer takes
/// the order whose noise and next terms are least, and falls back on counting when no order agrees with it.
/// With atoms it only counts.
class ScrambledValues {
 public:
  ScrambledValues(std::shared_ptr<const Nodes> nodes, std::vector<double> values, double noise,
                  const std::optional<Control>& control, bool has_atoms = false);

  [[nodiscard]] Estimate quantile(double p) const;
  [[nodiscard]] Tails tails(double x) const;
  [[nodiscard]] Estimate density(double x) const;
  /// The standard deviation, unless the tails are so heavy that the interquartile range says more.
  [[nodiscard]] double spread() const { return spread_; }
  [[nodiscard]] bool is_smooth() const { return order_ > 0; }

 private:
  static constexpr std::size_t kTerms = 13;
  using Series = std::array<double, kTerms>;

  void bin(const std::optional<Control>& control, bool has_atoms);
  bool expand();
  /// The quantile in bins, or NaN beyond them.
  [[nodiscard]] double place_of(double p) const;
  void choose_order();
  /// The series up to `order` at a score, or its derivative there.
  [[nodiscard]] Estimate series(std::size_t order, double score, bool derivative = false) const;
  [[nodiscard]] std::optional<double> score_of(double x) const;
  /// The quantile and its error from the bins, if it lies among them.
  [[nodiscard]] std::optional<Estimate> binned_quantile(double p) const;
  [[nodiscard]] Estimate counted_quantile(double p) const;
  [[nodiscard]] Estimate counted_below(double x) const;
  [[nodiscard]] double bound(const std::array<double, kScrambles>& deviations) const;

  std::shared_ptr<const Nodes> nodes_;
  std::vector<double> values_;
  double noise_;
  double spread_ = 0;
  double effective_size_;

  double first_edge_ = 0;
  double bin_width_ = 0;
  /// The cdf at each bin's upper edge, and each scramble's part of it less its share by weight.
  std::vector<double> below_;
  std::vector<std::array<double, kScrambles>> below_deviations_;

  Series coefficients_ = {};
  std::array<Series, kScrambles> deviations_ = {};
  /// The order that serves the whole distribution, or 0 if none does.
  std::size_t order_ = 0;

  mutable Once sorted_once_;
  mutable std::vector<std::pair<double, double>> sorted_;
};

}  // namespace bayes
