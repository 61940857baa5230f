#pragma once

// Makes a Family out of a plain struct of formulas. The struct's data members are the stored arguments, in
// order, and it has these functions, which may assume that x is inside the support:
//
//   support()  log_pdf(x)  mean()  variance()
//   log_cdf(x) and log_sf(x) where they are elementary, or else standardised()
//   optionally quantile(p), log_between(lower, upper), peak() and requirement()
//   optionally `static constexpr bool kOpenBelow`, if log_pdf has no value at the lower end

#include "stdlib/distributions/arguments.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"
#include "stdlib/distributions/standard.h"

namespace bayes {

/// A struct's functions behind pointers, null for those that it lacks.
struct Formulas {
  using Args = std::span<const Expr>;
  Support (*support)(Args) = nullptr;
  Expr (*log_pdf)(Args, const Expr&) = nullptr;
  Expr (*mean)(Args) = nullptr;
  Expr (*variance)(Args) = nullptr;
  Expr (*log_cdf)(Args, const Expr&) = nullptr;
  Expr (*log_sf)(Args, const Expr&) = nullptr;
  Standardised (*standardised)(Args) = nullptr;
  Expr (*quantile)(Args, const Expr&) = nullptr;
  Expr (*log_between)(Args, const Expr&, const Expr&) = nullptr;
  Expr (*peak)(Args) = nullptr;
  Requirement (*requirement)(Args) = nullptr;
  bool open_below = false;
};

template <class F>
F with_arguments(Formulas::Args args) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) { return F{args[kIndex]...}; }
  (std::make_index_sequence<sizeof(F) / sizeof(Expr)>());
}

template <class F>
constexpr Formulas formulas_of() {
  using Args = Formulas::Args;
  Formulas f{.support = [](Args a) { return with_arguments<F>(a).support(); },
             .log_pdf = [](Args a, const Expr& x) { return with_arguments<F>(a).log_pdf(x); },
             .mean = [](Args a) { return with_arguments<F>(a).mean(); },
             .variance = [](Args a) { return with_arguments<F>(a).variance(); }};
  if constexpr (requires { &F::standardised; }) {
    f.standardised = [](Args a) { return with_arguments<F>(a).standardised(); };
  } else {
    f.log_cdf = [](Args a, const Expr& x) { return with_arguments<F>(a).log_cdf(x); };
    f.log_sf = [](Args a, const Expr& x) { return with_arguments<F>(a).log_sf(x); };
  }
  if constexpr (requires { &F::quantile; }) {
    f.quantile = [](Args a, const Expr& p) { return with_arguments<F>(a).quantile(p); };
  }
  if constexpr (requires { &F::log_between; }) {
    f.log_between = [](Args a, const Expr& x, const Expr& y) {
      return with_arguments<F>(a).log_between(x, y);
    };
  }
  if constexpr (requires { &F::peak; }) f.peak = [](Args a) { return with_arguments<F>(a).peak(); };
  if constexpr (requires { &F::requirement; })
    f.requirement = [](Args a) { return with_arguments<F>(a).requirement(); };
  if constexpr (requires { F::kOpenBelow; }) f.open_below = F::kOpenBelow;
  return f;
}

/// A family of the "discrete" or "continuous" group, together with its catalogue entry.
class ScalarFamily final : public Family {
 public:
  static constexpr std::size_t kMaxParameters = 3;
  using Domains = std::array<Domain, kMaxParameters>;

  constexpr ScalarFamily(const Formulas& formulas, const Domains& domains, const CatalogueEntry& description)
      : entry(description),
        formulas_(formulas),
        domains_(domains),
        discrete_(description.group == "discrete") {
    entry.family = this;
  }

  [[nodiscard]] Domain domain(std::size_t parameter) const { return domains_[parameter]; }

  [[nodiscard]] std::string_view name() const override { return entry.name; }
  [[nodiscard]] bool discrete(const Distribution& /*d*/) const override { return discrete_; }
  [[nodiscard]] Support support(const Distribution& d) const override { return formulas_.support(d.args); }
  [[nodiscard]] std::vector<Requirement> requirements(const Distribution& d) const override;
  [[nodiscard]] Expr log_pdf(const Distribution& d, const Expr& x) const override;
  [[nodiscard]] Expr log_cdf(const Distribution& d, const Expr& x) const override;
  [[nodiscard]] Expr log_sf(const Distribution& d, const Expr& x) const override;
  [[nodiscard]] Expr log_between(const Distribution& d, const Expr& lower, const Expr& upper) const override;
  [[nodiscard]] Expr quantile(const Distribution& d, const Expr& p) const override;
  [[nodiscard]] std::optional<Expr> mean(const Distribution& d) const override;
  [[nodiscard]] std::optional<Expr> variance(const Distribution& d) const override;
  [[nodiscard]] std::optional<Expr> peak(const Distribution& d) const override;
  [[nodiscard]] std::string describe(const Distribution& d) const override;

  CatalogueEntry entry;

 private:
  [[nodiscard]] Expr step_of(const Expr& x) const;
  [[nodiscard]] Expr log_tail(const Distribution& d, const Expr& x, bool upper) const;

  Formulas formulas_;
  Domains domains_;
  bool discrete_;
};

}  // namespace bayes
