#include "stdlib/distributions/total.h"

namespace bayes {

std::optional<Distribution> total_of(const Distribution& each, std::size_t rows) {
  const auto n = static_cast<double>(rows);
  if (each.args.empty()) return std::nullopt;
  const Expr& first = each.args.front();
  if (each.is("Poisson")) return make("Poisson", {sum(first, rows)});
  if (each.args.back().size() > 1) return std::nullopt;
  if (each.is("Bernoulli")) return make("Binomial", {n, first});
  if (each.is("Geometric")) return make("NegBinomial", {n, first});
  if (each.is("Exponential")) return make("Gamma", {n, first});
  if (each.is("Normal")) return make("Normal", {sum(first, rows), sqrt(Expr(n)) * each.args[1]});
  if (first.is_constant() && (each.is("Binomial") || each.is("NegBinomial") || each.is("Gamma")))
    return Distribution{each.family, {sum(first, rows), each.args[1]}};
  return std::nullopt;
}

}  // namespace bayes
