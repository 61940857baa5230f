#include "runtime/report/registry.h"
#include "runtime/report/table.h"

namespace bayes {
namespace {

Report report_evidence(const Request& request) {
  return tabulate_models(
      "Evidence", {"log_evidence", "evidence"}, request, [](const Rival& model, Section& section) {
        const Estimate log_evidence = model.posterior.log_evidence();
        Estimate evidence = exp(log_evidence);
        if (std::isfinite(log_evidence.value) && !std::isnormal(evidence.value)) {
          section.notes.emplace_back(
              "The evidence is beyond the range of a number here; its logarithm is not.");
          evidence.error += std::numeric_limits<double>::denorm_min();
        }
        section.add(model.name, {section.cells.absolute(log_evidence), section.cells.value(evidence)});
      });
}

}  // namespace

extern constinit const ReportKind kEvidenceReport{
    .name = "evidence",
    .targets = ReportKind::Targets::None,
    .signature = "report evidence",
    .summary = "The probability or density of all the observations so far, with every constant.",
    .formula = "p(data) = integral of p(data | theta) p(theta)",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report evidence",
    .run = report_evidence};

}  // namespace bayes
