#include "stdlib/distributions/built/unequal_trials.h"

#include <numeric>

#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"
#include "stdlib/expr/each_point.h"
#include "stdlib/expr/kernels/wide.h"

namespace bayes {
namespace {

/// Below this, a product of probabilities would soon be a slow subnormal number.
constexpr double kLeastMass = 1e-300;

BAYES_WIDE void add_trial(const double* before, double* after, std::size_t count, double success,
                          double failure) {
#pragma omp simd
  for (std::size_t k = 0; k < count; ++k) {
    const double mass = before[k + 1] * failure + before[k] * success;
    after[k + 1] = mass < kLeastMass ? 0 : mass;
  }
}

/// Takes the two chances of each trial, then a number of successes.
class LogChance final : public Function {
 public:
  enum class Of : std::uint8_t { Exactly, AtMost, More };

  LogChance(Of of, std::size_t trials) : of_(of), trials_(trials) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    if (std::isnan(args.back())) return {kNaN};
    const double count = std::clamp(std::floor(args.back()), -1.0, static_cast<double>(trials_));
    if (count < 0) return {of_ == Of::More ? 0 : -kInf};
    // The masses of -1, 0, ..., count.
    std::vector<double> masses(static_cast<std::size_t>(count) + 2);
    std::vector<double> next = masses;
    masses[1] = 1;
    double beyond = 0;
    for (std::size_t i = 0; i < 2 * trials_; i += 2) {
      beyond += masses.back() * args[i];
      add_trial(masses.data(), next.data(), masses.size() - 1, args[i], args[i + 1]);
      masses.swap(next);
    }
    const double total = of_ == Of::More      ? beyond
                         : of_ == Of::Exactly ? masses.back()
                                              : std::reduce(masses.begin(), masses.end());
    return {std::min(std::log(total), 0.0), 2 * kEpsilon * static_cast<double>(trials_)};
  }
  void evaluate(std::span<const double* const> args, std::span<double> out) const override {
    evaluate_each(args, out, [this](std::span<const double> point) { return at(point).value; });
  }
  [[nodiscard]] Bounds range() const override { return {-kInf, 0}; }
  [[nodiscard]] double cost() const override { return 100 + 0.1 * static_cast<double>(trials_ * trials_); }

 private:
  Of of_;
  std::size_t trials_;
};

class UnequalTrials final : public Family {
 public:
  std::string_view name() const override { return "UnequalTrials"; }
  bool can_be_written() const override { return false; }
  bool discrete(const Distribution& /*d*/) const override { return true; }
  Support support(const Distribution& d) const override { return {0.0, static_cast<double>(count(d))}; }
  Expr log_pdf(const Distribution& d, const Expr& x) const override {
    return where(both(is_whole(x), less_equal(x, support(d).upper)),
                 log_chance(LogChance::Of::Exactly, d, x));
  }
  Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return log_chance(LogChance::Of::AtMost, d, x);
  }
  Expr log_sf(const Distribution& d, const Expr& x) const override {
    return log_chance(LogChance::Of::More, d, x);
  }
  std::optional<Expr> mean(const Distribution& d) const override {
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < d.args.size(); i += 2) terms.push_back(d.args[i]);
    return add_all(terms);
  }
  std::optional<Expr> variance(const Distribution& d) const override {
    std::vector<Expr> terms;
    for (std::size_t i = 0; i < d.args.size(); i += 2) terms.push_back(d.args[i] * d.args[i + 1]);
    return add_all(terms);
  }

 private:
  static std::size_t count(const Distribution& d) { return d.args.size() / 2; }
  static Expr log_chance(LogChance::Of of, const Distribution& d, const Expr& x) {
    std::vector<Expr> args = d.args;
    args.push_back(x);
    return call(std::make_shared<const LogChance>(of, count(d)), std::move(args));
  }
};

constexpr UnequalTrials kUnequalTrialsFamily;

}  // namespace

Distribution unequal_trials(std::span<const Trial> trials) {
  Distribution total{&kUnequalTrialsFamily, {}};
  for (const auto& [success, failure] : trials) total.args.insert(total.args.end(), {success, failure});
  return total;
}

}  // namespace bayes
