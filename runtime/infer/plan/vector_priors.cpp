// Unknowns with a Dirichlet or multinomial prior.

#include "runtime/infer/plan/elimination.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// The counts that a categorical or multinomial factor gives each share, if it uses exactly those shares.
std::optional<std::vector<Expr>> counts_for(const Factor& factor, const Expr& shares,
                                            std::span<const VarId> ids) {
  if (!factor.source || factor.source->upper) return std::nullopt;
  const auto& [law, value, upper, weight] = *factor.source;
  const bool is_multinomial = law.is("Multinomial");
  const std::size_t k = shares.size();
  if ((!is_multinomial && !law.is("Categorical")) || law.args.size() != (is_multinomial ? k + 1 : 2 * k))
    return std::nullopt;
  for (const VarId id : variables_of(value)) {
    if (contains(ids, id)) return std::nullopt;
  }
  std::vector<Expr> counts;
  for (std::size_t i = 0; i < k; ++i) {
    if (!same(law.args[is_multinomial ? i + 1 : i], shares.row(i))) return std::nullopt;
    counts.push_back(is_multinomial ? weight * value.row(i)
                                    : sum(weight * equal(value, law.args[k + i]), factor.rows));
  }
  return counts;
}

}  // namespace

std::optional<Elimination> eliminate_dirichlet(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  if (!source.law.is("Dirichlet")) return std::nullopt;
  std::vector<VarId> ids = variables_of(source.value);
  std::vector<Expr> counts(ids.size(), 0.0);
  const double even_share = 1 / static_cast<double>(ids.size());
  Factors rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    if (f == prior) continue;
    const std::vector<VarId> used = factors[f].variables();
    if (std::none_of(used.begin(), used.end(), [&](VarId id) { return contains(ids, id); })) {
      rest.push_back(factors[f]);
      continue;
    }
    const auto own = counts_for(factors[f], source.value, ids);
    if (!own) return std::nullopt;
    for (std::size_t i = 0; i < ids.size(); ++i) counts[i] = counts[i] + (*own)[i];
    // What does not depend on the shares is read off at even ones.
    Factor remainder = factors[f].map([&](const Expr& x) {
      return substitute(
          x, [&](VarId id) { return contains(ids, id) ? std::optional<Expr>(even_share) : std::nullopt; });
    });
    rest.push_back({remainder.total() - add_all(*own) * log(Expr(even_share)), 1, remainder.conditions});
  }
  std::vector<Expr> terms = {-log_rising(add_all(source.law.args), add_all(counts))};
  Distribution posterior = source.law;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    terms.push_back(log_rising(source.law.args[i], counts[i]));
    posterior.args[i] = posterior.args[i] + counts[i];
  }
  rest.push_back(Factor::of(add_all(terms), 1));
  return Elimination{step_with_law(std::move(ids), std::move(posterior), "conjugate",
                                   "a Dirichlet prior with counts stays Dirichlet"),
                     std::move(rest)};
}

Elimination unfold_vector(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  const std::vector<Expr> elements = leaves_of({&source.value, 1});
  const VarId first = source.value.ids().min();
  Scene chain{elements};
  chain.next_id = kDerivedIds + first;
  add_vector_links(chain, source.law, first, elements);
  const auto unfolded = [first, formulas = chain.targets](const Expr& x) {
    return substitute(x, [&](VarId id) {
      return id >= first && id - first < static_cast<VarId>(formulas.size())
                 ? std::optional(formulas[id - first])
                 : std::nullopt;
    });
  };
  Factors rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    if (f != prior) rest.push_back(factors[f].map(unfolded));
    for (auto link = chain.links.rbegin(); f == prior && link != chain.links.rend(); ++link) {
      rest.push_back(Factor::of({link->law, link->leaf}, 1, Factor::Role::Prior));
    }
  }
  return {{variables_of(source.value),
           [unfolded](Scene& scene, std::span<const Expr>) { scene.transform(unfolded); }, "unfolded",
           "its elements have a fixed total, so each in turn takes a share of what is left"},
          std::move(rest)};
}

}  // namespace bayes
