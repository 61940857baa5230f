#include "runtime/infer/question/coincidences.h"

#include <numbers>

#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr int kMostBranches = 2000;
constexpr int kDeepestBranching = 30;

/// What a formula becomes on each side of its outermost corner or jump. Empty if it has none.
std::vector<Expr> branches_of(const Expr& x) {
  const Expr* fork = nullptr;
  visit(x, [&](const Expr& node) {
    const Op op = node.op();
    const bool forks = op == Op::Max || op == Op::Min || op == Op::Select || op == Op::Abs ||
                       (node.bounds().boolean() && op != Op::Constant);
    if (fork == nullptr && forks && node.size() == 1) fork = &node;
    return fork == nullptr && op != Op::Call;
  });
  if (fork == nullptr || x.depth() > kDeepestBranching) return {};
  const std::array<Expr, 2> sides = fork->bounds().boolean() ? std::array<Expr, 2>{0.0, 1.0}
                                    : fork->op() == Op::Abs
                                        ? std::array{fork->arg(0), -fork->arg(0)}
                                        : std::array{fork->args().rbegin()[1], fork->args().back()};
  return {replaced(x, *fork, sides[0]), replaced(x, *fork, sides[1])};
}

void add_plateaus(const Expr& x, std::vector<double>& places, int& branches_left) {
  if (x.is_constant() && std::isfinite(x.value())) places.push_back(x.value());
  if (--branches_left < 0) return;
  for (const Expr& branch : branches_of(x)) add_plateaus(branch, places, branches_left);
}

/// A place within the bounds that has no simple relation to another variable's.
double arbitrary_place(const Expr& leaf) {
  const Bounds& bounds = leaf.bounds();
  const double share = 0.1 + 0.8 * std::fmod(std::sqrt(leaf.ids()[0] + std::numbers::pi), 1.0);
  if (bounds.bounded()) return std::lerp(bounds.lower, bounds.upper, share);
  return bounds.lower > -kInf ? bounds.lower + share : bounds.upper < kInf ? bounds.upper - share : share;
}

class Coincidences {
 public:
  explicit Coincidences(const Scene& scene) : scene_(scene) {}

  bool is_almost_never_zero(const Expr& gap) {
    if (gap.is_constant()) return gap.value() != 0;
    const std::vector<Expr> leaves = leaves_of({&gap, 1});
    const auto settles = [&](const Expr& leaf) {
      return is_diffuse(leaf) && invert(gap, leaf.ids()[0], 0.0);
    };
    if (std::ranges::any_of(leaves, settles)) return true;
    if (--branches_left_ < 0) return false;
    if (const std::vector<Expr> branches = branches_of(gap); !branches.empty())
      return std::ranges::all_of(branches, [&](const Expr& branch) { return is_almost_never_zero(branch); });
    return is_analytic(gap, leaves) && differs_from_zero(gap, leaves);
  }

 private:
  [[nodiscard]] bool is_diffuse(const Expr& leaf) const {
    const auto link =
        std::ranges::find_if(scene_.links, [&](const Link& each) { return same(each.leaf, leaf); });
    return link == scene_.links.end() ? !leaf.bounds().integer : !link->law.has_atoms();
  }

  [[nodiscard]] bool is_analytic(const Expr& x, std::span<const Expr> leaves) const {
    const auto may_be_flat = [](const Expr& node) {
      const Op op = node.op();
      return op == Op::Abs || op == Op::Floor || op == Op::Round || op == Op::Not || op == Op::Min ||
             op == Op::Max || (op >= Op::Less && op <= Op::Call);
    };
    return !any_node(x, may_be_flat) &&
           std::ranges::all_of(leaves, [&](const Expr& leaf) { return is_diffuse(leaf); });
  }

  /// An analytic function is 0 everywhere or almost nowhere.
  static bool differs_from_zero(const Expr& x, std::span<const Expr> leaves) {
    Expr value = x;
    for (const Expr& leaf : leaves) value = substitute(value, leaf.ids()[0], arbitrary_place(leaf));
    return value.is_constant() && std::abs(value.value()) > 100 * value.estimate().error;
  }

  const Scene& scene_;
  int branches_left_ = kMostBranches;
};

}  // namespace

std::vector<double> plateaus_of(const Expr& x) {
  std::vector<double> places;
  int branches_left = kMostBranches;
  add_plateaus(x, places, branches_left);
  return places;
}

Expr without_coincidences(const Expr& formula, const Scene& scene) {
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Equal || x.size() > 1) return std::nullopt;
    return Coincidences(scene).is_almost_never_zero(x.arg(0) - x.arg(1)) ? std::optional<Expr>(0.0)
                                                                         : std::nullopt;
  });
}

}  // namespace bayes
