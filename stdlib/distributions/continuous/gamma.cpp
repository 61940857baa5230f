#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/math/incomplete.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

struct Gamma {
  Expr shape, rate;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const {
    if (is_large(shape, x * rate) && shape.bounds().lower > 1) {
      return where(less(0.0, x), log(shape) - log(x) + log_poisson_term(shape, rate * x));
    }
    return shape * log(rate) + weigh(shape - 1, log(x)) - rate * x - lgamma(shape);
  }
  Expr mean() const { return shape / rate; }
  Expr variance() const { return mean() / rate; }
  Expr peak() const { return max(shape - 1, 0.0) / rate; }
  Standardised standardised() const { return {standard<kStandardGamma>(), {shape}, 1 / rate}; }
};

Distribution gamma_from(const BoundArguments& given) {
  const Expr rate = given.has("scale") ? 1 / given.number("scale", Domain::Positive) : given.number("rate");
  return make("Gamma", {given.number("shape"), rate});
}

/// Wilson and Hilferty's cube, or the power law near 0.
double guess_gamma(Shapes shapes, double p) {
  const double shape = shapes[0];
  const double root = 1 - 1 / (9 * shape) + normal_quantile(p) / (3 * std::sqrt(shape));
  return std::max(shape * root * root * root, std::exp((std::log(p) + log_gamma(shape + 1)) / shape));
}

}  // namespace

constinit const Standard::Numerics kStandardGamma{
    .support = kHalfLine,
    .tails = [](Shapes s, double x) { return gamma_tails(s[0], x); },
    .guess = guess_gamma,
    .log_factor_at_zero = [](std::span<const Expr> s) { return -lgamma(s[0] + 1); }};

extern constinit const ScalarFamily kGamma(
    formulas_of<Gamma>(), {Domain::Positive, Domain::Positive},
    {.name = "Gamma",
     .group = "continuous",
     .parameters = "shape, rate|scale",
     .summary = "A positive quantity, such as a rate, a precision or the wait for several events.",
     .formula = "rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape) for x >= 0",
     .example = "rate ~ Gamma(2, 0.5)",
     .convert = gamma_from});

}  // namespace bayes
