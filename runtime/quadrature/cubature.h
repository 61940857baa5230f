#pragma once

// Integration in many dimensions: scrambled Sobol points from a proposal fitted to each peak, weighted by the
// ratio of the integrand to the proposal. Each level doubles the points and reuses those before it.

#include <map>
#include <memory>

#include "runtime/quadrature/integrand.h"
#include "runtime/quadrature/proposal.h"
#include "runtime/quadrature/sobol.h"
#include "runtime/quadrature/tilt.h"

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
  /// The distribution that the nodes have without their weights. Null if it is a mixture.
  [[nodiscard]] const Proposal* proposal() const {
    return proposals_.size() == 1 ? proposals_.data() : nullptr;
  }

  /// The mean of the nodes' baseline weights, over even ones and less 1, at normal scores of one axis.
  [[nodiscard]] std::vector<double> tilt_along(std::size_t axis, std::span<const double> scores) const;

 private:
  struct Batch {
    std::vector<double> points;
    std::vector<double> log_weights;
    std::vector<double> tilts;
  };
  /// Points first to first + count of each of the scrambles.
  [[nodiscard]] Batch draw(std::size_t first_scramble, std::size_t scrambles, std::size_t first,
                           std::size_t count) const;
  void fill_normals(std::uint64_t scramble, std::size_t first, std::span<double> points) const;
  /// Turns normal coordinates into points, given a uniform choice for each, and returns their log densities.
  std::vector<double> transform(std::span<double> points, std::vector<double> choices) const;
  /// Each proposal's part of the density, in logarithms.
  [[nodiscard]] std::vector<std::vector<double>> log_parts(const double* points, std::size_t count) const;
  /// Adds a proposal where the others are too thin.
  void patch(const Batch& batch);
  void fit_tilt(double efficiency);
  void adapt();
  void refit(const Batch& batch, std::span<const double> weights);

  const Integrand& f_;
  Sobol sobol_;
  std::vector<Proposal> proposals_;
  std::vector<double> shares_;
  /// The first so many proposals are for peaks, and the rest are patches.
  std::size_t peaks_ = 0;
  std::optional<Tilt> tilt_;
  int first_level_ = 0;
  mutable std::mutex lock_;
  /// The points that each level adds.
  mutable std::vector<Batch> batches_;
  mutable std::map<int, Nodes> levels_;
};

/// The error of the log of the total weight, from how the scrambles share it.
double scramble_error(const Nodes& nodes);

}  // namespace bayes
