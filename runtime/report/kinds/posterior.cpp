#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"

namespace bayes {
namespace {

Report report_posterior(const Request& request) {
  return tabulate_sharply(
      "Posterior", {"distribution", "mean", "sd"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        Portrait portrait(posterior, target);
        std::vector<Cell> cells = portrait.moments(section);
        cells.insert(cells.begin(), portrait.distribution());
        section.add(target.name, std::move(cells));
      },
      Retry::UnlessSampled);
}

}  // namespace

extern constinit const ReportKind kPosteriorReport{
    .name = "posterior",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report posterior [of TARGET, ...]",
    .summary = "The posterior distribution by name, where it has a closed form, with its mean and sd.",
    .formula = "p(theta | data) = p(data | theta) p(theta) / p(data)",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report posterior",
    .run = report_posterior};

}  // namespace bayes
