#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

/// shape * x, if x is a quotient by the shape.
std::optional<Expr> times_shape(const Expr& x, const Expr& shape) {
  const Op op = x.op();
  if (op == Op::Div && same(x.arg(1), shape)) return x.arg(0);
  for (std::size_t j = 0; j < x.args().size() && (op == Op::Neg || op == Op::Mul || op == Op::Weigh); ++j) {
    if (const auto factor = times_shape(x.arg(j), shape))
      return op == Op::Neg ? -*factor : *factor * x.arg(1 - j);
  }
  return std::nullopt;
}

struct Weibull {
  Expr shape, scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const {
    if (const auto offset = times_shape(log(scale), shape))
      return log(shape) - *offset + weigh(shape - 1, log(x)) + log_sf(x);
    return log(shape) - log(scale) + weigh(shape - 1, log(x) - log(scale)) + log_sf(x);
  }
  /// Proportional hazards are written with the scale rate^(-1 / shape), and the rate may be conjugate.
  Expr log_hazard(const Expr& x) const {
    const auto offset = times_shape(log(scale), shape);
    return offset ? shape * log(x) - *offset : shape * (log(x) - log(scale));
  }
  Expr log_cdf(const Expr& x) const { return log1mexp_of_exp(log_hazard(x)); }
  Expr log_sf(const Expr& x) const { return -exp(log_hazard(x)); }
  Expr quantile(const Expr& p) const { return scale * pow(-log1m(p), 1 / shape); }
  Expr mean() const { return scale * exp(log_rising(1.0, 1 / shape)); }
  Expr variance() const {
    return square(mean()) * expm1(log_rising(1.0, 2 / shape) - 2 * log_rising(1.0, 1 / shape));
  }
  Expr peak() const { return scale * pow(max(shape - 1, 0.0) / shape, 1 / shape); }
};

}  // namespace

extern constinit const ScalarFamily kWeibull(
    formulas_of<Weibull>(), {Domain::Positive, Domain::Positive},
    {.name = "Weibull",
     .group = "continuous",
     .parameters = "shape, scale",
     .summary = "A lifetime whose hazard rises (shape above 1) or falls (below 1) as a power of age.",
     .formula = "(shape / scale) (x / scale)^(shape - 1) exp(-(x / scale)^shape) for x >= 0",
     .example = "life ~ Weibull(1.5, 100)"});

}  // namespace bayes
