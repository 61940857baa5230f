#pragma once

#include <memory>
#include <utility>

#include "bayes/report.h"

namespace bayes {

/// The posterior distribution of one scalar quantity. Immutable and thread-safe, and it outlives its
/// session. Its functions throw Error when no trustworthy answer is in reach.
class Quantity {
 public:
  struct State;
  explicit Quantity(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The density, or the probability for a discrete quantity.
  [[nodiscard]] Number pdf(double x) const;
  [[nodiscard]] Number cdf(double x) const;
  [[nodiscard]] Number quantile(double p) const;
  [[nodiscard]] Number mean() const;
  [[nodiscard]] Number sd() const;

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace bayes
