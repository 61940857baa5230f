#include "runtime/model/model.h"

#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {

bool Variable::is_in(const Expr& x) const {
  return !x.is_constant() && std::ranges::any_of(variables_of(x), [this](VarId id) { return owns(id); });
}

Expr Variable::expr() const { return Expr::variables(Indices::range(first, size), distribution.bounds()); }

std::string Variable::element_name(std::size_t i) const {
  if (!is_vector) return name;
  return name + "[" + (labels ? (*labels)[i] : std::to_string(i + 1)) + "]";
}

std::size_t Model::position_of(VarId id) const {
  // Where all before it are scalars, no search is needed.
  const auto place = static_cast<std::size_t>(id);
  if (place < variables.size() && variables[place]->first == id && variables[place]->size > 0) return place;
  const auto after =
      std::upper_bound(variables.begin(), variables.end(), id,
                       [](VarId wanted, const auto& variable) { return wanted < variable->first; });
  if (after == variables.begin() || !(*(after - 1))->owns(id)) {
    throw Refusal("a formula uses a variable outside the model that it is about");
  }
  return after - 1 - variables.begin();
}

Distribution Model::distribution_of(VarId id) const {
  const Variable& variable = owner(id);
  return variable.distribution.map([&](const Expr& arg) { return arg.row(id - variable.first); });
}

bool Model::prior_has(const std::function<bool(const Expr&)>& test) const {
  bool found = std::ranges::any_of(assumptions, test);
  for (const auto& variable : variables)
    variable->distribution.for_each_arg([&](const Expr& arg) { found = found || test(arg); });
  return found;
}

bool Model::observes(const Variable& variable) const {
  return std::ranges::any_of(
      observations, [&](const auto& seen) { return !seen->ids.empty() && variable.owns(seen->ids[0]); });
}

bool Model::uses(const Variable& variable) const {
  const auto has_it = [&](const Expr& x) { return variable.is_in(x); };
  return observes(variable) || std::ranges::any_of(events, has_it) || prior_has(has_it);
}

VarId Model::next_id() const {
  return variables.empty() ? 0 : variables.back()->first + static_cast<VarId>(variables.back()->size);
}

Model Model::prior() const {
  Model before = *this;
  before.observations.clear();
  before.events.clear();
  return before;
}

}  // namespace bayes
