#include "runtime/infer/graph/gather.h"

#include <map>
#include <set>
#include <unordered_map>

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Source = Factor::Source;

constexpr std::size_t kFewestRows = 8;
constexpr std::size_t kFewestGroups = 2;
/// A factor with more unknowns than this is no group's own.
constexpr std::size_t kMostUnknownsInRow = 16;
constexpr VarId kNoVariable = -1;

/// Equal for what differs only in its numbers, and in which variable is its `own`.
class Pattern {
 public:
  explicit Pattern(VarId own = kNoVariable) : own_(own) {}

  /// A law that is more than a family and its arguments must be the same throughout.
  std::uint64_t of(const Source& source) {
    const Distribution& law = source.law;
    const std::uint64_t censoring =
        source.upper ? 1 + (source.value.is(-kInf) ? 1 : 0) + (source.upper->is(kInf) ? 2 : 0) : 0;
    std::uint64_t pattern = mix(mix(censoring, of(source.value)), source.weight.hash());
    if (!law.parts.empty() || law.payload) return mix(pattern, law.hash());
    for (const Expr& arg : law.args) pattern = mix(pattern, of(arg));
    return mix(pattern, reinterpret_cast<std::uintptr_t>(law.family));
  }

 private:
  std::uint64_t of(const Expr& x) {
    if (x.is_constant()) return 0;
    if (x.op() == Op::Variable && x.size() == 1 && x.ids()[0] == own_) return 1;
    if (x.op() == Op::Variable || x.op() == Op::Sum) return x.hash();
    return known_.get(x, [&] {
      std::uint64_t pattern =
          mix(static_cast<std::uint64_t>(x.op()), reinterpret_cast<std::uintptr_t>(x.function().get()));
      for (const Expr& arg : x.args()) pattern = mix(pattern, of(arg));
      return pattern;
    });
  }

  VarId own_;
  NodeMemo<std::uint64_t> known_;
};

/// The positions of single rows, by pattern.
using Kinds = std::unordered_map<std::uint64_t, std::vector<std::size_t>>;

Factor gathered(const Factors& factors, std::span<const std::size_t> rows) {
  const auto column = [&](const auto& part_of) {
    std::vector<Expr> parts;
    for (const std::size_t row : rows) parts.push_back(part_of(*factors[row].source));
    const auto is_like_first = [&](const Expr& x) { return same(x, parts[0]); };
    return std::ranges::all_of(parts, is_like_first) ? parts[0] : stack(parts);
  };
  Source source = *factors[rows[0]].source;
  for (std::size_t j = 0; j < source.law.args.size(); ++j)
    source.law.args[j] = column([j](const Source& row) { return row.law.args[j]; });
  source.value = column([](const Source& row) { return row.value; });
  if (source.upper) source.upper = column([](const Source& row) { return *row.upper; });
  const std::size_t count = merge_equal_rows(source, rows.size());
  return Factor::of(std::move(source), count, factors[rows[0]].role);
}

/// Each kind that has enough rows takes the place of its first.
void gather(Factors& factors, const Kinds& kinds, std::size_t fewest) {
  std::vector<bool> is_gone(factors.size());
  for (const auto& [pattern, rows] : kinds) {
    if (rows.size() < fewest) continue;
    factors[rows[0]] = gathered(factors, rows);
    for (const std::size_t row : std::span(rows).subspan(1)) is_gone[row] = true;
  }
  Factors kept;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    if (!is_gone[f]) kept.push_back(std::move(factors[f]));
  }
  factors = std::move(kept);
}

bool is_continuous_scalar_prior(const Factor& factor) {
  return factor.role == Factor::Role::Prior && factor.rows == 1 && !factor.is_joint() &&
         !factor.source->law.has_atoms();
}

/// How an unknown enters the model.
struct Part {
  std::set<std::uint64_t> patterns;
  /// The position of each factor that has it, with its pattern.
  std::vector<std::pair<std::size_t, std::uint64_t>> uses;
  bool is_plain = true;
};

std::map<VarId, Part> parts_in(const Factors& factors) {
  std::map<VarId, Part> parts;
  for (const Factor& factor : factors) {
    if (!is_continuous_scalar_prior(factor)) continue;
    const Expr& leaf = factor.source->value;
    parts[leaf.ids()[0]].patterns = {mix(bits(leaf.bounds().lower), bits(leaf.bounds().upper))};
  }
  for (std::size_t f = 0; f < factors.size(); ++f) {
    const Factor& factor = factors[f];
    const std::vector<VarId> ids = factor.variables();
    for (const VarId id : ids) {
      const auto found = parts.find(id);
      if (found == parts.end() || !found->second.is_plain) continue;
      Part& part = found->second;
      const bool is_own_prior =
          factor.role == Factor::Role::Prior && same(factor.source->value, Expr::variable(id, {}));
      part.is_plain = factor.source && !factor.is_joint() && ids.size() <= kMostUnknownsInRow &&
                      (is_own_prior || factor.role == Factor::Role::Observation);
      if (part.is_plain)
        part.patterns.insert(part.uses.emplace_back(f, Pattern(id).of(*factor.source)).second);
    }
  }
  return parts;
}

}  // namespace

Factor single_row(Source source) {
  return {.source = std::move(source), .role = Factor::Role::Observation, .is_written = false};
}

Factors with_single_rows_gathered(Factors factors) {
  if (factors.size() >= kFewestRows) {
    Kinds kinds;
    for (std::size_t f = 0; f < factors.size(); ++f) {
      if (!factors[f].is_written) kinds[Pattern().of(*factors[f].source)].push_back(f);
    }
    gather(factors, kinds, kFewestRows);
  }
  for (Factor& factor : factors) {
    if (!factor.is_written) factor = Factor::of(std::move(*factor.source), 1, factor.role);
  }
  return factors;
}

Factors with_groups_gathered(Factors factors) {
  // Fewer unknowns suit a lattice as they are.
  if (std::ranges::count_if(factors, is_continuous_scalar_prior) < 4) return factors;
  const std::map<VarId, Part> parts = parts_in(factors);
  std::map<std::set<std::uint64_t>, std::vector<const Part*>> alike;
  for (const auto& [id, part] : parts) {
    if (part.is_plain) alike[part.patterns].push_back(&part);
  }
  Kinds kinds;
  std::vector<bool> is_taken(factors.size());
  for (std::uint64_t number = 0; const auto& [patterns, members] : alike) {
    ++number;
    for (const Part* part : members.size() < kFewestGroups ? std::span<const Part* const>() : members) {
      for (const auto& [f, pattern] : part->uses) {
        if (factors[f].rows == 1 && !is_taken[f]) kinds[mix(number, pattern)].push_back(f);
        is_taken[f] = true;
      }
    }
  }
  gather(factors, kinds, kFewestGroups);
  return factors;
}

}  // namespace bayes
