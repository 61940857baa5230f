// Functions that make vectors, or reduce them.

#include <fmt/core.h>

#include <array>
#include <ranges>
#include <unordered_set>

#include "runtime/eval/builtins/builtin.h"
#include "runtime/eval/limits.h"
#include "runtime/eval/variables.h"
#include "runtime/infer/graph/factor.h"

namespace bayes::eval {
namespace {

using Pairwise = Expr (*)(const Expr&, const Expr&);

/// The vector that a reduction works on.
Array elements(const Call& call, std::size_t least) {
  const Array x = call.numbers(0);
  const std::string& name = call.term.text;
  if (!x.is_vector() && !x.is_constant()) {
    const std::string_view question = name == "sd"       ? "SD"
                                      : name == "var"    ? "Var"
                                      : name == "median" ? "Median"
                                                         : "E";
    throw Refusal(fmt::format("`{}` works over a vector's elements, but `{}` is one random quantity", name,
                              call.typed(0)),
                  fmt::format("write {}({}) to ask about its distribution", question, call.typed(0)));
  }
  if (x.length() < least) {
    throw Refusal(fmt::format("`{}` needs at least {} element{}, but has {}", name, least,
                              least == 1 ? "" : "s", x.length()));
  }
  if (x.length() > 0) call.evaluator.trace.require_present(x.expr, fmt::format("an element in `{}`", name));
  return x;
}

/// Combines the two halves of the rows, then the halves of those, so each step is one vector operation.
Expr reduce(const Expr& x, std::size_t length, Pairwise combine) {
  if (length == 1) return x;
  const std::size_t half = length / 2;
  const Expr paired =
      combine(x.rows(Indices::range(0, half)), x.rows(Indices::range(static_cast<int>(half), half)));
  const Expr rest = reduce(paired, half, combine);
  return length % 2 == 0 ? rest : combine(rest, x.row(length - 1));
}

/// Rows that pick the same effects, as those of u[d.group] do, are counted instead of added.
Expr total_of(const Array& x) {
  const bool may_repeat =
      x.expr.size() > 1 && !x.is_constant() && x.expr.bounds().finite() && !x.expr.bounds().integer;
  return may_repeat ? with_equal_rows_merged(x.expr, x.length()).total() : sum(x.expr, x.length());
}

Expr mean_of(const Array& x) { return total_of(x) / static_cast<double>(x.length()); }

/// Without the random terms that all its rows share.
Expr varying_part(const Expr& x) {
  if (x.size() == 1) return x.is_constant() ? x : 0.0;
  if (x.op() != Op::Add && x.op() != Op::Sub) return x;
  return operate(x.op(), std::array{varying_part(x.arg(0)), varying_part(x.arg(1))});
}

Expr variance_of(Array x) {
  x.expr = varying_part(x.expr);
  const bool is_scaled_column =
      x.expr.op() == Op::Mul && x.expr.arg(0).is_constant() && x.expr.arg(1).size() == 1;
  if (is_scaled_column) return square(x.expr.arg(1)) * variance_of({x.expr.arg(0), x.shape});
  const Expr centre = mean_of(x);
  // The sum of squares is stationary at the mean, so a known mean's rounding need not be carried into it.
  const Expr deviations = x.expr - (centre.is_constant() ? Expr(centre.value()) : centre);
  return sum(square(deviations), x.length()) / static_cast<double>(x.length() - 1);
}

Value total(const Call& call) {
  const Array x = elements(call, 0);
  // A few comparisons, written out, can be taken one at a time.
  const bool is_short_tally =
      x.expr.bounds().boolean() && x.expr.op() != Op::Variable && !x.is_constant() && x.length() <= 4;
  return Array{is_short_tally ? reduce(x.expr, x.length(), operator+) : total_of(x)};
}

Value product(const Call& call) {
  const Array x = elements(call, 0);
  if (x.length() == 0) return Array{1.0};
  if (!x.is_constant()) return Array{reduce(x.expr, x.length(), operator*)};
  Estimate result{1};
  for (std::size_t i = 0; i < x.length(); ++i) result = result * x.expr.estimate(i);
  return Array{result};
}

Value mean(const Call& call) { return Array{mean_of(elements(call, 1))}; }
Value variance(const Call& call) { return Array{variance_of(elements(call, 2))}; }
Value deviation(const Call& call) { return Array{sqrt(variance_of(elements(call, 2)))}; }

template <Pairwise Combine>
Value extreme(const Call& call) {
  if (call.values.size() == 1) {
    const Array x = elements(call, 1);
    return Array{reduce(x.expr, x.length(), Combine)};
  }
  std::vector<Array> operands;
  for (std::size_t i = 0; i < call.values.size(); ++i) operands.push_back(call.numbers(i));
  const Shape shape = conform(operands);
  Expr result = operands[0].expr;
  for (const Array& operand : std::span(operands).subspan(1)) result = Combine(result, operand.expr);
  call.evaluator.trace.note_if_settled(result, operands);
  return Array{result, shape};
}

template <bool All>
Value quantify(const Call& call) {
  const Array x = elements(call, 0);
  require_condition(x, "each element");
  return Array{x.length() == 0 ? Expr(All ? 1.0 : 0.0) : reduce(x.expr, x.length(), All ? both : either),
               {},
               Type::Boolean};
}

Value running_total(const Call& call) {
  const Array x = elements(call, 0);
  if (x.is_constant()) {
    std::vector<Estimate> totals(x.length());
    for (std::size_t i = 0; i < totals.size(); ++i)
      totals[i] = (i > 0 ? totals[i - 1] : Estimate{}) + x.expr.estimate(i);
    return Array{Expr::column(totals), x.shape};
  }
  if (x.length() > kMaxRandomRunningTotal) {
    throw Refusal(fmt::format("a running total of {} random elements is over the limit of {}", x.length(),
                              kMaxRandomRunningTotal));
  }
  // Each element times a column that is 1 from its row on: the form of a regression, which the planner knows.
  std::vector<Expr> terms;
  std::vector<double> counted(x.length(), 1);
  for (std::size_t i = 0; i < x.length(); counted[i++] = 0)
    terms.push_back(Expr::column(counted) * x.expr.row(i));
  return Array{add_all(terms), x.shape};
}

Value median(const Call& call) {
  const Array x = call.evaluator.constant(elements(call, 1), "a vector in `median`");
  std::vector<double> values(x.expr.values().begin(), x.expr.values().end());
  std::ranges::sort(values);
  return Array{Expr(values[(values.size() - 1) / 2]) / 2.0 + Expr(values[values.size() / 2]) / 2.0};
}

Value distinct(const Call& call) {
  const Array x = call.evaluator.constant(call.array(0), "a value in `unique`");
  std::unordered_set<double> seen;
  std::vector<int> firsts;
  for (std::size_t i = 0; i < x.length(); ++i) {
    if (seen.insert(x.expr.value(i)).second) firsts.push_back(static_cast<int>(i));
  }
  return x.pick(Indices(std::move(firsts)));
}

Value length(const Call& call) {
  const auto* table = std::get_if<Table>(&call.values[0]);
  return Array{static_cast<double>(table != nullptr ? table->rows().rows() : call.array(0).length())};
}

Value sequence(const Call& call) {
  const double from = call.number(0, "`from`");
  const double to = call.number(1, "`to`");
  const double by = call.values.size() > 2 ? call.number(2, "`by`") : to < from ? -1 : 1;
  const double steps = (to - from) / by;
  if (by == 0 || !(steps >= 0) || std::isinf(by)) {
    throw Refusal(fmt::format("steps of {} never lead from {} to {}", spell(by), spell(from), spell(to)));
  }
  std::vector<double> values(checked_length(std::floor(steps * (1 + 1e-12) + 1e-10) + 1));
  // Short decimals are scaled to whole numbers, so each element is the double that its decimal form names.
  double scale = 1;
  const auto whole = [&](double x) { return std::round(x * scale) / scale == x; };
  while (scale < 1e12 && !(whole(from) && whole(by))) scale *= 10;
  const bool decimal = whole(from) && whole(by);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto step = static_cast<double>(i);
    values[i] =
        decimal ? (std::round(from * scale) + step * std::round(by * scale)) / scale : from + step * by;
  }
  return vector_of(std::move(values));
}

std::size_t count(const Call& call, std::size_t i, std::size_t each) {
  const double n = call.number(i, "a count");
  if (n < 0 || n != std::floor(n))
    call.evaluator.fail(call.terms[i]->span,
                        fmt::format("a count must be a whole number, but this is {}", spell(n)));
  return checked_length(n * static_cast<double>(each));
}

Value repeated(const Call& call) {
  const Array x = call.array(0);
  const std::size_t length = count(call, 1, x.length());
  if (x.length() == 1) return Array{x.expr, {length, true}, x.type, x.words};
  std::vector<int> rows(length);
  for (std::size_t i = 0; i < length; ++i) rows[i] = static_cast<int>(i % x.length());
  return x.pick(Indices(std::move(rows)));
}

Value dot(const Call& call) {
  const Array b = call.numbers(0);
  if (!b.is_vector()) throw Refusal("the first argument of `dot` is a vector of coefficients");
  const auto* table = std::get_if<Table>(&call.values[1]);
  if (table == nullptr) {
    std::array pair = {b, call.numbers(1)};
    const Shape shape = conform(pair);
    return Array{sum(pair[0].expr * pair[1].expr, shape.length)};
  }
  if (!b.shape.labels) {
    throw Refusal("`dot` matches coefficients to columns by label, but these have none",
                  "declare them as in `b[[\"age\", \"bmi\"]] ~ Normal(0, 1)`");
  }
  std::vector<Expr> terms;
  for (std::size_t i = 0; i < b.length(); ++i) {
    terms.push_back(b.expr.row(i) * as_numbers(call.evaluator.index(*table, text(b.shape.label(i)))).expr);
  }
  return Array{add_all(terms), {table->rows().rows(), true}};
}

/// Of the elements that `x` picks from a variable. Each observed replicate of a scalar has a draw of its own.
Array fresh_part(Evaluator& evaluator, int original, const Array& x) {
  const World& world = evaluator.world();
  const bool is_vector = world.entry(original).value.is_vector();
  const Array all = value_of(world, original);
  if (same(x.expr, all.expr)) return evaluator.fresh(original, std::nullopt);
  const Indices& ids = all.expr.ids();
  const auto places = std::views::iota(std::size_t{0}, ids.size());
  std::vector<int> rows(x.expr.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const VarId id = x.expr.ids()[i];
    const auto place = std::ranges::lower_bound(places, id, {}, [&](std::size_t k) { return ids[k]; });
    if (!is_vector && (place == places.end() || ids[*place] != id))
      return evaluator.fresh(original, std::nullopt);
    rows[i] = is_vector ? id - world.entry(world.entry_of(id)).first : static_cast<int>(*place);
  }
  const Array whole = evaluator.fresh(original, is_vector ? std::nullopt : std::optional(all.length()));
  return {whole.expr.rows(Indices(std::move(rows))), x.shape, x.type, x.words};
}

Value fresh(const Call& call) {
  const World& world = call.evaluator.world();
  const Array x = call.array(0);
  const int original =
      x.expr.op() == Op::Variable ? original_of(world, world.entry_of(x.expr.ids().min())) : -1;
  if (original < 0 || original != original_of(world, world.entry_of(x.expr.ids().max()))) {
    throw Refusal("`new` replicates one declared variable",
                  "put it around the variable itself, as in `2 * new(x)`");
  }
  const auto is_assumption = [&](int fact) { return world.facts()[fact].kind == Fact::Kind::Assumption; };
  if (std::ranges::any_of(world.entry(original).facts, is_assumption)) {
    throw Refusal(
        fmt::format("an `assume` restricts `{}`, but would not restrict a replicate of it", call.typed(0)),
        "declare it with Truncated, or declare another variable for the replicate");
  }
  const Array declared = world.entry(original).value;
  if (call.values.size() > 1 && declared.is_vector()) {
    throw Refusal("only a scalar variable can be replicated a number of times",
                  "`new(x)` has the shape of `x`");
  }
  if (call.values.size() > 1) {
    const std::size_t n = count(call, 1, 1);
    return n == 0 ? declared.pick({}) : call.evaluator.fresh(original, n);
  }
  return fresh_part(call.evaluator, original, x);
}

// clang-format off
constexpr std::array kFunctions = {
    Builtin{"sum(v)", "The total of a vector's elements. True counts as 1.", "", "report sum([2, 4, 9])", total},
    Builtin{"prod(v)", "The product of a vector's elements.", "", "report prod(1..5)", product},
    Builtin{"mean(v)", "The average of a vector's elements. For a posterior mean, see E.", "sum(v) / length(v)",
            "report mean([2, 4, 9])", mean},
    Builtin{"var(v)", "The sample variance of a vector's elements. For a posterior variance, see Var.",
            "sum((v - mean(v))^2) / (length(v) - 1)", "report var([2, 4, 9])", variance},
    Builtin{"sd(v)", "The sample standard deviation of a vector's elements. For a posterior one, see SD.", "sqrt(var(v))",
            "report sd([2, 4, 9])", deviation},
    Builtin{"min(a, b)", "The least element of one vector, or the least of several arguments in each row.", "",
            "report min([2, 4, 9]), min(3, 1, 2)", extreme<min>, 1, Builtin::kAny},
    Builtin{"max(a, b)", "The greatest element of one vector, or the greatest of several arguments in each row.", "",
            "report max([2, 4, 9]), max(3, 1, 2)", extreme<max>, 1, Builtin::kAny},
    Builtin{"median(v)", "The middle one of a known vector's elements. For a posterior median, see Median.", "",
            "report median([2, 4, 9, 10])", median},
    Builtin{"cumsum(v)", "The running total of a vector's elements, which turns random steps into a random walk.",
            "v[1] + ... + v[i], for each i", "report cumsum([2, 4, 9])", running_total},
    Builtin{"unique(v)", "The distinct values of a known vector, in order of first appearance.", "",
            "report unique([4, 2, 4])", distinct},
    Builtin{"any(v)", "Whether some element is true.", "", "report any([2, 4, 9] > 5)", quantify<false>},
    Builtin{"all(v)", "Whether every element is true.", "", "report all([2, 4, 9] > 5)", quantify<true>},
    Builtin{"length(v)", "The number of a vector's elements, or of a table's rows.", "", "report length(1..8)", length},
    Builtin{"seq(from, to, by)", "Evenly spaced numbers, up to `to` and including it if a step lands there.", "",
            "report seq(0, 1, 0.25)", sequence, 2, 3},
    Builtin{"rep(x, n)", "A value, or a whole vector, repeated n times.", "", "report rep(1.5, 3)", repeated, 2, 2},
    Builtin{"dot(b, d)", "A linear predictor from labelled coefficients and a table, or the inner product of two vectors.",
            "the sum over labels of b[label] * d[label]", "report dot([1, 2], [3, 4])", dot, 2, 2},
    Builtin{"new(x, n)", "A fresh replicate of a variable with the same parents, or n of them. One statement has one such draw.", "",
            "p ~ Beta(2, 2); x ~ Bernoulli(p); observe x = [1, 1, 0]; report P(new(x) == 1)", fresh, 1, 2},
};
// clang-format on

}  // namespace

std::span<const Builtin> vector_functions() { return kFunctions; }

}  // namespace bayes::eval
