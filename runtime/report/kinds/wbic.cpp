#include "runtime/report/power_slope.h"
#include "runtime/report/registry.h"
#include "runtime/report/rivals.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

Estimate mean_log_likelihood(const Posterior& tempered, const Expr& log_likelihood) {
  if (is_wide(tempered.model(), log_likelihood) && !is_sampled(tempered.log_evidence().dimension)) {
    if (const auto slope = PowerSlope(tempered, &Model::likelihood_power).of(&Posterior::log_evidence)) {
      return *slope / Estimate{tempered.model().likelihood_power};
    }
  }
  return tempered.expectation(log_likelihood);
}

Report report_wbic(const Request& request) {
  return tabulate_models("WBIC", {"n", "wbic"}, request, [](const Rival& model, Section& section) {
    require_observations(model, "wbic");
    Model tempered = model.posterior.model();
    const auto n = static_cast<double>(count_observations(tempered));
    if (n == 1) {
      throw Refusal("WBIC needs at least 2 observations, as its power 1 / log(n) is infinite for 1",
                    "use `report evidence`, which WBIC only approximates");
    }
    tempered.likelihood_power = 1 / std::log(n);
    const Estimate wbic =
        -mean_log_likelihood(model.posterior.of(std::move(tempered)), model.posterior.log_likelihood());
    section.add(model.name, {Number{n}, section.cells.value(wbic)});
  });
}

}  // namespace

extern constinit const ReportKind kWbicReport{
    .name = "wbic",
    .targets = ReportKind::Targets::None,
    .signature = "report wbic",
    .summary =
        "The widely applicable Bayesian information criterion: an approximation to minus the log evidence.",
    .formula = "E[-log p(data | theta)] under the posterior with the likelihood to the power 1 / log(n)",
    .example = "rate ~ Gamma(2, 1); y ~ Poisson(rate); observe y = [1, 3, 0, 2]; report wbic",
    .run = report_wbic};

}  // namespace bayes
