#include "stdlib/distributions/binomial_share.h"

namespace bayes {

std::optional<Distribution> passing(const Distribution& count, const Expr& chance) {
  if (count.is("Poisson")) return make("Poisson", {count.args[0] * chance});
  if (count.is("Binomial")) return make("Binomial", {count.args[0], count.args[1] * chance});
  if (!count.is("NegBinomial")) return std::nullopt;
  // The chance of a success is near 1 if few pass. A formula keeps the digits of its complement, but no
  // constant does.
  const Expr& p = count.args[1];
  const Expr success = logistic(logit(p) - log(chance));
  if (success.is_constant() && success.bounds().upper > 0.999) return std::nullopt;
  return make("NegBinomial", {count.args[0], success});
}

Distribution failing(const Distribution& count, const Expr& chance, const Expr& passed) {
  if (count.is("Poisson")) return make("Poisson", {count.args[0] * (1.0 - chance)});
  if (count.is("NegBinomial"))
    return make("NegBinomial", {count.args[0] + passed, count.args[1] + chance * (1.0 - count.args[1])});
  const Expr& p = count.args[1];
  const Expr fails = p * (1.0 - chance);
  return make("Binomial", {count.args[0] - passed, weigh(fails, 1.0 / (fails + (1.0 - p)))});
}

}  // namespace bayes
