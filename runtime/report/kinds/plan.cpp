#include <fmt/core.h>

#include "runtime/report/registry.h"
#include "runtime/report/table.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

Report report_plan(const Request& request) {
  return tabulate_models("Plan", {"method", "reason"}, request, [&](const Rival& model, Section& section) {
    const std::string prefix = request.rivals.empty() ? "" : model.name + ".";
    for (const PlanStep& step : model.posterior.plan())
      section.add(prefix + step.name, {step.method, step.reason});
    try {
      section.cells.note(model.posterior.log_evidence());
    } catch (const Refusal& refusal) {
      // The plan is most wanted when it cannot be carried out.
      section.cells.note({.dimension = 1});
      section.notes.push_back(fmt::format("This plan fails: {}.", refusal.what()));
    }
  });
}

}  // namespace

extern constinit const ReportKind kPlanReport{
    .name = "plan",
    .targets = ReportKind::Targets::None,
    .signature = "report plan",
    .summary = "How each variable or block is integrated, and why.",
    .formula = "",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report plan",
    .run = report_plan};

}  // namespace bayes
