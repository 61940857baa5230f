#include <fmt/core.h>

#include "runtime/report/portrait.h"
#include "runtime/report/power_slope.h"
#include "runtime/report/registry.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The log density of the unobserved variables that have no random parents, in a term for each.
std::vector<Expr> top_level_log_priors(const Model& model) {
  std::vector<bool> observed(static_cast<std::size_t>(model.next_id()));
  for (const auto& seen : model.observations) {
    for (std::size_t i = 0; i < seen->ids.size(); ++i) observed[seen->ids[i]] = true;
  }
  std::vector<Expr> terms;
  for (const auto& variable : model.variables) {
    const Distribution& prior = variable->distribution;
    if (!prior.is_constant()) continue;
    std::vector<int> rows;
    for (int row = 0; row < static_cast<int>(variable->size); ++row) {
      if (!observed[variable->first + row]) rows.push_back(row);
    }
    if (rows.empty()) continue;
    if (prior.joint_size() > 0) {
      std::vector<Expr> elements;
      for (const int row : rows) elements.push_back(variable->expr().row(row));
      terms.push_back(prior.joint_log_pdf(elements));
    } else {
      terms.push_back(sum(prior.log_pdf(variable->expr()).rows(Indices(rows)), rows.size()));
    }
  }
  return terms;
}

Report report_sensitivity(const Request& request) {
  const Model& model = request.posterior.model();
  const std::vector<Expr> log_priors = top_level_log_priors(model);
  const std::vector<Expr> log_likelihood = {request.posterior.log_likelihood()};
  const PowerSlope by_prior(request.posterior, &Model::prior_power);
  const PowerSlope by_likelihood(request.posterior, &Model::likelihood_power);
  return tabulate_sharply(
      "Sensitivity of the mean, in posterior sds", {"prior", "likelihood"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        if (is_text(target))
          return section.add(target.name, Portrait(posterior, target).no_numbers(2, section));
        const Estimate sd = sqrt(posterior.variance(target.value));
        if (!(sd.value > 0 && sd.value < kInf)) {
          throw Refusal(
              fmt::format("{} has no finite, positive sd to measure its sensitivity in", target.name),
              "name other targets after `of`, such as a bounded function of it");
        }
        const auto cell = [&](const std::vector<Expr>& log_terms, const PowerSlope& by_power) {
          if (!is_sampled(sd.dimension) &&
              std::ranges::any_of(log_terms, [&](const Expr& term) { return is_wide(model, term); })) {
            const auto mean = [&](const Posterior& powered) { return powered.expectation(target.value); };
            if (const std::optional<Estimate> slope = by_power.of(mean))
              return section.cells.value(*slope / sd);
          }
          Estimate slope;
          for (const Expr& term : log_terms) slope = slope + posterior.covariance(target.value, term);
          return section.cells.value(slope / sd);
        };
        section.add(target.name, {cell(log_priors, by_prior), cell(log_likelihood, by_likelihood)});
      });
}

}  // namespace

extern constinit const ReportKind kSensitivityReport{
    .name = "sensitivity",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report sensitivity [of TARGET, ...]",
    .summary =
        "How many posterior sds each mean moves, per unit of the log of a power on the top-level priors or "
        "on the likelihood.",
    .formula = "prior = Cov(theta, log prior) / sd; likelihood = Cov(theta, log likelihood) / sd",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report sensitivity",
    .run = report_sensitivity};

}  // namespace bayes
