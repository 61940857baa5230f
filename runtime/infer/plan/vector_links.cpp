// A Dirichlet or multinomial vector, as the chain of scalar links that a scene needs.

#include <map>
#include <unordered_map>
#include <utility>

#include "runtime/infer/plan/linear_form.h"
#include "runtime/infer/plan/scene.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

bool uses_any(const Expr& x, std::span<const Expr> leaves) {
  return std::ranges::any_of(leaves, [&](const Expr& leaf) { return depends_on(x, leaf.ids()[0]); });
}

/// One categorical draw from Dirichlet shares, which nothing else uses, has the Dirichlet's weights.
bool predict_category(Scene& scene, std::span<const Expr> shares, std::span<const Expr> alphas) {
  const auto uses_shares = [&](const Expr& x) { return uses_any(x, shares); };
  const std::vector<Expr> formulas = scene.formulas();
  if (std::ranges::count_if(formulas, uses_shares) != std::ssize(shares)) return false;
  for (Link& link : scene.links) {
    if (!link.law.is("Categorical") || link.law.args.size() != 2 * shares.size() ||
        !std::equal(shares.begin(), shares.end(), link.law.args.begin(), same))
      continue;
    std::ranges::copy(alphas, link.law.args.begin());
    return true;
  }
  return false;
}

/// A multinomial draw is a chain of binomials, each with one share over all that are left. If nothing else
/// uses the Dirichlet shares, those ratios are independent betas.
bool predict_counts(Scene& scene, std::span<const Expr> shares, std::span<const Expr> alphas) {
  Scene changed = scene;
  std::vector<Expr> left(shares.begin(), shares.end());
  std::vector<Expr> weights(alphas.begin(), alphas.end());
  std::vector<Link> ratios;
  for (auto link = changed.links.rbegin(); link != changed.links.rend(); ++link) {
    for (std::size_t i = 0; link->law.is("Binomial") && i < left.size(); ++i) {
      const Expr own = std::exchange(left[i], 0.0);
      if (own.is(0) || !same(link->law.args[1], own / (own + add_all(left)))) {
        left[i] = own;
        continue;
      }
      const Expr weight = std::exchange(weights[i], 0.0);
      if (add_all(weights).is(0)) return false;
      const Distribution law = make("Beta", {weight, add_all(weights)});
      ratios.push_back({changed.new_variable(law.bounds()), law});
      link->law.args[1] = ratios.back().leaf;
      break;
    }
  }
  if (ratios.empty() ||
      std::ranges::any_of(changed.formulas(), [&](const Expr& x) { return uses_any(x, shares); }))
    return false;
  changed.links.insert(changed.links.end(), ratios.begin(), ratios.end());
  scene = std::move(changed);
  return true;
}

/// The shares are independent gammas over their total, which drops out of a question such as which is
/// largest. It is independent of the shares, so it only divides the mean of the largest.
bool compare_as_gammas(Scene& scene, const Distribution& law, VarId first, std::span<const Expr> shares) {
  // A smaller shape leaves mass below the smallest double.
  constexpr double kLeastShape = 0.1;
  std::vector<VarId> ids;
  for (const Expr& share : shares) ids.push_back(share.ids()[0]);
  std::ranges::sort(ids);
  const auto is_plain = [&](VarId id) {
    return law.args[id - first].is_constant() && law.args[id - first].value() >= kLeastShape;
  };
  const auto is_scale_free = [&](const Expr& x) { return power_of_scale(x, ids) == 0; };
  const auto is_whole = [](const Expr& x) { return x.bounds().integer; };
  if (ids.size() < 3 || !std::ranges::all_of(ids, is_plain)) return false;
  const std::vector<Expr> formulas = scene.formulas();
  const bool is_scaled_mean = scene.is_for_mean && law.is_constant() && any_node(formulas[0], is_extreme) &&
                              power_of_scale(formulas[0], ids) == 1;
  if (!(is_scaled_mean || std::ranges::all_of(scene.targets, is_whole)) ||
      !std::all_of(formulas.begin() + (is_scaled_mean ? 1 : 0), formulas.end(), is_scale_free))
    return false;
  std::unordered_map<VarId, Expr> gammas;
  std::vector<Link> links;
  for (const VarId id : ids) {
    gammas[id] = scene.new_variable(Bounds::open(0, kInf));
    links.push_back({gammas[id], make("Gamma", {law.args[id - first], 1.0})});
  }
  scene.transform([&](const Expr& x) {
    return substitute(
        x, [&](VarId id) { return gammas.contains(id) ? std::optional(gammas[id]) : std::nullopt; });
  });
  if (is_scaled_mean) scene.targets[0] = scene.targets[0] / add_all(law.args);
  scene.links.insert(scene.links.end(), links.begin(), links.end());
  return true;
}

/// Each variable that is only ever added to an earlier one, as in a[4] + a[5], with that one.
std::vector<std::array<VarId, 2>> alike_in_sums(Scene& scene, std::span<const Expr> leaves) {
  std::vector<VarId> ids;
  for (const Expr& leaf : leaves) ids.push_back(leaf.ids()[0]);
  std::ranges::sort(ids);
  if (ids.size() < 2) return {};
  std::map<VarId, std::uint64_t> uses;
  for (const Expr& form : affine_forms(scene, [&](VarId id) { return contains(ids, id); })) {
    std::vector<LinearTerm> terms;
    std::vector<VarId> culprits;
    if (!expand_linear(form, ids, terms, culprits)) return {};
    for (const auto& [leaf, coefficient] : terms) {
      if (!leaf) continue;
      std::uint64_t& use = uses[leaf->ids()[0]];
      use = mix(mix(use, form.hash()), coefficient.hash());
    }
  }
  std::map<std::uint64_t, VarId> leaders;
  std::vector<std::array<VarId, 2>> pairs;
  for (const auto& [id, use] : uses) {
    if (const auto [leader, is_new] = leaders.try_emplace(use, id); !is_new)
      pairs.push_back({id, leader->second});
  }
  return pairs;
}

}  // namespace

void add_vector_links(Scene& scene, const Distribution& law, VarId first, std::span<const Expr> wanted) {
  const bool is_dirichlet = law.is("Dirichlet");
  std::vector<Expr> weights(law.args.begin() + (is_dirichlet ? 0 : 1), law.args.end());
  Expr left = is_dirichlet ? Expr(1.0) : law.args[0];
  if (is_dirichlet && wanted.size() == weights.size() && predict_counts(scene, wanted, weights)) return;
  if (is_dirichlet && compare_as_gammas(scene, law, first, wanted)) return;
  if (wanted.size() == weights.size()) {
    scene.transform(
        [&, total = add_all(wanted)](const Expr& formula) { return replaced(formula, total, left); });
  }
  if (is_dirichlet && wanted.size() == weights.size() && predict_category(scene, wanted, weights)) return;
  std::vector<Link> chain;
  std::unordered_map<VarId, Expr> elements;
  for (const auto& [id, leader] : alike_in_sums(scene, wanted)) {
    elements[id] = 0.0;
    weights[leader - first] = weights[leader - first] + std::exchange(weights[id - first], 0.0);
  }
  for (const Expr& leaf : wanted) {
    const VarId id = leaf.ids()[0];
    if (elements.contains(id)) continue;
    if (elements.size() + 1 == weights.size()) {
      elements[id] = left;
      break;
    }
    const Expr own = std::exchange(weights[id - first], 0.0);
    const Expr others = add_all(weights);
    const Distribution step =
        is_dirichlet ? make("Beta", {own, others}) : make("Binomial", {left, own / (own + others)});
    chain.push_back({scene.new_variable(step.bounds()), step});
    const Expr& x = chain.back().leaf;
    elements[id] = is_dirichlet ? left * x : x;
    left = is_dirichlet ? left * (1.0 - x) : left - x;
  }
  scene.transform([&](const Expr& x) {
    return substitute(
        x, [&](VarId id) { return elements.contains(id) ? std::optional(elements[id]) : std::nullopt; });
  });
  scene.links.insert(scene.links.end(), chain.rbegin(), chain.rend());
}

}  // namespace bayes
