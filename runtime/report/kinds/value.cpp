#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"

namespace bayes {
namespace {

Report report_value(const Request& request) {
  if (!std::ranges::all_of(request.targets,
                           [](const Target& target) { return target.value.is_constant(); })) {
    return run_report(*find_report_kind("summary"), request);
  }
  return tabulate("Value", {"value"}, request.posterior.tolerance(), 1, [&](std::size_t, Section& section) {
    for (const Target& target : request.targets) {
      section.add(target.name, {value_cell(target, section.cells.value(target.value.estimate()))});
    }
  });
}

}  // namespace

extern constinit const ReportKind kValueReport{
    .name = "value",
    .targets = ReportKind::Targets::Expressions,
    .signature = "report EXPR, ...",
    .summary = "The value of each expression, or a summary if any is still random.",
    .formula = "",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report P(theta > 0.5), E(theta)",
    .run = report_value};

}  // namespace bayes
