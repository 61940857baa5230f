// Formulas at a space's nodes.

#include "runtime/infer/graph/factor.h"
#include "runtime/infer/space/space.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr std::size_t kMostRememberedNodes = 20'000;
constexpr std::size_t kMostRecalled = 8;
constexpr VarId kRecalledIds = kPlaceholderIds + kIdBand / 4;

}  // namespace

std::vector<double> Space::values(std::span<const Expr> formulas, const Nodes& nodes) const {
  std::vector<VarId> ids = integrand_->ids();
  std::vector<double> inputs;
  // A quantity's mean, variance and density share their sums and calls.
  const auto recall = [&](const Expr& x) -> std::optional<Expr> {
    if (x.size() > 1 || x.is_constant() || ids.size() > chart_.axes.size() + kMostRecalled) return x;
    if (x.op() != Op::Sum && x.op() != Op::Call) return std::nullopt;
    const auto known = costly_values_.get(mix(x.hash(), reinterpret_cast<std::uintptr_t>(&nodes)), [&] {
      return std::make_shared<const KnownValues>(
          x, Tape({&x, 1}, integrand_->ids()).run(nodes.points, nodes.size()));
    });
    if (inputs.empty()) inputs = nodes.points;
    inputs.insert(inputs.end(), known->second.begin(), known->second.end());
    return Expr::variable(ids.emplace_back(kRecalledIds + static_cast<VarId>(ids.size())), x.bounds());
  };
  std::vector<Expr> on_axes;
  for (const Expr& formula : formulas) on_axes.push_back(chart_.on_axes(formula));
  if (nodes.size() <= kMostRememberedNodes) {
    for (Expr& formula : on_axes) formula = rewrite(formula, recall);
  }
  return Tape(on_axes, ids).run(inputs.empty() ? nodes.points : inputs, nodes.size());
}

}  // namespace bayes
