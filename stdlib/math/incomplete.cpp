// Each function finds the tail that lies away from the mean, as a prefix in Loader's deviance form times
//   - a power series, for a shape below 1 near its pole, where the other tail needs every digit of this one;
//   - a Gauss-Legendre integral of the density's own decay, for large shapes near the mean;
//   - a continued fraction otherwise (DLMF 8.9.2; DiDonato and Morris 1992, for the beta).
// So the work is bounded for all shapes. Boost.Math's versions are not used because they have no logarithmic
// form, and throw or lose their digits for shapes beyond about 1e10.

#include "stdlib/math/incomplete.h"

#include <array>
#include <boost/math/quadrature/gauss.hpp>

#include "stdlib/math/special.h"

namespace bayes {
namespace {

constexpr double kLargeShape = 1000;
constexpr int kMaxTerms = 5000;

struct Term {
  double numerator;
  double denominator;
};

/// 1 / (first + n1 / (d1 + n2 / (d2 + ...))) by Steed's method.
template <class Terms>
double continued_fraction(double first, const Terms& term) {
  double ratio = 1 / first;
  double change = ratio;
  double total = ratio;
  for (int m = 1; m < kMaxTerms; ++m) {
    const auto [numerator, denominator] = term(static_cast<double>(m));
    const double scaled = numerator * ratio;
    ratio = 1 / (denominator + scaled);
    change *= -scaled * ratio;
    total += change;
    if (std::abs(change) <= 0.25 * kEpsilon * total) return total;
  }
  return kNaN;
}

/// The integral over u > 0 of a log density's fall from a point on the logit or log scale, whose slope there
/// is -slope and then steepens by curvature * r(u), where r' = 1 + skew r - spread r^2. That gives r's Taylor
/// series.
double decay_integral(double slope, double curvature, double skew, double spread) {
  constexpr double kNegligible = 42;
  const double reach = 2 * kNegligible / (slope + std::hypot(slope, std::sqrt(2 * kNegligible * curvature)));
  // In units of the reach.
  std::array<double, 24> r = {0, 1};
  std::size_t last = 1;
  for (; last + 1 < r.size() && std::abs(r[last]) + std::abs(r[last - 1]) > 1e-13; ++last) {
    double square = 0;
    for (std::size_t j = 1; j < last; ++j) square += r[j] * r[last - j];
    r[last + 1] = reach * (skew * r[last] - spread * reach * square) / static_cast<double>(last + 1);
  }
  using Rule = boost::math::quadrature::gauss<double, 30>;
  std::array<double, 30> places{};
  for (std::size_t i = 0; i < places.size(); ++i)
    places[i] = 0.5 + (i % 2 == 0 ? 0.5 : -0.5) * Rule::abscissa()[i / 2];
  std::array<double, 30> bends{};
  for (std::size_t k = last; k > 0; --k) {
    const double coefficient = r[k] / static_cast<double>(k + 1);
    for (std::size_t i = 0; i < places.size(); ++i) bends[i] = (bends[i] + coefficient) * places[i];
  }
  double total = 0;
  for (std::size_t i = 0; i < places.size(); ++i)
    total += Rule::weights()[i / 2] * std::exp(-reach * places[i] * (slope + curvature * reach * bends[i]));
  return total * reach / 2;
}

/// log(prefix * factor), where the factor is a sum of many rounded terms.
Estimate log_product(Estimate log_prefix, double factor) {
  const double log_factor = std::log(factor);
  return {log_prefix.value + log_factor, log_prefix.error + kEpsilon * (24 + 2 * std::abs(log_factor))};
}

/// The log of a lower tail x^a C (1 + a sum_n c_n / (a + n)), where c_n = c_(n-1) * ratio(n) and a < 1.
/// Every piece is proportional to a, so the upper tail keeps its digits too.
template <class Ratio>
Estimate log_pole_series(double a, double log_x, Estimate log_constant, const Ratio& ratio) {
  double total = 0;
  double term = 1;
  for (int n = 1; n < kMaxTerms && std::abs(term) > 0.1 * kEpsilon; ++n) {
    term *= ratio(static_cast<double>(n));
    total += term / (a + n);
  }
  return {a * log_x + log_constant.value - log_rising(1, a) + std::log1p(a * total),
          log_constant.error + kEpsilon * a * (24 + 3 * std::abs(log_x))};
}

/// The size of what log_factorial_excess() adds up, which sets its rounding error.
double excess_size(double x) { return x < 10 ? 1 + 2 * x : 2 + 0.25 * std::log(x); }

/// A point of (0, 1), with both distances to the ends and their logarithms.
struct UnitPoint {
  double x;
  double y;
  double log_x;
  double log_y;

  [[nodiscard]] UnitPoint mirrored() const { return {y, x, log_y, log_x}; }
};

/// a - (a + b) x without cancellation, taking the smaller of x and y as exact.
double shortfall(double a, double b, const UnitPoint& at) {
  if (at.x > at.y) return -shortfall(b, a, at.mirrored());
  const double n = a + b;
  const double lost = std::min(a, b) - (n - std::max(a, b));
  return std::fma(-n, at.x, a) - lost * at.x;
}

/// deviance(a, n x), given gap = a - n x.
double share_deviance(double a, double n, double x, double log_x, double gap) {
  if (std::abs(gap) < 0.5 * a) return -a * log1pmx(-gap / a);
  return std::isnormal(x) ? deviance(a, n * x) : a * (std::log(a / n) - log_x) - gap;
}

/// log(x^a y^b / B(a, b))
Estimate beta_prefix(double a, double b, const UnitPoint& at, double gap) {
  const double n = a + b;
  const double drop = share_deviance(a, n, at.x, at.log_x, gap) + share_deviance(b, n, at.y, at.log_y, -gap);
  const double peak = logit_beta_peak(a, b);
  return {peak - drop, kEpsilon * (8 * drop + 2 * std::abs(peak) + 3 * excess_size(std::min(n, 9.0)) +
                                   (n < 1e3 ? 0 : 3 * excess_size(n)))};
}

/// The lower tail over the prefix, for gap >= 0.
double beta_tail_factor(double a, double b, const UnitPoint& at, double gap) {
  const double n = a + b;
  const double curvature = n * at.x * at.y;
  if (std::min(a, b) >= kLargeShape && gap < 5 * std::sqrt(curvature))
    return decay_integral(gap, curvature, at.x - at.y, at.x * at.y);
  return continued_fraction(a / (a + 1) * (gap + 1), [&](double m) {
    const double inverse = 1 / (a + 2 * m - 1);
    const double shared = m * ((b - m) * at.x * inverse);
    return Term{(a + m - 1) * inverse * ((n + m - 1) * at.x) * shared,
                m + shared + (a + m) / (a + 2 * m + 1) * (gap + 1 + m * (1 + at.y))};
  });
}

bool near_pole(double a, double b, double x) { return a < 1 && x * (a + b + 2) <= a + 1; }

Estimate log_beta_near_pole(double a, double b, const UnitPoint& at) {
  const double rising = log_rising(b, a);
  const double size = std::abs(rising) + (a < 0.25 * b ? 4 * a : 2 + std::abs(std::log(b)));
  return log_pole_series(a, at.log_x, {rising, 4 * kEpsilon * size},
                         [&](double n) { return (n - b) * at.x / n; });
}

/// With `log_prefix` set to what beta_prefix() gives, if it is not null.
LogTails beta_tails_inside(double a, double b, const UnitPoint& at, double* log_prefix) {
  const double gap = shortfall(a, b, at);
  const Estimate prefix = beta_prefix(a, b, at, gap);
  if (log_prefix != nullptr) *log_prefix = prefix.value;
  if (near_pole(a, b, at.x)) return LogTails::from_lower(log_beta_near_pole(a, b, at));
  if (near_pole(b, a, at.y)) return LogTails::from_upper(log_beta_near_pole(b, a, at.mirrored()));
  if (gap >= 0) return LogTails::from_lower(log_product(prefix, beta_tail_factor(a, b, at, gap)));
  return LogTails::from_upper(log_product(prefix, beta_tail_factor(b, a, at.mirrored(), -gap)));
}

bool is_shape(double a) { return a > 0 && a < kInf; }

/// The lower tail over x^a exp(-x) / Gamma(a), for x < a.
double gamma_lower_factor(double a, double x) {
  if (a >= kLargeShape && x > 0.7 * a) return decay_integral(a - x, x, -1, 0);
  double total = 1;
  double term = 1;
  for (int n = 1; n < kMaxTerms && term > 0.05 * kEpsilon * total; ++n) {
    term *= x / (a + n);
    total += term;
  }
  return total / a;
}

/// The upper tail over the same, for x >= a.
double gamma_upper_factor(double a, double x) {
  const double gap = x - a;
  if (a >= kLargeShape && gap < 5 * std::sqrt(a)) return decay_integral(gap, x, 1, 0);
  return continued_fraction(gap + 1, [&](double m) { return Term{m * (a - m), gap + 2 * m + 1}; });
}

}  // namespace

LogTails gamma_tails(double shape, double x) {
  if (!is_shape(shape) || std::isnan(x)) return LogTails::undefined();
  if (x <= 0) return LogTails::below_support();
  if (x == kInf) return LogTails::above_support();
  if (shape < 1 && x < 1.5) {
    return LogTails::from_lower(log_pole_series(shape, std::log(x), {}, [&](double n) { return -x / n; }));
  }
  const double drop = deviance(shape, x);
  const double log_shape = std::log(shape);
  const Estimate prefix{log_shape - log_factorial_excess(shape) - drop,
                        kEpsilon * (6 * drop + std::abs(log_shape) + excess_size(shape))};
  return x < shape ? LogTails::from_lower(log_product(prefix, gamma_lower_factor(shape, x)))
                   : LogTails::from_upper(log_product(prefix, gamma_upper_factor(shape, x)));
}

LogTails beta_tails(double a, double b, double x) {
  if (!is_shape(a) || !is_shape(b) || std::isnan(x)) return LogTails::undefined();
  if (x <= 0) return LogTails::below_support();
  if (x >= 1) return LogTails::above_support();
  return beta_tails_inside(a, b, {x, 1 - x, std::log(x), std::log1p(-x)}, nullptr);
}

LogTails beta_tails_at_logit(double a, double b, double t) {
  if (!is_shape(a) || !is_shape(b) || std::isnan(t)) return LogTails::undefined();
  if (std::isinf(t)) return t < 0 ? LogTails::below_support() : LogTails::above_support();
  double log_density = 0;
  LogTails tails =
      beta_tails_inside(a, b, {logistic(t), logistic(-t), -softplus(-t), -softplus(t)}, &log_density);
  // The logit comes from logarithms, whose rounding moves the point.
  const double shift = kEpsilon * (4 + 2 * std::abs(t));
  for (Estimate* tail : {&tails.lower, &tails.upper})
    tail->error += shift * std::exp(log_density - tail->value);
  return tails;
}

double logit_beta_peak(double a, double b) {
  const double n = a + b;
  return std::log(std::min(a, b) * (std::max(a, b) / n)) + log_factorial_excess(n) - log_factorial_excess(a) -
         log_factorial_excess(b);
}

double logit_beta_bend(double x, double y, double u) {
  if (std::abs(u) < 500) return std::log1p(y * expm1mx(-x * u) + x * expm1mx(y * u));
  if (u > 0) return logit_beta_bend(y, x, -u);
  return -x * u + (x < 0.5 ? std::log1p(-x) : std::log(y + x * std::exp(u)));
}

}  // namespace bayes
