#pragma once

#include "runtime/infer/posterior.h"

namespace bayes {

/// The values of one discrete variable that matter, in increasing order, with their marginal probabilities.
struct DataAxis {
  VarId id = 0;
  std::vector<double> values = {};
  std::vector<Estimate> masses = {};
  /// The probability of the values left out.
  double omitted = 0;
  /// The same with an allowance for a quantity that goes on growing beyond the ends.
  double omitted_if_growing = 0;
};

/// Nothing if the variable has too many likely values. `with_ends` keeps the least and the greatest value
/// however unlikely they are, since there a quantity such as 1 / x may be infinite.
std::optional<DataAxis> axis_of(const Posterior& generator, VarId id, bool with_ends);

using Axes = std::vector<DataAxis>;

/// The most data sets, or lines of them, that a sum may analyse.
inline constexpr double kMostAnalyses = 1e6;

double count_sets(std::span<const DataAxis> axes);
/// The values of one data set, appended to `values`, and the product of their marginal probabilities.
Estimate locate(std::span<const DataAxis> axes, std::size_t number, std::vector<double>& values);
bool are_independent(const Model& model, const std::vector<VarId>& data);

/// A running total, with the largest size of what was averaged.
struct Total {
  Estimate sum;
  double largest = 0;

  void add(const Total& other) {
    sum = sum + other.sum;
    largest = std::max(largest, other.largest);
  }
};

}  // namespace bayes
