#include <fmt/core.h>

#include "runtime/report/bayes_estimate.h"
#include "runtime/report/portrait.h"
#include "runtime/report/registry.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

std::string describe(const Loss& loss) {
  switch (loss.kind) {
    case Loss::Kind::Squared: return "squared loss";
    case Loss::Kind::Absolute: return "absolute loss";
    case Loss::Kind::ZeroOne: return "zero-one loss";
    case Loss::Kind::Pinball: return fmt::format("pinball({:.6g}) loss", loss.parameter);
    case Loss::Kind::Linex: return fmt::format("linex({:.6g}) loss", loss.parameter);
    default: return "the given loss";
  }
}

Report report_estimate(const Request& request) {
  const Loss& loss = request.loss;
  return tabulate_sharply(
      "Bayes estimate under " + describe(loss), {"estimate", "expected_loss"}, request,
      [&](const Posterior& posterior, const Target& target, Section& section) {
        const bool on_words = is_text(target);
        if (on_words && loss.kind != Loss::Kind::ZeroOne && loss.kind != Loss::Kind::Custom) {
          throw Refusal(
              fmt::format("the values of {} are words, so there is no distance between them", target.name),
              "use `loss zero_one`, or `report decision`");
        }
        Portrait portrait(posterior, target);
        const Estimate best = bayes_estimate(posterior, target.value, loss);
        Number estimate = portrait.location(best, section);
        // A custom loss may put the action on a scale of its own.
        if (!estimate.accurate && loss.kind == Loss::Kind::Custom)
          estimate = section.cells.location(best, std::abs(best.value));
        const Estimate expected = least_expected_loss(posterior, target.value, loss, best);
        const bool is_a_value = on_words || loss.kind == Loss::Kind::ZeroOne;
        section.add(
            target.name,
            {is_a_value
                 ? value_cell({target.name, target.value, loss.word ? loss.word : target.label}, estimate)
                 : estimate,
             section.cells.value(expected)});
        if (loss.kind == Loss::Kind::ZeroOne && expected.value == 1) {
          section.notes.emplace_back(
              "No estimate of a continuous quantity is exactly right; the mode is the limit for ever smaller "
              "margins.");
        }
      });
}

}  // namespace

extern constinit const ReportKind kEstimateReport{
    .name = "estimate",
    .targets = ReportKind::Targets::Unknowns,
    .signature = "report estimate of TARGET loss LOSS [over ACTIONS]",
    .summary =
        "The action with the least posterior expected loss. LOSS is squared, absolute, zero_one, pinball(q), "
        "linex(c) or (truth, action) -> expr.",
    .formula = "the a that minimises E[loss(theta, a) | data]",
    .example =
        "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report estimate of theta loss absolute",
    .run = report_estimate};

}  // namespace bayes
