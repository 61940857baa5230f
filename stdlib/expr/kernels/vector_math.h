#pragma once

// Special functions on vectors, built on an instruction set's exp and log. Nothing here may call an inline
// function of another header: the linker could keep a copy that uses instructions the processor lacks.

#include "stdlib/expr/node.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/math/special.h"

namespace bayes {

/// Isa gives the vector type V; exp, log, sqrt, erfc, pow, sin and cos on it; and any(), which says whether
/// some lane is not 0.
template <class Isa>
struct VectorMath {
  using V = typename Isa::V;
  using Mask = decltype(V{} < V{});
  static constexpr std::size_t kWidth = sizeof(V) / sizeof(double);
  static constexpr std::int64_t kAllButSign = INT64_MAX;

  static V load(const double* from) {
    V x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }
  static void store(double* to, V x) { __builtin_memcpy(to, &x, sizeof x); }
  static V all(double x) { return x - V{}; }
  static V abs(V x) { return reinterpret_cast<V>(reinterpret_cast<Mask>(x) & kAllButSign); }
  static V max(V a, V b) { return a < b ? b : a; }
  /// Minus the distance, which is 0 between equal infinities.
  static V nearness(V a, V b) { return a == b ? all(0) : -abs(a - b); }

  // The library takes an argument out of its range one lane at a time, so the common ones are kept from it.
  static V exp(V x) {
    const auto vanishes = x < -746;
    const V result = Isa::exp(vanishes ? V{} : x);
    return vanishes ? V{} : result;
  }
  static V log(V x) {
    const V result = Isa::log(x > 0 ? x : all(1));
    return x > 0 ? result : x == 0 ? all(-kInf) : all(kNaN);
  }

  /// log(1 + x), from the log of the rounded sum and a first-order correction.
  static V log1p(V x) {
    const V rounded = 1 + x;
    const V correction = (x - (rounded - 1)) / rounded;
    return log(rounded) + (abs(correction) < 1 ? correction : all(0));
  }

  /// Given exp(x), which serves where it does not cancel.
  static V expm1(V x, V exponential) {
    V series = all(1);
#pragma GCC unroll 16
    for (int k = 17; k > 1; --k) series = 1 + series * (x * (1.0 / k));
    return abs(x) < 0.7 ? x * series : exponential - 1;
  }

  static V log1mexp(V x, V exponential) {
    const V rest = -expm1(x, exponential);
    return log(rest) + (x > -0.7 ? all(0) : (-exponential - (rest - 1)) / rest);
  }

  /// Recomputes, one at a time, the lanes in which a fast formula is out of its range.
  static V mend(Op op, V fast, V least, V a, V b) {
    const V checked = least > 0 ? fast * 0 : all(1);
    if (!Isa::any(checked)) return fast;
    for (std::size_t i = 0; i < kWidth; ++i) {
      if (checked[i] != 0) fast[i] = compute(op, a[i], b[i]);
    }
    return fast;
  }

  /// Spares the logarithm when every lane is 1.
  static V log_unless_one(V x) { return Isa::any(x - 1) ? log(x) : all(0); }

  /// Stirling's series beyond its leading terms, for x >= 10.
  static V stirling_tail(V x) {
    const V r = 1 / x;
    const V s = r * r;
    return r * (1.0 / 12 -
                s * (1.0 / 360 -
                     s * (1.0 / 1260 -
                          s * (1.0 / 1680 - s * (1.0 / 1188 - s * (691.0 / 360360 - s * (1.0 / 156)))))));
  }

  /// x (x + 1) ... (x + 9)
  static V ten_rising(V x) {
    const V y = x * (x + 9);
    return y * (y + 8) * (y + 14) * (y + 18) * (y + 20);
  }

  static V lgamma(V x) {
    const V y = x < 10 ? x + 10 : x;
    const V stirling = (y - 0.5) * log(y) - y + 0.9189385332046727418 + stirling_tail(y);
    return mend(Op::Lgamma, stirling - log_unless_one(x < 10 ? ten_rising(x) : all(1)), x, x, x);
  }

  static V log_rising(V a, V n) {
    const V least = n < 0 ? a + n : a;
    const V from = least < 10 ? a + 10 : a;
    const V shift = log_unless_one(least < 10 ? ten_rising(a + n) / ten_rising(a) : all(1));
    const V stirling = (from - 0.5) * log1p(n / from) + n * (log(from + n) - 1);
    return mend(Op::LogRising, stirling + (stirling_tail(from + n) - stirling_tail(from)) - shift, least, a,
                n);
  }

  static V deviance(V x, V mean) {
    const V gap = x - mean;
    const V v = gap / (x + mean);
    V series = all(0);
#pragma GCC unroll 17
    for (int k = 17; k > 0; --k) series = (series + 1.0 / (2 * k + 1)) * (v * v);
    const V ratio = x == 0 ? all(1) : x / mean;
    const V fast = abs(v) < 1.0 / 3 ? (gap + 2 * x * series) * v : x * log(ratio) - gap;
    return mend(Op::Deviance, fast, ratio - 1e-300, x, mean);
  }

  static V log_normal_cdf(V z) {
    const V far = abs(z) > kFarNormalTail ? all(1) : all(0);
    const V tail = (1 - far) * 0.5 * Isa::erfc((far != 0 ? all(1) : abs(z)) * 0.70710678118654752440);
    const V rounded = z < 0 ? tail : 1 - tail;
    const V correction = z < 0 ? all(0) : (-tail - (rounded - 1)) / rounded;
    if (!Isa::any(far)) return log(rounded) + correction;
    const V log_density = -0.5 * z * z - kLogSqrtTwoPi;
    const V ratio = far_mills_ratio(abs(z));
    const V logarithm = log(z < -kFarNormalTail ? ratio : rounded);
    return far == 0 ? logarithm + correction : z < 0 ? logarithm + log_density : -ratio * exp(log_density);
  }
};

}  // namespace bayes
