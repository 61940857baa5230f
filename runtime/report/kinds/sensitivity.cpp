#include <fmt/core.h>

#include "runtime/report/portrait.h"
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
  const Posterior& posterior = request.posterior;
  const std::vector<Expr> log_priors = top_level_log_priors(posterior.model());
  const Expr log_likelihood = posterior.log_likelihood();
  return tabulate_targets(
      "Sensitivity of the mean, in posterior sds", {"prior", "likelihood"}, request,
      [&](const Target& target, Section& section) {
        if (is_text(target))
          return section.add(target.name, Portrait(posterior, target).no_numbers(2, section));
        const Estimate sd = sqrt(posterior.variance(target.value));
        if (!(sd.value > 0 && sd.value < kInf)) {
          throw Refusal(
              fmt::format("{} has no finite, positive sd to measure its sensitivity in", target.name),
              "name other targets after `of`, such as a bounded function of it");
        }
        Estimate to_prior;
        for (const Expr& term : log_priors) to_prior = to_prior + posterior.covariance(target.value, term);
        section.add(target.name,
                    {section.cells.value(to_prior / sd),
                     section.cells.value(posterior.covariance(target.value, log_likelihood) / sd)});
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
