#include "runtime/infer/graph/factor.h"

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/row_keys.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// A comparison of a data column with one quantity holds in every row if it holds in the extreme one.
std::optional<Expr> in_every_row(const Expr& condition) {
  if (condition.size() == 1) return condition;
  if (condition.is_constant()) return condition.bounds().positive() ? 1.0 : 0.0;
  if (!is_order(condition)) return std::nullopt;
  const Expr& low = condition.arg(0);
  const Expr& high = condition.arg(1);
  if (low.is_constant() && high.size() == 1) return with_args(condition, {low.bounds().upper, high});
  if (high.is_constant() && low.size() == 1) return with_args(condition, {low, high.bounds().lower});
  return std::nullopt;
}

Expr without_conditions(const Expr& log_density, std::vector<Expr>& conditions) {
  if (log_density.op() != Op::Select || !log_density.arg(2).is(-kInf)) return log_density;
  Expr by_row = 1.0;
  for (const Expr& condition : conjuncts(log_density.arg(0))) {
    if (const auto overall = in_every_row(condition)) {
      if (!overall->is(1)) conditions.push_back(*overall);
    } else {
      by_row = both(by_row, condition);
    }
  }
  return select(by_row, without_conditions(log_density.arg(1), conditions), -kInf);
}

Factor::Source map_source(const Factor::Source& source, const std::function<Expr(const Expr&)>& f) {
  return {source.law.map(f), f(source.value), source.upper ? std::optional(f(*source.upper)) : std::nullopt,
          f(source.weight)};
}

void for_each_formula(const Factor::Source& source, const std::function<void(const Expr&)>& visitor) {
  source.law.for_each_arg(visitor);
  visitor(source.value);
  if (source.upper) visitor(*source.upper);
}

Expr log_density_of(const Factor::Source& source) {
  if (source.upper) return source.law.log_between(source.value, *source.upper);
  if (source.law.joint_size() == 0) return source.law.log_pdf(source.value);
  std::vector<Expr> elements;
  for (std::size_t i = 0; i < source.law.joint_size(); ++i) elements.push_back(source.value.row(i));
  return source.law.joint_log_pdf(elements);
}

struct DistinctRows {
  Indices firsts;
  Expr counts;
};

/// Nothing unless that saves enough.
std::optional<DistinctRows> distinct_rows(std::span<const Expr> formulas, std::size_t rows) {
  constexpr std::size_t kFewestRows = 8;
  constexpr std::size_t kTrialRows = 4096;
  if (rows < kFewestRows) return std::nullopt;
  const auto keys = RowKeys::of(formulas);
  if (!keys) return std::nullopt;
  std::unordered_map<std::uint64_t, std::size_t> seen;
  std::vector<int> firsts;
  std::vector<double> counts;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [entry, fresh] = seen.try_emplace(keys->at(row), firsts.size());
    if (fresh) {
      firsts.push_back(static_cast<int>(row));
      counts.push_back(0);
    }
    ++counts[entry->second];
    if (row % kTrialRows == kTrialRows - 1) {
      checkpoint();
      if (firsts.size() > row - row / 50 || firsts.size() > 500'000) return std::nullopt;
    }
  }
  if (firsts.size() > rows - rows / 8) return std::nullopt;
  return DistinctRows{Indices(std::move(firsts)), Expr::column(std::move(counts))};
}

}  // namespace

Factor Factor::of(const Expr& log_density, std::size_t rows) {
  Factor factor{0.0, rows};
  factor.log_density = without_conditions(log_density, factor.conditions);
  return factor;
}

Factor Factor::of(Source source, std::size_t rows, Role role) {
  Factor factor = of(log_density_of(source), rows);
  if (!source.weight.is(1)) factor.log_density = source.weight * factor.log_density;
  factor.source = std::move(source);
  factor.role = role;
  return factor;
}

Factor Factor::requiring(const Expr& condition) { return {0.0, 1, conjuncts(condition)}; }

Expr Factor::unweighted() const { return source ? log_density_of(*source) : with_conditions(); }

Expr Factor::with_conditions() const {
  Expr holds = 1.0;
  for (const Expr& condition : conditions) holds = both(holds, condition);
  return select(holds, log_density, -kInf);
}

Factor Factor::map(const std::function<Expr(const Expr&)>& f) const {
  if (source) {
    Source mapped = map_source(*source, f);
    const bool still_prior = role != Role::Prior || mapped.value.op() == Op::Variable;
    return of(std::move(mapped), rows, still_prior ? role : Role::Other);
  }
  Factor mapped = of(f(log_density), rows);
  for (const Expr& condition : conditions) {
    for (const Expr& part : conjuncts(f(condition))) mapped.conditions.push_back(part);
  }
  return mapped;
}

Factor Factor::pick(const Indices& picked) const {
  if (picked.size() == rows) return *this;
  if (source)
    return of(map_source(*source, [&](const Expr& x) { return x.rows(picked); }), picked.size(), role);
  return {log_density.rows(picked), picked.size(), conditions};
}

void Factor::for_each_part(const std::function<void(const Expr&)>& visitor) const {
  if (source) return for_each_formula(*source, visitor);
  visitor(log_density);
  for (const Expr& condition : conditions) visitor(condition);
}

std::vector<VarId> Factor::variables() const {
  std::vector<VarId> all;
  for_each_part([&](const Expr& part) {
    if (part.is_constant()) return;
    std::vector<VarId> ids = variables_of(part);
    if (all.empty()) return all.swap(ids);
    const auto middle = all.insert(all.end(), ids.begin(), ids.end());
    std::inplace_merge(all.begin(), middle, all.end());
  });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::size_t merge_equal_rows(Factor::Source& source, std::size_t rows) {
  if (rows == 1 || source.weight.size() != 1) return rows;
  std::vector<Expr> formulas;
  for_each_formula(source, [&](const Expr& formula) { formulas.push_back(formula); });
  const auto distinct = distinct_rows(formulas, rows);
  if (!distinct) return rows;
  source = map_source(source, [&](const Expr& x) { return x.rows(distinct->firsts); });
  source.weight = source.weight * distinct->counts;
  return distinct->firsts.size();
}

Factor with_equal_rows_merged(const Expr& log_density, std::size_t rows) {
  const auto distinct = distinct_rows({&log_density, 1}, rows);
  return distinct ? Factor::of(distinct->counts * log_density.rows(distinct->firsts), distinct->firsts.size())
                  : Factor::of(log_density, rows);
}

Factors split_rows(const Factor& factor, const std::function<bool(std::size_t)>& mask) {
  std::array<std::vector<int>, 2> sides;
  for (std::size_t row = 0; row < factor.rows; ++row)
    sides[mask(row) ? 0 : 1].push_back(static_cast<int>(row));
  Factors pieces;
  for (auto& side : sides) {
    if (!side.empty()) pieces.push_back(factor.pick(Indices(std::move(side))));
  }
  return pieces;
}

void drop_idle_rows(Factors& factors) {
  std::map<VarId, int> uses;
  for (const Factor& factor : factors) {
    for (const VarId id : factor.variables()) ++uses[id];
  }
  for (Factor& factor : factors) {
    if (factor.role != Factor::Role::Prior || factor.is_joint() || factor.rows == 1) continue;
    const Indices ids = factor.source.value().value.ids();
    factor = split_rows(factor, [&](std::size_t row) { return uses[ids[row]] > 1; })[0];
  }
}

Factors with_bounds_by_unknown(Factors factors) {
  for (std::size_t f = 0; f < factors.size(); ++f) {
    const Expr whole = factors[f].log_density;
    const Expr& density = whole.op() == Op::Mul ? whole.arg(1) : whole;
    if (!factors[f].source || density.op() != Op::Select || !density.arg(2).is(-kInf)) continue;
    std::optional<Expr> leaf;
    visit(density.arg(0), [&](const Expr& x) {
      if (x.op() == Op::Variable && x.size() > 1) leaf = x;
      return x.size() == factors[f].rows && x.op() != Op::Sum;
    });
    if (!leaf || leaf->size() != factors[f].rows) continue;
    Factors sides =
        split_rows(factors[f], [&](std::size_t row) { return leaf->ids()[row] == leaf->ids()[0]; });
    factors[f] = std::move(sides.front());
    if (sides.size() > 1) factors.push_back(std::move(sides.back()));
  }
  return factors;
}

std::vector<Expr> leaves_of(std::span<const Expr> formulas) {
  std::vector<Expr> leaves;
  std::unordered_set<VarId> seen_in_rows;
  const auto add = [&](const Expr& node) {
    if (node.op() == Op::Variable && node.size() == 1) leaves.push_back(node);
    for (std::size_t i = 0; node.op() == Op::Variable && node.size() > 1 && i < node.size(); ++i) {
      if (seen_in_rows.insert(node.ids()[i]).second) leaves.push_back(node.row(i));
    }
    return !node.is_constant();
  };
  for (const Expr& formula : formulas) visit(formula, std::cref(add));
  const auto id_of = [](const Expr& leaf) { return leaf.node().lowest; };
  if (!std::ranges::is_sorted(leaves, {}, id_of)) std::ranges::stable_sort(leaves, {}, id_of);
  leaves.erase(std::ranges::unique(leaves, {}, id_of).begin(), leaves.end());
  return leaves;
}

std::vector<Expr> leaves_of(const Factors& factors) {
  // A prior's own leaf goes first, since its density relies on those bounds. Others may have wider ones.
  std::vector<Expr> formulas;
  for (const Factor& factor : factors) {
    if (factor.role == Factor::Role::Prior && factor.source) formulas.push_back(factor.source->value);
  }
  for (const Factor& factor : factors)
    factor.for_each_part([&](const Expr& part) {
      if (!part.is_constant()) formulas.push_back(part);
    });
  return leaves_of(formulas);
}

bool contains(std::span<const VarId> sorted, VarId id) {
  return std::binary_search(sorted.begin(), sorted.end(), id);
}

}  // namespace bayes
