#include "runtime/report/registry.h"
#include "runtime/report/rivals.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

Report report_predictive(const Request& request) {
  const Forecasts forecasts(request);
  if (forecasts.size() == 0) {
    throw Refusal("there is no observed variable to predict", "name one, as in `report predictive of x`");
  }
  return tabulate(
      forecasts.averaged() ? "Predictive distribution, averaged over the models" : "Predictive distribution",
      {"distribution", "mean", "sd", "median", "lower", "upper"}, request.posterior.tolerance(),
      forecasts.size(), [&](std::size_t i, Section& section) {
        Portrait portrait = forecasts[i];
        std::vector<Cell> cells = portrait.summary(section);
        cells.insert(cells.begin(), portrait.distribution());
        section.add(portrait.target().name, std::move(cells));
      });
}

}  // namespace

extern constinit const ReportKind kPredictiveReport{
    .name = "predictive",
    .targets = ReportKind::Targets::Replicates,
    .signature = "report predictive [of VARIABLE, ...]",
    .summary = "The distribution of a fresh replicate, new(x). With rival models, it is averaged over them.",
    .formula = "p(x | data) = E[p(x | theta) | data]",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report predictive of x",
    .run = report_predictive};

}  // namespace bayes
