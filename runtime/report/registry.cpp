#include "runtime/report/registry.h"

#include <array>

namespace bayes {

// Each is defined in the file of its name in kinds/.
extern const ReportKind kValueReport, kSummaryReport, kPosteriorReport, kCredibleReport, kHpdReport,
    kPredictiveReport, kPmfReport, kEvidenceReport, kPlanReport, kEstimateReport, kDecisionReport,
    kNormalReport, kGeneralizationReport, kWaicReport, kLooReport, kWbicReport, kCompareReport,
    kSensitivityReport;

std::span<const ReportKind* const> report_kinds() {
  static constexpr std::array kKinds = {
      &kValueReport,      &kSummaryReport, &kPosteriorReport,      &kCredibleReport, &kHpdReport,
      &kPredictiveReport, &kPmfReport,     &kEvidenceReport,       &kPlanReport,     &kEstimateReport,
      &kDecisionReport,   &kNormalReport,  &kGeneralizationReport, &kWaicReport,     &kLooReport,
      &kWbicReport,       &kCompareReport, &kSensitivityReport};
  return kKinds;
}

const ReportKind* find_report_kind(std::string_view name) {
  const auto found = std::ranges::find(report_kinds(), name, &ReportKind::name);
  return found == report_kinds().end() ? nullptr : *found;
}

Report run_report(const ReportKind& kind, const Request& request) {
  Report report = kind.run(request);
  if (report.kind.empty()) report.kind = kind.name;
  return report;
}

}  // namespace bayes
