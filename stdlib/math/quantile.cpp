// The solver works on the logarithm of the smaller tail, which is nearly straight far out. It then proves its
// error by finding the cdf beyond doubt on each side, so a flat stretch of the cdf gives a wide error.

#include "stdlib/math/quantile.h"

namespace bayes {
namespace {

class QuantileSolver {
 public:
  QuantileSolver(const std::function<LogTails(double)>& tails, const Bounds& support, double p)
      : tails_(tails),
        support_(support),
        from_above_(p > 0.5),
        log_tail_(std::log(from_above_ ? 1 - p : p)) {}

  Estimate whole(double guess) {
    const auto first = [&](double doubt, double start) {
      return first_integer([&](double k) { return shifted(k, doubt) >= 0; }, start, support_.lower,
                           support_.upper);
    };
    const double least = first(1, guess);
    const Estimate there = gap(least);
    if (std::isnan(there.value)) return {kNaN};
    if (there.value >= there.error || std::isinf(least)) return {least, 0, dimension_};
    const double most = first(-1, least);
    if (there.error < kTieTolerance && gap(most - 1).value == there.value) return {least, 0, dimension_};
    const double best = first(0, least);
    return {best, std::max(best - least, most - best), dimension_};
  }

  /// `run` is a rough dx / d(log tail).
  Estimate real(double start, double run) {
    const RealFunction f = [&](double x) {
      const Estimate g = gap(x);
      return std::abs(g.value) <= std::min(0.25 * g.error, 1e-10) ? 0 : g.value;
    };
    const double stride = 1.1 * run * std::min(std::abs(f(start)), 4.0);
    const Bracket b = find_root(f, bracket_root(f, start, stride, support_.lower, support_.upper));
    const double x = b.f_lower == 0 ? b.lower : b.upper;
    if (std::isnan(b.f_lower + b.f_upper) && !std::isinf(b.f_lower)) return {kNaN};
    if (std::isinf(x)) return {x, 0, dimension_};
    if (std::isfinite(clear_.gap.value) && clear_.x != x) run = std::abs((clear_.x - x) / clear_.gap.value);
    const Estimate there = gap(x);
    const bool is_root = std::abs(there.value) <= there.error;
    if (is_root && there.error > 0.5) return {x, kInf, dimension_};
    const double least = std::max(kEpsilon * std::abs(x), std::numeric_limits<double>::min());
    double reach = least;
    if (is_root) reach += 1.5 * run * (there.error + std::abs(there.value));
    for (int attempt = 0; attempt < 4; ++attempt, reach *= 3) {
      if (!encloses(x - reach, x + reach)) continue;
      // A poor slope makes the reach far too long; the last sample has now measured a better one.
      const double shorter = least + reach * 4 * there.error / std::abs(latest_.gap.value);
      const bool shortens = is_root && shorter < 0.25 * reach && encloses(x - shorter, x + shorter);
      return {x, shortens ? shorter : reach, dimension_};
    }
    return whole_doubtful_range(x, reach);
  }

 private:
  struct Sample {
    double x = kNaN;
    Estimate gap = {kNaN};
  };

  /// How far the cdf at x is past p, in logarithms. It increases with x.
  Estimate gap(double x) {
    if (x == latest_.x) return latest_.gap;
    const LogTails tails = tails_(x);
    const Estimate tail = from_above_ ? tails.upper : tails.lower;
    const double value = from_above_ ? log_tail_ - tail.value : tail.value - log_tail_;
    latest_ = {x, {value, std::isinf(value) ? 0 : tail.error + kEpsilon * (1 - log_tail_)}};
    if (std::abs(value) > 10 * latest_.gap.error) clear_ = latest_;
    dimension_ = std::max(dimension_, tail.dimension);
    return latest_.gap;
  }

  double shifted(double x, double errors) {
    const Estimate g = gap(x);
    return g.value + errors * g.error;
  }

  bool encloses(double left, double right) {
    return (left <= support_.lower || shifted(left, 1) < 0) &&
           (right >= support_.upper || shifted(right, -1) >= 0);
  }

  Estimate whole_doubtful_range(double x, double stride) {
    const auto edge = [&](double errors) {
      const RealFunction f = [&](double at) { return shifted(at, errors); };
      return find_root(f, bracket_root(f, x, stride, support_.lower, support_.upper));
    };
    const double left = std::min(x, edge(1).lower);
    const double right = std::max(x, edge(-1).upper);
    if (std::isinf(right - left)) return {x, kInf, dimension_};
    return {0.5 * (left + right), 0.5 * (right - left) + kEpsilon * std::abs(x), dimension_};
  }

  const std::function<LogTails(double)>& tails_;
  Bounds support_;
  bool from_above_;
  double log_tail_;
  Sample latest_;
  /// The latest sample that was clearly off the root, which gives the slope.
  Sample clear_;
  int dimension_ = 0;
};

double any_inner_point(const Bounds& support) {
  if (std::isfinite(support.upper - support.lower)) return 0.5 * support.lower + 0.5 * support.upper;
  if (std::isfinite(support.lower)) return support.lower + 1;
  return std::isfinite(support.upper) ? support.upper - 1 : 0;
}

}  // namespace

Estimate solve_quantile(const std::function<LogTails(double)>& tails, const RealFunction& guess,
                        const Bounds& support, double p) {
  if (!(p > 0 && p < 1)) return {p == 0 ? support.lower : p == 1 ? support.upper : kNaN};
  QuantileSolver solver(tails, support, p);
  const double start = guess(p);
  if (support.integer) return solver.whole(start);
  if (!(start > support.lower && start < support.upper)) {
    return solver.real(any_inner_point(support), std::min(1.0, 0.1 * (support.upper - support.lower)));
  }
  constexpr double kNudge = 0.05;
  const double run = std::abs(guess(p + kNudge * (p > 0.5 ? p - 1 : p)) - start) / kNudge;
  return solver.real(start, std::isfinite(run) ? run : std::abs(start));
}

}  // namespace bayes
