#include "stdlib/distributions/arguments.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"

namespace bayes {
namespace {

class Point final : public Family {
 public:
  std::string_view name() const override { return "Point"; }
  bool discrete(const Distribution& /*d*/) const override { return true; }
  Support support(const Distribution& d) const override { return {d.args[0], d.args[0]}; }
  Bounds bounds(const Distribution& d) const override { return d.args[0].bounds(); }
  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    return where(equal(x, d.args[0]), 0.0);
  }
  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return where(less_equal(d.args[0], x), 0.0);
  }
  Expr log_sf(const Distribution& d, const Expr& x) const override { return where(less(x, d.args[0]), 0.0); }
  Expr log_between(const Distribution& d, const Expr& lower, const Expr& upper) const override {
    return log_sf(d, lower) + log_cdf(d, upper);
  }
  Expr quantile(const Distribution& d, const Expr& /*p*/) const override { return d.args[0]; }
  std::optional<Expr> mean(const Distribution& d) const override { return d.args[0]; }
  std::optional<Expr> variance(const Distribution& /*d*/) const override { return 0.0; }
  std::vector<Expr> points(const Distribution& d) const override { return d.args; }
  std::vector<Requirement> requirements(const Distribution& d) const override {
    return {require("value", Domain::Real, d.args[0])};
  }
  std::string describe(const Distribution& d) const override {
    return "Point(value=" + show(d.args[0]) + ")";
  }
};

constexpr Point kPointFamily;

}  // namespace

extern constinit const CatalogueEntry kPoint{
    .name = "Point",
    .group = "built",
    .parameters = "value",
    .summary = "Certainty of one value. In a Mixture it makes a point null, a spike or extra zeros.",
    .formula = "1 at the value",
    .example = "theta ~ Mixture([0.5, 0.5], Point(0.5), Beta(1, 1))",
    .family = &kPointFamily};

}  // namespace bayes
