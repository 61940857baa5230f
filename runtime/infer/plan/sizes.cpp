// A prior made by folding, as in abs(r), has two mirrored peaks and a corner. Its size alone has neither.

#include "runtime/infer/plan/elimination.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// The distribution of the size of a variable that is symmetric about 0.
std::optional<Distribution> half_of(const Distribution& law) {
  if (!is_located(law) || law.is("Gumbel") || !law.args.rbegin()[1].is(0)) return std::nullopt;
  return law.is("Normal") ? make("HalfNormal", {law.args.back()}) : make("Truncated", {0.0, kInf}, {law});
}

/// Puts the size wherever the sign is lost, and `whole` wherever it is not.
Expr in_terms_of_size(const Expr& formula, const Expr& size, const Expr& whole) {
  const VarId id = size.ids()[0];
  const auto is_unknown = [id](const Expr& x) {
    return x.op() == Op::Variable && x.size() == 1 && x.ids()[0] == id;
  };
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    if (x.op() == Op::Variable) return substitute(x, id, whole);
    if ((x.op() != Op::Abs && x.op() != Op::Square) || !is_unknown(x.arg(0))) return std::nullopt;
    return x.op() == Op::Abs ? size : square(size);
  });
}

}  // namespace

std::optional<Elimination> take_size(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  const auto half = source.value.size() == 1 ? half_of(source.law) : std::nullopt;
  if (!half) return std::nullopt;
  const VarId id = source.value.ids()[0];
  const Expr size = Expr::variable(id, half->bounds());
  bool shows_sign = false;
  bool has_corner = false;
  for (std::size_t f = 0; f < factors.size() && !shows_sign; ++f) {
    if (f == prior) continue;
    factors[f].for_each_part([&](const Expr& part) {
      visit(part, [&](const Expr& x) {
        shows_sign = shows_sign || (x.op() == Op::Variable && depends_on(x, id));
        const bool hides_sign = (x.op() == Op::Abs || x.op() == Op::Square) && same(x.arg(0), source.value);
        has_corner = has_corner || (hides_sign && x.op() == Op::Abs);
        return !shows_sign && !hides_sign && x.node().lowest <= id && id <= x.node().highest;
      });
    });
  }
  if (shows_sign || !has_corner) return std::nullopt;
  Factors rest;
  for (std::size_t f = 0; f < factors.size(); ++f) {
    rest.push_back(f == prior
                       ? Factor::of({*half, size}, 1, Factor::Role::Prior)
                       : factors[f].map([&](const Expr& x) { return in_terms_of_size(x, size, size); }));
  }
  const auto resolve = [size](Scene& scene, std::span<const Expr>) {
    const Distribution coin = make("Bernoulli", {0.5});
    const Expr is_positive = scene.new_variable(coin.bounds());
    scene.transform(
        [&](const Expr& x) { return in_terms_of_size(x, size, select(is_positive, size, -size)); });
    if (std::ranges::any_of(scene.formulas(),
                            [&](const Expr& x) { return depends_on(x, is_positive.ids()[0]); }))
      scene.links.push_back({is_positive, coin});
  };
  return Elimination{{{id}, resolve, "size", "its sign has no effect, so its size stands in for it"},
                     std::move(rest)};
}

}  // namespace bayes
