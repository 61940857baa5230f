#include "runtime/infer/plan/either_or.h"

#include "stdlib/expr/patterns.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// Conditions that exclude each other, and of which one holds just when this one does.
std::vector<Expr> ways_of(const Expr& condition) {
  return Product(unrolled(condition, is_tally)).pieces(false);
}

}  // namespace

bool split_by_ways(Fit& fit, const Factors& factors, double cases_so_far, const CaseFitter& fit_case) {
  for (std::size_t f = 0; f < factors.size(); ++f) {
    for (std::size_t c = 0; !factors[f].source && c < factors[f].conditions.size(); ++c) {
      const std::vector<Expr> ways = ways_of(factors[f].conditions[c]);
      if (ways.empty()) continue;
      const auto count = static_cast<double>(ways.size());
      if (cases_so_far * count > kMostMixtureCases) {
        throw Refusal("what has been observed or assumed can come about in too many separate ways",
                      "Say which of the unknowns it is about, or declare the count of them as a variable.");
      }
      fit.case_id = factors[f].conditions[c].node().lowest;
      for (const Expr& way : ways) {
        if (way.is(0)) continue;
        Factors own = factors;
        own[f].conditions.erase(own[f].conditions.begin() + static_cast<std::ptrdiff_t>(c));
        for (const Expr& part : Product(way).conditions) own.push_back(Factor::requiring(part));
        FitPtr fitted = fit_case(std::move(own), count);
        const Estimate log_mass = fitted->log_mass(false);
        fit.cases.push_back({log_mass, [](Scene&) {}, std::move(fitted)});
      }
      prune_cases(fit);
      return true;
    }
  }
  return false;
}

}  // namespace bayes
