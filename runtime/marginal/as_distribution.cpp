#include "runtime/marginal/as_distribution.h"

#include "stdlib/distributions/family.h"

namespace bayes {
namespace {

enum class Height { Density, Below, Above };

class LogHeight final : public Function {
 public:
  LogHeight(MarginalPtr marginal, Height kind) : marginal_(std::move(marginal)), kind_(kind) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const double x = args[0];
    if (std::isnan(x)) return {kNaN};
    const Estimate height = kind_ == Height::Density ? marginal_->density(x)
                            : kind_ == Height::Below ? marginal_->tails(x).lower
                                                     : marginal_->tails(x).upper;
    return {std::min(std::log(std::max(height.value, 0.0)), range().upper)};
  }

  [[nodiscard]] Bounds range() const override { return {-kInf, kind_ == Height::Density ? kInf : 0}; }

  [[nodiscard]] std::vector<Expr> kinks(std::span<const Expr> args) const override {
    std::vector<Expr> zeros;
    for (const double end : {marginal_->support().lower, marginal_->support().upper}) {
      if (std::isfinite(end)) zeros.push_back(args[0] - end);
    }
    return zeros;
  }

 private:
  MarginalPtr marginal_;
  Height kind_;
};

struct Heights {
  MarginalPtr marginal;
  std::shared_ptr<const Function> density = std::make_shared<LogHeight>(marginal, Height::Density);
  std::shared_ptr<const Function> below = std::make_shared<LogHeight>(marginal, Height::Below);
  std::shared_ptr<const Function> above = std::make_shared<LogHeight>(marginal, Height::Above);
};

class MarginalFamily final : public Family {
 public:
  std::string_view name() const override { return "Marginal"; }
  bool can_be_written() const override { return false; }
  bool discrete(const Distribution& /*d*/) const override { return false; }
  Support support(const Distribution& d) const override {
    const Bounds range = heights(d).marginal->support();
    return {range.lower, range.upper};
  }
  Expr log_pdf(const Distribution& d, const Expr& x) const override { return call(heights(d).density, {x}); }
  Expr log_cdf(const Distribution& d, const Expr& x) const override { return call(heights(d).below, {x}); }
  Expr log_sf(const Distribution& d, const Expr& x) const override { return call(heights(d).above, {x}); }
  Expr quantile(const Distribution& d, const Expr& p) const override {
    if (!p.is_constant()) return Family::quantile(d, p);
    std::vector<double> places;
    for (std::size_t i = 0; i < p.size(); ++i)
      places.push_back(heights(d).marginal->quantile(p.value(i)).value);
    return Expr::column(std::move(places));
  }

 private:
  static const Heights& heights(const Distribution& d) {
    return *static_cast<const Heights*>(d.payload.get());
  }
};

constexpr MarginalFamily kMarginalFamily;

}  // namespace

Distribution as_distribution(MarginalPtr marginal) {
  return {&kMarginalFamily, {}, {}, std::make_shared<const Heights>(Heights{std::move(marginal)})};
}

}  // namespace bayes
