#include "stdlib/distributions/vector/vector_family.h"

namespace bayes {
namespace {

class Dirichlet final : public VectorFamily {
 public:
  std::string_view name() const override { return "Dirichlet"; }
  bool discrete(const Distribution& /*d*/) const override { return false; }
  Support support(const Distribution& /*d*/) const override { return {0.0, 1.0}; }
  std::size_t joint_size(const Distribution& d) const override { return d.args.size(); }

  Expr joint_log_pdf(const Distribution& d, std::span<const Expr> x) const override {
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < x.size(); ++i) {
      terms.push_back(where(less_equal(0.0, x[i]), weigh(d.args[i] - 1, log(x[i]))) - lgamma(d.args[i]));
    }
    terms.push_back(lgamma(add_all(d.args)));
    const Expr total = add_all(x);
    return total.is_constant() ? where(sums_to_one(total), add_all(terms)) : add_all(terms);
  }

  std::vector<Requirement> requirements(const Distribution& d) const override {
    std::vector<Requirement> all;
    for (const Expr& alpha : d.args) all.push_back(require("alpha", Domain::Positive, alpha));
    return all;
  }

  std::string describe(const Distribution& d) const override {
    return "Dirichlet(alpha=" + show(d.args) + ")";
  }
};

constexpr Dirichlet kDirichletFamily;

Distribution dirichlet_from(const BoundArguments& given) {
  std::vector<Expr> alpha = given.elements("alpha");
  if (alpha.size() < 2)
    given.refuse("the `alpha` of Dirichlet must be a vector with an element for each share");
  return {&kDirichletFamily, std::move(alpha)};
}

}  // namespace

extern constinit const CatalogueEntry kDirichlet{
    .name = "Dirichlet",
    .group = "vector",
    .parameters = "alpha",
    .summary = "Shares that add up to 1, as if alpha[i] of each kind had been seen.",
    .formula = "Gamma(sum(alpha)) prod(x^(alpha - 1) / Gamma(alpha))",
    .example = "share ~ Dirichlet([1, 1, 1])",
    .family = &kDirichletFamily,
    .convert = dirichlet_from};

}  // namespace bayes
