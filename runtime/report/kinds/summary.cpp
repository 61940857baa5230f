#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"

namespace bayes {
namespace {

Report report_summary(const Request& request) {
  return tabulate_sharply(
      "Summary, with the 95% equal-tailed interval", {"mean", "sd", "median", "lower", "upper"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        section.add(target.name, Portrait(posterior, target).summary(section));
      },
      Retry::UnlessSampled);
}

}  // namespace

extern constinit const ReportKind kSummaryReport{
    .name = "summary",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report summary [of TARGET, ...]",
    .summary = "The posterior mean, sd and median, and the 95% equal-tailed interval.",
    .formula = "lower and upper are the 2.5% and 97.5% quantiles",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report summary",
    .run = report_summary};

}  // namespace bayes
