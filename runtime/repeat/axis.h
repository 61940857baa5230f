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

using Axes = std::vector<DataAxis>;

/// For averaging the quantities. Nothing if there are too many variables, or one has too many likely values.
std::optional<Axes> axes_of(const Posterior& generator, std::span<const VarId> data,
                            std::span<const Expr> quantities);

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

/// The data sets whose mass is at least one number, and below another.
struct Band {
  double least = 0;
  double most = kInf;
};

/// A total for each quantity, over the data sets of a band.
struct Sums {
  std::vector<Total> totals;
  /// The mass of the sets below the band.
  double skipped = 0;

  bool takes(double mass, Band band) {
    skipped += mass < band.least ? mass : 0;
    return mass > 0 && mass >= band.least && mass < band.most;
  }
  void add(const Sums& other) {
    for (std::size_t q = 0; q < totals.size(); ++q) totals[q].add(other.totals[q]);
    skipped += other.skipped;
  }
};

double greatest_size(const Expr& x);
/// The total of a quantity, with an error for the values that the axes leave out.
Estimate with_omitted(Total total, const Expr& quantity, const Axes& axes);

}  // namespace bayes
