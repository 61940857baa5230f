// Every continuous family of two parameters has one that moves all its quantiles the same way. For each value
// of the other, that one is solved to fit the first quantile; the other is then solved to fit the second.

#include <fmt/core.h>

#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/roots.h"

namespace bayes {
namespace {

/// A zero of a monotone function, sought on both sides of 0 out to the limit. NaN if there is none.
double solve_outwards(const RealFunction& f, double limit) {
  const double at_zero = f(0);
  if (at_zero == 0) return 0;
  std::array<std::pair<double, double>, 2> reached = {{{0, at_zero}, {0, at_zero}}};
  for (double distance = 1; distance <= limit; distance *= distance < 1e3 ? 2 : 1e3) {
    for (auto& [x, value] : reached) {
      const double next = &x == &reached[0].first ? distance : -distance;
      const double next_value = f(next);
      if ((value < 0 && next_value >= 0) || (value > 0 && next_value <= 0)) {
        return find_root(f,
                         x < next ? Bracket{x, next, value, next_value} : Bracket{next, x, next_value, value},
                         limit < 1e3 ? kEpsilon : 0)
            .root();
      }
      x = next;
      value = next_value;
    }
  }
  return kNaN;
}

class Matcher {
 public:
  Matcher(const ScalarFamily& family, std::vector<double> probs, std::vector<double> quantiles)
      : family_(family), probs_(std::move(probs)), quantiles_(std::move(quantiles)), values_(probs_.size()) {}

  /// The parameters with their errors; NaN if none fit.
  std::vector<Estimate> solve() {
    if (values_.size() == 1) {
      fit(0, [&] { return miss(0).value; });
      return {{values_[0], doubt(0) / std::abs(slope(0, 0))}};
    }
    const std::size_t mover = family_.domain(0) == Domain::Real || family_.name() == "Pareto" ? 0 : 1;
    const auto fit_first = [&] { fit(mover, [&] { return miss(0).value; }); };
    fit(1 - mover, [&] { return fit_first(), miss(1).value; });
    fit_first();
    const double determinant = std::abs(slope(0, 0) * slope(1, 1) - slope(0, 1) * slope(1, 0));
    const auto error = [&](std::size_t other) {
      return (std::abs(slope(1, other)) * doubt(0) + std::abs(slope(0, other)) * doubt(1)) / determinant;
    };
    return {{values_[0], error(1)}, {values_[1], error(0)}};
  }

 private:
  [[nodiscard]] Estimate miss(std::size_t i) const {
    const Distribution d{&family_, {values_.begin(), values_.end()}};
    return d.quantile(probs_[i]).estimate() - Estimate{quantiles_[i]};
  }

  [[nodiscard]] double doubt(std::size_t i) const { return std::abs(miss(i).value) + miss(i).error; }

  double slope(std::size_t i, std::size_t parameter) {
    const double kept = values_[parameter];
    const bool is_real = family_.domain(parameter) == Domain::Real;
    const double step = 1e-6 * (std::abs(kept) + (is_real ? std::abs(values_.back()) : 0));
    const double before = miss(i).value;
    values_[parameter] += step;
    const double after = miss(i).value;
    values_[parameter] = kept;
    return (after - before) / step;
  }

  void fit(std::size_t parameter, const std::function<double()>& residual) {
    const bool is_real = family_.domain(parameter) == Domain::Real;
    const auto set = [&](double u) { values_[parameter] = is_real ? u : std::exp(u); };
    set(solve_outwards([&](double u) { return set(u), residual(); }, is_real ? 1e300 : 256));
  }

  const ScalarFamily& family_;
  std::vector<double> probs_;
  std::vector<double> quantiles_;
  std::vector<double> values_;
};

const ScalarFamily& matched_family(const BoundArguments& given) {
  const CatalogueEntry* entry = given["family"].family;
  if (entry == nullptr) given.refuse("Matching needs the bare name of a family first, such as Beta");
  if (entry->group != "continuous" || parameter_slots(*entry).size() > 2) {
    given.refuse(fmt::format("Matching fits a continuous family of one or two parameters, which {} is not",
                             entry->name));
  }
  return dynamic_cast<const ScalarFamily&>(*entry->family);
}

Distribution matching_from(const BoundArguments& given) {
  const ScalarFamily& family = matched_family(given);
  const std::vector<double> probs = given.constants("probs");
  const std::vector<double> quantiles = given.constants("quantiles");
  const std::size_t count = parameter_slots(family.entry).size();
  if (probs.size() != count || quantiles.size() != count) {
    given.refuse(
        fmt::format("Matching needs {0} of probs and {0} of quantiles to fix a {1}", count, family.name()));
  }
  if (!std::ranges::all_of(probs, [](double p) { return p > 0 && p < 1; })) {
    given.refuse("the `probs` of Matching must be above 0 and below 1");
  }
  if (count == 2 && !((probs[1] - probs[0]) * (quantiles[1] - quantiles[0]) > 0)) {
    given.refuse("Matching needs the larger quantile to go with the larger probability");
  }
  Distribution d{&family, {}};
  for (const Estimate& parameter : Matcher(family, probs, quantiles).solve()) {
    if (!(parameter.error <= 1e-6 * (1 + std::abs(parameter.value)))) {
      throw Refusal(fmt::format("no {} distribution has these quantiles", family.name()),
                    "check that they lie inside the range of its values, or try another family");
    }
    d.args.emplace_back(parameter);
  }
  return d;
}

}  // namespace

extern constinit const CatalogueEntry kMatching{
    .name = "Matching",
    .group = "built",
    .parameters = "family, probs, quantiles",
    .summary = "The member of a continuous family that has the given quantiles, one for each parameter.",
    .formula = "cdf(quantiles[i]) = probs[i]",
    .example = "theta ~ Matching(Beta, probs=[0.05, 0.95], quantiles=[0.1, 0.4])",
    .convert = matching_from};

}  // namespace bayes
