#include "stdlib/distributions/arguments.h"
#include "stdlib/distributions/built/faint_window.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"

namespace bayes {
namespace {

class Truncated final : public Family {
 public:
  std::string_view name() const override { return "Truncated"; }
  bool discrete(const Distribution& d) const override { return base(d).discrete(); }
  bool has_atoms(const Distribution& d) const override { return base(d).has_atoms(); }

  Support support(const Distribution& d) const override {
    const Support whole = base(d).support();
    if (base(d).bounds().integer)
      return {max(whole.lower, excluded(d) + 1), min(whole.upper, floor(upper(d)))};
    return {max(whole.lower, lower(d)), min(whole.upper, upper(d))};
  }

  Bounds bounds(const Distribution& d) const override {
    const Support ends = support(d);
    const Bounds range{ends.lower.bounds().lower, ends.upper.bounds().upper};
    if (base(d).bounds().integer) return Bounds::whole(range.lower, range.upper);
    return has_atoms(d) ? range : Bounds::open(range.lower, range.upper);
  }

  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    return where(both(less_equal(lower(d), x), less_equal(x, upper(d))), base(d).log_pdf(x) - log_kept(d));
  }

  Expr log_cdf(const Distribution& d, const Expr& x) const override { return log_between(d, -kInf, x); }
  Expr log_sf(const Distribution& d, const Expr& x) const override { return log_between(d, x, kInf); }

  Expr log_between(const Distribution& d, const Expr& from, const Expr& to) const override {
    return log_faint_window(base(d), max(from, excluded(d)), min(to, upper(d))) - log_kept(d);
  }

  std::optional<Expr> peak(const Distribution& d) const override {
    const std::optional<Expr> whole = base(d).family->peak(base(d));
    if (!whole || !whole->is_constant() || std::isnan(whole->value())) return std::nullopt;
    return min(max(*whole, lower(d)), upper(d));
  }

  bool keeps_tail(const Distribution& d, double side) const override {
    return (side > 0 ? upper(d) : lower(d)).is(side * kInf);
  }

  std::vector<Expr> points(const Distribution& d) const override { return base(d).family->points(base(d)); }

  std::vector<Requirement> requirements(const Distribution& d) const override {
    std::vector<Requirement> all = {{has_atoms(d) ? less_equal(lower(d), upper(d)) : less(lower(d), upper(d)),
                                     "upper", "must be above lower", upper(d)}};
    if (d.is_constant()) {
      const Expr kept = log_kept(d);
      all.push_back(
          {less(-kInf, kept), "probability between lower and upper", "must be positive", exp(kept)});
    }
    return all;
  }

  std::string describe(const Distribution& d) const override {
    return "Truncated(" + base(d).describe() + (lower(d).is(-kInf) ? "" : ", lower=" + show(lower(d))) +
           (upper(d).is(kInf) ? "" : ", upper=" + show(upper(d))) + ")";
  }

 private:
  static const Distribution& base(const Distribution& d) { return d.parts[0]; }
  static const Expr& lower(const Distribution& d) { return d.args[0]; }
  static const Expr& upper(const Distribution& d) { return d.args[1]; }
  static Expr log_kept(const Distribution& d) { return log_faint_window(base(d), excluded(d), upper(d)); }

  /// The greatest point that is cut off, since an atom at the lower bound itself is kept.
  static Expr excluded(const Distribution& d) {
    const Expr& bound = lower(d);
    if (!base(d).has_atoms() || bound.is(-kInf)) return bound;
    if (base(d).bounds().integer) return -floor(-bound) - 1;
    return just_below(bound);
  }
};

constexpr Truncated kTruncatedFamily;

Distribution truncated_from(const BoundArguments& given) {
  if (!given.has("lower") && !given.has("upper"))
    given.refuse("Truncated needs a `lower` or an `upper` bound");
  return {
      &kTruncatedFamily,
      {given.has("lower") ? given.number("lower") : -kInf, given.has("upper") ? given.number("upper") : kInf},
      given.distributions("distribution")};
}

}  // namespace

extern constinit const CatalogueEntry kTruncated{
    .name = "Truncated",
    .group = "built",
    .parameters = "distribution, lower?, upper?",
    .summary = "A distribution kept to a range, bounds included, and scaled up to a total of 1.",
    .formula = "f(x) / P(lower <= X <= upper) for lower <= x <= upper",
    .example = "rate ~ Truncated(Normal(3, 2), lower=0)",
    .family = &kTruncatedFamily,
    .convert = truncated_from};

}  // namespace bayes
