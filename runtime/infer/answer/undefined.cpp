#include "runtime/infer/answer/undefined.h"

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/many_tails.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

/// The event that a formula takes a logarithm, root or power of a negative number, leaves the domain of a
/// call, or takes a mean that does not exist, on a branch that is taken.
Expr undefined_when(const Expr& formula) {
  NodeMemo<Expr> known;
  const std::function<Expr(const Expr&)> event = [&](const Expr& x) -> Expr {
    if (x.op() == Op::Constant) return std::isnan(x.value()) ? 1.0 : 0.0;
    if (x.args().empty() || x.size() > 1 || x.op() == Op::Sum) return 0.0;
    return known.get(x, [&] {
      const Op op = x.op();
      Expr fails = event(x.arg(0));
      if (op == Op::Select || op == Op::Weigh) {
        const Expr taken = x.arg(0).bounds().boolean() ? x.arg(0) : negation(equal(x.arg(0), 0.0));
        fails = either(fails, either(both(taken, event(x.arg(1))),
                                     op == Op::Select ? both(negation(taken), event(x.arg(2))) : 0.0));
      } else {
        for (const Expr& arg : x.args().subspan(1))
          fails = either(fails, op == Op::And ? both(x.arg(0), event(arg)) : event(arg));
      }
      if (op == Op::Call) return either(fails, x.function()->is_undefined(x.args()));
      const double least = op == Op::Log1p ? -1
                           : op == Op::Log || op == Op::Sqrt || (op == Op::Pow && !x.arg(1).bounds().integer)
                               ? 0
                               : -kInf;
      if (x.arg(0).bounds().lower < least && tight_bounds(x.arg(0)).lower < least)
        fails = either(fails, less(x.arg(0), least));
      return fails;
    });
  };
  return event(formula);
}

/// A node that is infinite where one of its operands takes a value.
struct Pole {
  Expr node;
  std::size_t operand = 0;
  double place = 0;

  [[nodiscard]] const Expr& part() const { return node.arg(operand); }
  [[nodiscard]] Expr event() const {
    if (place == 0) return zero_event(part());
    return part().bounds().lower > place || is_diffuse(part())
               ? 0.0
               : compare_keeping_ties(Op::Equal, part(), place);
  }
};

std::optional<Pole> as_pole(const Expr& x) {
  const Op op = x.op();
  if (op == Op::Div) return Pole{x, 1};
  if (op == Op::Log1p) return Pole{x, 0, -1};
  const bool is_at_zero = op == Op::Log || op == Op::Lgamma || (op == Op::Pow && x.arg(1).bounds().lower < 0);
  return is_at_zero ? std::optional(Pole{x}) : std::nullopt;
}

/// Those that have a chance of being hit, to judge by their form.
std::vector<Pole> poles_in(const Expr& q, bool may_be_bounded) {
  std::vector<Pole> poles;
  visit(q, [&](const Expr& x) {
    const auto pole = x.size() == 1 ? as_pole(x) : std::nullopt;
    if (pole && !pole->event().is(0)) poles.push_back(*pole);
    return x.size() == 1 && (may_be_bounded || !x.bounds().bounded());
  });
  return poles;
}

/// With the first rows of each total written out, if its rows have a pole at a count. One infinite row is
/// enough.
Expr with_poles_of_rows(const Expr& q) {
  constexpr std::size_t kMostRows = 30;
  return rewrite(q, [&](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Sum) return std::nullopt;
    const auto has_count = [](const Expr& y) { return y.op() == Op::Variable && y.bounds().integer; };
    if (x.size() > 1 || x.grouping() || !any_node(x, has_count) || poles_in(x.arg(0).row(0), false).empty())
      return x;
    std::vector<Expr> rows;
    for (std::size_t i = 0; i < std::min(x.arg(0).size(), kMostRows); ++i) rows.push_back(x.arg(0).row(i));
    return add_all(rows);
  });
}

/// The event that the pole is 0 / 0, on a branch that is taken.
Expr zero_over_zero(const Expr& q, const Pole& pole) {
  if (pole.node.op() != Op::Div) return 0.0;
  return both(both(pole.event(), zero_event(pole.node.arg(0))), undefined_when(replaced(q, pole.node, kNaN)));
}

/// The formula where the pole is hit. The algebra that solves a comparison cannot divide by 0, so a quotient
/// or a power is only huge.
Expr at_pole(const Expr& q, const Pole& pole) {
  const Expr there = replaced(q, pole.part(), pole.place);
  if (there.is_constant() || (pole.node.op() != Op::Div && pole.node.op() != Op::Pow)) return there;
  const Expr huge = pole.node.op() == Op::Div ? pole.node.arg(0) * 1e300 : pow(1e-300, pole.node.arg(1));
  return replaced(replaced(q, pole.node, huge), pole.part(), pole.place);
}

/// Whether the event only bounds some links, each to values that have a chance. That may be too small for a
/// double.
bool has_log_chance(const Scene& scene) {
  Product product(scene.targets[0]);
  for (const Link& link : scene.links) {
    if (!depends_on(scene.targets[0], link.id())) continue;
    const auto log_chance = scene.is_childless(link) ? take_log_chance(product, link) : std::nullopt;
    if (!log_chance || !log_chance->bounds().finite()) return false;
  }
  return product.formula().is(1);
}

bool may_happen(Engine& engine, const Expr& event, double least) {
  if (event.is(0)) return false;
  return expectation(engine, event).value > least ||
         (least == 0 && std::ranges::any_of(engine.scenes({event}), has_log_chance));
}

}  // namespace

bool may_be_undefined(Engine& engine, const Expr& q) {
  return q.depth() > 0 && may_happen(engine, undefined_when(q), 1e-12);
}

bool may_be_zero_over_zero(Engine& engine, const Expr& q) {
  return q.depth() > 0 && std::ranges::any_of(poles_in(q, true), [&](const Pole& pole) {
           return may_happen(engine, zero_over_zero(q, pole), 1e-7);
         });
}

std::optional<double> forced_mean(Engine& engine, const Expr& whole) {
  if (whole.depth() == 0) return std::nullopt;
  if (may_be_undefined(engine, whole)) return kNaN;
  const Expr q = with_poles_of_rows(whole);
  std::optional<double> total;
  for (const Pole& pole : poles_in(q, false)) {
    const Expr is_hit = pole.event();
    // An equality may seem to hold on a sliver that rounding makes.
    const auto is_blurred = [](const Expr& x) { return x.op() == Op::Equal && has_continuous_variable(x); };
    const double least = any_node(is_hit, is_blurred) ? 1e-12 : 0;
    const Expr there = at_pole(q, pole);
    if (there.is_constant() && std::isfinite(there.value())) continue;
    if (may_happen(engine, zero_over_zero(q, pole), least)) return kNaN;
    for (const double sign : {1.0, -1.0}) {
      // A NaN fails every comparison, so it counts for both signs.
      const Expr is_infinite =
          there.is_constant() ? (sign * there.value() < kInf ? 0.0 : 1.0) : less(1e100, sign * there);
      const bool is_known = total && !(sign * *total < kInf);
      if (!is_known && may_happen(engine, both(is_hit, is_infinite), least))
        total = total.value_or(0) + sign * kInf;
    }
  }
  return total;
}

}  // namespace bayes
