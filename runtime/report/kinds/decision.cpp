#include <fmt/core.h>

#include "runtime/report/common_part.h"
#include "runtime/report/registry.h"
#include "runtime/report/table.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

Expr least_of(std::span<const Expr> losses) {
  if (losses.size() == 1) return losses.front();
  return min(least_of(losses.first(losses.size() / 2)), least_of(losses.subspan(losses.size() / 2)));
}

Expr is_best(std::span<const Expr> losses, std::size_t action) {
  Expr best = 1.0;
  for (std::size_t other = 0; other < losses.size(); ++other) {
    if (other != action)
      best = both(best, compare_keeping_ties(Op::LessEqual, losses[action], losses[other]));
  }
  return best;
}

std::vector<Estimate> expected_losses(const Request& request) {
  std::vector<Estimate> expected(request.targets.size());
  parallel_for(expected.size(), [&](std::size_t i) {
    const Target& action = request.targets[i];
    expected[i] = request.posterior.expectation(action.value);
    if (!(expected[i].value > -kInf)) {
      throw Refusal(fmt::format("the loss of `{}` has no finite expectation", action.name),
                    "bound the loss, or use a prior with lighter tails");
    }
  });
  if (std::ranges::min(expected, {}, &Estimate::value).value == kInf) {
    throw Refusal("no action's loss has a finite expectation",
                  "bound the losses, or use a prior with lighter tails");
  }
  return expected;
}

/// The largest finite expected loss, which sets the scale of the whole table.
double stakes_of(std::span<const Estimate> expected) {
  double stakes = 1;
  for (const Estimate& loss : expected)
    stakes = std::isfinite(loss.value) ? std::max(stakes, std::abs(loss.value)) : stakes;
  return stakes;
}

/// An expected loss is the location of the loss, so the loss's own sd may also set its tolerance.
Number loss_cell(const Request& request, const Expr& loss, Estimate expected, double stakes,
                 Section& section) {
  const Number as_value = section.cells.location(expected, std::max(stakes, std::abs(expected.value)));
  if (as_value.accurate) return as_value;
  const double sd = std::sqrt(request.posterior.variance(loss).value);
  return std::isfinite(sd) ? section.cells.location(expected, sd) : as_value;
}

Report report_decision(const Request& request) {
  const std::vector<Target>& actions = request.targets;
  if (actions.empty())
    throw Refusal("a decision needs actions", "list them, as in { keep: LOSS, switch: LOSS }");
  std::vector<Expr> losses;
  for (const Target& action : actions) losses.push_back(action.value);
  const std::vector<Estimate> expected = expected_losses(request);
  const auto best =
      static_cast<std::size_t>(std::ranges::min_element(expected, {}, &Estimate::value) - expected.begin());
  const double stakes = stakes_of(expected);
  const CommonPart split = split_common_part(losses);
  const auto add_action = [&](std::size_t i, Section& section) {
    const Estimate lead = expected[i] - expected[best];
    if (i != best && lead.value <= lead.error) {
      section.notes.push_back(fmt::format("`{}` and `{}` have the same expected loss, within its error.",
                                          actions[best].name, actions[i].name));
    }
    section.add(actions[i].name,
                {loss_cell(request, losses[i], expected[i], stakes, section), i == best,
                 section.cells.absolute(request.posterior.probability(is_best(split.remainders, i)))});
  };
  const auto add_perfect_information = [&](Section& section) {
    const Estimate least = request.posterior.expectation(split.common) +
                           request.posterior.expectation(least_of(split.remainders));
    section.add("perfect_information",
                {loss_cell(request, losses[best], least, stakes, section), Cell(), Cell()});
  };
  return tabulate("Decision", {"expected_loss", "best", "probability_best"}, request.posterior.tolerance(),
                  actions.size() + 1, [&](std::size_t i, Section& section) {
                    i < actions.size() ? add_action(i, section) : add_perfect_information(section);
                  });
}

}  // namespace

extern constinit const ReportKind kDecisionReport{
    .name = "decision",
    .targets = ReportKind::Targets::Actions,
    .signature = "report decision { NAME: LOSS, NAME: LOSS, ... }",
    .summary =
        "Each action's expected loss and its chance of being best. The row perfect_information is the "
        "expected loss if the truth were known before acting.",
    .formula = "E[loss | data]; perfect_information = E[min(losses) | data]",
    .example =
        "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report decision { bet: 0.5 - theta, pass: 0 "
        "}",
    .run = report_decision};

}  // namespace bayes
