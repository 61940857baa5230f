// Sums over rows. Whatever is linear in the data collapses to sufficient statistics, so a likelihood costs
// only what truly differs from row to row.

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/row_keys.h"

namespace bayes {
namespace {

/// scale * weight * atom, where the scale has size 1 and the weight is constant.
struct Term {
  Expr scale;
  Expr weight;
  Expr atom;
};

/// Beyond this, a formula that reuses its parts would be expanded at exponential cost.
constexpr int kMostExpansions = 2000;

constexpr std::size_t kMostLocations = 6;
/// In nanoseconds.
constexpr double kCostlyCall = 1000;
/// Groups with fewer rows than this gain nothing from one logarithm for all of them.
constexpr std::size_t kLeastRun = 3;

/// The rows of a formula, in sets that are alike. Empty if there are more than so many.
std::vector<std::vector<int>> few_kinds_of_row(const Expr& x, std::size_t most) {
  const auto keys = RowKeys::of({&x, 1});
  std::vector<std::uint64_t> seen;
  std::vector<std::vector<int>> kinds;
  for (std::size_t row = 0; keys && row < x.size(); ++row) {
    const std::uint64_t key = keys->at(row);
    const std::size_t kind = std::ranges::find(seen, key) - seen.begin();
    if (kind == most) return {};
    if (kind == seen.size()) seen.push_back(key);
    kinds.resize(seen.size());
    kinds[kind].push_back(static_cast<int>(row));
  }
  return kinds;
}

class RowSum {
 public:
  RowSum(std::size_t rows, std::shared_ptr<const Grouping> groups)
      : rows_(rows), groups_(std::move(groups)) {}

  Expr of(const Expr& x) {
    expand(1.0, 1.0, x);
    share_softplus();
    std::vector<std::pair<Expr, std::vector<Expr>>> by_scale;
    for (const Term& term : rest_) {
      if (is_product_in_disguise(term)) {
        totals_.push_back(term.scale * (term.weight.row(0) * in_runs(term.atom)));
        continue;
      }
      auto found = std::find_if(by_scale.begin(), by_scale.end(),
                                [&](const auto& entry) { return same(entry.first, term.scale); });
      if (found == by_scale.end()) found = by_scale.insert(found, {term.scale, {}});
      found->second.push_back(weigh(term.weight, term.atom));
    }
    for (const auto& [scale, terms] : by_scale) {
      const Expr body = add_all(terms);
      totals_.push_back(scale * (body.size() == 1 ? weigh(total(1.0), body) : make_sum(body, groups_)));
    }
    return add_all(totals_);
  }

 private:
  /// A sum of equally weighted logarithms stands alone, so that the tape takes one logarithm of many rows.
  [[nodiscard]] bool is_product_in_disguise(const Term& term) const {
    const Op op = term.atom.op();
    const Bounds& weight = term.weight.bounds();
    const bool has_kernel = groups_ ? op == Op::Softplus && rows_ >= kLeastRun * groups_->groups()
                                    : op == Op::Softplus || op == Op::LogAddExp || op == Op::Log1p;
    return has_kernel && term.atom.size() > 1 && weight.lower == weight.upper && weight.bounded() &&
           weight.lower != 0;
  }

  /// The sum, with each group's rows together.
  [[nodiscard]] Expr in_runs(const Expr& x) const {
    if (!groups_ || std::ranges::is_sorted(groups_->group_of_row)) return make_sum(x, groups_);
    std::vector<int> sorted = groups_->group_of_row;
    std::ranges::sort(sorted);
    return make_sum(x.rows(Indices(groups_->members)),
                    std::make_shared<const Grouping>(std::move(sorted), groups_->groups()));
  }

  /// The sum of a constant.
  [[nodiscard]] Expr total(const Expr& x) const {
    if (!groups_ && x.size() == 1) return static_cast<double>(rows_) * x;
    const auto values = x.values();
    const std::size_t step = x.size() == 1 ? 0 : 1;
    if (groups_) {
      std::vector<long double> sums(groups_->groups());
      for (std::size_t i = 0; i < rows_; ++i) sums[groups_->group_of_row[i]] += values[i * step];
      return Expr::column(std::vector<double>(sums.begin(), sums.end()));
    }
    double total = 0;
    double lost = 0;
    double magnitude = 0;
    for (const double value : values) {
      const double next = total + value;
      lost += std::abs(total) > std::abs(value) ? (total - next) + value : (value - next) + total;
      total = next;
      magnitude += std::abs(value);
    }
    if (!std::isfinite(total)) return total;
    double error = x.bounds().integer && magnitude < 0x1p53 ? 0 : kEpsilon * magnitude;
    for (const double each : x.errors()) error += each;
    return Estimate{total + lost, error, x.node().constant.dimension};
  }

  /// The formula with a row for each group, if it is the same in all the rows of each.
  [[nodiscard]] std::optional<Expr> per_group(const Expr& x) const {
    if (!groups_ || x.depth() > 8 || std::ranges::adjacent_find(groups_->starts) != groups_->starts.end())
      return std::nullopt;
    std::vector<int> firsts;
    for (std::size_t g = 0; g < groups_->groups(); ++g) firsts.push_back(groups_->rows_of(g)[0]);
    bool is_level = true;
    visit(x, [&](const Expr& node) {
      is_level = is_level && (node.size() == 1 || node.op() != Op::Sum);
      for (std::size_t i = 0; is_level && node.size() > 1 && node.args().empty() && i < rows_; ++i) {
        const int first = firsts[groups_->group_of_row[i]];
        is_level =
            node.is_constant() ? node.value(i) == node.value(first) : node.ids()[i] == node.ids()[first];
      }
      return is_level && node.size() > 1;
    });
    return is_level ? std::optional(x.rows(Indices(std::move(firsts)))) : std::nullopt;
  }

  void expand(const Expr& scale, const Expr& weight, const Expr& x) {
    if (x.is_constant()) return totals_.push_back(weigh(total(weigh(weight, x)), scale));
    if (x.size() == 1) return totals_.push_back(scale * weigh(total(weight), x));
    if (const auto own = per_group(x)) return totals_.push_back(scale * weigh(total(weight), *own));
    if (++expansions_ > kMostExpansions || !distribute(scale, weight, x)) keep({scale, weight, x});
  }

  bool distribute(const Expr& scale, const Expr& weight, const Expr& x) {
    const auto times = [&](const Expr& factor, const Expr& other) {
      if (factor.is_constant() && factor.bounds().finite()) {
        if (factor.size() == 1) expand(factor * scale, weight, other);
        if (factor.size() != 1) expand(scale, weight.is(1) ? factor : weight * factor, other);
        return true;
      }
      if (factor.size() != 1 || (x.op() == Op::Weigh && !other.bounds().finite())) return false;
      expand(scale * factor, weight, other);
      return true;
    };
    switch (x.op()) {
      case Op::Neg: return times(-1.0, x.arg(0));
      case Op::Add:
      case Op::Sub:
        if (centre(scale, weight, x, false)) return true;
        expand(scale, weight, x.arg(0));
        return times(x.op() == Op::Add ? 1.0 : -1.0, x.arg(1));
      case Op::Weigh: return times(x.arg(0), x.arg(1));
      case Op::Mul:
        return times(x.arg(0), x.arg(1)) || times(x.arg(1), x.arg(0)) || by_group_factors(scale, weight, x);
      case Op::Div:
        return (x.arg(1).size() == 1 || x.arg(1).is_constant()) && times(1.0 / x.arg(1), x.arg(0));
      case Op::Square: {
        const Expr& root = x.arg(0);
        if (root.op() != Op::Div || (root.arg(1).size() != 1 && !root.arg(1).is_constant())) {
          return centre(scale, weight, root, true);
        }
        return times(1.0 / square(root.arg(1)), square(root.arg(0)));
      }
      case Op::Exp: return by_group_factors(scale, weight, x) || by_few_locations(scale, weight, x.arg(0));
      case Op::Call: return by_distinct_rows(scale, weight, x);
      case Op::Select:
        if (!x.arg(0).is_constant()) return false;
        expand(scale, select(x.arg(0), weight, 0.0), x.arg(1));
        expand(scale, select(x.arg(0), 0.0, weight), x.arg(2));
        return true;
      default: return false;
    }
  }

  /// A group's effect on a log scale multiplies the total of its rows.
  bool by_group_factors(const Expr& scale, const Expr& weight, const Expr& product) {
    if (!groups_ || product.bounds().lower < 0) return false;
    Expr own = 1.0;
    Expr rest = 1.0;
    const std::function<void(const Expr&)> sort = [&](const Expr& factor) {
      if (factor.op() == Op::Mul) return static_cast<void>(std::ranges::for_each(factor.args(), sort));
      const bool is_power = factor.op() == Op::Exp;
      Expr exponent = 0.0;
      for (const Expr& term : is_power ? terms_of(factor.arg(0)) : std::vector{factor}) {
        const auto level = term.is_constant() || term.size() == 1 ? std::nullopt : per_group(term);
        if (level)
          own = own * (is_power ? exp(*level) : *level);
        else if (is_power)
          exponent = exponent + term;
        else
          rest = rest * term;
      }
      rest = rest * exp(exponent);
    };
    sort(product);
    if (own.is(1)) return false;
    totals_.push_back(scale * (sum(weigh(weight, rest), groups_) * own));
    return true;
  }

  /// Sums exp(shape * (data - location)) where the location takes few forms, as for Weibull lifetimes in a
  /// few groups. What is left to do for each row then depends on the shape alone.
  bool by_few_locations(const Expr& scale, const Expr& weight, const Expr& power) {
    if (groups_ || power.op() != Op::Mul) return false;
    const Expr& shape = power.arg(0);
    const Expr& gap = power.arg(1);
    if (shape.size() != 1 || shape.is_constant() || !shape.bounds().positive() || gap.op() != Op::Sub ||
        gap.arg(0).op() != Op::Column || !gap.arg(0).bounds().finite() || gap.arg(1).size() == 1 ||
        !weight.bounds().positive())
      return false;
    const auto kinds = few_kinds_of_row(gap.arg(1), std::min(kMostLocations, rows_ / 4));
    for (const std::vector<int>& kind : kinds) {
      const Indices rows(kind);
      const Expr data = gap.arg(0).rows(rows);
      // Measured from the largest, no term overflows.
      const double top = data.bounds().upper;
      totals_.push_back(scale * (exp(shape * (top - gap.arg(1).row(kind[0]))) *
                                 sum(weight.rows(rows) * exp(shape * (data - top)), kind.size())));
    }
    return !kinds.empty();
  }

  /// A costly call, such as a normaliser, is made once for all the rows that have the same arguments.
  bool by_distinct_rows(const Expr& scale, const Expr& weight, const Expr& call) {
    if (groups_ || call.function()->cost() < kCostlyCall) return false;
    const auto kinds = few_kinds_of_row(call, std::min(kMostLocations, rows_ / 2));
    for (const std::vector<int>& kind : kinds)
      totals_.push_back(scale * weigh(sum(weight.rows(Indices(kind)), kind.size()), call.row(kind[0])));
    return !kinds.empty();
  }

  /// Sums `data - location`, or its square, about the data's mean, so that a large offset cancels first.
  bool centre(const Expr& scale, const Expr& weight, const Expr& x, bool squared) {
    if (groups_ || x.op() != Op::Sub || x.arg(0).op() != Op::Column || x.arg(1).size() != 1) return false;
    const Expr& data = x.arg(0);
    const Expr count = total(weight);
    if (weight.bounds().lower < 0 || !data.bounds().finite() || count.is(0)) return false;
    const Expr middle = total(weight.is(1) ? data : weight * data).value() / count.value();
    const Expr spread = data - middle;
    const Expr weighted = weight.is(1) ? spread : weight * spread;
    const Expr correction = total(weighted) / count;
    const Expr distance = (middle - x.arg(1)) + correction;
    totals_.push_back(
        scale * (squared ? total(weighted * spread) - count * square(correction) + count * square(distance)
                         : count * distance));
    return true;
  }

  void keep(const Term& term) {
    // A constant scale joins the weight, so that such terms share one pass over the rows.
    const Term kept = term.scale.is_constant() ? Term{1.0, term.scale * term.weight, term.atom} : term;
    for (Term& other : rest_) {
      if (same(other.scale, kept.scale) && same(other.atom, kept.atom)) {
        other.weight = other.weight + kept.weight;
        return;
      }
    }
    rest_.push_back(kept);
  }

  /// The likelihood of a logit has softplus(x) and softplus(-x), which need one exp and one log between them.
  void share_softplus() {
    for (std::size_t i = 0; i < rest_.size(); ++i) {
      if (rest_[i].atom.op() != Op::Softplus) continue;
      const Expr x = rest_[i].atom.arg(0);
      const Expr mirror = softplus(-x);
      const auto twin = std::find_if(rest_.begin(), rest_.end(), [&](const Term& term) {
        return same(term.atom, mirror) && same(term.scale, rest_[i].scale);
      });
      if (twin == rest_.end()) continue;
      const Expr up = rest_[i].weight;
      const Expr down = twin->weight;
      const Bounds overlap = (up * down).bounds();
      if (overlap.lower != 0 || overlap.upper != 0) continue;
      rest_[i].weight = up + down;
      rest_[i].atom = softplus(select(equal(up, 0.0), -1.0, 1.0) * x);
      rest_.erase(twin);
    }
  }

  std::size_t rows_;
  std::shared_ptr<const Grouping> groups_;
  std::vector<Expr> totals_;
  std::vector<Term> rest_;
  int expansions_ = 0;
};

bool is_identity(const Grouping& groups) {
  for (std::size_t i = 0; i < groups.group_of_row.size(); ++i) {
    if (groups.group_of_row[i] != static_cast<int>(i)) return false;
  }
  return groups.group_of_row.size() == groups.groups();
}

}  // namespace

Expr sum(const Expr& x, std::size_t rows) {
  if (rows <= 1) return rows == 0 ? Expr(0.0) : x;
  return RowSum(rows, nullptr).of(x);
}

Expr sum(const Expr& x, const std::shared_ptr<const Grouping>& groups) {
  if (groups->groups() == 1) return sum(x, groups->group_of_row.size());
  if (is_identity(*groups)) return x;
  return RowSum(groups->group_of_row.size(), groups).of(x);
}

}  // namespace bayes
