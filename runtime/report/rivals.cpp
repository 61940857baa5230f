#include "runtime/report/rivals.h"

#include <fmt/core.h>

#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The same for the same observed values and bounds, in any order and under any names. Nothing if the model
/// saw a word that it does not have, and so is impossible.
std::optional<std::size_t> fingerprint(const Model& model) {
  const std::hash<double> hash;
  std::size_t total = model.events.size();
  for (const auto& seen : model.observations) {
    const auto words = seen->ids.empty() ? nullptr : model.owner(seen->ids[0]).words;
    for (std::size_t row = 0; row < seen->ids.size(); ++row) {
      const double value = seen->value.value(row);
      if (seen->kind != Observation::Kind::Value) {
        total += 3 * hash(seen->lower.value(row)) + 5 * hash(seen->upper.value(row));
      } else if (!words) {
        total += 1 + hash(value);
      } else if (value <= static_cast<double>(words->size())) {
        total += std::hash<std::string>()((*words)[static_cast<std::size_t>(value) - 1]);
      } else {
        return std::nullopt;
      }
    }
  }
  return total;
}

void require_same_data(std::span<const Rival> rivals) {
  std::optional<std::pair<std::size_t, std::string>> first;
  for (const Rival& rival : rivals) {
    const auto own = fingerprint(rival.posterior.model());
    if (own && !first) first = {*own, rival.name};
    if (!own || !first || *own == first->first) continue;
    throw Refusal(fmt::format("models {} and {} saw different data, so their evidences cannot be compared",
                              first->second, rival.name),
                  "observe the data once, below all the `model` blocks");
  }
}

}  // namespace

std::size_t count_observations(const Model& model) {
  std::size_t count = model.events.size();
  for (const auto& seen : model.observations) {
    if (seen->ids.empty()) continue;
    count += seen->ids.size() / std::max<std::size_t>(1, model.owner(seen->ids[0]).distribution.joint_size());
  }
  return count;
}

void require_observations(const Rival& model, std::string_view report) {
  if (count_observations(model.posterior.model()) > 0) return;
  throw Refusal(fmt::format("`report {}` needs data, but {} has observed nothing", report,
                            model.name == "model" ? "the model" : "model " + model.name),
                "put an `observe` statement above it");
}

std::vector<Estimate> log_evidences(const Request& request) {
  const std::vector<Rival>& rivals = request.rivals;
  require_same_data(rivals);
  std::vector<Estimate> logs(rivals.size());
  parallel_for(rivals.size(), [&](std::size_t i) {
    try {
      logs[i] = rivals[i].posterior.log_evidence();
    } catch (const Impossible&) {
      logs[i] = {-kInf};
    }
  });
  return logs;
}

std::vector<Estimate> model_probabilities(const Request& request, std::span<const Estimate> log_evidences) {
  const std::size_t count = log_evidences.size();
  const std::vector<double> weights = request.weights.empty() ? std::vector(count, 1.0) : request.weights;
  if (weights.size() != count) {
    throw Refusal(fmt::format("there are {} weights for {} models", weights.size(), count),
                  "give one weight for each model, in order");
  }
  if (!std::ranges::all_of(weights, [](double w) { return w >= 0 && w < kInf; }) ||
      std::ranges::max(weights) == 0) {
    throw Refusal("the models' weights must be finite and not negative, and not all 0");
  }
  const auto is_possible = [&](std::size_t i) { return weights[i] > 0 && log_evidences[i].value > -kInf; };
  std::vector<Estimate> probabilities(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_possible(i)) continue;
    Estimate odds_against;
    for (std::size_t j = 0; j < count; ++j) {
      if (j == i || !is_possible(j)) continue;
      odds_against = odds_against +
                     Estimate{weights[j]} / Estimate{weights[i]} * exp(log_evidences[j] - log_evidences[i]);
    }
    probabilities[i] = Estimate{1} / (Estimate{1} + odds_against);
  }
  if (std::ranges::none_of(probabilities, [](Estimate p) { return p.value > 0; })) {
    throw Refusal("the data are impossible under every model");
  }
  return probabilities;
}

Forecasts::Forecasts(const Request& request) : request_(request) {
  if (request.rivals.empty() || request.rivals.front().targets.empty()) return;
  for (const Rival& rival : request.rivals) {
    if (rival.targets.size() == request.rivals.front().targets.size()) continue;
    throw Refusal(
        fmt::format("models {} and {} predict different numbers of values, so they cannot be averaged",
                    request.rivals.front().name, rival.name),
        "ask each model in turn, as in `report predictive of NAME.x`");
  }
  probabilities_ = model_probabilities(request, log_evidences(request));
}

std::size_t Forecasts::size() const {
  return averaged() ? request_.rivals.front().targets.size() : request_.targets.size();
}

Portrait Forecasts::operator[](std::size_t target) const {
  return averaged() ? Portrait(request_.rivals, probabilities_, target)
                    : Portrait(request_.posterior, request_.targets[target]);
}

}  // namespace bayes
