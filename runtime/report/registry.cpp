#include "runtime/report/registry.h"

#include <array>

#include "stdlib/listed.h"

namespace bayes {

// Each is defined in the file of its name in kinds/.
constexpr std::array kKinds = {
    BAYES_LISTED(ReportKind, kValueReport),
    BAYES_LISTED(ReportKind, kSummaryReport),
    BAYES_LISTED(ReportKind, kPosteriorReport),
    BAYES_LISTED(ReportKind, kCredibleReport),
    BAYES_LISTED(ReportKind, kHpdReport),
    BAYES_LISTED(ReportKind, kPredictiveReport),
    BAYES_LISTED(ReportKind, kPmfReport),
    BAYES_LISTED(ReportKind, kEvidenceReport),
    BAYES_LISTED(ReportKind, kPlanReport),
    BAYES_LISTED(ReportKind, kEstimateReport),
    BAYES_LISTED(ReportKind, kDecisionReport),
    BAYES_LISTED(ReportKind, kNormalReport),
    BAYES_LISTED(ReportKind, kGeneralizationReport),
    BAYES_LISTED(ReportKind, kWaicReport),
    BAYES_LISTED(ReportKind, kLooReport),
    BAYES_LISTED(ReportKind, kWbicReport),
    BAYES_LISTED(ReportKind, kCompareReport),
    BAYES_LISTED(ReportKind, kSensitivityReport),
};

std::span<const ReportKind* const> report_kinds() { return kKinds; }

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
