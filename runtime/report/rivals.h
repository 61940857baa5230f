#pragma once

// What the reports on models and their data share.

#include "runtime/report/portrait.h"

namespace bayes {

/// An element of a scalar distribution, a whole vector of a joint one, or an event counts as one.
std::size_t count_observations(const Model& model);

/// Refuses a model without observations, on behalf of the named report.
void require_observations(const Rival& model, std::string_view report);

/// The rivals' log evidences. Refuses models that saw different data.
std::vector<Estimate> log_evidences(const Request& request);

/// The posterior probabilities, given the request's prior weights.
std::vector<Estimate> model_probabilities(const Request& request, std::span<const Estimate> log_evidences);

/// The targets of a request, each averaged over the rival models if there are any.
class Forecasts {
 public:
  explicit Forecasts(const Request& request);
  [[nodiscard]] bool averaged() const { return !probabilities_.empty(); }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Portrait operator[](std::size_t target) const;

 private:
  const Request& request_;
  std::vector<Estimate> probabilities_;
};

}  // namespace bayes
