#include <fmt/core.h>

#include "runtime/report/criteria.h"
#include "runtime/report/registry.h"
#include "runtime/report/rivals.h"
#include "stdlib/distributions/built/mixture.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// WAIC and leave-one-out, or nulls: the evidence stands without them.
std::vector<Cell> predictive_cells(const Rival& model, Section& section) {
  const auto attempt = [&](const char* name, const auto& criterion) -> Cell {
    try {
      return section.cells.value(criterion());
    } catch (const Refusal& refusal) {
      section.notes.push_back(fmt::format("No {} is given for {}: {}.", name, model.name, refusal.what()));
      return {};
    }
  };
  return {attempt("waic", [&] { return waic_of(model.posterior.pointwise(false)).loss_per_observation(); }),
          attempt("elpd_loo", [&] { return loo_of(model.posterior.pointwise(true)).elpd; })};
}

std::size_t count_discrete_values(const Model& model) {
  std::size_t count = 0;
  for (const auto& seen : model.observations) {
    if (seen->kind != Observation::Kind::Value || seen->ids.empty()) continue;
    const Distribution& law = model.owner(seen->ids[0]).distribution;
    if (law.discrete()) count += seen->ids.size();
    for (std::size_t i = 0; !law.discrete() && law.has_atoms() && i < seen->ids.size(); ++i) {
      count += is_on_atom(model.distribution_of(seen->ids[i]), seen->value.row(i)).is(0) ? 0 : 1;
    }
  }
  return count;
}

Report report_compare(const Request& request) {
  const std::vector<Rival>& rivals = request.rivals;
  if (rivals.empty()) {
    throw Refusal("there are no rival models to compare",
                  "declare each in a block, as in `model NAME { ... }`");
  }
  const std::vector<Estimate> logs = log_evidences(request);
  require_observations(rivals.front(), "compare");
  const std::vector<Estimate> probabilities = model_probabilities(request, logs);
  return tabulate(
      "Model comparison", {"log_evidence", "bayes_factor", "probability", "waic", "elpd_loo"},
      request.posterior.tolerance(), rivals.size(), [&](std::size_t i, Section& section) {
        const Estimate factor = i == 0 ? Estimate{1} : exp(logs[i] - logs[0]);
        // A ratio of two evidences has the errors of both.
        const Number factor_cell = section.cells.location(factor, 2 * std::max(1.0, factor.value));
        std::vector<Cell> cells = {section.cells.absolute(logs[i]), factor_cell,
                                   section.cells.absolute(probabilities[i])};
        std::ranges::move(logs[i].value > -kInf ? predictive_cells(rivals[i], section) : std::vector<Cell>(2),
                          std::back_inserter(cells));
        section.add(rivals[i].name, std::move(cells));
        if (count_discrete_values(rivals[i].posterior.model()) !=
            count_discrete_values(rivals[0].posterior.model())) {
          section.notes.emplace_back(
              "Some models give the data probabilities and others densities, which compare only if the data "
              "are rounded to whole units.");
        }
      });
}

}  // namespace

extern constinit const ReportKind kCompareReport{
    .name = "compare",
    .targets = ReportKind::Targets::None,
    .signature = "report compare [weights [W, ...]]",
    .summary =
        "Rival models by their evidence, Bayes factor over the first, posterior probability, WAIC and "
        "leave-one-out elpd.",
    .formula = "probability is proportional to weight * p(data | model)",
    .example =
        "model fair { x ~ Bin(10, 0.5) }; model bent { p ~ Beta(1, 1); x ~ Bin(10, p) }; observe x = [7, 9]; "
        "report compare",
    .run = report_compare};

}  // namespace bayes
