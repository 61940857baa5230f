#pragma once

// A control variate. The baseline is a density close to the posterior, under which each axis has a known
// distribution. Sampled points err alike under both, so only their difference is left to chance.

#include <map>
#include <mutex>

#include "runtime/quadrature/cubature/proposal.h"
#include "runtime/quadrature/cubature/spine.h"
#include "runtime/quadrature/cubature/tilt.h"

namespace bayes {

/// A quantity's exact distribution under the baseline, on a fine grid.
struct Control {
  /// Each value's normal score, roughly. They increase.
  std::vector<double> scores;
  std::vector<double> values;
  std::vector<double> weights;
};

/// Points before any spine maps them, with the log of the density that they were drawn from.
struct Sampled {
  std::span<const double> points;
  std::span<const double> log_densities;
};

class Baseline {
 public:
  /// A plain reference, which must be straight if there is a spine, times a tilt that is fitted to a pilot.
  Baseline(Proposal reference, const Spine* spine, Sampled pilot, std::span<const double> weights);

  /// The share of the pilot's variance that the baseline leaves, and its own variance if that were all of it.
  [[nodiscard]] double unexplained() const { return unexplained_; }
  /// The baseline's density over the one that each point was drawn from.
  void weigh(Sampled sampled, double* weights) const;
  /// Null if the grid cannot follow it.
  [[nodiscard]] const Control* along(std::size_t axis) const;

 private:
  struct Part;
  /// Returns the reference's density over the sampled one, and the points' normal coordinates under it.
  [[nodiscard]] Proposal::Standardised ratios(Sampled sampled) const;
  [[nodiscard]] Control along_own(std::size_t axis) const;
  [[nodiscard]] std::vector<Part> parts_of(std::size_t follower) const;
  static std::optional<Control> mixture_of(std::span<const Part> parts);

  Proposal reference_;
  const Spine* spine_;
  std::optional<Tilt> tilt_;
  double unexplained_ = 0;
  mutable std::mutex lock_;
  mutable std::map<std::size_t, std::optional<Control>> controls_;
};

}  // namespace bayes
