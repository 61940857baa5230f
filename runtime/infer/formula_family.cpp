#include "runtime/infer/formula_family.h"

#include <utility>
#include "runtime/infer/memo.h"
#include "stdlib/conjugate/disguise.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/each_point.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// Each observation's normaliser adds its error, so this is far below any tolerance.
constexpr double kNormaliserTolerance = 1e-12;

class FormulaFamily final : public Family {
 public:
  [[nodiscard]] std::string_view name() const override { return "Formula"; }
  [[nodiscard]] bool discrete(const Distribution& d) const override {
    return parts(d).point.bounds().integer;
  }
  [[nodiscard]] Support support(const Distribution& d) const override { return {d.args[0], d.args[1]}; }
  [[nodiscard]] std::string describe(const Distribution& d) const override {
    return std::string(parts(d).name);
  }

  [[nodiscard]] Expr log_pdf(const Distribution& d, const Expr& x) const override {
    Expr inside = both(less_equal(d.args[0], x), less_equal(x, d.args[1]));
    if (discrete(d)) inside = both(inside, equal(floor(x), x));
    return select(inside,
                  parts(d).log_formula.with(std::span(d.args).subspan(2), parts(d).point, x) -
                      call(parts(d).log_total, d.args),
                  -kInf);
  }
  [[nodiscard]] Expr log_cdf(const Distribution& d, const Expr& x) const override {
    return log_between(d, -kInf, x);
  }
  [[nodiscard]] Expr log_sf(const Distribution& d, const Expr& x) const override {
    return log_between(d, x, kInf);
  }
  [[nodiscard]] Expr log_between(const Distribution& d, const Expr& lower, const Expr& upper) const override {
    std::vector<Expr> args = d.args;
    args[0] = max(args[0], discrete(d) ? floor(lower) + 1.0 : lower);
    args[1] = min(args[1], upper);
    return call(parts(d).log_mass, std::move(args)) - call(parts(d).log_total, d.args);
  }
  [[nodiscard]] std::optional<Expr> mean(const Distribution& d) const override {
    return moment(d, parts(d).mean);
  }
  [[nodiscard]] std::optional<Expr> variance(const Distribution& d) const override {
    return moment(d, parts(d).variance);
  }

 private:
  static const FormulaParts& parts(const Distribution& d) {
    return *static_cast<const FormulaParts*>(d.payload.get());
  }
  static std::optional<Expr> moment(const Distribution& d, const std::shared_ptr<const Function>& function) {
    return function ? std::optional(call(function, d.args)) : std::nullopt;
  }
};

constexpr FormulaFamily kFormulaFamily;

/// Takes the distribution's arguments, then the point.
class TabulatedCdf final : public Function {
 public:
  explicit TabulatedCdf(std::shared_ptr<const InnerIntegral> integral) : integral_(std::move(integral)) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    return {below(*table(args.first(args.size() - 1)), args.back()), noise().error, 1};
  }
  [[nodiscard]] Bounds range() const override { return {0, 1}; }
  [[nodiscard]] double cost() const override { return 60; }
  [[nodiscard]] Estimate noise() const override { return integral_->noise(); }

  void evaluate(std::span<const double* const> args, std::span<double> out) const override {
    std::vector<double> point(args.size() - 1);
    std::shared_ptr<const Table> current;
    for (std::size_t i = 0; i < out.size(); ++i) {
      if (move_to(point, args, i)) current = table(point);
      out[i] = below(*current, args.back()[i]);
    }
  }

 private:
  struct Table {
    std::vector<Panel> panels;
    /// For each panel, the probability before it, and what turns its own numbers into probabilities.
    std::vector<std::array<double, 2>> shares;
  };

  [[nodiscard]] std::shared_ptr<const Table> table(std::span<const double> args) const {
    std::uint64_t key = 0;
    for (const double x : args) key = mix(key, bits(x));
    return tables_.get(key, [&] {
      Profile profile = integral_->profile(args);
      Table made{std::move(profile.panels), {}};
      double before = 0;
      for (const Panel& panel : made.panels) {
        const double unit = std::exp(panel.log_scale - profile.log_integral.value);
        made.shares.push_back({std::exchange(before, before + unit * panel.mass), unit});
      }
      return std::make_shared<const Table>(std::move(made));
    });
  }

  [[nodiscard]] double below(const Table& table, double x) const {
    if (table.panels.empty()) return kNaN;
    const double u = integral_->scale().to_axis(x);
    const auto panel = std::ranges::lower_bound(table.panels, u, {}, &Panel::upper);
    if (panel == table.panels.end()) return 1;
    const auto [before, unit] = table.shares[panel - table.panels.begin()];
    return std::clamp(u > panel->lower ? before + unit * panel->mass_below(u) : before, 0.0, 1.0);
  }

  std::shared_ptr<const InnerIntegral> integral_;
  mutable Memo<std::shared_ptr<const Table>> tables_{64};
};

/// With random arguments, the values at which the formula is no density simply have no likelihood.
void check(const Distribution& d, const FormulaParts& parts, const Expr& formula) {
  const std::string name(parts.name);
  if (d.is_constant()) {
    const Expr totals = call(parts.log_total, d.args);
    for (const double total : totals.values()) {
      if (total == kInf)
        throw Refusal("this " + name + " has an infinite total, and priors must be proper",
                      "Give it finite bounds, or a formula that falls faster.");
      if (!(total > -kInf)) throw Refusal("this " + name + " is nowhere positive between its bounds");
    }
  }
  if (!d.is_constant() || d.size() > 1) return;
  std::vector<double> grid;
  const Scale scale{d.args[0].value(), d.args[1].value()};
  for (int step = -80; step <= 80; ++step) {
    const double x = scale.from_axis(2 * std::sinh(step / 20.0));
    grid.push_back(d.discrete() ? std::clamp(std::round(x), scale.lower, scale.upper) : x);
  }
  const Expr values = substitute(formula, parts.point.ids()[0], Expr::column(std::move(grid)));
  if (std::any_of(values.values().begin(), values.values().end(),
                  [](double value) { return value < -1e-12; })) {
    throw Refusal("this " + name + " is negative between its bounds",
                  "Narrow the bounds, or write max(..., 0).");
  }
}

}  // namespace

Distribution formula_distribution(FormulaParts parts, std::vector<Expr> args) {
  return {&kFormulaFamily, std::move(args), {}, std::make_shared<const FormulaParts>(std::move(parts))};
}

Distribution formula_distribution(const Expr& formula, VarId point, const Expr& lower, const Expr& upper,
                                  bool discrete) {
  const double least = lower.bounds().lower;
  const double most = upper.bounds().upper;
  const Expr leaf = Expr::variable(
      point, discrete ? Bounds::whole(std::ceil(least), std::floor(most)) : Bounds::open(least, most));
  const Expr bounded = substitute(formula, point, leaf);
  const Abstraction abstraction(log(bounded), {&leaf, 1});
  const auto integral = std::make_shared<InnerIntegral>(abstraction, std::vector<Unknown>{{leaf, {}}},
                                                        InnerResult::LogIntegral, kNormaliserTolerance);
  std::vector<Expr> args = {lower, upper};
  args.insert(args.end(), abstraction.arguments.begin(), abstraction.arguments.end());
  const FormulaParts parts{discrete ? "Mass" : "Density", leaf, abstraction, integral, integral};
  Distribution d = formula_distribution(parts, std::move(args));
  check(d, parts, bounded);
  // Fixed arguments are normalised only once, and a formula that may be negative has no logarithm.
  if (d.is_constant() || bounded.bounds().lower < 0) return d;
  return family_behind(log(bounded), leaf, {lower, upper}).value_or(d);
}

std::optional<Expr> tabulated_probability(const Distribution& d, const Expr& lower, const Expr& upper) {
  if (d.family != &kFormulaFamily || d.discrete() || !d.args[0].is_constant() || !d.args[1].is_constant())
    return std::nullopt;
  const auto cdf =
      std::make_shared<const TabulatedCdf>(static_cast<const FormulaParts*>(d.payload.get())->log_mass);
  const auto below = [&](const Expr& x) {
    std::vector<Expr> args = d.args;
    args.push_back(x);
    return x.is(-kInf) ? Expr(0.0) : x.is(kInf) ? Expr(1.0) : call(cdf, std::move(args));
  };
  return below(upper) - below(lower);
}

bool has_costly_tails(const Distribution& d) {
  return d.family == &kFormulaFamily || std::any_of(d.parts.begin(), d.parts.end(), has_costly_tails);
}

}  // namespace bayes
