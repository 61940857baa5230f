#include "runtime/report/cross_entropy.h"
#include "runtime/report/registry.h"
#include "runtime/report/table.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The variable's distribution with its parents at their posterior means, if that is a valid distribution.
std::optional<Distribution> plug_in(const Posterior& posterior, const Variable& variable, VarId id) {
  const auto mean_of = [&](VarId parent) -> std::optional<Expr> {
    const Variable& owner = posterior.model().owner(parent);
    return posterior.expectation(owner.expr().row(parent - owner.first));
  };
  const Distribution d = variable.distribution.map(
      [&](const Expr& arg) { return substitute(arg.row(id - variable.first), mean_of); });
  const bool valid =
      std::ranges::all_of(d.requirements(), [](const Requirement& needed) { return needed.holds.is(1); });
  return valid ? std::optional(d) : std::nullopt;
}

Report report_generalization(const Request& request) {
  if (request.targets.size() != 1 || request.targets[0].value.op() != Op::Variable) {
    throw Refusal("`report generalization` scores one scalar variable",
                  "name one, as in `report generalization of x truth Normal(0, 1)`");
  }
  if (request.rivals.size() > 1) {
    throw Refusal("`report generalization` scores one model, but there are several",
                  "say which, as in `report generalization of " + request.rivals[0].name + ".x truth ...`");
  }
  if (!request.truth || !request.truth->is_constant() || request.truth->size() != 1 ||
      request.truth->joint_size() > 0) {
    throw Refusal("the truth must be one distribution of one number, with known arguments",
                  "write it as in `truth Normal(0, 1)`");
  }
  const Posterior& posterior = request.posterior;
  const Distribution& truth = *request.truth;
  const Expr& fresh = request.targets[0].value;
  const Variable& variable = posterior.model().owner(fresh.ids()[0]);
  if (variable.distribution.joint_size() > 0)
    throw Refusal("`report generalization` cannot score a vector distribution");
  if (truth.discrete() != variable.distribution.discrete() ||
      truth.has_atoms() != variable.distribution.has_atoms()) {
    throw Refusal("the truth and the model must both be discrete or both be continuous",
                  "a probability cannot be scored against a density");
  }
  const Estimate entropy = cross_entropy(truth, truth, posterior);
  return tabulate(
      "Generalization loss", {"loss", "entropy", "kl"}, posterior.tolerance(), 1,
      [&](std::size_t, Section& section) {
        const auto add = [&](const char* name, Estimate loss) {
          Cells& cells = section.cells;
          section.add(name, {cells.value(loss), cells.value(entropy),
                             cells.location(loss - entropy,
                                            std::max(1.0, std::abs(loss.value)) + std::abs(entropy.value))});
        };
        add("predictive", predictive_cross_entropy(truth, posterior, fresh));
        if (const std::optional<Distribution> fitted = plug_in(posterior, variable, fresh.ids()[0])) {
          return add("plug_in", cross_entropy(truth, *fitted, posterior));
        }
        section.add("plug_in", {Cell(), section.cells.value(entropy), Cell()});
        section.notes.emplace_back(
            "There is no plug-in: the posterior means are not valid arguments of the distribution.");
      });
}

}  // namespace

extern constinit const ReportKind kGeneralizationReport{
    .name = "generalization",
    .targets = ReportKind::Targets::Replicates,
    .signature = "report generalization of VARIABLE truth DISTRIBUTION",
    .summary =
        "The expected log loss on new data from a known truth, for the Bayes predictive and for the plug-in "
        "at the posterior mean.",
    .formula = "loss = -E_truth[log p(x)]; kl = loss - entropy",
    .example =
        "theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = 7; report generalization of x truth Bin(10, "
        "0.5)",
    .run = report_generalization};

}  // namespace bayes
