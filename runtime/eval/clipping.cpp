#include "runtime/eval/clipping.h"

#include "runtime/eval/sighting.h"

namespace bayes::eval {
namespace {

using lang::Term;

enum class Place { Inside, AtFloor, AtCap, Beyond };

struct Clipping {
  Array subject;
  Array values;
  /// For each row.
  std::vector<Place> places = {};
};

std::optional<Clipping> as_clipping(Evaluator& evaluator, const Term& term) {
  if (!term.is(Term::Kind::Comparison) || term.children.size() != 2 ||
      (term[1].op != lang::Operator::Is && term[1].op != lang::Operator::Equal))
    return std::nullopt;
  const Array clipped = evaluator.array(term[0]);
  Expr x = clipped.expr;
  Expr floor = -kInf;
  Expr cap = kInf;
  while (is_extreme(x) && std::ranges::any_of(x.args(), &Expr::is_constant)) {
    const std::size_t j = x.arg(0).is_constant() ? 0 : 1;
    // An inner limit shows only as far as the outer ones let it.
    (x.op() == Op::Min ? cap : floor) = min(max(x.arg(j), floor), cap);
    x = Expr(x.arg(1 - j));
  }
  if (same(x, clipped.expr) || x.op() != Op::Variable || x.bounds().has_atoms || x.size() != clipped.length())
    return std::nullopt;
  // One count, or the counts of a vector that is drawn together, are better left to a plain event.
  const World& world = evaluator.world();
  if (x.bounds().integer &&
      (evaluator.array(term[1]).length() == 1 ||
       world.entry(world.entry_of(x.ids().min())).variable->distribution.joint_size() > 0))
    return std::nullopt;
  Clipping clipping{{x, clipped.shape}, evaluator.array(term[1])};
  if (!clipping.values.is_constant()) return std::nullopt;
  Shape shape = clipped.shape;
  conform(shape, clipping.values);
  clipping.values.shape = shape;
  for (std::size_t i = 0; i < shape.length; ++i) {
    const double value = clipping.values.expr.value(i);
    if (!(floor.value(i) < cap.value(i))) return std::nullopt;
    clipping.places.push_back(value < floor.value(i) || value > cap.value(i) ? Place::Beyond
                              : value == floor.value(i)                      ? Place::AtFloor
                              : value == cap.value(i)                        ? Place::AtCap
                                                                             : Place::Inside);
  }
  // If every row is at a limit, it is a plain event.
  return std::ranges::count(clipping.places, Place::Inside) > 0 ? std::optional(clipping) : std::nullopt;
}

Array rows_at(Place place, const Clipping& clipping, std::optional<Array> mask) {
  std::vector<double> flags;
  for (const Place own : clipping.places) flags.push_back(own == place ? 1 : 0);
  Array rows{Expr::column(std::move(flags)), clipping.values.shape, Type::Boolean};
  if (!mask) return rows;
  conform(rows.shape, *mask);
  rows.expr = both(rows.expr, mask->expr);
  return rows;
}

}  // namespace

bool is_clipping(Evaluator& evaluator, const Term& event) {
  return as_clipping(evaluator, event).has_value();
}

std::optional<Refusal> record_clipping(Evaluator& evaluator, const Term& event,
                                       const std::optional<Array>& mask) {
  Clipping clipping = as_clipping(evaluator, event).value();
  if (!rows_where(rows_at(Place::Beyond, clipping, mask)).empty())
    return Refusal("a value lies beyond its limit, so it is impossible under the model");
  Sighting inside{clipping.subject};
  inside.value = clipping.values;
  auto impossible =
      record(evaluator, event.span, std::move(inside), rows_at(Place::Inside, clipping, mask), false);
  // The values may have made replicates, which the bounds must see.
  clipping = as_clipping(evaluator, event).value();
  for (const Place place : {Place::AtFloor, Place::AtCap}) {
    const Array rows = rows_at(place, clipping, mask);
    if (rows_where(rows).empty()) continue;
    Sighting sighting{clipping.subject};
    (place == Place::AtCap ? sighting.lower : sighting.upper) =
        Sighting::Bound{clipping.values, clipping.subject.expr.bounds().integer};
    auto refusal = record(evaluator, event.span, std::move(sighting), rows, false);
    if (!impossible) impossible = std::move(refusal);
  }
  return impossible;
}

}  // namespace bayes::eval
