#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"

namespace bayes {
namespace {

Report report_credible(const Request& request) {
  return tabulate_sharply(
      percent(request.level) + " credible interval", {"lower", "upper", "mass"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        Portrait portrait(posterior, target);
        section.add(target.name,
                    is_text(target)
                        ? portrait.no_numbers(3, section)
                        : portrait.interval(equal_tailed(*portrait.marginal(), request.level), section));
      },
      Retry::UnlessSampled);
}

}  // namespace

extern constinit const ReportKind kCredibleReport{
    .name = "credible",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report credible [LEVEL] [of TARGET, ...]",
    .summary = "The equal-tailed credible interval. Its mass may exceed the level for a discrete target.",
    .formula = "from quantile((1 - level) / 2) to quantile((1 + level) / 2)",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report credible 0.95",
    .run = report_credible};

}  // namespace bayes
