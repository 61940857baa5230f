// Log-normal effects are normal effects under another name, and the rules for groups serve those far better.

#include "runtime/infer/plan/elimination.h"
#include "stdlib/distributions/catalogue.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {

std::optional<Elimination> take_logarithms(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  if (!source.law.is("LogNormal") || source.law.args[1].is_constant()) return std::nullopt;
  const std::vector<VarId> ids = variables_of(source.value);
  const auto logarithm = [](VarId id) { return Expr::variable(kDerivedIds + id, Bounds::open(-kInf, kInf)); };
  const auto rewritten = [ids, logarithm](const Expr& x) {
    return substitute(
        x, [&](VarId id) { return contains(ids, id) ? std::optional(exp(logarithm(id))) : std::nullopt; });
  };
  Factors rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    rest.push_back(f != prior ? factors[f].map(rewritten)
                              : Factor::of({make("Normal", source.law.args).map(rewritten),
                                            substitute(source.value, logarithm)},
                                           factors[f].rows, Factor::Role::Prior));
  }
  return Elimination{{ids, [rewritten](Scene& scene, std::span<const Expr>) { scene.transform(rewritten); },
                      "logarithms", "its prior is log-normal, so its logarithms stand in for it"},
                     std::move(rest)};
}

}  // namespace bayes
