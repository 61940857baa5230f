#include <fmt/core.h>

#include "runtime/marginal/distance.h"
#include "runtime/report/likelihood_peak.h"
#include "runtime/report/registry.h"
#include "runtime/report/rivals.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

Report report_normal(const Request& request) {
  require_observations({"model", request.posterior}, "normal");
  const LikelihoodPeak peak(request.posterior);
  if (!request.targets.empty() && std::ranges::none_of(request.targets, [&](const Target& target) {
        return peak.determines(target.value);
      })) {
    throw Refusal(fmt::format(
        "{} is not a function of the parameters in the likelihood, so it has no maximum likelihood estimate",
        request.targets.front().name));
  }
  return tabulate_sharply(
      "Normal approximation", {"mle", "se", "mean", "sd", "distance"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        Portrait portrait(posterior, target);
        const std::vector<Cell> moments = portrait.moments(section);
        if (!peak.determines(target.value)) {
          section.notes.push_back(fmt::format(
              "{} is not in the likelihood, so it has no maximum likelihood estimate.", target.name));
          return section.add(target.name, {Cell(), Cell(), moments[0], moments[1], Cell()});
        }
        const auto [mle, se] = peak.delta_method(target.value);
        if (!(std::isfinite(mle.value) && se.value > se.error && se.value < kInf) ||
            !portrait.marginal()->has_density()) {
          throw Refusal(
              fmt::format("{} is flat or not smooth at the maximum likelihood estimate, so it has no normal "
                          "approximation",
                          target.name));
        }
        const Estimate distance =
            total_variation(*portrait.marginal(), *closed_marginal(make("Normal", {mle, se})));
        section.add(target.name, {portrait.location(mle, section), portrait.location(se, section), moments[0],
                                  moments[1], section.cells.absolute(distance)});
      });
}

}  // namespace

extern constinit const ReportKind kNormalReport{
    .name = "normal",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report normal [of TARGET, ...]",
    .summary =
        "The normal approximation around the maximum likelihood estimate, and its total variation distance "
        "from the posterior.",
    .formula = "se^2 = g I^-1 g, for the observed information I and the gradient g of the target",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report normal",
    .run = report_normal};

}  // namespace bayes
