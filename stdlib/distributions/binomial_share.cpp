#include "stdlib/distributions/binomial_share.h"

namespace bayes {
namespace {

/// That a trial of a negative binomial count ends in a success, or in a failure that passes.
Expr chance_to_show(const Distribution& count, const Expr& chance) {
  return count.args[1] + chance * (1.0 - count.args[1]);
}

}  // namespace

std::optional<Distribution> passing(const Distribution& count, const Expr& chance) {
  if (count.is("Poisson")) return make("Poisson", {count.args[0] * chance});
  if (count.is("Binomial")) return make("Binomial", {count.args[0], count.args[1] * chance});
  if (!count.is("NegBinomial")) return std::nullopt;
  return make("NegBinomial", {count.args[0], count.args[1] / chance_to_show(count, chance)});
}

Distribution failing(const Distribution& count, const Expr& chance, const Expr& passed) {
  if (count.is("Poisson")) return make("Poisson", {count.args[0] * (1.0 - chance)});
  if (count.is("NegBinomial"))
    return make("NegBinomial", {count.args[0] + passed, chance_to_show(count, chance)});
  const Expr& p = count.args[1];
  const Expr fails = p * (1.0 - chance);
  return make("Binomial", {count.args[0] - passed, weigh(fails, 1.0 / (fails + (1.0 - p)))});
}

}  // namespace bayes
