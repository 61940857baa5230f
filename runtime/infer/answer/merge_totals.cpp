// A total of many discrete links has far fewer values than they have combinations, and one of waits
// is a single dimension.

#include <map>

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/plan/linear_form.h"
#include "stdlib/distributions/built/convolution.h"
#include "stdlib/distributions/built/unequal_trials.h"
#include "stdlib/distributions/total.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kMostValues = 600;

struct Summand {
  const Link* link;
  double coefficient;
};

bool is_wait(const Distribution& law) {
  return law.is("Exponential") || (law.is("Gamma") && !law.is_constant());
}

/// The first few with one coefficient that have a closed total.
std::vector<Summand> closed_part(std::span<const Summand> summands) {
  std::map<std::array<std::uint64_t, 2>, std::vector<Summand>> kinds;
  for (const Summand& summand : summands) {
    if (const auto kind = kind_of_summand(summand.link->law))
      kinds[{bits(summand.coefficient), *kind}].push_back(summand);
  }
  const auto found = std::ranges::find_if(kinds, [](const auto& kind) { return kind.second.size() > 1; });
  return found == kinds.end() ? std::vector<Summand>() : found->second;
}

Distribution closed_total(std::span<const Summand> part) {
  std::vector<Distribution> laws;
  for (const Summand& summand : part) laws.push_back(summand.link->law);
  return total_of(laws);
}

/// The merged link replaces those with the ids, and `value` is their form in its terms.
void put_in_place(Scene& scene, const Link& merged, std::span<const VarId> ids, const Expr& form,
                  const Expr& value) {
  std::erase_if(scene.links, [&](const Link& link) { return contains(ids, link.id()); });
  scene.transform([&](const Expr& formula) { return replaced(formula, form, value); });
  scene.links.insert(scene.links.begin(), merged);
}

/// Puts one link in place of those, within the form.
void merge_part(Scene& scene, const Expr& form, std::span<const Summand> part) {
  std::vector<VarId> ids;
  for (const Summand& summand : part) ids.push_back(summand.link->id());
  const Distribution law = closed_total(part);
  const Link merged{scene.new_variable(law.bounds()), law};
  // They have the same coefficient, so the first may stand for them all.
  const Expr value = substitute(form, [&](VarId id) {
    return contains(ids, id) ? std::optional(id == ids[0] ? merged.leaf : 0.0) : std::nullopt;
  });
  put_in_place(scene, merged, ids, form, value);
}

/// A list of a few values, whose probabilities may be formulas in the links' parents.
std::optional<Distribution> listed_total(std::span<const Summand> summands) {
  const auto is_constant = [](const Summand& summand) { return summand.link->law.is_constant(); };
  const double limit = std::ranges::all_of(summands, is_constant) ? kMostValues : kMostValues / 10.0;
  double least_values = 1;
  for (const auto& [link, coefficient] : summands) {
    least_values += link->leaf.bounds().upper - link->leaf.bounds().lower;
    if (least_values > limit || coefficient != std::floor(coefficient)) return std::nullopt;
  }
  std::map<double, Expr> total = {{0, 1.0}};
  for (const auto& [link, coefficient] : summands) {
    checkpoint();
    const Bounds& bounds = link->leaf.bounds();
    std::map<double, Expr> next;
    for (int k = 0; k <= static_cast<int>(bounds.upper - bounds.lower); ++k) {
      const Expr chance = exp(link->law.log_pdf(bounds.lower + k));
      for (const auto& [value, before] : total) {
        Expr& sum = next[value + coefficient * (bounds.lower + k)];
        sum = sum + before * chance;
      }
    }
    if (static_cast<double>(next.size()) > (link->law.is_constant() ? kMostValues : limit))
      return std::nullopt;
    total = std::move(next);
  }
  std::vector<Expr> args;
  for (const auto& [value, chance] : total) args.push_back(chance);
  for (const auto& [value, chance] : total) args.emplace_back(value);
  return make("Categorical", std::move(args));
}

/// Many trials whose chances differ and are not yet known, as for units of different ages.
std::optional<Distribution> total_of_trials(std::span<const Summand> summands) {
  constexpr std::size_t kFewestTrials = 8;
  constexpr double kMostTrials = 3000;
  const auto is_constant = [](const Summand& summand) { return summand.link->law.is_constant(); };
  if (summands.size() < kFewestTrials || std::ranges::all_of(summands, is_constant)) return std::nullopt;
  std::vector<Trial> trials;
  for (const auto& [link, coefficient] : summands) {
    const Distribution& law = link->law;
    const bool is_single = link->leaf.bounds().boolean();
    const double count = is_single                                         ? 1
                         : law.is("Binomial") && law.args[0].is_constant() ? law.args[0].value()
                                                                           : kInf;
    if (coefficient != 1 || static_cast<double>(trials.size()) + count > kMostTrials) return std::nullopt;
    const Distribution each = is_single ? law : make("Bernoulli", {law.args[1]});
    trials.resize(trials.size() + static_cast<std::size_t>(count),
                  {exp(each.log_pdf(1.0)), exp(each.log_pdf(0.0))});
  }
  return unequal_trials(trials);
}

std::optional<Distribution> tabulated_total(const Scene& scene, std::span<const Summand> summands) {
  std::vector<SignedCount> counts;
  for (const auto& [link, coefficient] : summands) {
    if (!link->law.is_constant() || !link->leaf.bounds().integer || std::abs(coefficient) != 1)
      return std::nullopt;
    counts.push_back({link->law, coefficient < 0});
  }
  return std::ranges::all_of(scene.targets, grows_slowly) ? convolved_counts(counts) : std::nullopt;
}

}  // namespace

bool merge_totals(Scene& scene) {
  std::map<VarId, const Link*> links;
  for (const Link& link : scene.links) {
    if ((link.leaf.bounds().integer || is_wait(link.law)) && scene.is_childless(link))
      links[link.id()] = &link;
  }
  // For the chance of an event, one of two links has its tails taken.
  const std::size_t fewest = scene.targets[0].bounds().boolean() ? 3 : 2;
  if (links.size() < fewest) return false;
  const std::vector<Expr> forms = affine_forms(scene, [&](VarId id) { return links.contains(id); });
  for (const Expr& form : forms) {
    std::vector<VarId> own = variables_of(form);
    std::erase_if(own, [&](VarId id) {
      return !links.contains(id) || std::count_if(forms.begin(), forms.end(), [&](const Expr& other) {
                                      return depends_on(other, id);
                                    }) > 1;
    });
    std::vector<LinearTerm> terms;
    std::vector<VarId> culprits;
    if (own.size() < fewest || !expand_linear(form, own, terms, culprits)) continue;
    std::map<VarId, Expr> coefficients;
    Expr offset = 0.0;
    for (const auto& [leaf, coefficient] : terms) {
      Expr& total = leaf ? coefficients[leaf->ids()[0]] : offset;
      total = total + coefficient;
    }
    if (!std::all_of(coefficients.begin(), coefficients.end(),
                     [](const auto& entry) { return entry.second.is_constant(); }))
      continue;
    // A mean is a total times a common factor.
    const double unit = coefficients.begin()->second.value();
    const bool is_even =
        unit != 0 && std::all_of(coefficients.begin(), coefficients.end(),
                                 [&](const auto& entry) { return abs(entry.second).is(std::abs(unit)); });
    std::vector<Summand> summands;
    for (const auto& [id, coefficient] : coefficients)
      summands.push_back({links[id], coefficient.value() / (is_even ? unit : 1)});
    const std::vector<Summand> part = closed_part(summands);
    if (!part.empty() && (part.size() < summands.size() || !is_even)) {
      merge_part(scene, form, part);
      return true;
    }
    auto law = part.empty() ? total_of_trials(summands) : closed_total(part);
    if (!law && summands.size() > 2) law = listed_total(summands);
    if (!law) law = tabulated_total(scene, summands);
    if (!law) continue;
    const Link merged{scene.new_variable(law->bounds()), *law};
    const bool divides = is_even && std::abs(1 / unit - std::round(1 / unit)) < 1e-9 && std::abs(unit) < 1;
    const Expr value =
        offset + (divides ? merged.leaf / std::round(1 / unit) : (is_even ? unit : 1) * merged.leaf);
    put_in_place(scene, merged, own, form, value);
    return true;
  }
  return false;
}

}  // namespace bayes
