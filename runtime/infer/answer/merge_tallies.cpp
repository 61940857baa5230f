// How many of some new rows meet a condition, as in sum(life > 300), needs only each row's chance to meet it.

#include <map>

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/many_tails.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// Given the link's parents.
std::optional<Expr> chance_of(const Expr& condition, const Link& link) {
  Product product(condition);
  const auto log_chance = take_log_chance(product, link);
  return log_chance && product.formula().is(1) ? std::optional(exp(*log_chance)) : std::nullopt;
}

/// The links that only one row of the tally uses.
std::map<VarId, const Link*> own_links(const Scene& scene, const Expr& tally, std::span<const Expr> rows) {
  std::map<VarId, int> uses;
  const auto count = [&](const Expr& x, int weight) {
    for (const VarId id : variables_of(x)) uses[id] += weight;
  };
  for (const Expr& row : rows) count(row, 1);
  const Expr stand_in = Expr::variable(scene.next_id, tally.bounds());
  for (const Expr& formula : scene.formulas()) count(replaced(formula, tally, stand_in), 2);
  std::map<VarId, const Link*> links;
  for (const Link& link : scene.links) {
    if (uses[link.id()] == 1 && !has_alternatives(link) && !has_costly_tails(link.law))
      links[link.id()] = &link;
  }
  return links;
}

bool merge_tally(Scene& scene, const Expr& tally) {
  const std::vector<Expr> rows = rows_of_sum(tally);
  const std::map<VarId, const Link*> links = own_links(scene, tally, rows);
  std::vector<Expr> terms;
  // Rows with the same chance, and how many there are.
  std::map<std::pair<std::uint64_t, bool>, std::pair<Expr, double>> kinds;
  for (const Expr& row : rows) {
    checkpoint();
    if (row.is_constant()) {
      terms.push_back(row);
      continue;
    }
    std::vector<VarId> own = variables_of(row);
    std::erase_if(own, [&](VarId id) { return !links.contains(id); });
    auto chance = own.size() == 1 ? chance_of(row, *links.at(own[0])) : std::nullopt;
    if (!chance) return false;
    // A chance near 1 has lost the digits of its complement, so then the rows that fail are counted.
    const bool is_likely = chance->is_constant() && chance->value() > 0.99;
    const auto failure = is_likely ? chance_of(negation(row), *links.at(own[0])) : std::nullopt;
    if (failure) chance = failure;
    ++kinds.try_emplace({chance->hash(), failure.has_value()}, *chance, 0).first->second.second;
  }
  std::vector<Link> counts;
  for (const auto& [key, kind] : kinds) {
    const Distribution law = make("Binomial", {kind.second, kind.first});
    counts.push_back({scene.new_variable(law.bounds()), law});
    terms.push_back(key.second ? kind.second - counts.back().leaf : counts.back().leaf);
  }
  scene.transform([&, total = add_all(terms)](const Expr& x) { return replaced(x, tally, total); });
  scene.links.insert(scene.links.begin(), counts.begin(), counts.end());
  scene = scene.about(scene.targets);
  return true;
}

}  // namespace

bool merge_tallies(Scene& scene) {
  if (scene.links.size() < 3) return false;
  std::vector<Expr> tallies;
  for (const Expr& target : scene.targets) {
    visit(target, [&](const Expr& x) {
      if (is_tally(x) && x.arg(0).op() != Op::Variable && x.arg(0).size() > 2) tallies.push_back(x);
      return x.size() == 1;
    });
  }
  return std::ranges::any_of(tallies, [&](const Expr& tally) { return merge_tally(scene, tally); });
}

}  // namespace bayes
