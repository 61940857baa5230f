// The marginal of one of a space's own unknowns: from the outermost line of a nested rule, or by
// interpolating the logarithms of a lattice's slices, which are far smoother than the slices themselves.

#include <unordered_map>
#include "runtime/infer/marginals/numeric.h"
#include "runtime/quadrature/nested.h"

namespace bayes {
namespace {

class SliceDensity {
 public:
  /// The slices midway between the lattice's own may be null.
  SliceDensity(const Lattice& lattice, std::size_t axis, const Slices* midway, double noise) : noise_(noise) {
    const Slices& slices = lattice.slices[axis];
    const auto add = [&](double index, double mass, double doubt) {
      const double t = lattice.frame.steps[axis] * (slices.first + index);
      places_.push_back(LatticeFrame::stretch(t));
      logs_.push_back(std::log(mass) - LatticeFrame::log_slope(t));
      doubts_.push_back(doubt);
    };
    constexpr double kLeastMass = 1e-200;
    for (std::size_t k = 0; k < slices.masses.size(); ++k) {
      if (!(slices.masses[k] > kLeastMass)) {
        if (places_.empty()) continue;
        break;
      }
      const double doubt = slices.doubts[k] / slices.masses[k];
      if (midway != nullptr && !places_.empty() && midway->masses[k - 1] > kLeastMass)
        add(static_cast<double>(k) - 0.5, midway->masses[k - 1], std::max(doubt, doubts_.back()));
      add(static_cast<double>(k), slices.masses[k], doubt);
    }
  }

  [[nodiscard]] bool is_usable() const { return places_.size() >= 6; }
  [[nodiscard]] double lowest() const { return places_.front(); }
  [[nodiscard]] double highest() const { return places_.back(); }

  [[nodiscard]] std::vector<double> summits() const {
    std::vector<double> found;
    for (std::size_t k = 1; k + 1 < logs_.size(); ++k) {
      if (logs_[k] > logs_[k - 1] && logs_[k] >= logs_[k + 1])
        found.insert(found.end(), &places_[k - 1], &places_[k + 1] + 1);
    }
    return found;
  }

  /// Newton's form, stopped where its next terms are least.
  [[nodiscard]] std::pair<double, double> at(double z) {
    if (z < lowest() || z > highest()) return {-kInf, 0};
    const std::size_t right = std::clamp<std::size_t>(
        std::upper_bound(places_.begin(), places_.end(), z) - places_.begin(), 1, places_.size() - 1);
    const double share = (z - places_[right - 1]) / (places_[right] - places_[right - 1]);
    const double inherited = doubts_[right - 1] * (1 - share) + doubts_[right] * share;
    const auto& [points, differences] = form_before(right);
    const std::size_t count = std::min(kMostPoints, places_.size());
    std::array<double, kMostPoints> terms{};
    double basis = 1;
    for (std::size_t k = 0; k < count; basis *= z - points[k++]) terms[k] = differences[k] * basis;
    std::pair<double, double> best = {terms[0], kInf};
    double value = terms[0] + terms[1];
    for (std::size_t k = 2; k + 2 < count; ++k) {
      value += terms[k];
      const double error = std::abs(terms[k]) / 4 + 2 * (std::abs(terms[k + 1]) + std::abs(terms[k + 2]));
      if (error < best.second) best = {value + terms[k + 1], error};
    }
    return {best.first, std::min(best.second + inherited + noise_, 2.0)};
  }

 private:
  static constexpr std::size_t kMostPoints = 14;
  struct Form {
    std::array<double, kMostPoints> points;
    std::array<double, kMostPoints> differences;
  };

  /// For the gap that ends at a place. It adds the nearer and surer neighbour each time.
  const Form& form_before(std::size_t right) {
    const auto [entry, is_new] = forms_.try_emplace(right);
    Form& form = entry->second;
    if (!is_new) return form;
    const double middle = (places_[right - 1] + places_[right]) / 2;
    const double suspect = 15 * (doubts_[right - 1] + doubts_[right]) + 1e-9;
    std::array<double, kMostPoints> table{};
    for (std::size_t count = 0, left = right; count < std::min(kMostPoints, places_.size()); ++count) {
      const auto cost = [&](std::size_t k) {
        return std::abs(places_[k] - middle) * (doubts_[k] > suspect && count >= 2 ? 3 : 1);
      };
      const std::size_t next =
          left > 0 && (right == places_.size() || cost(left - 1) < cost(right)) ? --left : right++;
      form.points[count] = places_[next];
      table[count] = logs_[next];
      for (std::size_t j = count; j-- > 0;)
        table[j] = (table[j + 1] - table[j]) / (form.points[count] - form.points[j]);
      form.differences[count] = table[0];
    }
    return form;
  }

  std::unordered_map<std::size_t, Form> forms_;
  double noise_;

  std::vector<double> places_;
  std::vector<double> logs_;
  std::vector<double> doubts_;
};

MarginalPtr from_slices(const Space& space, const Lattice& lattice, std::size_t axis, const Slices* midway) {
  SliceDensity slices(lattice, axis, midway, space.noise().error);
  if (!slices.is_usable()) return nullptr;
  const double centre = lattice.frame.centre[axis];
  const double sd = lattice.frame.factor[axis * (lattice.slices.size() + 1)];
  const LineFunction density = [&](std::span<const double> u, double* log_values, double* errors) {
    for (std::size_t i = 0; i < u.size(); ++i)
      std::tie(log_values[i], errors[i]) = slices.at((u[i] - centre) / sd);
  };
  LineJob job{{}, {centre + sd * slices.lowest(), centre + sd * slices.highest()}, 1e-3 * space.tolerance()};
  add_fan(job.seeds, centre, sd, 6, 9);
  for (const double z : slices.summits()) job.seeds.push_back(centre + sd * z);
  job.most_splits = 20;
  job.roughness = 0.3;
  const Slices& own = lattice.slices[axis];
  Profile profile = integrate_line(density, job);
  // The slices add up to 1, which shows whether the interpolant has lost any of them.
  const double lost = std::abs(profile.log_integral.value - std::log(sd * lattice.frame.steps[axis])) -
                      profile.log_integral.error;
  return profile_marginal(std::move(profile), space.chart().scales[axis].value(),
                          std::max({own.doubts.front(), own.doubts.back(), lost}),
                          lattice.nodes.log_integral.dimension);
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
      MarginalPtr marginal = from_slices(space, *space.lattice(refinement), axis,
                                         doubled ? &space.midway_slices(refinement)[axis] : nullptr);
      const double excess = marginal ? shortfall(*marginal, space.tolerance()) : kInf;
      if (excess < best.excess) best = {std::move(marginal), excess};
      if (excess <= 1) return best;
    }
    if (best.excess > 0.7 * before) break;
  }
  return best;
}

SpacePtr with_first(Engine& engine, const Space& space, std::size_t position) {
  Problem reordered = space.problem();
  const auto wanted = reordered.unknowns.begin() + static_cast<std::ptrdiff_t>(position);
  std::rotate(reordered.unknowns.begin(), wanted, wanted + 1);
  if (!reordered.known) reordered.known = space.log_integral();
  return engine.space_of(std::move(reordered));
}

MarginalPtr from_lines(const Space& space) {
  const bool has_profile = space.rule() == Space::Rule::Line || space.rule() == Space::Rule::Nested;
  Profile profile = has_profile
                        ? space.profile()
                        : integrate_nested(space.integrand(), space.peaks(), space.nested_tolerance());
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
