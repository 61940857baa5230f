#include "runtime/infer/answer/average.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/steps.h"
#include "runtime/marginal/atom_width.h"
#include "runtime/marginal/cdf_slope.h"
#include "runtime/marginal/end_density.h"
#include "runtime/marginal/quantile.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/once.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kHiddenAtom = 0.02;

/// A quotient of whole numbers is rounded the same way by every route.
bool is_exact(const Expr& q) {
  const auto is_whole = [](const Expr& x) { return x.bounds().integer; };
  return is_whole(q) || (q.op() == Op::Div && std::ranges::all_of(q.args(), is_whole));
}

class CdfMarginal : public Marginal {
 public:
  CdfMarginal(std::shared_ptr<Engine> engine, Scene scene, Guess guess,
              std::optional<std::vector<double>> places, bool has_density)
      : engine_(std::move(engine)),
        scene_(std::move(scene)),
        guess_(guess),
        support_(tight_bounds(scene_.targets[0])),
        has_density_(has_density),
        is_rounded_(!has_density && !is_exact(scene_.targets[0])),
        blur_(is_rounded_ ? blur_of(scene_) : 0),
        can_list_(places.has_value()),
        places_(std::move(places).value_or(std::vector<double>())) {
    sort_distinct(places_);
    places_.erase(std::unique(places_.begin(), places_.end(),
                              [&](double a, double b) { return is_same_atom(a, b, blur_); }),
                  places_.end());
  }

  [[nodiscard]] Bounds support() const override { return support_; }
  [[nodiscard]] bool has_density() const override { return has_density_; }
  [[nodiscard]] std::vector<Atom> atoms() const override { return listed(); }
  [[nodiscard]] Estimate quantile(double p) const override { return quantile_by_tails(*this, places_, p); }
  [[nodiscard]] Estimate probability(double x) const override {
    const Expr& q = scene_.targets[0];
    return chance(width(x) == 0 ? equal(q, x) : both(less(x - width(x), q), less_equal(q, x + width(x))));
  }

  /// Whatever ranks densities needs these, and would be misled by an atom that is not listed.
  [[nodiscard]] std::vector<double> landmarks() const override {
    std::vector<double> points = Marginal::landmarks();
    if (!has_density_) return points;
    for (const double p : {0.1, 0.32, 0.5, 0.68, 0.9}) {
      const Estimate x = quantile(p);
      const double reach = std::max(1e-12 * std::abs(x.value), 1e-300) + 2 * x.error;
      if (unlisted_mass(x.value - reach, x.value + reach) > kHiddenAtom)
        throw Refusal("this quantity rests on values that could not be listed",
                      "Ask for its quantiles, or for probabilities of ranges.");
    }
    return points;
  }

  [[nodiscard]] double guess_quantile(double p) const override {
    const double score = normal_quantile(p);
    const double x =
        guess_.middle + score * (score < 0 ? guess_.middle - guess_.low : guess_.high - guess_.middle);
    // A start on a bound would tell the solver nothing of the scale.
    const double spread = (guess_.high - guess_.low) / 2;
    if (!has_density_ || !(2 * spread < support_.upper - support_.lower))
      return std::clamp(x, support_.lower, support_.upper);
    return std::clamp(x, support_.lower + p * spread, support_.upper - (1 - p) * spread);
  }

  [[nodiscard]] Tails tails(double x) const override {
    return tails_.get(bits(x), [&] {
      const Expr below = less_equal(scene_.targets[0], x + width(x));
      const bool is_low = !(x > guess_.middle);
      Estimate direct = chance(is_low ? below : negation(below));
      Estimate other = Estimate{1} - direct;
      if (other.value < 0.01) other = chance(is_low ? negation(below) : below);
      return is_low ? Tails{direct, other} : Tails{other, direct};
    });
  }

  [[nodiscard]] Estimate density(double x) const override {
    if (!has_density_ || x < support_.lower || x > support_.upper) return {};
    const double spread = guess_.high - guess_.low > 0 ? guess_.high - guess_.low : 1 + std::abs(x);
    if (x == support_.lower || x == support_.upper) {
      const double inwards = x == support_.lower ? spread : -spread;
      return density_at_end([&](double gap) {
        return x + gap * inwards == x ? Estimate{0, kInf} : density(x + gap * inwards);
      });
    }
    double step = std::min({0.005 * spread, (x - support_.lower) / 100, (support_.upper - x) / 100});
    // The quantity's range may end short of its bounds, and the steps must stay clear of that too.
    const auto is_outside = [&](double at) {
      return std::min(tails(at).lower.value, tails(at).upper.value) == 0;
    };
    if (const Tails own = tails(x); std::min(own.lower.value, own.upper.value) < 0.4) {
      if (is_outside(x)) return {0, 0, own.lower.dimension};
      const double outwards = own.lower.value < own.upper.value ? -1 : 1;
      while (step > 1e-13 * spread && is_outside(x + 30 * outwards * step)) step /= 8;
    }
    return slope_of_cdf([&](double from, double to) { return diffuse_mass(*this, listed(), from, to); }, x,
                        step);
  }

 private:
  /// Beside an end, a pole may hold as much as an atom does, so only the end itself counts.
  [[nodiscard]] double unlisted_mass(double from, double to) const {
    if (from > support_.lower && to < support_.upper) return diffuse_mass(*this, listed(), from, to).value;
    const double end = from > support_.lower ? support_.upper : support_.lower;
    return std::ranges::binary_search(places_, end) ? 0 : probability(end).value;
  }

  /// Each is an integral, and quantiles need only a few.
  [[nodiscard]] const std::vector<Atom>& listed() const {
    if (!can_list_) throw too_many_values();
    has_atoms_([&] {
      std::vector<Atom> all;
      for (const double place : places_) {
        if (const Estimate mass = probability(place); mass.value > 0) all.push_back({place, mass});
      }
      atoms_ = std::move(all);
    });
    return atoms_;
  }

  [[nodiscard]] double width(double x) const {
    return is_rounded_ && std::isfinite(x) ? atom_width(x, blur_) : 0;
  }

  [[nodiscard]] Estimate chance(const Expr& event) const {
    Estimate result = mean_in(*engine_, scene_, event);
    result.value = std::clamp(result.value, 0.0, 1.0);
    return result;
  }

  std::shared_ptr<Engine> engine_;
  Scene scene_;
  Guess guess_;
  Bounds support_;
  bool has_density_;
  bool is_rounded_;
  double blur_;
  bool can_list_;
  /// Where there may be atoms.
  std::vector<double> places_;
  mutable Once has_atoms_;
  mutable std::vector<Atom> atoms_;
  mutable Memo<Tails> tails_{4096};
};

}  // namespace

MarginalPtr cdf_marginal(std::shared_ptr<Engine> engine, Scene scene, Guess guess,
                         std::optional<std::vector<double>> atoms, bool has_density) {
  return std::make_shared<CdfMarginal>(std::move(engine), std::move(scene), guess, std::move(atoms),
                                       has_density);
}

}  // namespace bayes
