// Moderate shapes take a series. For the rest: on the logit scale, the narrower variable's density times the
// other's tail is log-concave. So it has one peak, around which a trapezoid rule with sinh spacing converges
// exponentially.

#include "stdlib/math/beta_race.h"

#include <optional>

#include "stdlib/math/incomplete.h"
#include "stdlib/math/roots.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

using LogIntegrand = std::function<Estimate(double)>;

double logit_variance(BetaShapes x) { return trigamma(x.a) + trigamma(x.b); }

/// The log integral of a log-concave function that varies on a scale of about `width` and peaks near 0.
Estimate log_concave_integral(const LogIntegrand& f, double width) {
  const auto fall = [&](double u) { return f(u - width).value - f(u + width).value; };
  const double centre = find_root(fall, bracket_root(fall, 0, width, -kInf, kInf), 0.25 * width).root();
  const double top = f(centre).value;
  double total = 0;
  double noise = 0;
  const auto add_outwards = [&](double first, double stride) {
    for (double t = first; std::abs(t) < 1500; t += stride) {
      const Estimate height = f(centre + 3 * width * std::sinh(t / 3));
      const double term = std::exp(height.value - top) * std::cosh(t / 3);
      total += term;
      if (!(term > 1e-18 * total)) break;
      noise += term * height.error;
    }
  };
  add_outwards(0, 1);
  add_outwards(-1, -1);
  double step = 1;
  double change = kInf;
  while (step > 1.0 / 256 && change > 1e-13 + noise / total) {
    const double coarse = 2 * total;
    add_outwards(step / 2, step);
    add_outwards(-step / 2, -step);
    step /= 2;
    change = std::abs(total - coarse) / total;
  }
  const double value = top + std::log(total * step * width);
  return {value, change + noise / total + kEpsilon * (16 + std::abs(top) + std::abs(value))};
}

Estimate log_peak(double a, double b) {
  const double value = logit_beta_peak(a, b);
  return {value, kEpsilon * (32 + 2 * std::abs(value) + std::abs(std::log(a + b)))};
}

/// log P(wide < narrow)
Estimate log_below_by_quadrature(BetaShapes wide, BetaShapes narrow) {
  const double n = narrow.a + narrow.b;
  const double centre = std::log(narrow.a) - std::log(narrow.b);
  const auto integrand = [&](double u) {
    const double drop = n * logit_beta_bend(narrow.a / n, narrow.b / n, u);
    return beta_tails_at_logit(wide.a, wide.b, centre + u).lower - Estimate{drop, 6 * kEpsilon * drop};
  };
  return log_concave_integral(integrand, std::min(1.0, std::sqrt(logit_variance(narrow)))) +
         log_peak(narrow.a, narrow.b);
}

/// log P(U < V), as the total of what it loses while U gains successes and V gains failures, one at a time
/// (John D. Cook's recurrence for beta inequalities). Nothing if that takes many terms.
std::optional<Estimate> log_below_by_series(BetaShapes u, BetaShapes v) {
  constexpr int kMostSteps = 3000;
  // Products of smaller shapes could underflow.
  if (std::min({u.a, u.b, v.a, v.b}) < 1e-50) return std::nullopt;
  double overlap = 1;
  double total = 0;
  double rounding = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    const double a = u.a + step;
    const double b = v.b + step;
    const double n = a + u.b + v.a + b;
    const double first = overlap / a;
    const double second = first * ((a + v.a) * (a + u.b) / (n * b));
    overlap = second * ((b + u.b) * (b + v.a) / (n + 1));
    total += first + second;
    rounding += total / 2 + 12 * (step + 1) * (first + second);
    if (first + second < 1e-19 * total) {
      const double log_total = std::log(total);
      return log_overlap(u, v) + Estimate{log_total, kEpsilon * (rounding / total + std::abs(log_total))};
    }
  }
  return std::nullopt;
}

Estimate log_below(BetaShapes u, BetaShapes v, double tolerance) {
  const auto summed = log_below_by_series(u, v);
  return summed && summed->error <= tolerance ? *summed : log_below_by_quadrature(u, v);
}

}  // namespace

/// From the three densities at the pooled mean.
Estimate log_overlap(BetaShapes u, BetaShapes v) {
  const double n = u.a + u.b + v.a + v.b;
  const double x = (u.a + v.a) / n;
  const double y = (u.b + v.b) / n;
  const auto height = [&](BetaShapes s) {
    const double drop = deviance(s.a, (s.a + s.b) * x) + deviance(s.b, (s.a + s.b) * y);
    return log_peak(s.a, s.b) - Estimate{drop, 8 * kEpsilon * (drop + std::abs(s.a * y - s.b * x))};
  };
  return height(u) + height(v) - log_peak(u.a + v.a, u.b + v.b);
}

LogTails beta_race(BetaShapes u, BetaShapes v, double tolerance) {
  if (!(std::min({u.a, u.b, v.a, v.b}) > 0 && std::isfinite(u.a + u.b + v.a + v.b)))
    return LogTails::undefined();
  if (logit_variance(u) < logit_variance(v)) return beta_race(v, u, tolerance).flipped();
  const auto from_below = [&] { return LogTails::from_lower(log_below(u, v, tolerance)); };
  const auto from_above = [&] { return LogTails::from_upper(log_below({u.b, u.a}, {v.b, v.a}, tolerance)); };
  // Integrate the smaller probability, which the means nearly always tell.
  const bool below_is_smaller = u.a / u.b > v.a / v.b;
  const LogTails tails = below_is_smaller ? from_below() : from_above();
  if ((below_is_smaller ? tails.lower : tails.upper).value < -0.1) return tails;
  return below_is_smaller ? from_above() : from_below();
}

}  // namespace bayes
