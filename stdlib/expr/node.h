#pragma once

// How an Expr is made. Only code that builds or compiles graphs needs this.

#include <array>
#include <bit>
#include <cstring>

#include "stdlib/expr/expr.h"

namespace bayes {

struct Grouping {
  Grouping(std::vector<int> group_of_row, std::size_t groups);

  [[nodiscard]] std::size_t groups() const { return starts.size() - 1; }
  [[nodiscard]] std::span<const int> rows_of(std::size_t group) const {
    return std::span(members).subspan(starts[group], starts[group + 1] - starts[group]);
  }

  std::vector<int> group_of_row;
  std::vector<int> members;
  std::vector<int> starts;
  std::uint64_t hash = 0;
};

constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t word) {
  // The finaliser of SplitMix64, a bijection in which every bit affects every other.
  std::uint64_t x = seed * 0x9e3779b97f4a7c15U + word + 0x632be59bd9b4e019U;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

constexpr std::uint64_t bits(double x) { return std::bit_cast<std::uint64_t>(x + 0.0); }

/// Operands, as a list in braces or any run of them.
class Operands : public std::span<const Expr> {
 public:
  using span::span;
  Operands(std::span<const Expr> run) : span(run) {}  // NOLINT(google-explicit-constructor)
  Operands(std::initializer_list<Expr> list) : span(list.begin(), list.size()) {}
};

/// An operator node exactly as given: no folding and no simplification.
Expr make_node(Op op, Operands args);
Expr make_node(Op op, const Expr& a, const Expr& b);
Expr make_sum(const Expr& term, std::shared_ptr<const Grouping> grouping = {});

/// The same operator on other operands: exactly as given, or simplified.
Expr with_args_as_given(const Expr& x, Operands args);
Expr with_args(const Expr& x, Operands args);

/// Of a / (a + b), with neither negative, the b. Null for any other formula.
const Expr* rest_of_share(const Expr& x);

/// An elementwise operator on numbers.
double compute(Op op, double a, double b = 0, double c = 0);

/// The same with their errors carried, and its own rounding added.
Estimate compute_with_error(Op op, const Estimate& a, const Estimate& b = {}, const Estimate& c = {});

/// Folds an elementwise operator, or a call, whose operands are all constant.
Expr fold(Op op, std::span<const Expr> args, const Function* function = nullptr);

Bounds bounds_of(Op op, std::span<const Bounds> args);

}  // namespace bayes
