#include "stdlib/distributions/built/extreme.h"

#include "stdlib/distributions/family.h"

namespace bayes {
namespace {

/// Each argument is the number of draws from one of its parts.
class Extreme final : public Family {
 public:
  constexpr explicit Extreme(bool is_greatest) : is_greatest_(is_greatest) {}

  std::string_view name() const override { return is_greatest_ ? "Greatest" : "Least"; }
  bool can_be_written() const override { return false; }
  bool discrete(const Distribution& /*d*/) const override { return false; }
  Support support(const Distribution& d) const override {
    const auto extreme = is_greatest_ ? max : min;
    Support all = d.parts[0].support();
    for (const Distribution& part : std::span(d.parts).subspan(1))
      all = {extreme(all.lower, part.support().lower), extreme(all.upper, part.support().upper)};
    return all;
  }
  bool keeps_tail(const Distribution& /*d*/, double side) const override {
    return is_greatest_ == (side > 0);
  }

  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    Expr total;
    for (std::size_t j = 0; j < d.parts.size(); ++j) {
      Distribution others = d;
      others.args[j] = d.args[j] - 1.0;
      const Expr own = log(d.args[j]) + log_all_inside(others, x) + d.parts[j].log_pdf(x);
      total = j == 0 ? own : log_add_exp(total, own);
    }
    return total;
  }
  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return is_greatest_ ? log_all_inside(d, x) : log1mexp(log_all_inside(d, x));
  }
  Expr log_sf(const Distribution& d, const Expr& x) const override {
    return is_greatest_ ? log1mexp(log_all_inside(d, x)) : log_all_inside(d, x);
  }
  Expr quantile(const Distribution& d, const Expr& p) const override {
    // Near 1, the share for each draw would lose the digits of its complement.
    return is_greatest_ || d.parts.size() > 1 ? Family::quantile(d, p)
                                              : d.parts[0].quantile(-expm1(log1m(p) / d.args[0]));
  }

 private:
  /// That no draw is more extreme than x.
  [[nodiscard]] Expr log_all_inside(const Distribution& d, const Expr& x) const {
    Expr total = 0.0;
    for (std::size_t j = 0; j < d.parts.size(); ++j) {
      if (!d.args[j].is(0))
        total = total + d.args[j] * (is_greatest_ ? d.parts[j].log_cdf(x) : d.parts[j].log_sf(x));
    }
    return total;
  }

  bool is_greatest_;
};

constexpr Extreme kGreatestFamily(true);
constexpr Extreme kLeastFamily(false);

}  // namespace

Distribution extreme_of(std::span<const Distribution> draws, bool is_greatest) {
  Distribution extreme{is_greatest ? &kGreatestFamily : &kLeastFamily, {}};
  for (const Distribution& draw : draws) {
    const std::size_t j =
        std::ranges::find(extreme.parts, draw.hash(), &Distribution::hash) - extreme.parts.begin();
    if (j == extreme.parts.size()) extreme.parts.push_back(draw);
    extreme.args.resize(extreme.parts.size());
    extreme.args[j] = extreme.args[j] + 1.0;
  }
  return extreme;
}

}  // namespace bayes
