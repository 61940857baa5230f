#include "runtime/infer/marginals/transformed.h"

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/inner_rule.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/intervals.h"
#include "runtime/marginal/turning.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

class Transforms {
 public:
  Transforms(Engine& engine, const Scene& scene)
      : engine_(engine), scene_(scene), q_(scene.targets[0]), leaves_(leaves_of({&q_, 1})) {}

  MarginalPtr mapped_variable() {
    if (leaves_.size() != 1 || q_.op() == Op::Variable) return nullptr;
    if (leaves_[0].bounds().integer && (!scene_.cores.empty() || scene_.links.size() > 1)) return nullptr;
    return mapped_from(leaves_[0]);
  }

  /// A function that ends in a call, such as a normal cdf, of a formula that algebra can solve. So too a root
  /// of a sum, which has a sharp point where the sum is smooth, and a group's rate, whose effect is nearer
  /// normal.
  MarginalPtr mapped_call() {
    const Expr part = meeting_point(q_, [](const Expr& x) { return x.op() == Op::Sum; });
    const bool is_sum = part.op() == Op::Sum || part.op() == Op::Add;
    const bool is_worth_peeling = any_node(q_, [&](const Expr& x) {
      const bool is_rate = (x.op() == Op::Logistic || x.op() == Op::Exp) && has_small_core(scene_, 1);
      return (x.op() == Op::Call || ((x.op() == Op::Sqrt || is_rate) && is_sum)) && x.depth() > part.depth();
    });
    return is_worth_peeling && part.size() == 1 && is_diffuse(part) ? if_sharp(mapped_from(part)) : nullptr;
  }

  /// An absolute value or a square.
  MarginalPtr folded() {
    if ((q_.op() != Op::Abs && q_.op() != Op::Square) || needs_draws(scene_)) return nullptr;
    MarginalPtr base = marginal_in(engine_, scene_.about({q_.arg(0)}));
    if (!base->has_density()) return nullptr;
    MarginalPtr size = folded_marginal(std::move(base));
    const Expr x = new_variable({0, kInf});
    if (q_.op() == Op::Square) size = mapped_marginal(std::move(size), x.ids()[0], square(x), sqrt(x), true);
    return if_sharp(std::move(size));
  }

  /// A quadratic in one variable, such as p * (1 - p), that turns within the mass.
  MarginalPtr by_completed_square() {
    if (leaves_.size() != 1 || !is_diffuse(leaves_[0]) || needs_draws(scene_)) return nullptr;
    const VarId id = leaves_[0].ids()[0];
    if (degree_in(q_, id) != 2) return nullptr;
    const Expr slope = derivative(q_, id);
    const Expr bend = substitute(derivative(slope, id), id, 0.0) / 2.0;
    const Expr vertex = -substitute(slope, id, 0.0) / (2.0 * bend);
    if (!std::isfinite(vertex.value())) return nullptr;
    MarginalPtr gap = marginal_in(engine_, scene_.about({leaves_[0] - vertex}));
    const Tails sides = gap->tails(0);
    if (std::min(sides.lower.value, sides.upper.value) < 1e-12) return nullptr;
    // Measured from the vertex, the mass in a pole at an end would lose its digits.
    const auto is_pole = [&](double end) { return std::isfinite(end) && gap->density(end).value == kInf; };
    if (is_pole(gap->support().lower) || is_pole(gap->support().upper)) return nullptr;
    const Expr x = new_variable({0, kInf});
    const Expr turn = substitute(q_, id, vertex);
    const Expr y = Expr::variable(x.ids()[0], Bounds::open(-kInf, kInf));
    return if_sharp(mapped_marginal(folded_marginal(std::move(gap)), x.ids()[0], turn + bend * square(x),
                                    sqrt(max(bend.value() > 0 ? y - turn : turn - y, 0.0) / abs(bend)),
                                    bend.value() > 0));
  }

  /// Any other smooth function of one variable, such as an entropy.
  MarginalPtr by_roots() {
    if (leaves_.size() != 1 || q_.op() == Op::Variable || !is_diffuse(q_) || needs_draws(scene_) ||
        !kinks_of(q_).empty() || any_node(q_, is_wave) || any_node(q_, is_bump))
      return nullptr;
    MarginalPtr base = marginal_in(engine_, scene_.about({leaves_[0]}));
    if (!(base->closed_form() || base->has_cheap_quantiles()) || !base->has_density() ||
        !base->atoms().empty())
      return nullptr;
    return if_sharp(turning_marginal(std::move(base), leaves_[0].ids()[0], q_));
  }

 private:
  [[nodiscard]] Expr new_variable(const Bounds& bounds) const {
    return Expr::variable(scene_.next_id, bounds);
  }

  /// From the marginal of a part that holds all the variables, if the rest is a monotone function of it.
  MarginalPtr mapped_from(const Expr& part) {
    const Expr x = part.op() == Op::Variable ? part : new_variable(Bounds::open(-kInf, kInf));
    const VarId id = x.ids()[0];
    const Expr forward = part.op() == Op::Variable ? q_ : replaced(q_, part, x);
    const auto inverse = monotone_inverse(forward, id, Expr::variable(id, Bounds::open(-kInf, kInf)));
    // A sample is better made of the quantity itself, whose own spread sets the tolerance.
    if (!inverse || needs_draws(scene_)) return nullptr;
    return mapped_marginal(marginal_in(engine_, scene_.about({part})), id, forward, inverse->x,
                           inverse->increasing.is(1));
  }

  [[nodiscard]] MarginalPtr if_sharp(MarginalPtr marginal) const {
    const double tolerance = engine_.accuracy().tolerance(scene_.continuous_dimension());
    return marginal && shortfall(*marginal, tolerance) <= 1 ? marginal : nullptr;
  }

  Engine& engine_;
  const Scene& scene_;
  const Expr& q_;
  std::vector<Expr> leaves_;
};

}  // namespace

MarginalPtr marginal_of_mapped_variable(Engine& engine, const Scene& scene) {
  return Transforms(engine, scene).mapped_variable();
}

MarginalPtr marginal_of_simpler_part(Engine& engine, const Scene& scene) {
  Transforms transforms(engine, scene);
  if (auto marginal = transforms.folded()) return marginal;
  if (auto marginal = transforms.by_completed_square()) return marginal;
  if (auto marginal = transforms.mapped_call()) return marginal;
  return transforms.by_roots();
}

}  // namespace bayes
