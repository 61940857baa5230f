#include "stdlib/distributions/built/convolution.h"

#include <numeric>

#include "stdlib/distributions/family.h"
#include "stdlib/distributions/likely_counts.h"
#include "stdlib/expr/kernels/wide.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/once.h"

namespace bayes {
namespace {

/// The product of two such probabilities is still a normal double.
constexpr double kLogCut = -340;
constexpr double kMostProducts = 2e9;

struct Masses {
  double first = 0;
  std::vector<double> values = {1};
  /// Relative, beyond the rounding of a logarithm.
  double error = 0;
  /// The probability of the values that were cut off.
  double lost = 0;

  void trim() {
    const double cut = std::exp(kLogCut);
    const auto is_kept = [cut](double mass) { return mass >= cut; };
    lost += cut * static_cast<double>(values.size());
    values.erase(std::find_if(values.rbegin(), values.rend(), is_kept).base(), values.end());
    const auto begin = std::ranges::find_if(values, is_kept);
    first += static_cast<double>(begin - values.begin());
    values.erase(values.begin(), begin);
  }
};

std::optional<Masses> masses_of(const SignedCount& count, double mean) {
  const Distribution& law = count.law;
  auto points = likely_counts(law, mean, kLogCut);
  if (!points) return std::nullopt;
  const double first = points->front();
  const Expr chances = exp(law.log_pdf(Expr::column(*points)));
  Masses masses{count.is_subtracted ? -points->back() : first, std::move(*points)};
  for (std::size_t i = 0; i < masses.values.size(); ++i) masses.values[i] = chances.value(i);
  const auto peak = std::ranges::max_element(masses.values) - masses.values.begin();
  masses.error = law.log_pdf(first + static_cast<double>(peak)).estimate().error;
  if (count.is_subtracted) std::ranges::reverse(masses.values);
  masses.trim();
  return masses;
}

BAYES_WIDE void add_multiple(double* total, const double* values, std::size_t count, double factor) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) total[i] += factor * values[i];
}

Masses convolve(const Masses& a, const Masses& b) {
  const double rounding = kEpsilon * (2 + std::sqrt(static_cast<double>(b.values.size())));
  Masses total{a.first + b.first, std::vector<double>(a.values.size() + b.values.size() - 1),
               a.error + b.error + rounding, a.lost + b.lost};
  for (std::size_t j = 0; j < b.values.size(); ++j)
    add_multiple(&total.values[j], a.values.data(), a.values.size(), b.values[j]);
  total.trim();
  return total;
}

/// The logarithm of a tabulated probability at a whole number, with a value for each side beyond the table.
class Lookup final : public Function {
 public:
  Lookup(Masses table, double before, double after) : table_(std::move(table)), beyond_{before, after} {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const double place = std::floor(args[0]) - table_.first;
    if (std::isnan(place)) return {kNaN};
    const double chance = place < 0 ? beyond_[0]
                          : place >= static_cast<double>(table_.values.size())
                              ? beyond_[1]
                              : table_.values[static_cast<std::size_t>(place)];
    // What was cut off lies between nothing and twice this.
    const double middle = chance + table_.lost / 2;
    const double value = std::min(std::log(middle), 0.0);
    return {value, table_.error - 4 * kEpsilon * value + std::log1p(table_.lost / middle)};
  }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }
  [[nodiscard]] double cost() const override { return 20; }

 private:
  Masses table_;
  std::array<double, 2> beyond_;
};

struct Tables {
  Support kept;
  std::shared_ptr<const Function> mass;
  std::shared_ptr<const Function> below;
  std::shared_ptr<const Function> above;
};

Tables tabulated(const Masses& masses) {
  Masses below = masses;
  Masses above = masses;
  long double from_left = 0;
  long double from_right = 0;
  for (std::size_t i = 0, back = masses.values.size(); back-- > 0; ++i) {
    below.values[i] = static_cast<double>(from_left += masses.values[i]);
    above.values[back] = static_cast<double>(from_right);
    from_right += masses.values[back];
  }
  return {{masses.first, masses.first + static_cast<double>(masses.values.size() - 1)},
          std::make_shared<Lookup>(masses, 0, 0),
          std::make_shared<Lookup>(std::move(below), 0, 1),
          std::make_shared<Lookup>(std::move(above), 1, 0)};
}

class Total {
 public:
  /// A question about its moments needs none.
  const Tables& tables() const {
    has_tables_(
        [this] { tables_ = tabulated(std::accumulate(terms.begin(), terms.end(), Masses{}, convolve)); });
    return tables_;
  }

  std::vector<Masses> terms;
  Support support;
  Expr mean;
  Expr variance;

 private:
  mutable Once has_tables_;
  mutable Tables tables_;
};

class Convolution final : public Family {
 public:
  std::string_view name() const override { return "Convolution"; }
  bool can_be_written() const override { return false; }
  bool discrete(const Distribution& /*d*/) const override { return true; }
  Support support(const Distribution& d) const override { return total(d).support; }
  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    // A sum must find an end to the values, but a single one beyond the table gets its error.
    const auto& [first, last] = x.is_constant() ? total(d).support : total(d).tables().kept;
    const Expr is_inside = both(equal(floor(x), x), both(less_equal(first, x), less_equal(x, last)));
    return select(is_inside, call(total(d).tables().mass, {x}), -kInf);
  }
  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return select(less(x, total(d).support.lower), -kInf, call(total(d).tables().below, {x}));
  }
  Expr log_sf(const Distribution& d, const Expr& x) const override {
    return select(less(x, total(d).support.upper), call(total(d).tables().above, {x}), -kInf);
  }
  std::optional<Expr> mean(const Distribution& d) const override { return total(d).mean; }
  std::optional<Expr> variance(const Distribution& d) const override { return total(d).variance; }

 private:
  static const Total& total(const Distribution& d) { return *static_cast<const Total*>(d.payload.get()); }
};

constexpr Convolution kConvolutionFamily;

}  // namespace

std::optional<Distribution> convolved_counts(std::span<const SignedCount> counts) {
  auto total = std::make_shared<Total>();
  double width = 1;
  double products = 0;
  for (const SignedCount& count : counts) {
    checkpoint();
    const Distribution& law = count.law;
    const auto mean = law.parts.empty() && !law.payload ? law.mean() : std::nullopt;
    const auto variance = mean ? law.variance() : std::nullopt;
    if (!mean || !variance || !std::isfinite(variance->value()) || mean->estimate().dimension > 0)
      return std::nullopt;
    auto masses = masses_of(count, mean->value());
    if (!masses) return std::nullopt;
    const auto own_width = static_cast<double>(masses->values.size());
    products += width * own_width;
    if (products > kMostProducts) return std::nullopt;
    width = std::hypot(width, own_width);
    total->terms.push_back(std::move(*masses));
    const auto [lower, upper] = law.support();
    Support& ends = total->support;
    ends = count.is_subtracted ? Support{ends.lower - upper, ends.upper - lower}
                               : Support{ends.lower + lower, ends.upper + upper};
    total->mean = count.is_subtracted ? total->mean - *mean : total->mean + *mean;
    total->variance = total->variance + *variance;
  }
  return Distribution{&kConvolutionFamily, {}, {}, std::move(total)};
}

}  // namespace bayes
