#include "runtime/infer/answer/collapse.h"

#include "stdlib/conjugate/rule.h"
#include "stdlib/distributions/binomial_share.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

using Join = std::optional<Distribution> (*)(const Link& parent, const Distribution& child);

std::optional<Distribution> by_conjugacy(const Link& parent, const Distribution& child) {
  return conjugate_predictive(parent.law, child, parent.leaf);
}

/// A short sum over the parent is kept, since it may be exact.
std::optional<Distribution> by_share(const Link& parent, const Distribution& child) {
  constexpr double kLongestExactSum = 200;
  if (!child.is("Binomial") || !same(child.args[0], parent.leaf) || depends_on(child.args[1], parent.id()))
    return std::nullopt;
  const auto share = passing(parent.law, child.args[1]);
  return share && (share->is_constant() || parent.leaf.bounds().upper > kLongestExactSum) ? share
                                                                                          : std::nullopt;
}

bool join_parent_and_child(Scene& scene, Join join) {
  for (std::size_t p = 1; p < scene.links.size(); ++p) {
    const Link& parent = scene.links[p];
    const auto uses_parent = [&](const Link& link) { return link.uses(parent.id()); };
    const auto child = std::find_if(scene.links.begin(), scene.links.end(), uses_parent);
    if (child == scene.links.end() || std::any_of(child + 1, scene.links.end(), uses_parent) ||
        std::any_of(scene.targets.begin(), scene.targets.end(),
                    [&](const Expr& x) { return depends_on(x, parent.id()); })) {
      continue;
    }
    if (auto predictive = join(parent, child->law)) {
      child->law = std::move(*predictive);
      scene.links.erase(scene.links.begin() + static_cast<std::ptrdiff_t>(p));
      return true;
    }
  }
  return false;
}

/// Whether it is almost never 0 or infinite, and changes sign only where a variable does.
bool is_plain_scale(const Expr& x) {
  if (x.op() == Op::Mul || x.op() == Op::Div) return std::ranges::all_of(x.args(), is_plain_scale);
  return x.bounds().positive() || x.bounds().negative() || (x.op() == Op::Variable && is_diffuse(x));
}

bool merge_normals(Scene& scene) {
  std::vector<VarId> normals;
  for (const Link& link : scene.links) {
    if (link.law.is("Normal") && scene.is_childless(link)) normals.push_back(link.id());
  }
  if (normals.empty()) return false;
  std::sort(normals.begin(), normals.end());
  const std::vector<Expr> forms = affine_forms(scene, [&](VarId id) { return contains(normals, id); });
  for (const Expr& form : forms) {
    if (form.op() == Op::Variable) continue;
    for (auto link = scene.links.begin(); link != scene.links.end(); ++link) {
      const auto uses_link = [&](const Expr& other) { return depends_on(other, link->id()); };
      if (!contains(normals, link->id()) || !uses_link(form) ||
          std::count_if(forms.begin(), forms.end(), uses_link) > 1)
        continue;
      const auto line = affine_in(form, link->id());
      // A slope that might be exactly 0 would give a normal with no spread.
      if (!line || !is_plain_scale(line->slope)) continue;
      // Moved far from where it is, a narrow normal would lose its digits.
      const Expr remoteness = line->offset.is_constant()
                                  ? abs((line->offset / line->slope + link->law.args[0]) / link->law.args[1])
                                  : 0.0;
      if (remoteness.is_constant() && remoteness.value() > 1e5 && !same(form, scene.targets[0])) continue;
      const Link merged{scene.new_variable(link->leaf.bounds()),
                        make("Normal", {line->offset + line->slope * link->law.args[0],
                                        abs(line->slope) * link->law.args[1]})};
      scene.links.erase(link);
      scene.transform([&](const Expr& formula) { return replaced(formula, form, merged.leaf); });
      scene.links.insert(scene.links.begin(), merged);
      return true;
    }
  }
  return false;
}

/// Doubles are dense near 0 and sparse near 1. So a proportion that is piled up against 1, and whose distance
/// from it is asked about, is measured by that distance.
bool reflect_beta(Scene& scene) {
  constexpr double kSteepShape = 1.5;
  for (Link& link : scene.links) {
    if (!link.law.is("Beta") || !link.law.is_constant()) continue;
    const Expr a = link.law.args[0];
    const Expr b = link.law.args[1];
    if (b.value() >= std::min(a.value(), kSteepShape)) continue;
    const Expr p = link.leaf;
    const auto is_distance = [&, forms = std::array{1.0 - p, log1m(p)}](const Expr& x) {
      return same(x, forms[0]) || same(x, forms[1]);
    };
    if (std::ranges::none_of(scene.targets, [&](const Expr& x) { return any_node(x, is_distance); }))
      continue;
    const Expr rest = scene.new_variable(p.bounds());
    const std::array<std::pair<Expr, Expr>, 5> forms = {{{logit(p), -logit(rest)},
                                                         {log1m(p), log(rest)},
                                                         {log(p), log1m(rest)},
                                                         {1.0 - p, rest},
                                                         {p, 1.0 - rest}}};
    link = {rest, make("Beta", {b, a})};
    scene.transform([&](const Expr& formula) {
      const Expr plain = rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
        const auto* form = std::ranges::find_if(forms, [&](const auto& each) { return same(each.first, x); });
        return form == forms.end() ? std::nullopt : std::optional(form->second);
      });
      return substitute(plain, p.ids()[0], 1.0 - rest);
    });
    return true;
  }
  return false;
}

/// A wait without memory starts afresh where it was cut off.
bool restart_wait(Scene& scene) {
  // Alone, it is a closed form as it stands.
  if (scene.links.size() == 1 && scene.cores.empty()) return false;
  for (Link& link : scene.links) {
    const Distribution& law = link.law;
    if (!law.is("Truncated") || !law.args[1].is(kInf) || !law.args[0].is_constant() ||
        !(law.parts[0].is("Exponential") || law.parts[0].is("Geometric")))
      continue;
    const Expr start = law.support().lower;
    const VarId id = link.id();
    link = {scene.new_variable(law.parts[0].bounds()), Distribution(law.parts[0])};
    scene.replace(id, start + link.leaf);
    return true;
  }
  return false;
}

/// A wait whose rate is a total of independent rates is the least of a wait for each. Those then have closed
/// predictives.
bool split_rate(Scene& scene) {
  const auto is_own_rate = [&](const Combination::Term& term) {
    const auto is_rate = [&](const Link& link) { return same(link.leaf, term.atom) && link.law.is("Gamma"); };
    const auto uses_rate = [&](const Expr& x) { return depends_on(x, term.atom.node().lowest); };
    return term.coefficient.value > 0 && std::ranges::any_of(scene.links, is_rate) &&
           std::ranges::count_if(scene.formulas(), uses_rate) == 1;
  };
  for (auto link = scene.links.begin(); link != scene.links.end() && scene.cores.empty(); ++link) {
    if (!link->law.is("Exponential") || link->law.args[0].depth() == 0 || !scene.is_childless(*link))
      continue;
    Combination rate;
    rate.add(unrolled(link->law.args[0],
                      [&](const Expr& total) { return total.arg(0).size() < scene.links.size(); }));
    if (rate.terms.size() < 2 || !rate.constant.is(0) || !std::ranges::all_of(rate.terms, is_own_rate))
      continue;
    const VarId id = link->id();
    std::vector<Link> waits;
    Expr least = kInf;
    for (const auto& [atom, coefficient] : rate.terms) {
      waits.push_back(
          {scene.new_variable(link->law.bounds()), make("Exponential", {Expr(coefficient) * atom})});
      least = min(least, waits.back().leaf);
    }
    scene.links.insert(scene.links.erase(link), waits.begin(), waits.end());
    scene.replace(id, least);
    return true;
  }
  return false;
}

bool drop_point(Scene& scene) {
  const auto point = std::find_if(scene.links.begin(), scene.links.end(),
                                  [](const Link& link) { return link.law.is("Point"); });
  if (point == scene.links.end()) return false;
  const Link dropped = *point;
  scene.replace(dropped.id(), dropped.law.args[0]);
  scene = scene.about(scene.targets);
  return true;
}

}  // namespace

void collapse(Scene& scene) {
  while (drop_point(scene) || restart_wait(scene) || split_rate(scene) || merge_extremes(scene) ||
         join_parent_and_child(scene, by_share) || join_parent_and_child(scene, by_conjugacy) ||
         merge_tallies(scene) || merge_normals(scene) || merge_totals(scene) || reflect_beta(scene))
    checkpoint();
}

Scene with_alternative(Scene scene, std::size_t link, const Distribution& part) {
  const VarId id = scene.links[link].id();
  scene.links[link] = {Expr::variable(id, part.bounds()), part};
  scene.replace(id, Expr(scene.links[link].leaf));
  return scene;
}

bool has_alternatives(const Link& link) {
  const Distribution& law = link.law;
  if (law.bounds().integer) return false;
  return law.has_atoms() || law.is("Mixture");
}

}  // namespace bayes
