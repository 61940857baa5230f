#pragma once

// The kernels, written once and compiled for each vector width, under the rule in vector_math.h.
// A processor overlaps short loops far better than long ones, so no pass has an exp feed a log.

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/vector_math.h"

namespace bayes {

template <class Isa>
struct KernelBodies {
  using Math = VectorMath<Isa>;
  using V = typename Isa::V;
  static constexpr std::size_t kWidth = Math::kWidth;

  /// Reads an operand whose kind is known when compiling.
  template <bool kHasLanes>
  struct Reader {
    const double* data;
    std::size_t row_step;

    V operator()(std::size_t row, std::size_t lane) const {
      return kHasLanes ? Math::load(data + row * row_step + lane) : Math::all(data[row * row_step]);
    }
  };

  /// Calls the body with a reader for each of so many operands.
  template <std::size_t kCount, class Body, class... Readers>
  static void reading(const Operand* operands, const Body& body, Readers... readers) {
    if constexpr (sizeof...(Readers) == kCount) {
      body(readers...);
    } else if (const Operand next = operands[sizeof...(Readers)]; next.has_lanes) {
      reading<kCount>(operands, body, readers..., Reader<true>{next.data, next.row_step});
    } else {
      reading<kCount>(operands, body, readers..., Reader<false>{next.data, next.row_step});
    }
  }

  template <std::size_t kCount, class F>
  [[gnu::noinline]] static void each(const Operand* operands, Block block, double* out, F f) {
    reading<kCount>(operands, [f, block, out](auto... readers) {
      for (std::size_t row = 0; row < block.rows; ++row) {
        for (std::size_t first = 0; first < block.lanes; first += kLaneMultiple) {
#pragma GCC unroll 2
          for (std::size_t k = 0; k < kLaneMultiple; k += kWidth)
            Math::store(out + row * block.lanes + first + k, f(readers(row, first + k)...));
        }
      }
    });
  }

  static V truth(typename Math::Mask holds) { return holds ? Math::all(1) : Math::all(0); }

  static V logistic(V x, V decayed) { return (x < 0 ? decayed : Math::all(1)) / (1 + decayed); }

  static void apply(Op op, const Operand* operands, Block block, double* out) {
    const auto unary = [&](const auto& f) { each<1>(operands, block, out, f); };
    const auto binary = [&](const auto& f) { each<2>(operands, block, out, f); };
    // A second pass takes the first operand and the first pass's result.
    const auto then = [&](const auto& f) {
      const Operand both[] = {operands[0], {out, block.lanes, true}};
      each<2>(both, block, out, f);
    };
    const auto exp = [](V a) { return Math::exp(a); };
    switch (op) {
      case Op::Neg: return unary([](V a) { return -a; });
      case Op::Square: return unary([](V a) { return a * a; });
      case Op::Sqrt: return unary([](V a) { return Isa::sqrt(a); });
      case Op::Exp: return unary(exp);
      case Op::Log: return unary([](V a) { return Math::log(a); });
      case Op::Log1p: return unary([](V a) { return Math::log1p(a); });
      case Op::Abs: return unary([](V a) { return Math::abs(a); });
      case Op::Sin: return unary([](V a) { return Isa::sin(a); });
      case Op::Cos: return unary([](V a) { return Isa::cos(a); });
      case Op::Lgamma: return unary([](V a) { return Math::lgamma(a); });
      case Op::Not: return unary([](V a) { return truth(a == 0); });
      case Op::Expm1: unary(exp); return then([](V a, V e) { return Math::expm1(a, e); });
      case Op::Log1mexp: unary(exp); return then([](V a, V e) { return Math::log1mexp(a, e); });
      case Op::Logistic: decay(operands, block, out); return then([](V a, V e) { return logistic(a, e); });
      case Op::Softplus:
        decay(operands, block, out);
        return then([](V a, V e) { return Math::max(a, V{}) + Math::log1p(e); });
      case Op::Add: return binary([](V a, V b) { return a + b; });
      case Op::Sub: return binary([](V a, V b) { return a - b; });
      case Op::Mul: return binary([](V a, V b) { return a * b; });
      case Op::Div: return binary([](V a, V b) { return a / b; });
      case Op::Pow: return binary([](V a, V b) { return Isa::pow(a, b); });
      case Op::Min: return binary([](V a, V b) { return b < a ? b : a; });
      case Op::Max: return binary([](V a, V b) { return Math::max(a, b); });
      case Op::Weigh: return binary([](V a, V b) { return a == 0 ? V{} : a * b; });
      case Op::LogAddExp: return log_add_exp(operands, block, out);
      case Op::LogRising: return binary([](V a, V b) { return b == 0 ? V{} : Math::log_rising(a, b); });
      case Op::Deviance: return binary([](V a, V b) { return Math::deviance(a, b); });
      case Op::Less: return binary([](V a, V b) { return truth(a < b); });
      case Op::LessEqual: return binary([](V a, V b) { return truth(a <= b); });
      case Op::Equal: return binary([](V a, V b) { return truth(a == b); });
      case Op::And: return binary([](V a, V b) { return truth((a != 0 ? b : a) != 0); });
      case Op::Or: return binary([](V a, V b) { return truth((a != 0 ? a : b) != 0); });
      case Op::Select: return each<3>(operands, block, out, [](V a, V b, V c) { return a != 0 ? b : c; });
      default:
        return unary([op](V a) {
          for (std::size_t i = 0; i < kWidth; ++i) a[i] = compute(op, a[i]);
          return a;
        });
    }
  }

  static void decay(const Operand* operands, Block block, double* out) {
    each<1>(operands, block, out, [](V a) { return Math::exp(-Math::abs(a)); });
  }

  static void finish_logit(Op op, const Operand* operands, double sign, Block block, double* out) {
    if (op == Op::Logistic)
      each<2>(operands, block, out, [sign](V a, V e) { return logistic(sign * a, e); });
    else
      each<2>(operands, block, out, [sign](V a, V rest) { return Math::max(sign * a, V{}) + rest; });
  }

  static void exp_of_nearness(const Operand* operands, Block block, double* out) {
    each<2>(operands, block, out, [](V a, V b) { return Math::exp(Math::nearness(a, b)); });
  }

  static void log_add_exp(const Operand* operands, Block block, double* out) {
    exp_of_nearness(operands, block, out);
    const Operand all[] = {operands[0], operands[1], {out, block.lanes, true}};
    each<3>(all, block, out, [](V a, V b, V e) { return Math::max(a, b) + Math::log1p(e); });
  }

  static void multiply_add(const Operand* operands, Block block, double* out) {
    each<3>(operands, block, out, [](V a, V b, V c) { return a * b + c; });
  }

  static V square_of_gap(V a, V b, V c) { return ((a - b) * c) * ((a - b) * c); }

  static void squared_gap(const Operand* operands, Block block, double* out) {
    each<3>(operands, block, out, [](V a, V b, V c) { return square_of_gap(a, b, c); });
  }

  /// The totals of a few rows by a few vectors stay in registers.
  template <std::size_t kRows, std::size_t kVectors>
  static void combine_tile(const Operand* pairs, std::size_t count, std::size_t row, std::size_t lane,
                           std::size_t lanes, double* out) {
    V totals[kRows * kVectors] = {};
    for (const Operand* pair = pairs; pair != pairs + 2 * count; pair += 2) {
      const double* factor = pair[0].data + row * pair[0].row_step;
      const double* values = pair[1].data + row * pair[1].row_step + lane;
#pragma GCC unroll 4
      for (std::size_t r = 0; r < kRows; ++r, factor += pair[0].row_step, values += pair[1].row_step) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < kVectors; ++v)
          totals[r * kVectors + v] += Math::all(*factor) * Math::load(values + v * kWidth);
      }
    }
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kRows * kVectors; ++k)
      Math::store(out + (row + k / kVectors) * lanes + lane + k % kVectors * kWidth, totals[k]);
  }

  /// Few lanes take several rows at once, so that no total waits for another. Returns the first lane left.
  template <std::size_t kRows, std::size_t kVectors>
  static std::size_t combine_lanes(const Operand* pairs, std::size_t count, Block block, std::size_t lane,
                                   double* out) {
    for (; lane + kVectors * kWidth <= block.lanes; lane += kVectors * kWidth) {
      std::size_t row = 0;
      for (; row + kRows <= block.rows; row += kRows)
        combine_tile<kRows, kVectors>(pairs, count, row, lane, block.lanes, out);
      for (; kRows > 1 && row < block.rows; ++row)
        combine_tile<1, kVectors>(pairs, count, row, lane, block.lanes, out);
    }
    return lane;
  }

  static void combine(const Operand* pairs, std::size_t count, Block block, double* out) {
    std::size_t lane = combine_lanes<1, 8>(pairs, count, block, 0, out);
    lane = combine_lanes<2, 4>(pairs, count, block, lane, out);
    lane = combine_lanes<4, 2>(pairs, count, block, lane, out);
    combine_lanes<4, 1>(pairs, count, block, lane, out);
  }

  static void add_compensated(V part, double* total, double* lost) {
    part += Math::load(lost);
    const V before = Math::load(total);
    const V after = before + part;
    Math::store(total, after);
    Math::store(lost, Math::abs(after) < kInf ? part - (after - before) : V{});
  }

  static void accumulate(Operand rows, Block block, double* total, double* lost) {
    reading<1>(&rows, [&](auto term) {
      for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
        V part{};
        for (std::size_t row = 0; row < block.rows; ++row) part += term(row, lane);
        add_compensated(part, total + lane, lost + lane);
      }
    });
  }

  /// The product of 1 + x over a block's rows, for x >= 0. It is kept less 1, so that small terms keep their
  /// digits.
  template <class Term>
  static V product_less_one(const Term& term, std::size_t rows, std::size_t lane) {
    const auto times = [](V a, V b) { return a * (1 + b) + b; };
    V chains[4] = {};
    std::size_t next = 0;
    for (; next + 4 <= rows; next += 4) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) chains[k] = times(chains[k], term(next + k, lane));
    }
    for (; next < rows; ++next) chains[0] = times(chains[0], term(next, lane));
    return times(times(chains[0], chains[1]), times(chains[2], chains[3]));
  }

  /// The sum of log(1 + x) over the rows, from one logarithm of their product. If that overflows, it adds
  /// what `exact` gives for each row.
  template <class Term, class Exact>
  static V sum_log1p(const Term& term, std::size_t rows, std::size_t lane, const Exact& exact) {
    const V excess = product_less_one(term, rows, lane);
    const auto is_safe = excess < 1e300;
    const V fast = Math::log1p(is_safe ? excess : V{});
    if (!Isa::any(truth(!is_safe))) return fast;
    V slow{};
    for (std::size_t row = 0; row < rows; ++row) slow += exact(row);
    return is_safe ? fast : slow;
  }

  template <class Term>
  static V sum_log1p(const Term& term, std::size_t rows, std::size_t lane) {
    return sum_log1p(term, rows, lane, [&](std::size_t row) { return Math::log1p(term(row, lane)); });
  }

  static void accumulate_softplus(const Operand* operands, Block block, double* scratch, double* total,
                                  double* lost) {
    each<2>(operands, block, scratch,
            [](V a, V b) { return Math::exp(a * b > 700 ? Math::all(700) : a * b); });
    reading<2>(operands, [&](auto a, auto b) {
      for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
        const auto exact = [&](std::size_t row) {
          const V x = a(row, lane) * b(row, lane);
          return Math::max(x, V{}) + Math::log1p(Math::exp(-Math::abs(x)));
        };
        add_compensated(sum_log1p(Reader<true>{scratch, block.lanes}, block.rows, lane, exact), total + lane,
                        lost + lane);
      }
    });
  }

  static void accumulate_log1p(Operand rows, Block block, double* total, double* lost) {
    reading<1>(&rows, [&](auto term) {
      for (std::size_t lane = 0; lane < block.lanes; lane += kWidth)
        add_compensated(sum_log1p(term, block.rows, lane), total + lane, lost + lane);
    });
  }

  static void accumulate_log1p_of_gap(const Operand* operands, Block block, double* total, double* lost) {
    reading<2>(operands, [&](auto a, auto b) {
      for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
        const V c =
            operands[2].has_lanes ? Math::load(operands[2].data + lane) : Math::all(*operands[2].data);
        const auto term = [=](std::size_t row, std::size_t own) {
          return square_of_gap(a(row, own), b(row, own), c);
        };
        add_compensated(sum_log1p(term, block.rows, lane), total + lane, lost + lane);
      }
    });
  }

  static void accumulate_log_add_exp(const Operand* operands, Block block, double* scratch, double* total,
                                     double* lost) {
    exp_of_nearness(operands, block, scratch);
    reading<2>(operands, [&](auto a, auto b) {
      for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
        V part{};
        for (std::size_t row = 0; row < block.rows; ++row) part += Math::max(a(row, lane), b(row, lane));
        add_compensated(part + sum_log1p(Reader<true>{scratch, block.lanes}, block.rows, lane), total + lane,
                        lost + lane);
      }
    });
  }

  static void accumulate_groups(Operand rows, Block block, const int* groups, double* totals) {
    reading<1>(&rows, [&](auto term) {
      for (std::size_t row = 0, end = 0; row < block.rows; row = end) {
        while (end < block.rows && groups[end] == groups[row]) ++end;
        double* total = totals + static_cast<std::size_t>(groups[row]) * block.lanes;
        for (std::size_t lane = 0; lane < block.lanes; lane += kWidth) {
          V part = term(row, lane);
          for (std::size_t next = row + 1; next < end; ++next) part += term(next, lane);
          Math::store(total + lane, Math::load(total + lane) + part);
        }
      }
    });
  }

  static void log_normal_cdf(double* values, std::size_t count) {
    for (std::size_t i = 0; i < count; i += kWidth)
      Math::store(values + i, Math::log_normal_cdf(Math::load(values + i)));
  }

  static Kernels table() {
    return {apply,
            multiply_add,
            squared_gap,
            combine,
            decay,
            finish_logit,
            accumulate,
            accumulate_log1p,
            accumulate_log1p_of_gap,
            accumulate_softplus,
            accumulate_log_add_exp,
            accumulate_groups,
            log_normal_cdf};
  }
};

}  // namespace bayes
