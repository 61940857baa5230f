#include "stdlib/distributions/built/extreme.h"

#include "stdlib/distributions/family.h"

namespace bayes {
namespace {

/// Its argument is the count, and its part the distribution of each draw.
class Extreme final : public Family {
 public:
  constexpr explicit Extreme(bool is_greatest) : is_greatest_(is_greatest) {}

  std::string_view name() const override { return is_greatest_ ? "Greatest" : "Least"; }
  bool can_be_written() const override { return false; }
  bool discrete(const Distribution& /*d*/) const override { return false; }
  Support support(const Distribution& d) const override { return d.parts[0].support(); }
  Bounds bounds(const Distribution& d) const override { return d.parts[0].bounds(); }
  bool keeps_tail(const Distribution& /*d*/, double side) const override {
    return is_greatest_ == (side > 0);
  }

  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    return log(d.args[0]) + (d.args[0] - 1.0) * log_inside(d, x) + d.parts[0].log_pdf(x);
  }
  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return is_greatest_ ? log_all_inside(d, x) : log1mexp(log_all_inside(d, x));
  }
  Expr log_sf(const Distribution& d, const Expr& x) const override {
    return is_greatest_ ? log1mexp(log_all_inside(d, x)) : log_all_inside(d, x);
  }
  Expr quantile(const Distribution& d, const Expr& p) const override {
    // Near 1, the share for each draw would lose the digits of its complement.
    return is_greatest_ ? Family::quantile(d, p) : d.parts[0].quantile(-expm1(log1m(p) / d.args[0]));
  }

 private:
  /// That one draw is no more extreme than x.
  [[nodiscard]] Expr log_inside(const Distribution& d, const Expr& x) const {
    return is_greatest_ ? d.parts[0].log_cdf(x) : d.parts[0].log_sf(x);
  }
  [[nodiscard]] Expr log_all_inside(const Distribution& d, const Expr& x) const {
    return d.args[0] * log_inside(d, x);
  }

  bool is_greatest_;
};

constexpr Extreme kGreatestFamily(true);
constexpr Extreme kLeastFamily(false);

}  // namespace

Distribution extreme_of(const Distribution& each, std::size_t count, bool is_greatest) {
  return {is_greatest ? &kGreatestFamily : &kLeastFamily, {static_cast<double>(count)}, {each}};
}

}  // namespace bayes
