// Rows of an unknown that are only known to lie between limits, which other unknowns may move.

#include "runtime/infer/plan/elimination.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// Narrows the window of the one row that the condition is about. False if it is about several, or cannot be
/// solved.
bool narrow(std::vector<Window>& windows, const Expr& condition, const Expr& rows,
            std::span<const VarId> ids) {
  std::vector<VarId> own = variables_of(condition);
  std::erase_if(own, [&](VarId id) { return !contains(ids, id); });
  if (own.size() != 1) return false;
  const std::size_t row = std::ranges::lower_bound(ids, own[0]) - ids.begin();
  const auto window = solve_comparison(condition, rows.row(row));
  if (window) windows[row].intersect(*window);
  return window.has_value();
}

}  // namespace

std::optional<Elimination> eliminate_bounded(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  const auto is_condition = [](const Factor& factor) { return !factor.source && !factor.conditions.empty(); };
  if (factors[prior].is_joint() || source.law.has_atoms() || std::ranges::none_of(factors, is_condition))
    return std::nullopt;
  std::vector<VarId> ids = variables_of(source.value);
  const auto uses_rows = [&](const Expr& x) { return depends_on_any(x, ids); };
  if (!same(source.value, Expr::variables(Indices(ids), source.value.bounds()))) return std::nullopt;
  std::vector<Window> windows(ids.size());
  Factors rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    checkpoint();
    if (f == prior) continue;
    Factor& factor = rest.emplace_back(factors[f]);
    if (uses_rows(factor.log_density) || (factor.source && std::ranges::any_of(factor.conditions, uses_rows)))
      return std::nullopt;
    for (const Expr& condition : factor.conditions) {
      if (uses_rows(condition) && !narrow(windows, condition, source.value, ids)) return std::nullopt;
    }
    std::erase_if(factor.conditions, uses_rows);
  }
  std::vector<Expr> lowers;
  std::vector<Expr> uppers;
  // By which ends are open, so that each batch has one plain formula.
  std::array<std::vector<int>, 4> batches;
  for (const auto& [lower, upper] : windows) {
    batches[(lower.is(-kInf) ? 1 : 0) + (upper.is(kInf) ? 2 : 0)].push_back(static_cast<int>(lowers.size()));
    lowers.push_back(lower);
    uppers.push_back(upper);
  }
  for (std::vector<int>& batch : batches) {
    if (batch.empty()) continue;
    const auto ends = [&](const std::vector<Expr>& all) {
      std::vector<Expr> own;
      for (const int row : batch) own.push_back(all[row]);
      return stack(own);
    };
    const Indices picked(batch);
    const Distribution law = source.law.map([&](const Expr& arg) { return arg.rows(picked); });
    rest.push_back(with_equal_rows_merged(law.log_between(ends(lowers), ends(uppers)), batch.size()));
  }
  return Elimination{
      step_with_law(std::move(ids), make("Truncated", {stack(lowers), stack(uppers)}, {source.law}), "tails",
                    "each element is only bounded, so its cdf gives the chance"),
      std::move(rest)};
}

}  // namespace bayes
