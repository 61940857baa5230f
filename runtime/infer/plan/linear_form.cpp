#include "runtime/infer/plan/linear_form.h"

#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Beyond this a formula is not worth treating as linear, and one that reuses its parts could explode.
constexpr std::size_t kMostTerms = 20000;
constexpr std::size_t kMostOffsetTerms = 40;

class Expander {
 public:
  Expander(std::span<const VarId> block, std::vector<LinearTerm>& terms, std::vector<VarId>& culprits)
      : block_(block), terms_(terms), culprits_(culprits) {}

  void expand(const Expr& x, const Expr& coefficient) {
    const Op op = x.op();
    // An offset is taken apart too, since `a * column + b` has pieces that separate.
    const bool is_free = !uses(x);
    if (is_free && (x.is_constant() || x.size() == 1 || op == Op::Sum || op == Op::Select ||
                    terms_.size() > kMostOffsetTerms)) {
      return terms_.push_back({std::nullopt, coefficient * x});
    }
    if (terms_.size() > kMostTerms) return blame(x);
    if (op == Op::Variable && !is_free) return add_leaf(x, coefficient);
    if (op == Op::Neg) return expand(x.arg(0), -coefficient);
    if (op == Op::Add || op == Op::Sub) {
      expand(x.arg(0), coefficient);
      return expand(x.arg(1), op == Op::Add ? coefficient : -coefficient);
    }
    if ((op == Op::Mul || op == Op::Weigh) && !uses(x.arg(0)))
      return expand(x.arg(1), coefficient * x.arg(0));
    if ((op == Op::Mul || op == Op::Weigh) && !uses(x.arg(1)))
      return expand(x.arg(0), coefficient * x.arg(1));
    if (op == Op::Div && !uses(x.arg(1))) return expand(x.arg(0), coefficient / x.arg(1));
    if (is_free) return terms_.push_back({std::nullopt, coefficient * x});
    if (op == Op::Select && !uses(x.arg(0))) {
      expand(x.arg(1), coefficient * select(x.arg(0), 1.0, 0.0));
      return expand(x.arg(2), coefficient * select(x.arg(0), 0.0, 1.0));
    }
    if (op == Op::Sum && x.size() == 1 && x.arg(0).size() <= kMostTerms) {
      for (std::size_t row = 0; row < x.arg(0).size(); ++row) expand(x.arg(0).row(row), coefficient);
      return;
    }
    // Of a product, one side may stay linear once the other has gone.
    if (op == Op::Mul)
      return blame(x.arg(variables_of(x.arg(0)).size() <= variables_of(x.arg(1)).size() ? 0 : 1));
    blame(op == Op::Div ? x.arg(1) : op == Op::Select ? x.arg(0) : x);
  }

 private:
  bool uses(const Expr& x) {
    if (block_.empty() || x.node().highest < block_.front() || x.node().lowest > block_.back()) return false;
    return uses_.get(x, [&] {
      bool used = std::any_of(x.args().begin(), x.args().end(), [&](const Expr& arg) { return uses(arg); });
      for (std::size_t i = 0; x.op() == Op::Variable && i < x.size() && !used; ++i)
        used = contains(block_, x.ids()[i]);
      return used;
    });
  }

  /// Rows that name a variable outside the block go to the offset.
  void add_leaf(const Expr& leaf, const Expr& coefficient) {
    std::vector<double> inside(leaf.size());
    std::vector<int> ids(leaf.size());
    VarId stand_in = -1;
    for (std::size_t i = 0; i < leaf.size(); ++i) {
      inside[i] = contains(block_, leaf.ids()[i]) ? 1 : 0;
      if (inside[i] == 1) stand_in = leaf.ids()[i];
    }
    if (std::find(inside.begin(), inside.end(), 0.0) == inside.end())
      return terms_.push_back({leaf, coefficient});
    for (std::size_t i = 0; i < leaf.size(); ++i) ids[i] = inside[i] == 1 ? leaf.ids()[i] : stand_in;
    terms_.push_back({Expr::variables(Indices(std::move(ids)), leaf.bounds()),
                      coefficient * Expr::column(std::move(inside))});
    terms_.push_back({std::nullopt, coefficient * substitute(leaf, [&](VarId id) {
                                      return contains(block_, id) ? std::optional<Expr>(0.0) : std::nullopt;
                                    })});
  }

  void blame(const Expr& x) {
    for (const VarId id : variables_of(x)) {
      if (contains(block_, id)) culprits_.push_back(id);
    }
  }

  std::span<const VarId> block_;
  std::vector<LinearTerm>& terms_;
  std::vector<VarId>& culprits_;
  NodeMemo<bool> uses_;
};

Expr power_of(const Expr& x, double power) { return power == 1 ? x : power == -1 ? 1.0 / x : pow(x, power); }

void gather(const Expr& x, double power, Expr& column, std::vector<std::pair<Expr, double>>& scalars) {
  const Op op = x.op();
  const bool whole = power == std::floor(power);
  const auto splits = [&] { return whole || (x.arg(0).bounds().lower >= 0 && x.arg(1).bounds().lower >= 0); };
  const bool is_product = op == Op::Mul || (op == Op::Weigh && x.arg(1).bounds().finite());
  if (op == Op::Neg && std::abs(power) == 1) {
    column = -column;
    gather(x.arg(0), power, column, scalars);
  } else if ((is_product || op == Op::Div) && splits()) {
    gather(x.arg(0), power, column, scalars);
    gather(x.arg(1), is_product ? power : -power, column, scalars);
  } else if (op == Op::Square && whole) {
    gather(x.arg(0), 2 * power, column, scalars);
  } else if (op == Op::Sqrt) {
    gather(x.arg(0), power / 2, column, scalars);
  } else if (x.is_constant() || x.size() > 1) {
    column = column.is(1) && power == 1 ? x
             : power < 0                ? column / power_of(x, -power)
                                        : column * power_of(x, power);
  } else {
    const auto found =
        std::find_if(scalars.begin(), scalars.end(), [&](const auto& known) { return same(known.first, x); });
    if (found == scalars.end())
      scalars.emplace_back(x, power);
    else
      found->second += power;
  }
}

}  // namespace

bool expand_linear(const Expr& formula, std::span<const VarId> block, std::vector<LinearTerm>& terms,
                   std::vector<VarId>& culprits) {
  const std::size_t before = culprits.size();
  Expander(block, terms, culprits).expand(formula, 1.0);
  return culprits.size() == before;
}

Separated separate(const Expr& product) {
  Separated result;
  std::vector<std::pair<Expr, double>> scalars;
  gather(product, 1, result.column, scalars);
  std::stable_sort(scalars.begin(), scalars.end(), [](const auto& a, const auto& b) {
    return a.first.node().lowest < b.first.node().lowest;
  });
  for (const auto& [x, power] : scalars) result.scale = result.scale * power_of(x, power);
  return result;
}

}  // namespace bayes
