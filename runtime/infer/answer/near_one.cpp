#include "runtime/infer/answer/near_one.h"

#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Log odds: one that doubles can still tell from 1, and two that they cannot.
constexpr std::array kLogOdds = {33.0, 40.0, 80.0};

}  // namespace

double error_near_one(const Scene& scene, const Space& space) {
  double error = 0;
  for (const Link& link : scene.links) {
    if (!link.law.is("Beta") || !link.law.is_constant() || link.law.args[1].value() >= 1) continue;
    std::array<double, kLogOdds.size()> values{};
    std::ranges::transform(kLogOdds, values.begin(), [&](double log_odds) {
      return substitute(space.chart().on_axes(scene.targets[0]),
                        [&](VarId id) {
                          const std::size_t axis = space.position_of(id).value();
                          return Expr(id == link.id() ? log_odds : space.chart().axes[axis].centre);
                        })
          .value();
    });
    // A formula that is written in the log odds goes on changing.
    const double jump = std::abs(values[1] - values[0]);
    if (values[1] == values[2] && std::isfinite(jump))
      error += jump * std::exp(link.law.log_sf(1 - 4 * kEpsilon).value());
  }
  return error;
}

}  // namespace bayes
