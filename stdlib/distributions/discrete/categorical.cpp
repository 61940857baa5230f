#include <fmt/core.h>

#include <map>
#include <numeric>

#include "stdlib/distributions/arguments.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"

namespace bayes {
namespace {

class Categorical final : public Family {
 public:
  std::string_view name() const override { return "Categorical"; }
  bool discrete(const Distribution& /*d*/) const override { return true; }

  Support support(const Distribution& d) const override { return {bounds(d).lower, bounds(d).upper}; }

  Bounds bounds(const Distribution& d) const override {
    Bounds all = values(d).front().bounds();
    for (const Expr& value : values(d)) all = hull(all, value.bounds());
    return all;
  }

  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    std::vector<Expr> hits;
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < weights(d).size(); ++i) {
      hits.push_back(equal(x, values(d)[i]));
      terms.push_back(weigh(hits.back(), log(weights(d)[i])));
    }
    const Bounds all = bounds(d);
    const bool no_gaps = all.integer && all.upper - all.lower + 1 == static_cast<double>(hits.size());
    const Expr listed = no_gaps ? both(is_whole(x), both(less_equal(all.lower, x), less_equal(x, all.upper)))
                                : less(0.0, add_all(hits));
    return where(listed, add_all(terms) - log(add_all(weights(d))));
  }

  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return log(average(d, [&](const Expr& value) { return less_equal(value, x); }));
  }

  Expr log_sf(const Distribution& d, const Expr& x) const override {
    return log(average(d, [&](const Expr& value) { return less(x, value); }));
  }

  Expr log_between(const Distribution& d, const Expr& lower, const Expr& upper) const override {
    return log(
        average(d, [&](const Expr& value) { return both(less(lower, value), less_equal(value, upper)); }));
  }

  std::optional<Expr> mean(const Distribution& d) const override {
    return average(d, [](const Expr& value) { return value; });
  }

  std::optional<Expr> variance(const Distribution& d) const override {
    const Expr centre = *mean(d);
    return average(d, [&](const Expr& value) { return square(value - centre); });
  }

  std::vector<Expr> points(const Distribution& d) const override {
    return {values(d).begin(), values(d).end()};
  }

  std::vector<Requirement> requirements(const Distribution& d) const override {
    return require_weights("weights", weights(d));
  }

  std::string describe(const Distribution& d) const override {
    double position = 0;
    const bool counted =
        std::ranges::all_of(values(d), [&](const Expr& value) { return value.is(++position); });
    return fmt::format("Categorical(weights={}{})", show(weights(d)),
                       counted ? "" : ", values=" + show(values(d)));
  }

 private:
  static std::span<const Expr> weights(const Distribution& d) {
    return std::span(d.args).first(d.args.size() / 2);
  }
  static std::span<const Expr> values(const Distribution& d) {
    return std::span(d.args).last(d.args.size() / 2);
  }

  static Expr average(const Distribution& d, const std::function<Expr(const Expr&)>& f) {
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < weights(d).size(); ++i) terms.push_back(f(values(d)[i]) * weights(d)[i]);
    return add_all(terms) / add_all(weights(d));
  }
};

constexpr Categorical kCategoricalFamily;

/// A value that is listed twice gets the sum of its weights.
Distribution categorical_from(const BoundArguments& given) {
  const std::vector<Expr> weights = given.elements("weights");
  std::vector<double> values(weights.size());
  std::iota(values.begin(), values.end(), 1.0);
  if (given.has("values")) values = given.constants("values");
  if (values.size() != weights.size()) {
    given.refuse(fmt::format("Categorical has {} weights but {} values", weights.size(), values.size()));
  }
  std::vector<Expr> args;
  std::vector<Expr> distinct;
  std::map<double, std::size_t> places;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [place, is_new] = places.emplace(values[i], args.size());
    if (is_new) {
      args.push_back(weights[i]);
      distinct.emplace_back(values[i]);
    } else {
      args[place->second] = args[place->second] + weights[i];
    }
  }
  args.insert(args.end(), distinct.begin(), distinct.end());
  return {&kCategoricalFamily, std::move(args)};
}

}  // namespace

extern constinit const CatalogueEntry kCategorical{
    .name = "Categorical",
    .group = "discrete",
    .parameters = "weights, values?",
    .summary = "One of several outcomes: 1..k, the labels of the weights, or the given values.",
    .formula = "weights[i] / sum(weights) for the ith outcome",
    .example = R"(door ~ Categorical(["left": 1, "middle": 1, "right": 2]))",
    .family = &kCategoricalFamily,
    .convert = categorical_from};

}  // namespace bayes
