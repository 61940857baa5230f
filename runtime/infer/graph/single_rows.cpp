#include "runtime/infer/graph/single_rows.h"

#include <unordered_map>

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Source = Factor::Source;

constexpr std::size_t kFewestGathered = 8;

/// No other factor is without rows.
bool is_single_row(const Factor& factor) { return factor.rows == 0; }

/// Equal for formulas that differ only in their constants.
std::uint64_t pattern_of(const Expr& x, NodeMemo<std::uint64_t>& known) {
  if (x.is_constant()) return 0;
  if (x.op() == Op::Variable || x.op() == Op::Sum || x.op() == Op::Call) return x.hash();
  return known.get(x, [&] {
    auto pattern = static_cast<std::uint64_t>(x.op());
    for (const Expr& arg : x.args()) pattern = mix(pattern, pattern_of(arg, known));
    return pattern;
  });
}

/// A law that is more than a family and its arguments must be the same throughout.
std::uint64_t pattern_of(const Source& source) {
  const Distribution& law = source.law;
  const std::uint64_t censoring =
      source.upper ? 1 + (source.value.is(-kInf) ? 1 : 0) + (source.upper->is(kInf) ? 2 : 0) : 0;
  if (!law.parts.empty() || law.payload) return mix(law.hash(), censoring);
  NodeMemo<std::uint64_t> known;
  std::uint64_t pattern = mix(reinterpret_cast<std::uintptr_t>(law.family), censoring);
  for (const Expr& arg : law.args) pattern = mix(pattern, pattern_of(arg, known));
  return pattern;
}

Factor gathered(std::span<const Source* const> rows) {
  const auto column = [&](const auto& part_of) {
    std::vector<Expr> parts;
    for (const Source* row : rows) parts.push_back(part_of(*row));
    const auto is_like_first = [&](const Expr& x) { return same(x, parts[0]); };
    return std::ranges::all_of(parts, is_like_first) ? parts[0] : stack(parts);
  };
  Source source = *rows[0];
  for (std::size_t j = 0; j < source.law.args.size(); ++j)
    source.law.args[j] = column([j](const Source& row) { return row.law.args[j]; });
  source.value = column([](const Source& row) { return row.value; });
  if (source.upper) source.upper = column([](const Source& row) { return *row.upper; });
  const std::size_t count = merge_equal_rows(source, rows.size());
  return Factor::of(std::move(source), count, Factor::Role::Observation);
}

}  // namespace

Factor single_row(Source source) { return {0.0, 0, {}, std::move(source), Factor::Role::Observation}; }

Factors with_single_rows_gathered(Factors factors) {
  std::vector<std::vector<const Source*>> alike(factors.size() < kFewestGathered ? 0 : factors.size());
  std::vector<std::size_t> firsts(alike.size());
  std::unordered_map<std::uint64_t, std::size_t> first_with;
  for (std::size_t i = 0; i < alike.size(); ++i) {
    firsts[i] = is_single_row(factors[i])
                    ? first_with.try_emplace(pattern_of(*factors[i].source), i).first->second
                    : i;
    if (is_single_row(factors[i])) alike[firsts[i]].push_back(&*factors[i].source);
  }
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (!is_single_row(factors[i])) continue;
    if (alike.empty() || alike[firsts[i]].size() < kFewestGathered)
      factors[i] = Factor::of(std::move(*factors[i].source), 1, Factor::Role::Observation);
    else if (firsts[i] == i)
      factors[i] = gathered(alike[i]);
  }
  std::erase_if(factors, is_single_row);
  return factors;
}

}  // namespace bayes
