#pragma once

#include <span>
#include <vector>

#include "stdlib/math/estimate.h"

namespace bayes {

/// Weighted points that stand for a distribution. They come in classes, whose disagreement gives the error.
struct Nodes {
  enum class Kind {
    /// Every term of a sum, in one class.
    Listed,
    /// A lattice. Each bit of a class's number is the parity of one index.
    Lattice,
    /// Two adaptive rules with different panels.
    Paired,
    /// Independently scrambled copies of a quasi-random sequence, equal in size.
    Scrambled
  };

  Kind kind = Kind::Listed;
  /// Coordinate j of node i is points[j * size() + i].
  std::vector<double> points;
  /// They sum to 1.
  std::vector<double> weights;
  /// How far off each weight may be, for reasons that the classes cannot show. Empty if nothing.
  std::vector<double> doubts;
  /// Where each class ends.
  std::vector<std::size_t> class_ends;
  Estimate log_integral;
  /// Weights close to the true ones, under which each axis has a known distribution. May be empty.
  std::vector<double> baseline = {};

  [[nodiscard]] std::size_t size() const { return weights.size(); }
  [[nodiscard]] std::span<const double> coordinate(std::size_t j) const {
    return {&points[j * size()], size()};
  }
  [[nodiscard]] double total_doubt() const;

  /// The error of a weighted total, given each class's part of it less its share by weight.
  /// `scale` is the total of the terms' magnitudes.
  [[nodiscard]] double class_error(std::span<const double> deviations, double scale) const;

  struct Average {
    Estimate mean;
    /// The mean absolute deviation.
    double spread = 0;
  };
  [[nodiscard]] Average average(std::span<const double> values) const;
  /// Whether the values grow so fast in the tails, against the fall of the weights, that the nodes stop too
  /// soon. `hidden` adds to their spread. Scrambled nodes cannot tell.
  [[nodiscard]] bool is_outgrown_by(std::span<const double> values, const Average& average,
                                    double hidden = 0) const;
};

/// Turns logarithms into weights that sum to 1, and returns the log of their total from before.
double normalise_logs(std::span<double> weights);
std::vector<double> weights_from(std::vector<double> log_weights);

/// -inf if there are none.
double largest(std::span<const double> values);

/// For masses in order that sum to 1, the normal score of the middle of each.
std::vector<double> normal_scores(std::span<const double> masses);

/// The number of equally weighted points that the weights are worth.
double effective_size(std::span<const double> weights);

}  // namespace bayes
