#include <array>
#include <numbers>

#include "runtime/eval/builtins/builtin.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/expr/spelling.h"

namespace bayes::eval {
namespace {

template <Expr (*Formula)(const Expr&)>
Value each(const Call& call) {
  const Array x = call.numbers(0);
  const Expr result = Formula(x.expr);
  call.evaluator.trace.note_result(result, std::span(&x, 1));
  return Array{result, x.shape};
}

Expr whole_below(const Expr& x) { return floor(as_quotient(x)); }
Expr ceiling(const Expr& x) { return -whole_below(-x); }
Expr nearest_whole(const Expr& x) { return round(as_quotient(x)); }
Expr tangent(const Expr& x) { return sin(x) / cos(x); }
Expr decimal_log(const Expr& x) { return log(x) / Estimate{std::numbers::ln10, kEpsilon}; }
Expr probit(const Expr& p) { return make("Normal", {0.0, 1.0}).quantile(p); }

Value magnitude(const Call& call) {
  const Array x = call.numbers(0);
  const Expr result = abs(x.expr);
  call.evaluator.trace.note_if_settled(result, std::span(&x, 1));
  return Array{result, x.shape};
}

Value rounded(const Call& call) {
  if (call.values.size() == 1) return each<nearest_whole>(call);
  const Array x = call.numbers(0);
  const double digits = std::round(call.number(1, "the number of digits"));
  const Expr scale = std::pow(10.0, std::abs(digits));
  return Array{digits < 0 ? nearest_whole(x.expr / scale) * scale : nearest_whole(x.expr * scale) / scale,
               x.shape};
}

Value missing(const Call& call) {
  const Array x = call.array(0);
  if (!x.is_constant()) {
    throw Refusal("`missing` looks at data, but this is random",
                  "apply it to the column, as in `missing(d.age)`");
  }
  std::vector<double> truths(x.expr.size());
  std::ranges::transform(x.expr.values(), truths.begin(),
                         [](double value) { return std::isnan(value) ? 1.0 : 0.0; });
  return Array{Expr::column(std::move(truths)), x.shape, Type::Boolean};
}

// clang-format off
constexpr std::array kFunctions = {
    Builtin{"exp(x)", "The exponential.", "e^x", "report exp(1)", each<written_exp>},
    Builtin{"log(x)", "The natural logarithm.", "", "report log(2)", each<log>},
    Builtin{"log10(x)", "The logarithm to base 10.", "log(x) / log(10)", "report log10(1000)", each<decimal_log>},
    Builtin{"log1p(x)", "The logarithm of 1 + x, accurate for tiny x.", "log(1 + x)", "report log1p(1e-20)", each<log1p>},
    Builtin{"expm1(x)", "The exponential less 1, accurate for tiny x.", "exp(x) - 1", "report expm1(1e-20)", each<expm1>},
    Builtin{"sqrt(x)", "The square root.", "", "report sqrt(2)", each<sqrt>},
    Builtin{"abs(x)", "The absolute value.", "", "report abs(-2)", magnitude},
    Builtin{"floor(x)", "The largest whole number that is not above x.", "", "report floor(-1.5)", each<whole_below>},
    Builtin{"ceil(x)", "The smallest whole number that is not below x.", "", "report ceil(1.2)", each<ceiling>},
    Builtin{"round(x, digits)", "The nearest number with that many decimals, by default none. Halves go to the even neighbour.", "",
            "report round(2.5), round(pi, 2)", rounded, 1, 2},
    Builtin{"sin(x)", "The sine of an angle in radians.", "", "report sin(pi / 6)", each<sin>},
    Builtin{"cos(x)", "The cosine of an angle in radians.", "", "report cos(pi / 3)", each<cos>},
    Builtin{"tan(x)", "The tangent of an angle in radians.", "sin(x) / cos(x)", "report tan(pi / 4)", each<tangent>},
    Builtin{"lgamma(x)", "The logarithm of the gamma function, so lgamma(n + 1) is log n!.", "log |Gamma(x)|",
            "report exp(lgamma(5))", each<lgamma>},
    Builtin{"logit(p)", "The log odds of a probability.", "log(p / (1 - p))", "report logit(0.75)", each<logit>},
    Builtin{"logistic(x)", "The probability with these log odds: the inverse of logit.", "1 / (1 + exp(-x))",
            "report logistic(1)", each<logistic>},
    Builtin{"probit(p)", "The standard normal quantile. Its inverse is cdf(Normal(0, 1), x).", "quantile(Normal(0, 1), p)",
            "report probit(0.975)", each<probit>},
    Builtin{"missing(x)", "Whether a value is missing.", "", "report sum(missing([1, NA, 3]))", missing},
};
// clang-format on

}  // namespace

std::span<const Builtin> elementwise_functions() { return kFunctions; }

}  // namespace bayes::eval
