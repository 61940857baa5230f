#include "runtime/repeat/axis.h"

#include <array>

#include "runtime/question/graph.h"
#include "stdlib/math/roots.h"

namespace bayes {
namespace {

/// A support this short is taken whole, so that a tiny probability keeps its digits.
constexpr double kShortSupport = 300;
constexpr double kMostValues = 200'000;
constexpr double kLeastMass = std::numeric_limits<double>::min();

/// One vector formula gives them all; folding it at the peak, with errors, tells how accurate it is.
std::vector<Estimate> closed_masses(const Distribution& distribution, const std::vector<double>& values) {
  const Expr logs = distribution.log_pdf(Expr::column(values));
  std::size_t peak = 0;
  for (std::size_t i = 0; i < values.size(); ++i) peak = logs.value(i) > logs.value(peak) ? i : peak;
  const double error_at_peak = distribution.log_pdf(values[peak]).estimate().error;
  std::vector<Estimate> masses(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Estimate log_mass = logs.estimate(i);
    const double rounding = std::isfinite(log_mass.value) ? 4 * kEpsilon * std::abs(log_mass.value) : 0;
    masses[i] =
        exp(Estimate{log_mass.value, std::max(log_mass.error, error_at_peak + rounding), log_mass.dimension});
    // What can occur must keep some weight, in case the quantity is infinite there.
    if (masses[i].value == 0 && std::isfinite(log_mass.value)) masses[i] = {kLeastMass, kLeastMass};
  }
  return masses;
}

/// Lists the whole numbers between the two tails of this size.
bool fill_trimmed(DataAxis& axis, const Marginal& marginal, const Bounds& support, double tail) {
  const double middle = marginal.quantile(0.5).value;
  const double first = first_integer([&](double x) { return marginal.tails(x).lower.value > tail; }, middle,
                                     std::max(support.lower, middle - kMostValues), middle);
  const double last = first_integer([&](double x) { return marginal.tails(x).upper.value <= tail; }, middle,
                                    middle, std::min(support.upper, middle + kMostValues));
  if (last - first >= kMostValues) return false;
  for (double x = first; x <= last; ++x) axis.values.push_back(x);
  const Estimate omitted = marginal.tails(first - 1).lower + marginal.tails(last).upper;
  const double ends = (first > support.lower ? marginal.probability(first).value : 0) +
                      (last < support.upper ? marginal.probability(last).value : 0);
  axis.omitted = omitted.value + omitted.error;
  axis.omitted_if_growing = axis.omitted + ends * (last - first);
  return true;
}

/// Drops the values that cannot occur, where a statistic has no answer to be monotone in.
void drop_impossible(DataAxis& axis) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < axis.values.size(); ++i) {
    if (axis.masses[i].value == 0) continue;
    axis.values[kept] = axis.values[i];
    axis.masses[kept++] = axis.masses[i];
  }
  axis.values.resize(kept);
  axis.masses.resize(kept);
}

/// `with_ends` keeps the least and the greatest value however unlikely they are.
std::optional<DataAxis> axis_of(const Posterior& generator, VarId id, bool with_ends) {
  const Model& model = generator.model();
  const Distribution own = model.distribution_of(id);
  const bool plain = own.is_constant() && own.joint_size() == 0 && model.assumptions.empty() &&
                     model.observations.empty() && model.events.empty();
  MarginalPtr marginal = plain ? nullptr : generator.marginal(leaf_of(model, id));
  const Bounds support = plain ? own.bounds() : marginal->support();
  const bool whole = support.integer && support.upper - support.lower <= kShortSupport;
  if (plain && !whole) marginal = closed_marginal(own);
  DataAxis axis{id};
  if (!support.integer) {
    for (const Atom& atom : marginal->atoms()) {
      axis.values.push_back(atom.value);
      axis.masses.push_back(atom.probability);
    }
    return axis;
  }
  for (double x = support.lower; whole && x <= support.upper; ++x) axis.values.push_back(x);
  if (!whole && !fill_trimmed(axis, *marginal, support, 1e-16) &&
      !fill_trimmed(axis, *marginal, support, 1e-10))
    return std::nullopt;
  const bool adds_first = with_ends && std::isfinite(support.lower) && support.lower < axis.values.front();
  const bool adds_last = with_ends && std::isfinite(support.upper) && support.upper > axis.values.back();
  if (adds_first) axis.values.insert(axis.values.begin(), support.lower);
  if (adds_last) axis.values.push_back(support.upper);
  if (const std::optional<Distribution> closed = plain ? own : marginal->closed_form()) {
    axis.masses = closed_masses(*closed, axis.values);
  } else {
    for (const double x : axis.values) axis.masses.push_back(marginal->probability(x));
  }
  return axis;
}

}  // namespace

std::optional<Axes> axes_of(const Posterior& generator, std::span<const VarId> data,
                            std::span<const Expr> quantities) {
  // Any more would make far too many data sets, even with two values each.
  constexpr std::size_t kMostAxes = 40;
  if (data.size() > kMostAxes) return std::nullopt;
  // At an end, a quantity such as 1 / x may be infinite.
  const bool with_ends = std::ranges::any_of(quantities, [](const Expr& x) { return !x.bounds().bounded(); });
  Axes axes;
  for (const VarId id : data) {
    auto axis = axis_of(generator, id, with_ends);
    if (!axis) return std::nullopt;
    drop_impossible(*axis);
    axes.push_back(std::move(*axis));
  }
  return axes;
}

double greatest_size(const Expr& x) {
  return std::max(std::abs(x.bounds().lower), std::abs(x.bounds().upper));
}

Estimate with_omitted(Total total, const Expr& quantity, const Axes& axes) {
  const double bound = greatest_size(quantity);
  for (const DataAxis& axis : axes) {
    if (axis.omitted == 0 || !std::isfinite(total.sum.value)) continue;
    total.sum.error += std::min(axis.omitted * bound, axis.omitted_if_growing * std::max(total.largest, 1.0));
  }
  return total.sum;
}

double count_sets(std::span<const DataAxis> axes) {
  double count = 1;
  for (const DataAxis& axis : axes) count *= static_cast<double>(axis.values.size());
  return count;
}

Estimate locate(std::span<const DataAxis> axes, std::size_t number, std::vector<double>& values) {
  Estimate mass{1};
  for (const DataAxis& axis : axes) {
    values.push_back(axis.values[number % axis.values.size()]);
    mass = mass * axis.masses[number % axis.values.size()];
    number /= axis.values.size();
  }
  return mass;
}

bool are_independent(const Model& model, const std::vector<VarId>& data) {
  if (!model.observations.empty() || !model.events.empty()) {
    return std::ranges::all_of(
        data, [&](VarId id) { return connected(model, data, std::array{leaf_of(model, id)}).size() == 1; });
  }
  std::size_t separate = 0;
  for (const VarId id : data) separate += with_ancestors(model, {id}).size();
  return data.size() < 2 || (model.assumptions.empty() && separate == with_ancestors(model, data).size());
}

}  // namespace bayes
