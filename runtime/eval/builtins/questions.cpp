// P, E and the other questions, of a random quantity or of a distribution.

#include <fmt/core.h>

#include <array>

#include "runtime/eval/builtins/builtin.h"
#include "runtime/question/statistic.h"
#include "runtime/repeat/average.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/budget.h"

namespace bayes::eval {
namespace {

using Kind = Question::Kind;
using lang::Term;

/// While a script is only checked, every question has this answer.
constexpr double kStandIn = 0.5;

/// What follows the bar.
struct Given {
  Expr event = 1.0;
  std::optional<std::vector<VarId>> variables;
};

/// Whether its rows differ only in their numbers, as in `t > [10, 20]`.
bool lists_alternatives(const Expr& condition) {
  const auto is_vector = [](const Expr& x) { return x.op() == Op::Variable && x.size() > 1; };
  if (condition.size() == 1 || condition.is_constant() || any_node(condition, is_vector)) return false;
  const std::vector<VarId> all = variables_of(condition);
  for (std::size_t i = 0; i < condition.size(); ++i) {
    if (const Expr row = condition.row(i); !row.is_constant() && variables_of(row) != all) return false;
  }
  return true;
}

/// A condition on the elements of a vector is one event. Alternatives each go with their own row of the
/// question, whose shape grows to suit.
Given read_bar(const Call& call, Shape& shape) {
  Given given;
  const Term& bar = call.term.children.back();
  if (!bar.is(Term::Kind::Condition)) return given;
  for (const Term& term : bar.children) {
    Array x = call.evaluator.array(term);
    if (x.type == Type::Boolean) {
      call.evaluator.trace.require_present(x.expr, "a condition");
      check_separately(x.expr.size(), "this condition");
      if (lists_alternatives(x.expr)) {
        call.evaluator.at(term.span, [&] { conform(shape, x); });
        given.event = both(given.event, x.expr);
        continue;
      }
      for (std::size_t i = 0; i < x.expr.size(); ++i) given.event = both(given.event, x.expr.row(i));
    } else if (x.expr.op() == Op::Variable) {
      if (!given.variables) given.variables.emplace();
      std::ranges::copy(variables_of(x.expr), std::back_inserter(*given.variables));
    } else {
      call.evaluator.fail(term.span, "after the bar comes an event or a declared variable",
                          "write an event such as `x > 3`, or the names of the variables that will be seen");
    }
  }
  if (given.event.is(0)) call.evaluator.fail(bar.span, "the condition after `|` is impossible");
  if (given.variables) {
    sort_distinct(*given.variables);
  }
  return given;
}

/// The second argument: a point, or another quantity.
Array second_argument(const Call& call, Kind kind, const LabelsPtr& words, bool has_atoms) {
  if (call.values.size() < 2) return {};
  Array x = call.array(1);
  if (kind == Kind::Pdf && words && x.type == Type::Text) {
    std::array pair = {Array{call.evaluator.world().placeholder({}), {}, Type::Text, words}, x};
    call.evaluator.compare(lang::Operator::Equal, pair[0], pair[1]);
    share_words(pair);
    return pair[1];
  }
  require_numbers(x);
  call.evaluator.trace.require_present(x.expr, "the second argument");
  if (kind == Kind::Quantile && x.is_constant() && (x.expr.bounds().lower < 0 || x.expr.bounds().upper > 1)) {
    call.evaluator.fail(call.terms[1]->span, "a quantile's probability must be from 0 to 1",
                        "write 0.95 for 95%");
  }
  if (has_atoms && x.is_constant() && (kind == Kind::Pdf || kind == Kind::Cdf)) x.expr = as_fraction(x.expr);
  return x;
}

/// Whether the answer draws on observations that repeating the experiment would not replace.
bool rests_on_other_data(const Model& model, const std::vector<VarId>& given) {
  return !model.events.empty() || std::ranges::any_of(model.observations, [&](const auto& observation) {
    return !std::ranges::binary_search(given, observation->ids.min()) ||
           !std::ranges::binary_search(given, observation->ids.max());
  });
}

Expr ask_each(Evaluator& evaluator, const Question& all, const Expr& points,
              std::optional<std::vector<VarId>> given) {
  const std::size_t rows =
      std::max({all.subject.size(), all.other.size(), all.condition.size(), points.size()});
  check_separately(rows, "this question");
  if (!given) given = evaluator.generated;
  if (given && !all.condition.is_constant() && std::ranges::includes(*given, variables_of(all.condition))) {
    throw Refusal(
        "the condition after `|` is about data that will be seen in full, and it may not hold for them",
        "leave it out, or combine it with the question by `and` or `if`");
  }
  std::vector<Expr> used = {all.subject, all.other, all.condition};
  if (given && !given->empty()) used.push_back(Expr::variables(Indices(*given), {}));
  Posterior posterior = evaluator.posterior_for(used);
  const auto question = [&](std::size_t i) {
    return Question{all.kind, all.subject.row(i), all.other.row(i), all.condition.row(i)};
  };
  if (!evaluator.generated && (!given || rests_on_other_data(posterior.model(), *given)))
    evaluator.trace.fixed = true;
  if (!evaluator.context().integrates) return kStandIn;
  if (!given && points.is_constant()) {
    std::vector<Estimate> answers(rows);
    parallel_for(rows, [&](std::size_t i) {
      answers[i] = answer_looking_ahead(posterior, question(i), points.value(i));
    });
    return Expr::column(answers);
  }
  if (evaluator.generated) posterior = posterior.of(posterior.model().prior());
  if (!given) given.emplace();
  if (all.subject.size() == 1 && all.other.size() == 1 && all.condition.size() == 1)
    return answer_given(posterior, all, *given, points, answer_looking_ahead);
  std::vector<Expr> answers;
  for (std::size_t i = 0; i < rows; ++i)
    answers.push_back(answer_given(posterior, question(i), *given, points.row(i), answer_looking_ahead));
  return stack(answers);
}

Array shaped(Expr answers, const Shape& shape, Kind kind, const Array& subject) {
  const bool is_a_value = kind == Kind::Mode && subject.type != Type::Number && !answers.is(kStandIn);
  return is_a_value ? Array{std::move(answers), shape, subject.type, subject.words}
                    : Array{std::move(answers), shape};
}

/// Nothing if there is no formula, so that the question must be put to a draw from the distribution.
std::optional<Array> ask_distribution(const Call& call, Kind kind, const Sampling& sampling) {
  if (kind == Kind::Probability) {
    throw Refusal("`P` takes an event, but this is a distribution",
                  "write `cdf(D, x)` or `pdf(D, x)`, or declare a variable");
  }
  const bool plain =
      sampling.distribution.joint_size() == 0 && !call.term.children.back().is(Term::Kind::Condition);
  if (plain && (!sampling.words || kind == Kind::Pdf) && kind != Kind::Covariance &&
      kind != Kind::Correlation) {
    Shape shape = sampling.shape;
    Array point = second_argument(call, kind, sampling.words, sampling.distribution.has_atoms());
    conform(shape, point);
    if (auto formula = answer(sampling.distribution, kind, point.expr)) return Array{*formula, shape};
  }
  if (!sampling.distribution.is_constant()) {
    throw Refusal(
        fmt::format("`{}` has no formula for this distribution with random arguments", call.term.text),
        "declare a variable with this distribution, and ask about the variable");
  }
  return std::nullopt;
}

Value ask(const Call& call, Kind kind) {
  Evaluator& evaluator = call.evaluator;
  const auto* sampling = std::get_if<Sampling>(&call.values[0]);
  if (sampling != nullptr) {
    if (auto formula = ask_distribution(call, kind, *sampling)) return *formula;
  }
  // The answer for a distribution is no posterior number, and no data can change it.
  const Temporarily generated(evaluator.generated, sampling != nullptr ? std::nullopt : evaluator.generated);
  const bool was_fixed = evaluator.trace.fixed;
  const Array subject = sampling != nullptr ? evaluator.draw(*sampling) : call.array(0);
  if (kind == Kind::Probability) require_condition(subject, "the event in `P`");
  if (kind != Kind::Mode && kind != Kind::Pdf) require_numbers(subject);
  evaluator.trace.require_present(subject.expr, "the subject of a question");
  std::array pair = {subject, second_argument(call, kind, subject.words, !is_diffuse(subject.expr))};
  Shape shape = conform(pair);
  if (shape.length == 0) return Array{0.0, shape};
  const Given given = read_bar(call, shape);
  Question question{kind, pair[0].expr, 0.0, given.event};
  if (!question.has_point()) question.other = pair[1].expr;
  const Expr answers =
      ask_each(evaluator, question, question.has_point() ? pair[1].expr : Expr(0.0), given.variables);
  if (sampling != nullptr && evaluator.context().integrates) evaluator.trace.fixed = was_fixed;
  return shaped(answers, shape, kind, subject);
}

template <Kind kind>
constexpr Builtin question(std::string_view signature, std::string_view summary, std::string_view formula,
                           std::string_view example, std::size_t arguments = 1) {
  return {signature, summary,   formula, example, [](const Call& call) { return ask(call, kind); },
          arguments, arguments, true};
}

// clang-format off
constexpr std::array kQuestions = {
    question<Kind::Probability>("P(event)",
        "The probability of an event, given the observations so far. P(a | b) conditions on a further event. P(a | x, y), "
        "with variables after the bar, is the random quantity that the probability will be once they are seen.",
        "", "p ~ Beta(9, 5); report P(p > 0.5), P(p > 0.7 | p > 0.5)"),
    question<Kind::Mean>("E(q)", "The expected value. It takes a bar as P does, and is inf or undefined if it does not exist.",
        "", "p ~ Beta(9, 5); report E(p), E(p / (1 - p))"),
    question<Kind::Variance>("Var(q)", "The variance.", "E((q - E(q))^2)", "p ~ Beta(9, 5); report Var(p)"),
    question<Kind::Sd>("SD(q)", "The standard deviation.", "sqrt(Var(q))", "p ~ Beta(9, 5); report SD(p)"),
    question<Kind::Median>("Median(q)", "The median.", "quantile(q, 0.5)", "p ~ Beta(9, 5); report Median(p)"),
    question<Kind::Mode>("Mode(q)", "The most probable value, or where the density is highest.", "",
        "p ~ Beta(9, 5); report Mode(p)"),
    question<Kind::Covariance>("Cov(q, r)", "The covariance of two quantities.", "E((q - E(q)) * (r - E(r)))",
        "s ~ Dirichlet([4, 3, 2]); report Cov(s[1], s[2])", 2),
    question<Kind::Correlation>("Cor(q, r)", "The correlation of two quantities.", "Cov(q, r) / (SD(q) * SD(r))",
        "s ~ Dirichlet([4, 3, 2]); report Cor(s[1], s[2])", 2),
    question<Kind::Pdf>("pdf(q, at)", "The density at a point, or the probability of a discrete value.", "",
        "report pdf(Binomial(10, 0.5), 7)", 2),
    question<Kind::Cdf>("cdf(q, at)", "The probability of a value at or below a point.", "P(q <= at)",
        "report cdf(Normal(0, 1), 1.96)", 2),
    question<Kind::Quantile>("quantile(q, p)", "The smallest value whose cdf reaches p.", "",
        "p ~ Beta(9, 5); report quantile(p, [0.05, 0.95])", 2),
};
// clang-format on

}  // namespace

std::span<const Builtin> questions() { return kQuestions; }

}  // namespace bayes::eval
