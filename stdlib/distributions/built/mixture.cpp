#include "stdlib/distributions/built/mixture.h"

#include <fmt/core.h>

#include "stdlib/distributions/arguments.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"

namespace bayes {
namespace {

Expr log_sum_exp(std::span<const Expr> terms) {
  if (terms.size() <= 1) return terms.empty() ? Expr(-kInf) : terms.front();
  const std::size_t half = terms.size() / 2;
  return log_add_exp(log_sum_exp(terms.first(half)), log_sum_exp(terms.subspan(half)));
}

class Mixture final : public Family {
 public:
  std::string_view name() const override { return "Mixture"; }
  bool discrete(const Distribution& d) const override {
    return std::ranges::all_of(d.parts, &Distribution::discrete);
  }
  bool has_atoms(const Distribution& d) const override {
    return std::ranges::any_of(d.parts, &Distribution::has_atoms);
  }

  Support support(const Distribution& d) const override {
    Support all = d.parts.front().support();
    for (const Distribution& part : std::span(d.parts).subspan(1)) {
      all = {min(all.lower, part.support().lower), max(all.upper, part.support().upper)};
    }
    return all;
  }

  Bounds bounds(const Distribution& d) const override {
    Bounds all = d.parts.front().bounds();
    for (const Distribution& part : d.parts) all = hull(all, part.bounds());
    return all;
  }

  /// An atom outweighs any density, so at an atom only the parts that have one there count.
  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    const auto part_log_pdf = [&](const Distribution& part) { return part.log_pdf(x); };
    if (discrete(d) || !has_atoms(d)) return log_average(d, part_log_pdf);
    const auto only = [&](bool atoms) {
      return log_average(d, [&](const Distribution& part) {
        const Expr on_atom = is_on_atom(part, x);
        return where(atoms ? on_atom : negation(on_atom), part.log_pdf(x));
      });
    };
    return select(is_on_atom(d, x), only(true), only(false));
  }

  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return log_average(d, [&](const Distribution& part) { return part.log_cdf(x); });
  }

  Expr log_sf(const Distribution& d, const Expr& x) const override {
    return log_average(d, [&](const Distribution& part) { return part.log_sf(x); });
  }

  Expr log_between(const Distribution& d, const Expr& lower, const Expr& upper) const override {
    return log_average(d, [&](const Distribution& part) { return part.log_between(lower, upper); });
  }

  std::optional<Expr> mean(const Distribution& d) const override { return average(d, &Distribution::mean); }

  std::optional<Expr> variance(const Distribution& d) const override {
    const std::optional<Expr> centre = mean(d);
    if (!centre) return std::nullopt;
    const std::optional<Expr> spread = average(d, [&](const Distribution& part) -> std::optional<Expr> {
      const std::optional<Expr> within = part.variance();
      if (!within) return std::nullopt;
      return *within + square(*part.mean() - *centre);
    });
    if (!spread) return std::nullopt;
    return select(less(abs(*centre), kInf), *spread, abs(*centre));
  }

  std::vector<Expr> points(const Distribution& d) const override {
    std::vector<Expr> all;
    for (const Distribution& part : d.parts) {
      const std::vector<Expr> own = part.family->points(part);
      if (own.empty() && part.has_atoms()) return {};
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  std::vector<Requirement> requirements(const Distribution& d) const override {
    return require_weights("weights", d.args);
  }

  std::string describe(const Distribution& d) const override {
    std::string text = "Mixture(weights=" + show(d.args);
    for (const Distribution& part : d.parts) text += ", " + part.describe();
    return text + ")";
  }

 private:
  static Expr log_average(const Distribution& d, const std::function<Expr(const Distribution&)>& log_term) {
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < d.parts.size(); ++i) {
      if (always(d.args[i], 0)) continue;
      const Expr term = log_term(d.parts[i]);
      const Expr& weight = d.args[i];
      // The branch that an `if` does not take may have invalid arguments.
      if (!term.is(-kInf))
        terms.push_back(weight.bounds().boolean() ? where(weight, term) : log(weight) + term);
    }
    return log_sum_exp(terms) - log(total_weight(d));
  }

  static std::optional<Expr> average(const Distribution& d,
                                     const std::function<std::optional<Expr>(const Distribution&)>& f) {
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < d.parts.size(); ++i) {
      const std::optional<Expr> term = f(d.parts[i]);
      if (!term) return std::nullopt;
      terms.push_back(weigh(d.args[i], *term));
    }
    return add_all(terms) / total_weight(d);
  }
};

constexpr Mixture kMixtureFamily;
constexpr Mixture kMixtureThatKeepsAtoms;

Distribution mixture_from(const BoundArguments& given) {
  Distribution d{&kMixtureFamily, given.elements("weights"), given.distributions("parts")};
  if (d.args.size() != d.parts.size()) {
    given.refuse(fmt::format("Mixture needs one weight for each distribution, but it has {} for {}",
                             d.args.size(), d.parts.size()));
  }
  return d;
}

}  // namespace

Distribution with_atoms_kept(Distribution law) {
  for (Distribution& part : law.parts) part = with_atoms_kept(std::move(part));
  if (law.is("Mixture") && !std::ranges::all_of(law.args, &Expr::is_constant))
    law.family = &kMixtureThatKeepsAtoms;
  return law;
}

Expr total_weight(const Distribution& mixture) {
  const std::vector<Expr>& weights = mixture.args;
  const bool is_a_choice =
      weights.size() == 2 && weights[0].bounds().boolean() && same(negation(weights[0]), weights[1]);
  return is_a_choice ? 1.0 : add_all(weights);
}

Expr is_on_atom(const Distribution& law, const Expr& x) {
  if (!law.has_atoms()) return 0.0;
  if (law.is("Point")) return equal(x, law.args[0]);
  if (law.discrete()) return less(-kInf, law.log_pdf(x));
  if (!law.is("Mixture")) {
    const auto [lower, upper] = law.support();
    return both(both(less_equal(lower, x), less_equal(x, upper)), is_on_atom(law.parts.at(0), x));
  }
  Expr any = 0.0;
  for (std::size_t i = 0; i < law.parts.size(); ++i) {
    const bool may_be_absent = law.family == &kMixtureFamily && law.args[i].is_constant();
    any = either(any, both(may_be_absent ? less(0.0, law.args[i]) : 1.0, is_on_atom(law.parts[i], x)));
  }
  return any;
}

extern constinit const CatalogueEntry kMixture{
    .name = "Mixture",
    .group = "built",
    .parameters = "weights, parts...",
    .summary = "A draw from one of several distributions, picked with the given weights.",
    .formula = "sum(weights[i] * f_i(x)) / sum(weights)",
    .example = "theta ~ Mixture([0.8, 0.2], Beta(10, 10), Beta(1, 1))",
    .family = &kMixtureFamily,
    .convert = mixture_from};

}  // namespace bayes
