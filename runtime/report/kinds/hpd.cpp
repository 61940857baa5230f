#include <fmt/core.h>

#include "runtime/marginal/densest.h"
#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"

namespace bayes {
namespace {

Report report_hpd(const Request& request) {
  return tabulate_sharply(
      percent(request.level) + " highest-density set", {"lower", "upper", "mass"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        Portrait portrait(posterior, target);
        const Marginal& marginal = *portrait.marginal();
        const DensestSet set = is_text(target) ? likeliest_atoms(list_atoms(marginal), request.level, false)
                                               : highest_density(marginal, request.level);
        for (const CredibleInterval& piece : set.pieces)
          section.add(target.name, portrait.interval(piece, section));
        if (set.tied) {
          section.notes.push_back(fmt::format(
              "Other values of {} are just as probable; the set is filled from the left.", target.name));
        }
      });
}

}  // namespace

extern constinit const ReportKind kHpdReport{
    .name = "hpd",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report hpd [LEVEL] [of TARGET, ...]",
    .summary =
        "The highest-density set: the smallest set with that much probability, with a row for each piece.",
    .formula = "{x : p(x | data) >= h}, for the highest h that gives the level",
    .example = "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report hpd 0.95",
    .run = report_hpd};

}  // namespace bayes
