// A gamma prior with a likelihood x^k exp(-t x): a Poisson, exponential or gamma rate, or a normal precision.

#include "stdlib/conjugate/rule.h"

namespace bayes {
namespace {

std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  if (!likelihood.has_only({&Kernel::log, &Kernel::linear})) return std::nullopt;
  const Expr& shape = prior.args[0];
  const Expr& rate = prior.args[1];
  const Expr& count = likelihood.log;
  const Expr exposure = -likelihood.linear;
  return Update{
      make("Gamma", {shape + count, rate + exposure}),
      log_rising(shape, count) - shape * log1p(exposure / rate) - weigh(count, log(rate + exposure))};
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  const Expr& shape = parent.args[0];
  const Expr& rate = parent.args[1];
  if (child.is("Normal")) {
    const auto sd = coefficient_in(child, 1, leaf, -0.5);
    return sd ? std::optional(make("StudentT", {2.0 * shape, child.args[0], *sd * sqrt(rate / shape)}))
              : std::nullopt;
  }
  const auto exposure =
      child.args.empty() ? std::nullopt : coefficient_in(child, child.args.size() - 1, leaf, 1);
  if (!exposure) return std::nullopt;
  if (child.is("Poisson")) return make("NegBinomial", {shape, rate / (rate + *exposure)});
  if (child.is("Exponential")) return make("Lomax", {shape, rate / *exposure});
  if (child.is("Gamma")) return make("BetaPrime", {child.args[0], shape, rate / *exposure});
  return std::nullopt;
}

}  // namespace

extern constinit const ConjugateRule kGammaRule{"Gamma", update, predictive};

}  // namespace bayes
