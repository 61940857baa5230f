#include "runtime/infer/space/inner_integral.h"

#include <unordered_map>

#include "runtime/infer/graph/factor.h"
#include "runtime/quadrature/nested.h"
#include "runtime/quadrature/short_sum.h"
#include "stdlib/expr/each_point.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// Placeholders proper come after those for the two limits.
constexpr VarId kLowerId = kPlaceholderIds;
constexpr VarId kUpperId = kPlaceholderIds + 1;
constexpr double kLargestRounding = 1e-10;

}  // namespace

Abstraction::Abstraction(const Expr& formula, std::span<const Expr> bound) {
  std::unordered_map<std::uint64_t, Expr> known;
  const std::function<Expr(const Expr&, bool)> abstract = [&](const Expr& root, bool inside_sum) {
    return rewrite(root, [&](const Expr& node) -> std::optional<Expr> {
      const auto uses = [&](const Expr& leaf) { return depends_on(node, leaf.ids()[0]); };
      const bool is_bound = std::any_of(bound.begin(), bound.end(), uses);
      if (is_bound && node.op() == Op::Sum) return with_args(node, {abstract(node.arg(0), true)});
      if (is_bound || node.op() == Op::Constant) return std::nullopt;
      // The rows inside a sum belong to the formula. Outside one, each row is a separate integral.
      if (inside_sum && node.size() > 1) {
        if (node.op() != Op::Variable) return std::nullopt;
        return substitute(node, [&](VarId id) { return abstract(Expr::variable(id, node.bounds()), false); });
      }
      const auto [entry, fresh] = known.try_emplace(node.hash());
      if (fresh) {
        placeholders.push_back(kUpperId + 1 + static_cast<VarId>(placeholders.size()));
        arguments.push_back(node);
        entry->second = Expr::variable(placeholders.back(), node.bounds());
      }
      return entry->second;
    });
  };
  body = abstract(formula, false);
}

Expr Abstraction::with(std::span<const Expr> values, const Expr& point, const Expr& x) const {
  const auto value_of = [&](VarId id) {
    if (id == point.ids()[0]) return std::optional(x);
    return contains(placeholders, id) ? std::optional(values[id - placeholders[0]]) : std::nullopt;
  };
  return rewrite(body, [&](const Expr& node) -> std::optional<Expr> {
    if (node.op() != Op::Variable) return std::nullopt;
    return node.size() == 1 ? value_of(node.ids()[0]) : substitute(node, value_of);
  });
}

std::vector<Expr> Abstraction::arguments_over(const Expr& leaf) const {
  std::vector<Expr> args = {leaf.bounds().lower, leaf.bounds().upper};
  args.insert(args.end(), arguments.begin(), arguments.end());
  return args;
}

InnerIntegral::InnerIntegral(Abstraction log_formula, std::vector<Unknown> inner, InnerResult result,
                             double tolerance)
    : log_formula_(std::move(log_formula)),
      inner_(std::move(inner)),
      result_(result),
      tolerance_(tolerance) {}

const Integrand& InnerIntegral::integrand(bool has_lower, bool has_upper) const {
  const std::size_t variant = (has_lower ? 1 : 0) + (has_upper ? 2 : 0);
  compiled_[variant]([&] {
    std::vector<Axis> axes = {{kLowerId}, {kUpperId}};
    for (const VarId id : log_formula_.placeholders) axes.push_back({id});
    for (Axis& fixed : axes) fixed.discrete = true;
    Expr log_density = log_formula_.body;
    for (const Unknown& unknown : inner_) {
      const Scale bounds = unknown.discrete()
                               ? Scale{unknown.leaf.bounds().lower, unknown.leaf.bounds().upper}
                               : unknown.scale();
      const bool first = &unknown == inner_.data();
      const Bounds limits = Bounds::open(bounds.lower, bounds.upper);
      const bool shifted = first && (has_lower || has_upper);
      const auto [centre, spread] =
          on_axis(shifted ? Guess{} : unknown.guess, unknown.discrete() ? Scale{} : bounds);
      axes.push_back({unknown.id(), unknown.discrete(), unknown.discrete() ? bounds.lower : -kInf,
                      unknown.discrete() ? bounds.upper : kInf, centre, spread});
      if (unknown.discrete()) continue;
      const Stretched stretched =
          stretch_between(Expr::variable(unknown.id(), Bounds::open(-kInf, kInf)),
                          first && has_lower ? Expr::variable(kLowerId, limits) : Expr(bounds.lower),
                          first && has_upper ? Expr::variable(kUpperId, limits) : Expr(bounds.upper));
      log_density = substitute(log_density, unknown.id(), stretched.x) + stretched.log_slope;
    }
    integrands_[variant].emplace(log_density, std::move(axes));
  });
  return integrands_[variant].value();
}

Profile InnerIntegral::profile(std::span<const double> args) const {
  return integrate_inner(integrand(false, false), args, tolerance_, -kInf, kInf);
}

Estimate InnerIntegral::at(std::span<const double> args) const {
  const Unknown& first = inner_[0];
  // A limit that is only the variable's own bound is left to the variable's own scale.
  const bool has_lower = first.discrete() || args[0] > first.leaf.bounds().lower;
  const bool has_upper = first.discrete() || args[1] < first.leaf.bounds().upper;
  const Scale scale{has_lower ? args[0] : first.scale().lower, has_upper ? args[1] : first.scale().upper};
  if (std::any_of(args.begin(), args.end(), [](double x) { return std::isnan(x); })) return {kNaN};
  if (first.discrete() ? scale.upper < scale.lower : scale.upper <= scale.lower) return {-kInf};
  const Integrand& f = integrand(has_lower && !first.discrete(), has_upper && !first.discrete());
  SumEffort effort{.needs_terms = result_ != InnerResult::LogIntegral};
  // With nothing random in it, the sum is not repeated at every node.
  if (log_formula_.placeholders.empty()) effort.most_terms = LineJob{}.most_terms;
  Profile profile;
  try {
    profile = integrate_inner(f, args, tolerance_, first.discrete() ? std::ceil(scale.lower) : -kInf,
                              first.discrete() ? std::floor(scale.upper) : kInf, effort);
  } catch (const Refusal&) {
    // Searches try absurd outer points. If this one matters, the outer rule's error shows the hole.
    return {kNaN};
  }
  Estimate result = profile.log_integral;
  if (result.error == kUnresolvedError) return {kNaN};
  // A sum that was cut short is no more exact than an integral, and its error must be carried as one's is.
  result.dimension = std::max(noise().dimension, result.error > kLargestRounding ? 1 : 0);
  if (result_ == InnerResult::LogIntegral) return result;
  const auto average = [&](const auto& g) {
    double total = 0;
    for (const Sample& term : profile.terms) total += std::exp(term.log_value - result.value) * g(term.x);
    for (const Panel& panel : profile.panels) {
      for (std::size_t i = 0; i < Panel::kPoints; ++i) {
        const double weight = panel.weight(i) * std::exp(panel.log_values[i] - result.value);
        if (weight > 0) total += weight * g(scale.from_axis(panel.point(i)));
      }
    }
    return total;
  };
  const double mean = average([](double x) { return x; });
  const double variance = average([&](double x) { return (x - mean) * (x - mean); });
  if (result_ == InnerResult::Mean)
    return {mean, 4 * result.error * std::sqrt(variance) + 4 * kEpsilon * std::abs(mean), result.dimension};
  return {variance, 16 * result.error * variance, result.dimension};
}

void InnerIntegral::evaluate(std::span<const double* const> args, std::span<double> out) const {
  if (inner_.size() > 1 || !inner_[0].discrete() || result_ != InnerResult::LogIntegral)
    return Function::evaluate(args, out);
  evaluate_each(args, out, [&](std::span<const double> point) {
    const double lower = std::max(std::ceil(point[0]), inner_[0].leaf.bounds().lower);
    const double upper = std::min(point[1], inner_[0].leaf.bounds().upper);
    const auto total = short_sum(integrand(false, false), point, lower, upper);
    return total ? *total : at(point).value;
  });
}

Bounds InnerIntegral::range() const {
  if (result_ == InnerResult::Mean)
    return Bounds::open(inner_[0].leaf.bounds().lower, inner_[0].leaf.bounds().upper);
  return result_ == InnerResult::Variance ? Bounds::open(0, kInf) : Bounds{-kInf, most_};
}

Estimate InnerIntegral::noise() const {
  const auto continuous =
      std::count_if(inner_.begin(), inner_.end(), [](const Unknown& u) { return !u.discrete(); });
  return {0, continuous > 0 ? tolerance_ : 1e-14, static_cast<int>(continuous)};
}

}  // namespace bayes
