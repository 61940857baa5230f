// Arithmetic, comparisons, logic and `if`.

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "lang/suggest.h"
#include "runtime/eval/evaluator.h"
#include "stdlib/distributions/listed_values.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/expr/spelling.h"

namespace bayes::eval {
namespace {

using lang::Operator;
using lang::Term;

/// A longer sum is added as a tree, so that its formula stays shallow.
constexpr std::size_t kLongestPlainSum = 64;

Expr combine(Operator op, const Expr& a, const Expr& b) {
  switch (op) {
    case Operator::Add: return written_sum(a, b);
    case Operator::Subtract: return a - b;
    case Operator::Multiply: return written_product(a, b);
    default: return written_quotient(a, b);
  }
}

Expr relate(Operator op, const Expr& a, const Expr& b, const ListedValues& listed) {
  switch (op) {
    case Operator::Less: return compare_keeping_ties(Op::Less, a, b, listed);
    case Operator::LessEqual: return compare_keeping_ties(Op::LessEqual, a, b, listed);
    case Operator::Greater: return relate(Operator::Less, b, a, listed);
    case Operator::GreaterEqual: return relate(Operator::LessEqual, b, a, listed);
    case Operator::NotEqual: return negation(relate(Operator::Equal, a, b, listed));
    default: return compare_keeping_ties(Op::Equal, a, b, listed);
  }
}

bool is_everywhere(const Array& condition, double truth) {
  const Bounds& bounds = condition.expr.bounds();
  return condition.is_constant() && bounds.lower == truth && bounds.upper == truth;
}

/// The words that text could have: a column has those of the whole file, whichever rows were kept.
Labels::List possible_words(const Array& x) {
  const DataColumn* whole = x.origin ? x.origin->whole.find(x.origin->column->name()) : nullptr;
  return whole != nullptr ? whole->labels().distinct : x.words->list();
}

/// `if c then D1 else D2`, where c is random or differs by row.
Sampling mixture(Array condition, Sampling yes, Sampling no) {
  if (yes.words || no.words || yes.distribution.joint_size() + no.distribution.joint_size() > 0) {
    throw Refusal("a random `if` cannot choose between these distributions",
                  "put the `if` inside the arguments");
  }
  Shape shape;
  conform(shape, condition);
  conform(shape, yes);
  conform(shape, no);
  const Expr& chosen = condition.expr;
  const Distribution& a = yes.distribution;
  const Distribution& b = no.distribution;
  if (a.family != b.family || !a.parts.empty() || a.payload || a.is("Categorical")) {
    return {make("Mixture", {chosen, negation(chosen)}, {a, b}), shape};
  }
  Distribution merged = a;
  for (std::size_t i = 0; i < a.args.size(); ++i) merged.args[i] = select(chosen, a.args[i], b.args[i]);
  return {std::move(merged), shape};
}

}  // namespace

Array Evaluator::arithmetic(const Term& term) {
  const bool as_tree = term.children.size() > kLongestPlainSum &&
                       (term[1].op == Operator::Add || term[1].op == Operator::Subtract);
  std::array<Array, 2> pair = {numbers(term[0])};
  std::vector<Expr> summands = {pair[0].expr};
  for (std::size_t i = 1; i < term.children.size(); ++i) {
    pair[1] = numbers(term[i]);
    const Shape shape = conform(pair);
    const Expr result = combine(term[i].op, as_tree ? Expr(0.0) : pair[0].expr, pair[1].expr);
    trace.note_result(result, pair);
    if (as_tree) summands.push_back(result);
    pair[0] = {result, shape};
  }
  return {as_tree ? add_all(summands) : pair[0].expr, pair[0].shape};
}

Array Evaluator::power(const Term& term) {
  std::array pair = {numbers(term[0]), numbers(term[1])};
  const Shape shape = conform(pair);
  Expr result = pow(pair[0].expr, pair[1].expr);
  // In floating point NaN^0 and 1^NaN are 1, but a missing value must stay missing.
  for (const Array& x : pair) {
    if (x.is_constant() && has_missing(x.expr)) result = result * equal(x.expr, x.expr);
  }
  trace.note_result(result, pair);
  return {result, shape};
}

Array Evaluator::range(const Term& term) {
  const double from = number(term[0], "the start of a range");
  const double to = number(term[1], "the end of a range");
  if (from != std::floor(from) || to != std::floor(to)) {
    throw Refusal("the ends of a range must be whole numbers", "write `seq(from, to, by)` for other steps");
  }
  if (to < from - 1) {
    throw Refusal("a range counts upwards",
                  fmt::format("write `seq({}, {}, -1)` to count down", spell(from), spell(to)));
  }
  std::vector<double> values(checked_length(to - from + 1));
  std::iota(values.begin(), values.end(), from);
  return vector_of(std::move(values));
}

Array Evaluator::compare(Operator op, Array a, Array b) {
  const bool equality = op == Operator::Equal || op == Operator::Is || op == Operator::NotEqual;
  const bool textual = a.type == Type::Text && b.type == Type::Text;
  if (textual && !equality) throw Refusal("text has no order", "compare it with `==` or `!=`");
  if (textual && a.is_constant() && !a.is_vector()) std::swap(a, b);
  if (textual && b.is_constant() && !b.is_vector() && (a.is_vector() || !a.is_constant()) &&
      !has_missing(b.expr)) {
    const std::string word = b.spell(b.expr.value());
    if (a.words->find(word) < 0 && Labels(possible_words(a)).find(word) < 0) {
      const std::string message = fmt::format("this is never \"{}\"", word);
      const std::string help = lang::suggestion(word, *possible_words(a), "its values are");
      if (!a.is_constant() || (a.origin && op != Operator::NotEqual)) throw Refusal(message, help);
      warn(span_, message, help);
    }
  }
  std::array pair = {std::move(a), std::move(b)};
  const Shape shape = conform(pair);
  for (const Array& x : pair) {
    if (x.expr.op() == Op::Constant && !x.is_vector() && has_missing(x.expr) && equality && !trace.fixed &&
        !guard_) {
      throw Refusal("a comparison with a missing value is neither true nor false",
                    "write `missing(x)` to test for one");
    }
  }
  if (textual) {
    share_words(pair);
  } else {
    std::ranges::for_each(pair, require_numbers);
  }
  const auto listed = [&](VarId id) {
    return World::is_placeholder(id)
               ? std::nullopt
               : listed_values(world_.entry(world_.entry_of(id)).variable->distribution);
  };
  const Expr result = relate(op, pair[0].expr, pair[1].expr, listed);
  trace.note_if_settled(result, pair);
  return {result, shape, Type::Boolean};
}

Array Evaluator::comparison(const Term& term, std::size_t first) {
  Array left = array(term[first]);
  if (first + 1 == term.children.size()) return left;
  std::array<Array, 2> pair = {Array{1.0}};
  for (std::size_t i = first + 1; i < term.children.size(); ++i) {
    Array right = array(term[i]);
    pair[1] = compare(term[i].op, std::move(left), right);
    const Shape shape = conform(pair);
    pair[0] = {i == first + 1 ? pair[1].expr : both(pair[0].expr, pair[1].expr), shape, Type::Boolean};
    left = std::move(right);
  }
  return pair[0];
}

Array Evaluator::condition(const Term& term, std::string_view what) {
  Array x = array(term);
  at(term.span, [&] { require_condition(x, what); });
  return x;
}

Array Evaluator::logic(const Term& term) {
  const bool conjunction = term.is(Term::Kind::And);
  const std::string_view what = conjunction               ? "each side of `and`"
                                : term.is(Term::Kind::Or) ? "each side of `or`"
                                                          : "what follows `not`";
  std::array<Array, 2> pair = {condition(term[0], what)};
  if (term.is(Term::Kind::Not)) return {negation(pair[0].expr), pair[0].shape, Type::Boolean};
  for (std::size_t i = 1; i < term.children.size(); ++i) {
    pair[1] = condition(term[i], what);
    const Shape shape = conform(pair);
    pair[0] = {conjunction ? both(pair[0].expr, pair[1].expr) : either(pair[0].expr, pair[1].expr), shape,
               Type::Boolean};
  }
  return pair[0];
}

Value Evaluator::branch(const Term& term, const Array& taken) {
  const bool nested =
      guard_ && (!guard_->is_vector() || !taken.is_vector() || guard_->length() == taken.length());
  const Array narrowed =
      nested ? Array{both(guard_->expr, taken.expr), taken.is_vector() ? taken.shape : guard_->shape} : taken;
  const Temporarily guarded(guard_, std::optional(narrowed));
  return value(term);
}

Value Evaluator::conditional(const Term& term) {
  const Array test = condition(term[0], "the condition of `if`");
  for (const double truth : {1.0, 0.0}) {
    if (!is_everywhere(test, truth)) continue;
    Value taken = value(term[truth == 1 ? 1 : 2]);
    Array rows = test;
    if (auto* array = std::get_if<Array>(&taken)) conform(array->shape, rows);
    if (auto* sampling = std::get_if<Sampling>(&taken);
        sampling != nullptr && sampling->distribution.joint_size() == 0) {
      conform(sampling->shape, rows);
    }
    return taken;
  }
  Value yes = branch(term[1], test);
  Value no = branch(term[2], {negation(test.expr), test.shape});
  if (std::holds_alternative<Sampling>(yes)) return mixture(test, as_sampling(yes), as_sampling(no));
  std::array parts = {test, as_array(std::move(yes)), as_array(std::move(no))};
  const Shape shape = conform(parts);
  share_words(std::span(parts).subspan(1));
  const Type type = parts[1].type == parts[2].type ? parts[1].type : Type::Number;
  return Array{select(parts[0].expr, parts[1].expr, parts[2].expr), shape, type, parts[1].words};
}

}  // namespace bayes::eval
