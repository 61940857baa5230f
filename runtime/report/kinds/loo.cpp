#include "runtime/report/criteria.h"
#include "runtime/report/registry.h"
#include "runtime/report/rivals.h"

namespace bayes {
namespace {

Report report_loo(const Request& request) {
  return tabulate_models("Leave-one-out cross-validation", {"n", "elpd", "p_eff", "se"}, request,
                         [](const Rival& model, Section& section) {
                           require_observations(model, "loo");
                           const Criterion loo = loo_of(model.posterior.pointwise(true));
                           Cells& cells = section.cells;
                           section.add(model.name, {Number{loo.n}, cells.value(loo.elpd),
                                                    cells.value(loo.p_eff), cells.value(loo.se)});
                         });
}

}  // namespace

extern constinit const ReportKind kLooReport{
    .name = "loo",
    .targets = ReportKind::Targets::None,
    .signature = "report loo",
    .summary =
        "Exact leave-one-out cross-validation: how well each observation is predicted from the others.",
    .formula = "elpd = sum(log p(y[i] | all the other y))",
    .example = "rate ~ Gamma(2, 1); y ~ Poisson(rate); observe y = [1, 3, 0, 2]; report loo",
    .run = report_loo};

}  // namespace bayes
