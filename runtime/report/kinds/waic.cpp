#include "runtime/report/criteria.h"
#include "runtime/report/registry.h"
#include "runtime/report/rivals.h"

namespace bayes {
namespace {

Report report_waic(const Request& request) {
  return tabulate_models("WAIC", {"n", "waic", "training_loss", "elpd", "p_eff", "se"}, request,
                         [](const Rival& model, Section& section) {
                           require_observations(model, "waic");
                           const Criterion waic = waic_of(model.posterior.pointwise(false));
                           Cells& cells = section.cells;
                           section.add(model.name,
                                       {Number{waic.n}, cells.value(waic.loss_per_observation()),
                                        cells.value(-waic.fit / Estimate{waic.n}), cells.value(waic.elpd),
                                        cells.value(waic.p_eff), cells.value(waic.se)});
                         });
}

}  // namespace

extern constinit const ReportKind kWaicReport{
    .name = "waic",
    .targets = ReportKind::Targets::None,
    .signature = "report waic",
    .summary =
        "The widely applicable information criterion: an estimate of the loss on new data. waic is per "
        "observation (Watanabe's scale); elpd is the total, with the sign reversed.",
    .formula = "elpd = sum(log E[p(y | theta)] - Var[log p(y | theta)]); waic = -elpd / n",
    .example = "rate ~ Gamma(2, 1); y ~ Poisson(rate); observe y = [1, 3, 0, 2]; report waic",
    .run = report_waic};

}  // namespace bayes
