#pragma once

#include "runtime/marginal/marginal.h"

namespace bayes {

struct Span {
  double lower;
  double upper;
};

/// A density sampled across its whole support, turning points included, so that it is monotone between
/// samples.
class DensityProfile {
 public:
  struct Sample {
    double x;
    Estimate height;
  };

  explicit DensityProfile(const Marginal& marginal);

  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }
  /// Where the density is at least this high, from left to right. Each call makes the next one faster.
  std::vector<Span> above(double height);

 private:
  [[nodiscard]] Sample sample(double x) const;
  void add_turning_points();
  double crossing(std::size_t gap, double height);

  const Marginal& marginal_;
  std::vector<Sample> samples_;
  /// What searches have evaluated between each sample and the next.
  std::vector<std::vector<Sample>> seen_;
};

/// Whether two heights or probabilities are the same but for their errors, and those errors are small.
bool is_tie(Estimate a, Estimate b);

}  // namespace bayes
