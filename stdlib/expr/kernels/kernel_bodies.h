#pragma once

// The kernels, written once and compiled for each vector width. Nothing here may call an inline function of
// another header: the linker could keep a copy that uses instructions the processor lacks.

#include <sleef.h>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/node.h"

namespace bayes {

/// Isa gives the vector type V, and exp, log and sqrt on it.
template <class Isa>
struct KernelBodies {
  using V = typename Isa::V;
  static constexpr std::size_t kWidth = sizeof(V) / sizeof(double);

  static V load(const double* from) {
    V x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }
  static void store(double* to, V x) { __builtin_memcpy(to, &x, sizeof x); }
  static V all(double x) { return x - V{}; }
  static V abs(V x) { return x < 0 ? -x : x; }
  static V max(V a, V b) { return a < b ? b : a; }

  /// log(1 + x), from the log of the rounded sum and a first-order correction.
  static V log1p(V x) {
    const V rounded = 1 + x;
    const V correction = (x - (rounded - 1)) / rounded;
    return Isa::log(rounded) + (abs(correction) < 1 ? correction : all(0));
  }

  static V logistic(V x) {
    const V small = Isa::exp(-abs(x));
    return (x < 0 ? small : all(1)) / (1 + small);
  }

  /// Stirling's series beyond its leading terms, for x >= 10.
  static V stirling_tail(V x) {
    const V r = 1 / x;
    const V s = r * r;
    return r * (1.0 / 12 -
                s * (1.0 / 360 - s * (1.0 / 1260 -
                                      s * (1.0 / 1680 - s * (1.0 / 1188 - s * (691.0 / 360360 - s / 156))))));
  }

  /// x (x + 1) ... (x + 9)
  static V ten_rising(V x) {
    const V y = x * (x + 9);
    return y * (y + 8) * (y + 14) * (y + 18) * (y + 20);
  }

  /// Recomputes, one at a time, the lanes in which a fast formula is out of its range.
  static V mend(Op op, V fast, V least, V a, V b) {
    const V checked = least > 0 ? fast * 0 : all(1);
    for (std::size_t i = 0; i < kWidth; ++i) {
      if (checked[i] != 0) fast[i] = compute(op, a[i], b[i]);
    }
    return fast;
  }

  static V lgamma(V x) {
    const V y = x < 10 ? x + 10 : x;
    const V stirling = (y - 0.5) * Isa::log(y) - y + 0.9189385332046727418 + stirling_tail(y);
    return mend(Op::Lgamma, stirling - Isa::log(x < 10 ? ten_rising(x) : all(1)), x, x, x);
  }

  static V log_rising(V a, V n) {
    const V least = n < 0 ? a + n : a;
    const V from = least < 10 ? a + 10 : a;
    const V shift = Isa::log(least < 10 ? ten_rising(a + n) / ten_rising(a) : all(1));
    const V stirling = (from - 0.5) * log1p(n / from) + n * (Isa::log(from + n) - 1);
    return mend(Op::LogRising, stirling + (stirling_tail(from + n) - stirling_tail(from)) - shift, least, a,
                n);
  }

  template <class F>
  static void each(const Operand* operands, Block block, double* out, const F& f) {
    const Operand a = operands[0];
    const Operand b = operands[1];
    const Operand c = operands[2];
    for (std::size_t row = 0; row < block.rows; ++row) {
      const double* x = a.data + row * a.row_step;
      const double* y = b.data + row * b.row_step;
      const double* z = c.data + row * c.row_step;
      for (const double* end = out + block.lanes; out != end; out += kWidth) {
        store(out, f(load(x), load(y), load(z)));
        x += a.lane_step * kWidth;
        y += b.lane_step * kWidth;
        z += c.lane_step * kWidth;
      }
    }
  }

  static void apply(Op op, const Operand* operands, Block block, double* out) {
    const auto run = [&](const auto& f) { each(operands, block, out, f); };
    switch (op) {
      case Op::Neg: return run([](V a, V, V) { return -a; });
      case Op::Square: return run([](V a, V, V) { return a * a; });
      case Op::Sqrt: return run([](V a, V, V) { return Isa::sqrt(a); });
      case Op::Exp: return run([](V a, V, V) { return Isa::exp(a); });
      case Op::Log: return run([](V a, V, V) { return Isa::log(a); });
      case Op::Log1p: return run([](V a, V, V) { return log1p(a); });
      case Op::Abs: return run([](V a, V, V) { return abs(a); });
      case Op::Lgamma: return run([](V a, V, V) { return lgamma(a); });
      case Op::Logistic: return run([](V a, V, V) { return logistic(a); });
      case Op::Softplus: return run([](V a, V, V) { return max(a, all(0)) + log1p(Isa::exp(-abs(a))); });
      case Op::Not: return run([](V a, V, V) { return a == 0 ? all(1) : all(0); });
      case Op::Add: return run([](V a, V b, V) { return a + b; });
      case Op::Sub: return run([](V a, V b, V) { return a - b; });
      case Op::Mul: return run([](V a, V b, V) { return a * b; });
      case Op::Div: return run([](V a, V b, V) { return a / b; });
      case Op::Min: return run([](V a, V b, V) { return b < a ? b : a; });
      case Op::Max: return run([](V a, V b, V) { return max(a, b); });
      case Op::Weigh: return run([](V a, V b, V) { return a == 0 ? all(0) : a * b; });
      case Op::LogAddExp:
        return run([](V a, V b, V) { return max(a, b) + log1p(Isa::exp(a == b ? all(0) : -abs(a - b))); });
      case Op::LogRising: return run([](V a, V b, V) { return b == 0 ? all(0) : log_rising(a, b); });
      case Op::Less: return run([](V a, V b, V) { return a < b ? all(1) : all(0); });
      case Op::LessEqual: return run([](V a, V b, V) { return a <= b ? all(1) : all(0); });
      case Op::Equal: return run([](V a, V b, V) { return a == b ? all(1) : all(0); });
      case Op::And: return run([](V a, V b, V) { return (a != 0 ? b : a) != 0 ? all(1) : all(0); });
      case Op::Or: return run([](V a, V b, V) { return (a != 0 ? a : b) != 0 ? all(1) : all(0); });
      case Op::Select: return run([](V a, V b, V c) { return a != 0 ? b : c; });
      default:
        return run([op](V a, V b, V) {
          for (std::size_t i = 0; i < kWidth; ++i) a[i] = compute(op, a[i], b[i]);
          return a;
        });
    }
  }

  static void multiply_add(const Operand* operands, Block block, double* out) {
    each(operands, block, out, [](V a, V b, V c) { return a * b + c; });
  }

  static void accumulate(Operand rows, Block block, double* total, double* lost) {
    for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
      V part = load(lost + lane);
      for (std::size_t row = 0; row < block.rows; ++row) {
        part += load(rows.data + row * rows.row_step + lane * rows.lane_step);
      }
      const V before = load(total + lane);
      const V after = before + part;
      store(total + lane, after);
      store(lost + lane, abs(after) < kInf ? part - (after - before) : all(0));
    }
  }

  static void accumulate_groups(Operand rows, Block block, const int* groups, double* totals) {
    for (std::size_t row = 0; row < block.rows; ++row) {
      double* total = totals + static_cast<std::size_t>(groups[row]) * block.lanes;
      for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
        store(total + lane,
              load(total + lane) + load(rows.data + row * rows.row_step + lane * rows.lane_step));
      }
    }
  }

  static void spread(const double* values, std::size_t count, double* out) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t lane = 0; lane < kLaneMultiple; lane += kWidth)
        store(out + i * kLaneMultiple + lane, all(values[i]));
    }
  }

  static Kernels table() { return {apply, multiply_add, accumulate, accumulate_groups, spread}; }
};

}  // namespace bayes
