#include "stdlib/distributions/vector/vector_family.h"

namespace bayes {
namespace {

class Multinomial final : public VectorFamily {
 public:
  std::string_view name() const override { return "Multinomial"; }
  bool discrete(const Distribution& /*d*/) const override { return true; }
  Support support(const Distribution& d) const override { return {0.0, d.args[0]}; }
  std::size_t joint_size(const Distribution& d) const override { return probs(d).size(); }

  /// Dividing by the total keeps this a distribution even if random probabilities do not add up to 1.
  Expr joint_log_pdf(const Distribution& d, std::span<const Expr> x) const override {
    const Expr& n = d.args[0];
    const Expr total = add_all(probs(d));
    const bool large = is_large(n, total);
    std::vector<Expr> terms = {large ? -log_poisson_term(n, n) : lgamma(n + 1) - n * log(total)};
    std::vector<Expr> faults = {negation(equal(add_all(x), n))};
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Expr& p = probs(d)[i];
      terms.push_back(large ? log_poisson_term(x[i], n * p / total) : weigh(x[i], log(p)) - lgamma(x[i] + 1));
      faults.push_back(negation(both(is_whole(x[i]), less_equal(0.0, x[i]))));
    }
    return where(equal(add_all(faults), 0.0), add_all(terms));
  }

  std::vector<Requirement> requirements(const Distribution& d) const override {
    std::vector<Requirement> all = require_weights("probs", probs(d));
    all.push_back(require("n", Domain::Count, d.args[0]));
    const Expr total = add_all(probs(d));
    if (total.is_constant()) all.push_back({sums_to_one(total), "sum of probs", "must be 1", total});
    return all;
  }

  std::string describe(const Distribution& d) const override {
    return "Multinomial(n=" + show(d.args[0]) + ", probs=" + show(probs(d)) + ")";
  }

 private:
  static std::span<const Expr> probs(const Distribution& d) { return std::span(d.args).subspan(1); }
};

constexpr Multinomial kMultinomialFamily;

Distribution multinomial_from(const BoundArguments& given) {
  std::vector<Expr> args = given.elements("probs");
  if (args.size() < 2)
    given.refuse("the `probs` of Multinomial must be a vector with an element for each outcome");
  if (given.number("n").size() != 1) given.refuse("the `n` of Multinomial must be one number");
  args.insert(args.begin(), given.number("n"));
  return {&kMultinomialFamily, std::move(args)};
}

}  // namespace

extern constinit const CatalogueEntry kMultinomial{
    .name = "Multinomial",
    .group = "vector",
    .parameters = "n, probs",
    .summary = "How many of n independent trials give each of several outcomes.",
    .formula = "n! prod(probs^x / x!)",
    .example = "votes ~ Multinomial(100, [0.5, 0.3, 0.2])",
    .family = &kMultinomialFamily,
    .convert = multinomial_from};

}  // namespace bayes
