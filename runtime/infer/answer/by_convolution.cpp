#include "runtime/infer/answer/by_convolution.h"

#include <utility>

#include "runtime/infer/marginals/numeric.h"
#include "runtime/quadrature/line.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// Writes each normal link that others only shift as its mean plus a link of its own.
Scene with_shifts_outside(Scene scene) {
  for (Link& link : scene.links) {
    if (!link.law.is("Normal") || link.law.args[0].is_constant() || !link.law.args[1].is_constant()) continue;
    scene.replace(link.id(), std::exchange(link.law.args[0], 0.0) + link.leaf);
  }
  return scene;
}

}  // namespace

std::optional<Estimate> chance_by_convolution(const Scene& scene, Accuracy accuracy) {
  const Expr& g = scene.targets[0];
  if (scene.links.size() < kMostLatticeAxes || !is_order(g)) return std::nullopt;
  const auto [quantity, limit, is_above] = as_limited(g);
  const MarginalPtr marginal = convolved_marginal(scene.about({quantity}), accuracy);
  if (!marginal) return std::nullopt;
  const Tails tails = marginal->tails(limit.value());
  const Estimate chance = is_above ? tails.upper : tails.lower;
  const double allowed = accuracy.tolerance(scene.links.size()) * std::min(chance.value, 0.5);
  return chance.error < allowed && chance.dimension > 0 ? std::optional(chance) : std::nullopt;
}

std::optional<Estimate> excess_by_convolution(const Scene& whole, Accuracy accuracy) {
  if (const Expr& size = whole.targets[0]; whole.links.size() >= 3 && size.op() == Op::Abs) {
    const auto above = excess_by_convolution(whole.about({max(size.arg(0), 0.0)}), accuracy);
    const auto below =
        above ? excess_by_convolution(whole.about({min(size.arg(0), 0.0)}), accuracy) : std::nullopt;
    return above && below ? std::optional(*above - *below) : std::nullopt;
  }
  if (whole.links.size() < 3 || clipped_at_zero(whole.targets[0]) == nullptr) return std::nullopt;
  const Scene scene = with_shifts_outside(whole);
  const Expr& g = scene.targets[0];
  const Expr* gain = clipped_at_zero(g);
  if (gain == nullptr) return std::nullopt;
  // A product may owe its mean to a tail that the grid does not reach.
  const auto is_linear = [&](const Link& link) {
    const auto line = affine_in(*gain, link.id());
    const auto variance = line && line->slope.is_constant() ? link.law.variance() : std::nullopt;
    return variance && variance->is_constant() && std::isfinite(variance->value());
  };
  const MarginalPtr marginal = std::ranges::all_of(scene.links, is_linear)
                                   ? convolved_marginal(scene.about({*gain}), accuracy)
                                   : nullptr;
  if (!marginal) return std::nullopt;
  const double sign = g.op() == Op::Max ? 1 : -1;
  LineJob job{{}, {0}, 1e-9};
  for (const double place : marginal->landmarks()) job.seeds.push_back(sign * place);
  const auto [nearest, farthest] = std::ranges::minmax(job.seeds);
  const LineFunction log_moment = [&](std::span<const double> x, double* log_values, double* errors) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Estimate density = x[i] > 0 ? marginal->density(sign * x[i]) : Estimate{};
      log_values[i] = density.value > 0 ? std::log(x[i] * density.value) : -kInf;
      errors[i] = density.value > 0 ? std::min(density.error / density.value, 1.0) : 0;
    }
  };
  Estimate excess = exp(integrate_line(log_moment, job).log_integral);
  const Tails beyond = marginal->tails(sign * farthest);
  excess.error += (sign > 0 ? beyond.upper : beyond.lower).error * (farthest - nearest);
  excess.dimension = static_cast<int>(scene.links.size());
  const bool is_good =
      excess.value > 0 && excess.error <= accuracy.tolerance(scene.links.size()) * excess.value;
  return is_good ? std::optional(Estimate{sign} * excess) : std::nullopt;
}

}  // namespace bayes
