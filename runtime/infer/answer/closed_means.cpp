#include "runtime/infer/answer/closed_means.h"

#include "stdlib/distributions/limited_mean.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {

bool take_exponential(Scene& scene) {
  for (Link& link : scene.links) {
    if (!link.law.is("Normal") || !scene.is_childless(link)) continue;
    const Expr power = exp(link.leaf);
    const Expr leaf = Expr::variable(scene.next_id, power.bounds());
    std::vector<Expr> targets = scene.targets;
    for (Expr& target : targets) target = replaced(target, power, leaf);
    if (std::ranges::any_of(targets, [&](const Expr& x) {
          return depends_on(x, link.id()) || degree_in(x, scene.next_id) > 2;
        }))
      continue;
    link = {scene.new_variable(power.bounds()), make("LogNormal", link.law.args)};
    scene.targets = std::move(targets);
    return true;
  }
  return false;
}

bool take_power(Scene& scene) {
  const Expr& g = scene.targets[0];
  if (g.op() != Op::Exp && (g.op() != Op::Pow || g.arg(0).bounds().lower < 0)) return false;
  for (const Link& link : scene.links) {
    const bool is_poisson = link.law.is("Poisson");
    if ((!is_poisson && !link.law.is("Binomial")) || !scene.is_childless(link)) continue;
    const auto line = affine_in(log(g), link.id());
    if (!line || !line->slope.bounds().finite() || !line->offset.bounds().finite()) continue;
    const Expr& rate = link.law.args.back();
    const Expr log_mean = is_poisson
                              ? rate * expm1(line->slope)
                              : weigh(link.law.args[0], log_add_exp(log1m(rate), log(rate) + line->slope));
    scene = scene.about({exp(line->offset + log_mean)});
    return true;
  }
  return false;
}

bool take_limit(Scene& scene) {
  const Expr& g = scene.targets[0];
  for (std::size_t j = 0; j < 2 && g.op() == Op::Min; ++j) {
    const auto link =
        std::ranges::find(scene.links, g.arg(j).hash(), [](const Link& each) { return each.leaf.hash(); });
    const auto mean = link == scene.links.end() ? std::nullopt : limited_mean(link->law, g.arg(1 - j));
    if (!mean) continue;
    scene = scene.about({*mean});
    return true;
  }
  return false;
}

bool take_normal_cdf(Scene& scene) {
  const Expr& g = scene.targets[0];
  if ((g.op() != Op::Exp && g.op() != Op::Expm1) || g.arg(0).op() != Op::Call || g.arg(0).args().size() != 1)
    return false;
  const Expr& z = g.arg(0).arg(0);
  const Distribution standard = make("Normal", {0.0, 1.0});
  if (!same(g.arg(0), standard.log_cdf(z)) && !same(g.arg(0), standard.log_sf(z))) return false;
  for (const Link& link : scene.links) {
    const auto line =
        link.law.is("Normal") && scene.is_childless(link) ? affine_in(z, link.id()) : std::nullopt;
    if (!line) continue;
    const Expr widened =
        (line->offset + line->slope * link.law.args[0]) / sqrt(1.0 + square(line->slope * link.law.args[1]));
    scene = scene.about({replaced(g, z, widened)});
    return true;
  }
  return false;
}

}  // namespace bayes
