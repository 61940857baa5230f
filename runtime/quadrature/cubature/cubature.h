#pragma once

// Integration in many dimensions: scrambled Sobol points from a proposal fitted to each peak, weighted by the
// ratio of the integrand to the proposal. Each level doubles the points and reuses those before it.

#include "runtime/quadrature/cubature/baseline.h"
#include "runtime/quadrature/cubature/mixture.h"
#include "runtime/quadrature/cubature/sobol.h"
#include "runtime/quadrature/integrand.h"

namespace bayes {

class Cubature {
 public:
  /// Refuses if no proposal fits well enough for the error to be trusted.
  Cubature(const Integrand& f, std::span<const Peak> peaks);

  static std::size_t size_at(int level) { return kScrambles * (std::size_t{64} << level); }
  /// The highest level that time and memory allow.
  static int top_level(double nanoseconds_each, std::size_t dimension);
  /// The lowest level with enough effective points for the scrambles' spread to mean something.
  [[nodiscard]] int first_level() const { return first_level_; }
  [[nodiscard]] const Nodes& nodes(int level) const;
  /// An axis's distribution under the nodes' baseline weights. Null if they have none.
  [[nodiscard]] const Control* control(std::size_t axis) const {
    return baseline_ ? baseline_->along(axis) : nullptr;
  }

 private:
  struct Batch {
    /// A pilot's are as the mixture drew them, before any spine.
    std::vector<double> points;
    std::vector<double> log_weights;
    /// For a pilot the mixture's log densities, and otherwise the baseline's weights.
    std::vector<double> companions;
  };
  /// Points first to first + count of each of the scrambles. Those past the usual ones are for pilots.
  [[nodiscard]] Batch draw(std::size_t first_scramble, std::size_t scrambles, std::size_t first,
                           std::size_t count) const;
  [[nodiscard]] Batch pilot(std::size_t count) const { return draw(kScrambles + pilots_++, 1, 0, count); }
  /// The integrand in the mixture's coordinates.
  void evaluate(std::span<double> points, std::span<double> log_values) const;
  /// Returns the first pilot, of whichever start is better.
  Batch try_spine(std::span<const Peak> peaks);
  /// Returns the last pilot.
  Batch adapt(Batch batch);
  void fit_baseline(Batch batch);
  /// Many points find thin places that the pilots missed. This patches them for the levels to come.
  void mend(std::size_t drawn) const;

  const Integrand& f_;
  Sobol sobol_;
  std::optional<Spine> spine_;
  mutable ProposalMixture mixture_;
  std::optional<Baseline> baseline_;
  mutable std::size_t pilots_ = 0;
  int first_level_ = 0;
  mutable std::mutex lock_;
  /// The points that each level adds.
  mutable std::vector<Batch> batches_;
  mutable std::map<int, Nodes> levels_;
};

}  // namespace bayes
