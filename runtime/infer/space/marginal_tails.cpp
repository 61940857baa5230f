#include "runtime/infer/space/marginal_tails.h"

#include <algorithm>
#include <array>

#include "runtime/quadrature/nested.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// In logarithms of the distance. At the longer ones a formula may overflow, or a neck be too narrow for
/// doubles.
constexpr std::array kSteps = {1e4, 32.0, 8.0, 5.0};

/// The two changes in a logarithm over three equal steps.
using Rises = std::array<double, 2>;

class Tail {
 public:
  Tail(const Chart& chart, const Peak& peak, std::size_t axis, double direction, bool is_plain)
      : axes_(chart.axes), direction_(direction), is_plain_(is_plain) {
    for (std::size_t j = 0; j < axes_.size(); ++j) {
      axes_[j].centre = peak.point[j];
      axes_[j].spread = std::sqrt(peak.covariance[j * axes_.size() + j]);
    }
    std::swap(axes_[0], axes_[axis]);
  }

  [[nodiscard]] bool diverges(const Expr& log_density, const Expr& log_weight) const {
    // A prior that cuts the tail off beyond the nearer probes shows in its own terms.
    const Tape prior = own_terms(log_density);
    const double far_slope = slope(prior, kSteps[1]);
    if (!(far_slope > -1e3)) return false;

    const Integrand weighted(log_density + log_weight, axes_);
    for (const double step : kSteps) {
      if (far_slope < slope(prior, step) - 1e-3) return false;
      const Rises whole = marginal_rises(weighted, step);
      if (std::isnan(whole[0] + whole[1])) continue;
      // Only very far out can 1 / distance, which diverges, be told from a slightly steeper power.
      const double least = step == kSteps[0] ? -1.005 * std::log(1.5) : -1e-3;
      if (!(whole[1] > least && whole[1] > whole[0] - 0.05)) return false;
      // A proper density falls. Where it seems not to, the formula has broken down.
      const Rises density = marginal_rises(Integrand(log_density, axes_), step);
      if (density[0] < -1e-3 && density[1] < -1e-3) return true;
    }
    return false;
  }

 private:
  template <class F>
  [[nodiscard]] Rises rises(double step, const F& log_value) const {
    std::array<double, 3> levels{};
    for (std::size_t k = levels.size(); k-- > 0;) {
      const double far = step * static_cast<double>(k + 1);
      levels[k] =
          log_value(axes_[0].centre + direction_ * (is_plain_ ? axes_[0].spread * std::exp(far) : far)) +
          (is_plain_ ? far : 0);
      if (!std::isfinite(levels[k])) return {kNaN, kNaN};
    }
    return {levels[1] - levels[0], levels[2] - levels[1]};
  }

  [[nodiscard]] Tape compiled(const Expr& formula) const { return {{&formula, 1}, {&axes_[0].id, 1}}; }

  [[nodiscard]] double slope(const Tape& formula, double step) const {
    return rises(step, [&](double x) { return formula.run({&x, 1}, 1)[0]; })[1] / step;
  }

  [[nodiscard]] Tape own_terms(const Expr& log_density) const {
    std::vector<Expr> own = terms_of(log_density);
    std::erase_if(own, [&](const Expr& x) {
      return x.node().lowest != axes_[0].id || x.node().highest != axes_[0].id;
    });
    // The terms of a shape are steep, but cancel with others along a ridge. If one does not, the nearest
    // probe sees that.
    const auto takes_as_shape = [&](const Expr& x) {
      return (x.op() == Op::Lgamma || x.op() == Op::LogRising) && depends_on(x, axes_[0].id);
    };
    if (any_node(log_density, takes_as_shape))
      std::erase_if(own, [&](const Expr& x) { return std::abs(slope(compiled(x), kSteps.back())) > 1e3; });
    return compiled(add_all(own));
  }

  [[nodiscard]] Rises marginal_rises(const Integrand& f, double step) const {
    return rises(step, [&](double x) {
      try {
        const Estimate inner = integrate_inner(f, {&x, 1}, 1e-4, -kInf, kInf).log_integral;
        return inner.error < 4e-4 ? inner.value : kNaN;
      } catch (const Refusal&) {
        return kNaN;
      }
    });
  }

  /// The tail's own is first.
  std::vector<Axis> axes_;
  double direction_;
  bool is_plain_;
};

}  // namespace

bool is_plain_axis(const Problem& problem, const Chart& chart, std::size_t axis) {
  const Bounds& bounds = chart.unknowns[axis].bounds();
  return chart.axes[axis].discrete || (bounds.lower == -kInf && bounds.upper == kInf &&
                                       (chart.scales[axis] || problem.unknowns[axis].frame));
}

std::optional<double> divergence_of_marginals(const Problem& problem, const Chart& chart, const Peak& peak,
                                              const Expr& formula) {
  const Expr on_axes = chart.on_axes(formula);
  std::optional<double> total;
  for (const double sign : {1.0, -1.0}) {
    const Expr signed_part = sign * on_axes;
    if (signed_part.bounds().upper < kInf) continue;
    const Expr log_weight = select(less(0.0, signed_part), log(abs(on_axes)), -kInf);
    bool diverges = false;
    for (std::size_t axis = 0; axis < chart.axes.size(); ++axis) {
      for (const double direction : {-1.0, 1.0}) {
        diverges = diverges || (depends_on(on_axes, chart.axes[axis].id) &&
                                Tail(chart, peak, axis, direction, is_plain_axis(problem, chart, axis))
                                    .diverges(chart.log_density, log_weight));
      }
    }
    if (diverges) total = total.value_or(0) + sign * kInf;
  }
  return total;
}

}  // namespace bayes
