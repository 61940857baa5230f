#pragma once

#include "runtime/quadrature/cubature/proposal.h"

namespace bayes {

/// Proposals to draw from in given shares: one for each peak, then patches where those are too thin.
class ProposalMixture {
 public:
  /// Nothing if no peak has a usable covariance.
  static std::optional<ProposalMixture> around(std::span<const Peak> peaks);

  [[nodiscard]] std::size_t size() const { return proposals_.size(); }
  [[nodiscard]] std::size_t patches() const { return size() - peaks_; }
  [[nodiscard]] const Proposal& first() const { return proposals_[0]; }

  /// Turns normal coordinates into points, given a uniform choice for each, and returns their log densities.
  std::vector<double> transform(std::span<double> points, std::vector<double> choices) const;

  void defend();
  void widen(double factor);
  /// Matches each proposal to its part of weighted points.
  void refit(std::span<const double> points, const std::vector<double>& log_weights);
  /// Matches a lone proposal's tails to the log density f.
  void cover_tails(const BatchFunction& f);
  /// Adds a proposal where the weights are largest.
  void patch(std::span<const double> points, std::vector<double> log_weights);

  void add(Proposal patch);

 private:
  /// Each proposal's part of the density, in logarithms.
  [[nodiscard]] std::vector<std::vector<double>> log_parts(std::span<const double> points) const;

  std::vector<Proposal> proposals_;
  std::vector<double> shares_;
  std::size_t peaks_ = 0;
};

}  // namespace bayes
