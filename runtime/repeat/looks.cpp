#include "runtime/repeat/looks.h"

#include <map>
#include <set>

#include "runtime/question/statistic.h"
#include "runtime/repeat/total_seen.h"
#include "stdlib/distributions/total.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Batches = std::vector<VarId>;

/// The data that each analysis sees.
std::set<Batches> data_seen(std::span<const Expr> quantities) {
  std::set<Batches> seen;
  for (const Expr& quantity : quantities) {
    visit(quantity, [&](const Expr& x) {
      if (Statistic::called_by(x) != nullptr) seen.insert(variables_of(x));
      return true;
    });
  }
  return seen;
}

/// What each look sees of an arm, from the most to the least. Nothing unless each holds the next.
std::optional<std::vector<Batches>> views_of(const Batches& arm, const std::set<Batches>& seen) {
  std::vector<Batches> views;
  for (const Batches& data : seen) {
    Batches own;
    std::ranges::set_intersection(arm, data, std::back_inserter(own));
    if (!own.empty() && std::ranges::count(views, own) == 0) views.push_back(std::move(own));
  }
  std::ranges::stable_sort(views, std::greater(), &Batches::size);
  const auto is_astray = [](const Batches& more, const Batches& less) {
    return !std::ranges::includes(more, less);
  };
  if (views.empty() || std::ranges::adjacent_find(views, is_astray) != views.end()) return std::nullopt;
  return views;
}

}  // namespace

std::optional<Looks> as_looks(const Experiment& experiment) {
  Model model = experiment.generator.model();
  std::map<std::uint64_t, Batches> arms;
  for (const VarId id : experiment.data) {
    const Distribution law = model.distribution_of(id);
    if (!has_fixed_trials(law) && !law.is("Poisson")) return std::nullopt;
    arms[law.is("Poisson") ? law.hash() : kind_of_summand(law).value()].push_back(id);
  }
  if (arms.size() == experiment.data.size() || has_dependents(model, experiment.data)) return std::nullopt;
  const std::set<Batches> seen = data_seen(experiment.quantities);
  Looks looks{{experiment.generator, {}, experiment.quantities}, {}};
  for (const auto& [kind, batches] : arms) {
    const auto views = views_of(batches, seen);
    if (!views) return std::nullopt;
    Arm& arm = looks.arms.emplace_back();
    for (const Batches& view : *views) {
      std::vector<Distribution> laws;
      for (const VarId id : view) laws.push_back(model.distribution_of(id));
      const Distribution law = total_of(laws);
      const double size = law.is("Poisson") ? static_cast<double>(view.size()) : law.args[0].value();
      arm.insert(arm.begin(), {view.size() == 1 ? view[0] : model.next_id(), size});
      looks.experiment.data.push_back(arm.front().total);
      if (view.size() == 1) continue;
      model.variables.push_back(
          std::make_shared<const Variable>(Variable{model.owner(view[0]).name, model.next_id(), 1, law}));
      looks.experiment.quantities =
          with_total_seen(looks.experiment.quantities, view, model.variables.back());
    }
  }
  std::ranges::sort(looks.experiment.data);
  looks.experiment.generator = experiment.generator.of(std::move(model));
  return looks;
}

}  // namespace bayes
