// Log-normal effects are normal effects under another name, and the rules for groups serve those far better.

#include "runtime/infer/plan/elimination.h"
#include "stdlib/distributions/catalogue.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/spelling.h"

namespace bayes {
namespace {

/// Log-normal data as normal ones, and the constant by which their densities differ.
void add_on_log_scale(const Factor& factor, Factors& factors) {
  const auto& source = factor.source;
  if (!source || !source->law.is("LogNormal") || !source->value.is_constant() || source->upper ||
      !source->value.bounds().positive())
    return factors.push_back(factor);
  const Expr logs = log(source->value);
  factors.push_back(Factor::of({make("Normal", source->law.args), logs, std::nullopt, source->weight},
                               factor.rows, factor.role));
  factors.push_back(Factor::of(-source->weight * logs, factor.rows));
}

}  // namespace

bool is_used_in_logarithms(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  if (!source.law.is("LogNormal")) return false;
  const std::vector<VarId> ids = variables_of(source.value);
  const auto is_own = [&](const Expr& x) { return x.op() == Op::Variable && depends_on_any(x, ids); };
  bool has_logarithm = false;
  bool has_other = false;
  const auto look_at = [&](const Expr& x) {
    const bool is_logarithm = x.op() == Op::Log && is_own(x.arg(0));
    has_logarithm = has_logarithm || is_logarithm;
    has_other = has_other || is_own(x);
    return !is_logarithm && !has_other && x.node().lowest <= ids.back() && x.node().highest >= ids.front();
  };
  for (std::size_t f = 0; f < factors.size() && !has_other; ++f) {
    if (f != prior) factors[f].for_each_part([&](const Expr& part) { visit(part, look_at); });
  }
  return has_logarithm && !has_other;
}

std::optional<Elimination> take_logarithms(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  if (!source.law.is("LogNormal")) return std::nullopt;
  const std::vector<VarId> ids = variables_of(source.value);
  const auto logarithm = [](VarId id) { return Expr::variable(kDerivedIds + id, Bounds::open(-kInf, kInf)); };
  const auto rewritten = [ids, logarithm](const Expr& x) {
    return substitute(
        x, [&](VarId id) { return contains(ids, id) ? std::optional(exp(logarithm(id))) : std::nullopt; });
  };
  Factors rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    add_on_log_scale(f != prior ? factors[f].map(rewritten)
                                : Factor::of({make("Normal", source.law.args).map(rewritten),
                                              substitute(source.value, logarithm)},
                                             factors[f].rows, Factor::Role::Prior),
                     rest);
  }
  const auto resolve = [rewritten](Scene& scene, std::span<const Expr>) {
    scene.transform(rewritten);
    for (Expr& target : scene.targets) target = with_exponentials_joined(target);
  };
  return Elimination{
      {ids, resolve, "logarithms", "its prior is log-normal, so its logarithms stand in for it"},
      std::move(rest)};
}

}  // namespace bayes
