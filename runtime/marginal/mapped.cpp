// The Marginal of a strictly monotone function of another quantity.

#include "runtime/marginal/atom_width.h"
#include "runtime/marginal/end_density.h"
#include "runtime/marginal/marginal.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/roots.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/once.h"

namespace bayes {
namespace {

class MappedMarginal final : public Marginal {
 public:
  MappedMarginal(MarginalPtr base, VarId id, const Expr& forward, const Expr& inverse, bool increasing)
      : base_(std::move(base)),
        id_(id),
        forward_(forward),
        inverse_(inverse),
        increasing_(increasing),
        from_(base_->support()),
        support_(image()) {
    if (!from_.integer) atoms_ = base_->atoms();
  }

  Tails tails(double y) const override {
    if (y < support_.lower && probability(y).value == 0) return {{0}, {1}};
    if (y >= support_.upper) return {{1}, {0}};
    const Estimate x = threshold(y);
    Tails own = base_->tails(x.value);
    if (x.error > 0 && has_density()) {
      const double moved = std::min(1.0, base_->density(x.value).value * x.error);
      own = {own.lower + Estimate{0, moved}, own.upper + Estimate{0, moved}};
    }
    return increasing_ ? own : Tails{own.upper, own.lower};
  }

  Estimate density(double y) const override {
    if (!has_density() || y < support_.lower || y > support_.upper || std::isinf(y)) return {};
    Estimate x = at(inverse_, {y});
    const bool is_end = y == support_.lower || y == support_.upper;
    const bool is_low = (y == support_.lower) == increasing_;
    if (is_end) x = {is_low ? from_.lower : from_.upper};
    const Estimate found = std::isinf(x.value) ? Estimate{is_end ? kNaN : 0} : inner_density(x, y);
    if (!is_end || !std::isnan(found.value)) return found;
    return density_at_end([&](double tail) {
      const double near = base_->quantile(is_low ? tail : 1 - tail).value;
      return base_->density(near) / at(abs(derivative(forward_, id_)), {near});
    });
  }

  Estimate probability(double y) const override {
    const std::optional<double> x = atom_for(y);
    return x ? base_->probability(*x) : Estimate{};
  }

  std::vector<Atom> atoms() const override {
    if (support_.integer) return {};
    std::vector<Atom> all = from_.integer ? list_atoms(*base_) : atoms_;
    std::erase_if(all, [](const Atom& atom) { return atom.probability.value == 0; });
    for (Atom& atom : all) atom.value = map(atom.value);
    if (!increasing_) std::ranges::reverse(all);
    return all;
  }

  std::vector<double> landmarks() const override {
    std::vector<double> points = base_->landmarks();
    for (double& x : points) x = map(x);
    std::erase_if(points, [](double y) { return !std::isfinite(y); });
    sort_distinct(points);
    return points;
  }

  std::optional<Estimate> peak() const override {
    const std::optional<Estimate> top = slope().is_constant() ? base_->peak() : std::nullopt;
    return top ? std::optional(at(forward_, *top)) : std::nullopt;
  }

  Estimate quantile(double p) const override {
    if (!(p > 0 && p < 1) || !atoms_.empty()) return Marginal::quantile(p);
    if (!increasing_ && p < 1e-3 && !from_.integer) return Marginal::quantile(p);  // 1 - p would round
    Estimate x = base_->quantile(increasing_ ? p : 1 - p);
    if (!increasing_ && from_.integer) {
      const Estimate beyond = base_->tails(x.value).upper;
      if (beyond.value + beyond.error + kEpsilon >= p) {
        x.value = first_integer([&](double k) { return base_->tails(k).upper.value < beyond.value; }, x.value,
                                x.value, from_.upper);
      }
    }
    if (has_density()) {
      const double spacing = std::max(kEpsilon * std::abs(x.value), std::numeric_limits<double>::min());
      for (const auto& [end, inwards] : {std::pair(from_.lower, spacing), std::pair(from_.upper, -spacing)}) {
        // The base cannot tell how near the end it is, and the image could be anywhere beyond.
        if (std::abs(x.value - end) <= spacing && std::isinf(map(end))) return {map(end + inwards), kInf};
      }
    }
    // Near an end, the base may have run out of digits while the image has not.
    const Estimate y = at(forward_, x);
    return std::isfinite(y.value) || from_.integer ? y : Marginal::quantile(p);
  }

  double guess_quantile(double p) const override {
    return map(base_->guess_quantile(increasing_ ? p : 1 - p));
  }
  Bounds support() const override { return support_; }
  bool has_density() const override { return base_->has_density(); }
  bool has_cheap_quantiles() const override { return base_->has_cheap_quantiles(); }

 private:
  /// Of the inverse. Most reports never need it.
  const Expr& slope() const {
    has_slope_([&] { slope_ = derivative(inverse_, id_); });
    return slope_;
  }
  /// At y, which x maps to.
  Estimate inner_density(Estimate x, double y) const {
    x.value = std::clamp(x.value, from_.lower, from_.upper);
    Estimate own = base_->density(x.value);
    Estimate stretch = at(slope(), {y});
    stretch.value = std::abs(stretch.value);
    if (own.value == 0 && own.error == 0 && std::isfinite(stretch.value)) return own;
    if (x.error > 0) {
      const double step = std::max(x.error, kEpsilon * std::abs(x.value));
      const double inwards = x.value + step < from_.upper ? step : -step;
      const double beside = base_->density(x.value + inwards).value;
      // Rounding may have put x on a pole.
      own = std::isinf(own.value) ? Estimate{beside, kInf, own.dimension}
                                  : own + Estimate{0, std::abs(beside - own.value)};
    }
    return std::isnan(own.value * stretch.value) ? Estimate{kNaN} : own * stretch;
  }

  Estimate at(const Expr& f, Estimate x) const { return substitute(f, id_, x).estimate(); }
  double map(double x) const { return at(forward_, {x}).value; }

  Bounds image() const {
    Bounds range{map(from_.lower), map(from_.upper), from_.lower_open, from_.upper_open,
                 from_.integer && forward_.bounds().integer};
    if (!increasing_) range = {range.upper, range.lower, range.upper_open, range.lower_open, range.integer};
    if (std::isnan(range.lower)) range.lower = forward_.bounds().lower;
    if (std::isnan(range.upper)) range.upper = forward_.bounds().upper;
    return range;
  }

  /// The atom that maps to y. The forward map decides, as the inverse may round to either side.
  std::optional<double> atom_for(double y) const {
    if (!from_.integer && atoms_.empty()) return std::nullopt;
    const double x = at(inverse_, {y}).value;
    if (from_.integer)
      return is_same_atom(map(std::round(x)), y) ? std::optional(std::round(x)) : std::nullopt;
    const auto after = std::ranges::lower_bound(atoms_, x, {}, &Atom::value);
    if (after != atoms_.end() && is_same_atom(map(after->value), y)) return after->value;
    if (after != atoms_.begin() && is_same_atom(map((after - 1)->value), y)) return (after - 1)->value;
    return std::nullopt;
  }

  /// The x for which f(X) <= y means X <= x, or X > x if f decreases.
  Estimate threshold(double y) const {
    if (const std::optional<double> atom = atom_for(y)) return {increasing_ ? *atom : below_atom(*atom)};
    const Estimate x = at(inverse_, {y});
    if (!from_.integer) return x;
    const auto is_past = [&](double k) { return increasing_ == (map(k) > y); };
    return {first_integer(is_past, x.value, from_.lower, from_.upper) - 1};
  }

  MarginalPtr base_;
  VarId id_;
  Expr forward_;
  Expr inverse_;
  bool increasing_;
  Bounds from_;
  Bounds support_;
  std::vector<Atom> atoms_;
  mutable Once has_slope_;
  mutable Expr slope_;
};

}  // namespace

MarginalPtr mapped_marginal(MarginalPtr base, VarId id, const Expr& forward, const Expr& inverse,
                            bool increasing) {
  return std::make_shared<MappedMarginal>(std::move(base), id, forward, inverse, increasing);
}

}  // namespace bayes
