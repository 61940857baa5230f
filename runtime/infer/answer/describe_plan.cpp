#include <fmt/core.h>

#include <set>

#include "runtime/infer/answer/whole_model.h"

namespace bayes {
namespace {

std::pair<std::string, std::string> describe_core(const Space& core) {
  const std::size_t dimension = core.chart().axes.size();
  const std::size_t peaks = core.peaks().size();
  const std::string search = fmt::format("{} found by a search, which cannot prove that there is no other",
                                         peaks <= 1 ? "one mode was" : fmt::format("{} modes were", peaks));
  switch (core.rule()) {
    case Space::Rule::Sum: return {"sum", "it is discrete, so its values are summed exactly"};
    case Space::Rule::Line:
      return {"quadrature", "no closed form applies, so one dimension is integrated adaptively; " + search};
    case Space::Rule::Lattice:
      return {"quadrature",
              fmt::format("no closed form applies, so {} dimensions are integrated on a lattice; {}",
                          dimension, search)};
    case Space::Rule::Nested:
      return {"quadrature", fmt::format("the density has corners, ridges or several modes, so {} dimensions "
                                        "are integrated adaptively, one inside another; {}",
                                        dimension, search)};
    default:
      return {"cubature", fmt::format("{} dimensions are too many for a grid, so quasi-random points are "
                                      "weighted against a fitted shape; {}",
                                      dimension, search)};
  }
}

/// Gathers variables that are treated alike into one row.
class Describer {
 public:
  void add(const Fit& fit) {
    for (const Step& step : fit.steps) add(step.ids, step.method, step.reason);
    for (const FitPtr& part : fit.parts) add(*part);
    if (fit.core) {
      const auto [method, reason] = describe_core(*fit.core);
      add(fit.core->integrand().ids(), method, reason);
    }
    if (fit.cases.empty()) return;
    if (fit.case_id < 0) {
      const auto method = describe_core(*fit.cases[0].fit->core).first;
      return add(fit.remaining, method,
                 fmt::format("a search, which cannot prove that there are no others, found {} modes far "
                             "apart, and each is integrated on its own",
                             fit.cases.size()));
    }
    add({&fit.case_id, 1}, "sum",
        fmt::format("its {} cases are summed exactly, and the other unknowns are integrated within each",
                    fit.cases.size()));
    add(*std::max_element(fit.cases.begin(), fit.cases.end(), [](auto& a, auto& b) {
           return a.log_mass.value < b.log_mass.value;
         })->fit);
  }

  void add(std::span<const VarId> ids, const std::string& method, const std::string& reason) {
    const VarId owner = ids.size() == 1 ? model_.owner(ids[0] % kIdBand).first : ids[0];
    const auto [entry, fresh] = row_of_.try_emplace({owner, reason}, rows_.size());
    if (fresh) rows_.push_back({{}, {"", method, reason}});
    rows_[entry->second].first.insert(rows_[entry->second].first.end(), ids.begin(), ids.end());
    seen_.insert(model_.owner(ids[0] % kIdBand).first);
    for (const VarId id : ids) seen_.insert(model_.owner(id % kIdBand).first);
  }

  std::vector<PlanStep> finish() {
    for (const auto& observation : model_.observations) {
      const Variable& variable = model_.owner(observation->ids.min());
      seen_.insert({variable.first, variable.replicates});
    }
    std::vector<PlanStep> steps;
    for (auto& [ids, step] : rows_) steps.push_back({names_of(model_, ids), step.method, step.reason});
    for (const auto& variable : model_.variables) {
      if (!seen_.contains(variable->first))
        steps.push_back({variable->name, "prior",
                         "no data depend on it, so it keeps its declared distribution, given its parents"});
    }
    return steps;
  }

  explicit Describer(const Model& model) : model_(model) {}

 private:
  const Model& model_;
  std::map<std::pair<VarId, std::string>, std::size_t> row_of_;
  std::vector<std::pair<std::vector<VarId>, PlanStep>> rows_;
  std::set<VarId> seen_;
};

}  // namespace

std::vector<PlanStep> describe_plan(Engine& engine) {
  Describer describer(engine.graph().model());
  for (Engine::Part* part : engine.parts()) describer.add(engine.fit(*part));
  return describer.finish();
}

}  // namespace bayes
