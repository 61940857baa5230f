// The marginal of one of a space's own unknowns: from the outermost line of a nested rule, or by
// interpolating the logarithms of a lattice's slices, which are far smoother than the slices themselves.

#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/intervals.h"
#include "runtime/quadrature/log_interpolant.h"
#include "runtime/quadrature/nested.h"

namespace bayes {
namespace {

/// Before the axis is stretched. The slices midway between the lattice's own
/// may be null.
std::vector<LogInterpolant::Knot> knots_of(const Lattice& lattice, std::size_t axis, const Slices* midway) {
  constexpr double kLeastMass = 1e-200;
  const Slices& slices = lattice.slices[axis];
  std::vector<LogInterpolant::Knot> knots;
  const auto add = [&](double index, double mass, double doubt) {
    knots.push_back({lattice.frame.steps[axis] * (slices.first + index), std::log(mass), doubt});
  };
  for (std::size_t k = 0; k < slices.totals.size(); ++k) {
    if (!(slices.totals[k] > kLeastMass)) {
      if (knots.empty()) continue;
      break;
    }
    const double doubt = lattice.doubted_slices[axis].totals[k] / slices.totals[k];
    if (midway != nullptr && !knots.empty() && midway->totals[k - 1] > kLeastMass)
      add(static_cast<double>(k) - 0.5, midway->totals[k - 1], std::max(doubt, knots.back().doubt));
    add(static_cast<double>(k), slices.totals[k], doubt);
  }
  return knots;
}

MarginalPtr from_slices(const Space& space, const Lattice& lattice, std::size_t axis, const Slices* midway) {
  std::vector<LogInterpolant::Knot> knots = knots_of(lattice, axis, midway);
  if (knots.size() < LogInterpolant::kLeastKnots) return nullptr;
  const double sd = lattice.frame.factor[axis * (lattice.slices.size() + 1)];
  Profile profile =
      LogInterpolant(std::move(knots), lattice.frame.centre[axis], sd, lattice.frame.stretches[axis])
          .integral(1e-3 * space.tolerance(), space.noise().error);
  // The slices add up to 1, which shows whether the interpolant has lost any of them.
  const double lost = std::abs(profile.log_integral.value - std::log(sd * lattice.frame.steps[axis])) -
                      profile.log_integral.error;
  const std::vector<double>& doubts = lattice.doubted_slices[axis].totals;
  return profile_marginal(std::move(profile), space.chart().scales[axis].value(),
                          std::max({doubts.front(), doubts.back(), lost}), lattice.log_integral.dimension);
}

struct Attempt {
  MarginalPtr marginal;
  /// Its shortfall.
  double excess = kInf;
};

/// The first that meets the tolerance, or else the best.
Attempt from_lattices(const Space& space, std::size_t axis) {
  Attempt best;
  for (int refinement = 0; space.lattice(refinement) != nullptr; ++refinement) {
    const double before = best.excess;
    for (const bool doubled : {false, true}) {
      const Lattice& lattice = *space.lattice(refinement);
      const Slices midway = doubled ? midway_slices(space.integrand(), lattice, axis) : Slices{};
      MarginalPtr marginal = from_slices(space, lattice, axis, doubled ? &midway : nullptr);
      const double excess = marginal ? shortfall(*marginal, space.tolerance()) : kInf;
      if (excess < best.excess) best = {std::move(marginal), excess};
      if (excess <= 1) return best;
    }
    // A lattice's error is mostly that of the one before it, so a near miss may be mended only by the next.
    const bool is_near = space.chart().axes.size() == kMostLatticeAxes && best.excess < 100;
    if (best.excess > 0.7 * before && !is_near) break;
  }
  return best;
}

SpacePtr with_first(Engine& engine, const Space& space, std::size_t position) {
  Problem reordered = space.problem();
  const auto wanted = reordered.unknowns.begin() + static_cast<std::ptrdiff_t>(position);
  std::rotate(reordered.unknowns.begin(), wanted, wanted + 1);
  reordered.unknowns[0].frame.reset();
  if (!reordered.known) reordered.known = space.log_integral();
  return engine.space_of(std::move(reordered));
}

MarginalPtr from_lines(const Space& space) {
  const bool has_profile = space.rule() == Space::Rule::Line || space.rule() == Space::Rule::Nested;
  Profile profile = has_profile ? space.profile()
                                : integrate_nested(space.integrand(), space.peaks(), space.nested_tolerance(),
                                                   space.accuracy().most_work);
  const Estimate total = space.problem().known.value_or(space.log_integral());
  const double unexplained =
      std::abs(profile.log_integral.value - total.value) - profile.log_integral.error - total.error;
  const double noise = has_profile && unexplained > 0 ? 0 : space.noise().error;
  for (Panel& panel : profile.panels) panel.inherited += noise * panel.mass;
  const int dimension = std::max(profile.log_integral.dimension, space.noise().dimension);
  return profile_marginal(std::move(profile), space.chart().scales[0].value(), std::max(unexplained, 0.0),
                          dimension);
}

}  // namespace

MarginalPtr unknown_marginal(Engine& engine, const SpacePtr& space, std::size_t position) {
  if (position == 0 && !space->chart().scales[0])
    return unknown_marginal(engine, with_first(engine, *space, 0), 0);
  const bool on_lattice = space->rule() == Space::Rule::Lattice && space->chart().axes.size() > 1;
  const bool is_sliced = on_lattice && space->chart().scales[position] && !space->lattice(0)->frame.sheared;
  const auto [sliced, excess] =
      on_lattice && (position == 0 || is_sliced) ? from_lattices(*space, position) : Attempt{};
  if (excess <= 1) return sliced;
  try {
    MarginalPtr other = position == 0 ? from_lines(*space)
                                      : unknown_marginal(engine, with_first(engine, *space, position), 0);
    return sliced && !(shortfall(*other, space->tolerance()) < excess) ? sliced : other;
  } catch (const Refusal&) {
    if (!sliced) throw;
    return sliced;
  }
}

}  // namespace bayes
