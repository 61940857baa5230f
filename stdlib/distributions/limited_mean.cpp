#include "stdlib/distributions/limited_mean.h"

namespace bayes {

std::optional<Expr> limited_mean(const Distribution& d, const Expr& limit) {
  const std::vector<Expr>& args = d.args;
  if (d.is("Exponential")) return -expm1(-args[0] * limit) / args[0];
  if (d.is("Weibull")) {
    const Expr reached = make("Gamma", {1.0 / args[0], 1.0}).log_cdf(pow(limit / args[1], args[0]));
    return args[1] * exp(lgamma(1.0 + 1.0 / args[0]) + reached);
  }
  // The rest weigh the density by x, which gives another of the same family.
  const auto with_those_beyond = [&](const Expr& log_mean, const Distribution& weighted) {
    return exp(log_mean + weighted.log_cdf(limit)) + limit * exp(d.log_sf(limit));
  };
  if (d.is("Gamma"))
    return with_those_beyond(log(args[0] / args[1]), make("Gamma", {args[0] + 1.0, args[1]}));
  if (d.is("LogNormal")) {
    const Expr variance = square(args[1]);
    return with_those_beyond(args[0] + variance / 2.0, make("LogNormal", {args[0] + variance, args[1]}));
  }
  return std::nullopt;
}

}  // namespace bayes
