#include "runtime/infer/answer/average.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/cdf_slope.h"
#include "runtime/marginal/end_density.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

class CdfMarginal : public Marginal {
 public:
  CdfMarginal(std::shared_ptr<Engine> engine, Scene scene, Guess guess, std::vector<double> places,
              bool has_density)
      : engine_(std::move(engine)),
        scene_(std::move(scene)),
        guess_(guess),
        support_(tight_bounds(scene_.targets[0])),
        has_density_(has_density) {
    sort_distinct(places);
    for (const double place : places) {
      const Estimate mass = probability(place);
      if (mass.value > 0) atoms_.push_back({place, mass});
    }
  }

  [[nodiscard]] Bounds support() const override { return support_; }
  [[nodiscard]] bool has_density() const override { return has_density_; }
  [[nodiscard]] std::vector<Atom> atoms() const override { return atoms_; }
  [[nodiscard]] Estimate probability(double x) const override { return chance(equal(scene_.targets[0], x)); }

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
      const Expr below = less_equal(scene_.targets[0], x);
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
    const double step = std::min({0.005 * spread, (x - support_.lower) / 100, (support_.upper - x) / 100});
    return slope_of_cdf([&](double from, double to) { return diffuse_mass(*this, atoms_, from, to); }, x,
                        step);
  }

 private:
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
  std::vector<Atom> atoms_;
  mutable Memo<Tails> tails_{4096};
};

}  // namespace

MarginalPtr cdf_marginal(std::shared_ptr<Engine> engine, Scene scene, Guess guess, std::vector<double> atoms,
                         bool has_density) {
  return std::make_shared<CdfMarginal>(std::move(engine), std::move(scene), guess, std::move(atoms),
                                       has_density);
}

}  // namespace bayes
