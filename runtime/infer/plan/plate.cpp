#include "runtime/infer/plan/elimination.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// The distinct leaves of a factor that name any of the ids. `nested` says that a sum hides one with rows.
std::vector<Expr> leaves_naming(const Factor& factor, std::span<const VarId> ids, bool& nested) {
  std::vector<Expr> leaves;
  const std::function<void(const Expr&, bool)> search = [&](const Expr& root, bool inside_sum) {
    visit(root, [&](const Expr& node) {
      if (node.node().highest < ids.front() || node.node().lowest > ids.back()) return false;
      if (node.op() == Op::Sum && !inside_sum) search(node.arg(0), true);
      bool names = false;
      for (std::size_t i = 0; node.op() == Op::Variable && i < node.size() && !names; ++i)
        names = contains(ids, node.ids()[i]);
      nested = nested || (names && inside_sum && (node.size() > 1 || ids.size() > 1));
      if (names &&
          std::none_of(leaves.begin(), leaves.end(), [&](const Expr& known) { return same(known, node); }))
        leaves.push_back(node);
      return node.op() != Op::Sum || inside_sum;
    });
  };
  factor.for_each_part([&](const Expr& part) { search(part, false); });
  return leaves;
}

bool add_to(Plate& plate, const Factor& factor) {
  bool nested = false;
  const std::vector<Expr> leaves = leaves_naming(factor, plate.ids, nested);
  if (leaves.empty()) {
    plate.others.push_back(factor);
    return true;
  }
  if (nested || leaves.size() > 1) return false;
  const Expr& leaf = leaves[0];
  if (leaf.size() > 1 && leaf.size() != factor.rows) return false;
  std::vector<int> groups(leaf.size());
  for (std::size_t row = 0; row < groups.size(); ++row) {
    const auto found = std::lower_bound(plate.ids.begin(), plate.ids.end(), leaf.ids()[row]);
    if (found == plate.ids.end() || *found != leaf.ids()[row]) {
      const Factors sides =
          split_rows(factor, [&](std::size_t i) { return contains(plate.ids, leaf.ids()[i]); });
      return add_to(plate, sides[0]) && add_to(plate, sides[1]);
    }
    groups[row] = static_cast<int>(found - plate.ids.begin());
  }
  if (plate.ids.size() == 1) {
    plate.children.push_back({factor, nullptr, leaf});
    return true;
  }
  groups.resize(factor.rows, groups[0]);
  plate.children.push_back(
      {factor, std::make_shared<const Grouping>(std::move(groups), plate.ids.size()), leaf});
  return true;
}

}  // namespace

Expr Plate::total(const Child& child, const Expr& by_row) {
  return child.groups ? sum(by_row, child.groups) : sum(by_row, child.factor.rows);
}

std::optional<Plate> plate_of(const Factors& factors, std::size_t prior) {
  Plate plate{variables_of(factors[prior].source.value().value), {}, {}};
  for (std::size_t f = 0; f < factors.size(); ++f) {
    if (f != prior && !add_to(plate, factors[f])) return std::nullopt;
  }
  return plate;
}

std::optional<Elimination> eliminate_childless(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  std::vector<VarId> ids = variables_of(source.value);
  for (std::size_t f = 0; f < factors.size(); ++f) {
    bool nested = false;
    if (f != prior && !leaves_naming(factors[f], ids, nested).empty()) return std::nullopt;
  }
  Factors rest = factors;
  rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(prior));
  return Elimination{step_with_law(std::move(ids), source.law, "prior", "no data bear on it directly"),
                     std::move(rest)};
}

}  // namespace bayes
