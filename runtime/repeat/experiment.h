#pragma once

// The stages of an average over data sets.

#include "runtime/infer/posterior.h"

namespace bayes {

struct Experiment {
  /// Generates the data, which it has not observed.
  Posterior generator;
  /// The generated variables that the quantities use, in increasing order.
  std::vector<VarId> data;
  std::vector<Expr> quantities;
};

/// The same averages, with replicates replaced by sufficient statistics wherever the quantities allow it.
Experiment with_sufficient_statistics(Experiment experiment);

/// Sums over discrete data, of which alone the quantities are functions. Nothing if there are too many sets.
std::optional<std::vector<Estimate>> sum_over_data(const Experiment& experiment);

/// Integrates a function of up to three independent continuous data. Nothing if the method does not suit it.
std::optional<Estimate> integrate_scores(const Experiment& experiment, const Expr& quantity);

/// Averages over seeded quasi-random draws of every variable that the quantities use. Nothing is observed.
std::vector<Estimate> sample_data(const Experiment& experiment);

}  // namespace bayes
