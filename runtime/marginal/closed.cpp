// The Marginal of a distribution with known arguments.

#include "runtime/marginal/marginal.h"
#include "stdlib/distributions/family.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

class ClosedMarginal final : public Marginal {
 public:
  explicit ClosedMarginal(const Distribution& d) : d_(d), law_(d.family->law(d)), support_(d.bounds()) {}

  Tails tails(double x) const override {
    const LogTails logs = law_->log_tails(x);
    return {exp(logs.lower), exp(logs.upper)};
  }

  Estimate density(double x) const override {
    if (d_.discrete()) return {};
    return height(probability(x).value > 0 ? std::nextafter(x, kInf) : x);
  }

  Estimate probability(double x) const override {
    if (d_.discrete()) return height(x);
    return d_.has_atoms() ? Marginal::probability(x) : Estimate{};
  }

  std::vector<Atom> atoms() const override {
    if (support_.integer || !d_.has_atoms()) return {};
    std::vector<double> places;
    for (const Expr& point : d_.family->points(d_)) places.push_back(point.value());
    if (places.empty()) {
      throw Refusal("a truncated mixture of counts and other values is beyond reach",
                    "truncate each of its parts instead");
    }
    sort_distinct(places);
    std::vector<Atom> all;
    for (const double x : places) {
      if (x >= support_.lower && x <= support_.upper) all.push_back({x, height(x)});
    }
    return all;
  }

  std::vector<double> landmarks() const override {
    std::vector<double> points = Marginal::landmarks();
    if (const std::optional<Estimate> top = peak()) points.push_back(top->value);
    for (const Distribution& part : d_.parts) {
      std::ranges::copy_if(closed_marginal(part)->landmarks(), std::back_inserter(points),
                           [&](double x) { return x > support_.lower && x < support_.upper; });
    }
    sort_distinct(points);
    return points;
  }

  std::optional<Estimate> peak() const override {
    const std::optional<Expr> top = d_.family->peak(d_);
    if (!top || std::isnan(top->value())) return std::nullopt;
    return top->estimate();
  }

  Estimate quantile(double p) const override {
    const bool has_own = d_.parts.empty() && !d_.payload && !d_.has_atoms();
    return has_own && p > 0 && p < 1 ? d_.quantile(p).estimate() : Marginal::quantile(p);
  }

  Bounds support() const override { return support_; }
  bool has_density() const override { return !d_.discrete(); }
  double guess_quantile(double p) const override { return law_->guess_quantile(p); }
  std::optional<Distribution> closed_form() const override {
    return d_.family->can_be_written() ? std::optional(d_) : std::nullopt;
  }

 private:
  Estimate height(double x) const { return exp(d_.log_pdf(x).estimate()); }

  Distribution d_;
  std::unique_ptr<Law> law_;
  Bounds support_;
};

std::vector<Estimate> normalised(std::span<const Expr> weights) {
  const Estimate total = add_all(weights).estimate();
  std::vector<Estimate> shares;
  for (const Expr& weight : weights) shares.push_back(weight.estimate() / total);
  return shares;
}

}  // namespace

MarginalPtr closed_marginal(const Distribution& d) {
  if (d.is("Mixture")) {
    std::vector<MarginalPtr> parts;
    std::ranges::transform(d.parts, std::back_inserter(parts), closed_marginal);
    return mixed_marginal(normalised(d.args), std::move(parts), d);
  }
  if (d.is("Categorical")) {
    const std::vector<Expr> values = d.family->points(d);
    std::vector<Atom> atoms;
    for (const Estimate& share : normalised(std::span(d.args).first(values.size()))) {
      atoms.push_back({values[atoms.size()].value(), share});
    }
    return mixed_marginal({{1}}, {atomic_marginal(std::move(atoms))}, d);
  }
  return std::make_shared<ClosedMarginal>(d);
}

}  // namespace bayes
