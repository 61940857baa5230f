#include "stdlib/distributions/limited_mean.h"

#include <numbers>

#include "stdlib/math/gaussian.h"
#include "stdlib/math/incomplete.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// Of a Weibull's limit, from its shape and log(limit / scale).
Estimate weibull_share(double shape, double log_ratio) {
  constexpr int kMostTerms = 10'000;
  const double a = 1 / shape;
  const double z = std::exp(shape * log_ratio);
  if (z > a + 1) {
    const double size = log_gamma(1 + a);
    const Estimate reached = z < kInf ? gamma_tails(a, z).lower : Estimate{};
    return exp(Estimate{size - log_ratio, 4 * kEpsilon * (std::abs(size) + std::abs(log_ratio) + 1)} +
               reached);
  }
  // The incomplete gamma's series, without the factor that would underflow.
  double total = 1;
  double term = 1;
  for (int n = 1; n < kMostTerms && term > kEpsilon * total; ++n) total += term *= z / (a + n);
  const double share = std::exp(-z) * total;
  return {share, share * kEpsilon * (16 + 4 * z * (1 + std::abs(shape * log_ratio)))};
}

/// The same for a log-normal, from its sdlog and the limit's normal score.
Estimate log_normal_share(double sd, double score) {
  const auto above = [](double x) { return std::erfc(x / std::numbers::sqrt2) / 2; };
  const double x = sd - score;
  // Far out, Mills's ratio keeps a huge mean from meeting a tiny chance.
  const bool is_far = x > kFarNormalTail;
  const double exponent = is_far ? -score * score / 2 : sd * (sd / 2 - score);
  const double factor =
      is_far ? far_mills_ratio(x) * std::numbers::inv_sqrtpi / std::numbers::sqrt2 : above(x);
  const double share = std::exp(exponent) * factor + above(score);
  return {share, kEpsilon * share * (16 + 4 * std::min(std::abs(exponent), 1000.0))};
}

/// The limited mean over the limit.
class Share final : public Function {
 public:
  explicit Share(Estimate (*share)(double, double)) : share_(share) {}
  [[nodiscard]] Estimate at(std::span<const double> args) const override { return share_(args[0], args[1]); }
  [[nodiscard]] Bounds range() const override { return {0, 1}; }

 private:
  Estimate (*share_)(double, double);
};

}  // namespace

std::optional<Expr> limited_mean(const Distribution& d, const Expr& limit) {
  static const auto weibull = std::make_shared<const Share>(weibull_share);
  static const auto log_normal = std::make_shared<const Share>(log_normal_share);
  if (!limit.is_constant() || !limit.bounds().positive() || !limit.bounds().finite()) return std::nullopt;
  const std::vector<Expr>& args = d.args;
  if (d.is("Exponential")) return -expm1(-args[0] * limit) / args[0];
  if (d.is("Weibull")) return limit * call(weibull, {args[0], log(limit) - log(args[1])});
  if (d.is("LogNormal")) return limit * call(log_normal, {args[1], (log(limit) - args[0]) / args[1]});
  if (!d.is("Gamma")) return std::nullopt;
  // A gamma density times x is one of the next shape.
  return exp(log(args[0]) - log(args[1]) + make("Gamma", {args[0] + 1.0, args[1]}).log_cdf(limit)) +
         limit * exp(d.log_sf(limit));
}

}  // namespace bayes
