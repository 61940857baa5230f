#include "runtime/report/portrait.h"

#include <fmt/core.h>

#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

bool is_truth(const Target& target) {
  const Bounds& bounds = target.value.bounds();
  return target.label && bounds.boolean() &&
         target.label(bounds.upper) == (bounds.upper == 1 ? "true" : "false");
}

MarginalPtr marginal_of(const Posterior& posterior, const Expr& value) {
  return value.is_constant() ? atomic_marginal({{value.value(), {1}}}) : posterior.marginal(value);
}

/// A finite moment of a plain family, which spares a question to the posterior.
std::optional<Estimate> closed_moment(const Marginal& marginal,
                                      std::optional<Expr> (Distribution::*moment)() const) {
  const std::optional<Distribution> form = marginal.closed_form();
  if (!form || !form->parts.empty() || form->payload || form->has_atoms()) return std::nullopt;
  const std::optional<Expr> value = ((*form).*moment)();
  return value && std::isfinite(value->value()) ? std::optional(value->estimate()) : std::nullopt;
}

}  // namespace

bool is_text(const Target& target) { return target.label && !is_truth(target); }

Cell value_cell(const Target& target, Number number) {
  if (!target.label || std::isnan(number.value)) return number;
  if (is_truth(target))
    return number.value == 0 || number.value == 1 ? Cell(number.value == 1) : Cell(number);
  return target.label(number.value);
}

Portrait::Portrait(const Posterior& posterior, Target target)
    : target_(std::move(target)),
      sources_{{{1}, posterior, target_.value}},
      marginal_(marginal_of(posterior, target_.value)) {}

Portrait::Portrait(std::span<const Rival> rivals, std::span<const Estimate> probabilities, std::size_t target)
    : target_(rivals.front().targets[target]) {
  std::vector<Estimate> weights;
  std::vector<MarginalPtr> parts;
  for (std::size_t i = 0; i < rivals.size(); ++i) {
    if (probabilities[i].value == 0) continue;
    sources_.push_back({probabilities[i], rivals[i].posterior, rivals[i].targets[target].value});
    weights.push_back(probabilities[i]);
    parts.push_back(marginal_of(rivals[i].posterior, sources_.back().value));
  }
  marginal_ = mixed_marginal(std::move(weights), std::move(parts));
}

Estimate Portrait::mean() const {
  if (const auto mean = closed_moment(*marginal_, &Distribution::mean)) return *mean;
  Estimate total;
  for (const Source& source : sources_)
    total = total + source.weight * source.posterior.expectation(source.value);
  return total;
}

Estimate Portrait::sd() {
  if (sd_) return *sd_;
  if (const auto variance = closed_moment(*marginal_, &Distribution::variance))
    return *(sd_ = sqrt(*variance));
  const Estimate centre = sources_.size() > 1 ? mean() : Estimate{};
  Estimate total;
  for (const Source& source : sources_) {
    const bool apart = sources_.size() > 1 && std::isfinite(centre.value);
    const Estimate gap = apart ? source.posterior.expectation(source.value) - centre : Estimate{};
    total = total + source.weight * (source.posterior.variance(source.value) + gap * gap);
  }
  return *(sd_ = sqrt(total));
}

double Portrait::spread() {
  if (spread_) return *spread_;
  double width = kNaN;
  try {
    width = sd().value;
  } catch (const Refusal&) {
    // The quartiles still give a scale.
  }
  if (!std::isfinite(width)) width = quartile_spread(*marginal_);
  // A count that is all but certain is measured in its own units.
  if (marginal_->support().integer) width = std::max(width, 1e-3);
  return *(spread_ = width > 0 ? width : 1);
}

Number Portrait::location(Estimate x, Section& section) {
  const Number by_rounding = section.cells.location(x, 0);
  if (by_rounding.accurate) return by_rounding;
  if (!sd_ && !is_sampled(x.dimension) && marginal_->has_cheap_quantiles()) {
    // No standard deviation is less than this share of the interquartile range, and it spares two integrals.
    if (!least_spread_) least_spread_ = 0.35 * quartile_spread(*marginal_);
    if (const Number number = section.cells.location(x, *least_spread_); number.accurate) return number;
  }
  return section.cells.location(x, spread());
}

Cell Portrait::distribution() const {
  const std::optional<Distribution> form = is_text(target_) ? std::nullopt : marginal_->closed_form();
  return form ? Cell(form->describe()) : Cell();
}

std::vector<Cell> Portrait::no_numbers(std::size_t count, Section& section) const {
  section.notes.push_back(fmt::format("The values of {0} are words: see `report pmf of {0}`.", target_.name));
  return std::vector<Cell>(count);
}

std::vector<Cell> Portrait::moments(Section& section) {
  if (is_text(target_)) return no_numbers(2, section);
  const auto attempt = [&](const char* name, const std::function<Estimate()>& moment) -> Cell {
    try {
      return location(moment(), section);
    } catch (const Refusal& refusal) {
      section.notes.push_back(fmt::format("No {} is given for {}: {}.", name, target_.name, refusal.what()));
      return {};
    }
  };
  return {attempt("mean", [&] { return mean(); }), attempt("sd", [&] { return sd(); })};
}

std::vector<Cell> Portrait::summary(Section& section) {
  if (is_text(target_)) return no_numbers(5, section);
  std::vector<Cell> cells = moments(section);
  for (const double p : {0.5, 0.025, 0.975}) {
    cells.emplace_back(
        location(target_.value.is_constant() ? target_.value.estimate() : marginal_->quantile(p), section));
  }
  return cells;
}

std::vector<Cell> Portrait::interval(const CredibleInterval& interval, Section& section) {
  const auto end = [&](Estimate x) {
    const Number number = location(x, section);
    return is_text(target_) ? value_cell(target_, number) : number;
  };
  return {end(interval.lower), end(interval.upper), section.cells.absolute(interval.mass)};
}

}  // namespace bayes
