#include "stdlib/distributions/normal_score.h"
#include "stdlib/distributions/scalar_family.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/math/gaussian.h"

namespace bayes {
namespace {

struct Normal {
  Expr centre, sd;

  static Support support() { return {-kInf, kInf}; }
  Expr log_pdf(const Expr& x) const { return -0.5 * square((x - centre) / sd) - log(sd) - log_sqrt_two_pi(); }
  Expr mean() const { return centre; }
  Expr variance() const { return square(sd); }
  Expr peak() const { return centre; }
  Standardised standardised() const { return {standard<kStandardNormal>(), {}, sd, centre}; }
};

Distribution normal_from(const BoundArguments& given) {
  const Expr mean = given.number("mean");
  if (given.has("var")) return make("Normal", {mean, sqrt(given.number("var", Domain::Positive))});
  if (given.has("precision"))
    return make("Normal", {mean, 1 / sqrt(given.number("precision", Domain::Positive))});
  if (given.spelling() == "N" && !given.was_named("sd")) {
    throw Refusal("N does not say whether its second argument is a variance or a standard deviation",
                  "name it, as in N(0, var=4) or N(0, sd=2), or write Normal(0, 2), which takes the sd");
  }
  return make("Normal", {mean, given.number("sd")});
}

}  // namespace

constinit const Standard::Numerics kStandardNormal{
    .support = kRealLine,
    .tails = [](Shapes, double z) { return normal_tails(z); },
    .guess = [](Shapes, double p) { return normal_quantile(p); },
    .guess_is_exact = true,
    .log_cdf_in_place = log_normal_cdf_in_place,
    .inverse_log_cdf = normal_score};

extern constinit const ScalarFamily kNormal(
    formulas_of<Normal>(), {Domain::Real, Domain::Positive},
    {.name = "Normal",
     .alias = "N",
     .group = "continuous",
     .parameters = "mean, sd|var|precision",
     .summary = "The bell curve: a sum of many small effects. N is accepted with its second argument named.",
     .formula = "exp(-((x - mean) / sd)^2 / 2) / (sd sqrt(2 pi))",
     .example = "mu ~ Normal(0, 10)",
     .convert = normal_from});

}  // namespace bayes
