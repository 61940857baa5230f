#include "runtime/eval/array.h"

#include <fmt/core.h>

#include "runtime/eval/label_order.h"
#include "runtime/eval/limits.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"

namespace bayes::eval {
namespace {

Expr recode(const Expr& codes, const std::vector<double>& new_codes) {
  if (!codes.is_constant()) return look_up(codes, 1, std::vector<Expr>(new_codes.begin(), new_codes.end()));
  std::vector<double> values(codes.values().begin(), codes.values().end());
  for (double& code : values) code = std::isnan(code) ? code : new_codes[static_cast<std::size_t>(code) - 1];
  return Expr::column(std::move(values));
}

bool is_missing_scalar(const Array& x) { return x.expr.op() == Op::Constant && std::isnan(x.expr.value()); }

}  // namespace

std::string Array::spell(double value) const {
  if (std::isnan(value) || type == Type::Number) return eval::spell(value);
  if (type == Type::Boolean) return value != 0 ? "true" : "false";
  const bool coded = value >= 1 && value <= static_cast<double>(words->size());
  return coded ? (*words)[static_cast<std::size_t>(value) - 1] : eval::spell(value);
}

Array Array::pick(const Indices& positions) const {
  return {
      positions.empty() ? Expr(0.0) : expr.rows(positions), {positions.size(), true}, type, words, origin};
}

Array text(std::string word) { return {1.0, {}, Type::Text, make_labels({std::move(word)})}; }

Array vector_of(std::vector<double> values, Type type) {
  const Shape shape{values.size(), true};
  return {Expr::column(std::move(values)), shape, type};
}

Array vector_of(const DataColumn& column) {
  const Shape shape{column.size(), true};
  if (column.kind() != DataColumn::Kind::Labels) {
    const bool booleans = column.kind() == DataColumn::Kind::Booleans;
    return {Expr::column(column.numbers()), shape, booleans ? Type::Boolean : Type::Number};
  }
  const LabelCells cells = column.labels();
  std::vector<double> codes(column.size());
  std::ranges::transform(*cells.codes, codes.begin(), [](int code) { return code < 0 ? kNaN : code + 1.0; });
  return {Expr::column(std::move(codes)), shape, Type::Text, std::make_shared<const Labels>(cells.distinct)};
}

Array vector_of(std::span<const Array> elements) {
  std::vector<Array> parts(elements.begin(), elements.end());
  share_words(parts);
  const auto all_are = [&](Type type) {
    return std::ranges::any_of(parts, [&](const Array& x) { return x.type == type; }) &&
           std::ranges::all_of(parts, [&](const Array& x) { return x.type == type || is_missing_scalar(x); });
  };
  std::vector<Expr> rows;
  for (const Array& part : parts) rows.push_back(part.expr);
  const Type type = all_are(Type::Text) ? Type::Text : all_are(Type::Boolean) ? Type::Boolean : Type::Number;
  return {stack(rows), {parts.size(), true}, type, parts.empty() ? nullptr : parts.front().words};
}

std::size_t checked_length(double length) {
  if (!(length <= kMaxVectorLength)) {
    throw Refusal(
        fmt::format("a vector of {} elements is over the limit of {}", spell(length), kMaxVectorLength),
        "use a count or a distribution in its place, such as Binomial(n, p) for n trials");
  }
  require_memory(static_cast<std::size_t>(length) * sizeof(double));
  return static_cast<std::size_t>(length);
}

void check_separately(std::size_t length, std::string_view what) {
  if (length <= kMaxSeparateElements) return;
  throw Refusal(fmt::format("{} has {} elements, over the limit of {}", what, length, kMaxSeparateElements),
                "pick some of them with an index or a mask");
}

void require_numbers(const Array& x) {
  if (x.type != Type::Text) return;
  if (x.origin) static_cast<void>(x.origin->column->numbers());
  const std::string word = x.words->size() > 0 ? (*x.words)[0] : "A";
  throw Refusal(fmt::format("a number is needed here, but this is text (\"{}\")", word),
                fmt::format("a comparison such as `x == \"{}\"` counts as 1 or 0", word));
}

void require_condition(const Array& x, std::string_view what) {
  if (x.type == Type::Boolean ||
      (x.type == Type::Number && (x.expr.bounds().boolean() || is_missing_scalar(x))))
    return;
  throw Refusal(fmt::format("{} must be true or false, but this is {}", what,
                            x.type == Type::Text ? "text" : "a number"),
                "write a comparison, such as `x > 0` or `x == 1`");
}

void conform(Shape& shape, Array& x) {
  if (!x.is_vector()) return;
  if (shape.is_vector && shape.length != x.length()) {
    throw Refusal(fmt::format("these vectors have different lengths, {} and {}", shape.length, x.length()),
                  "give them one length, or pick each row's element with an index, as in `u[d.group]`");
  }
  if (const auto order = match_labels(shape, x.shape)) {
    x = x.pick(*order);
    x.shape = shape;
  }
}

Shape conform(std::span<Array> operands) {
  Shape shape;
  for (Array& operand : operands) conform(shape, operand);
  return shape;
}

void share_words(std::span<Array> operands) {
  const auto first = std::ranges::find(operands, Type::Text, &Array::type);
  if (first == operands.end()) return;
  // The first operand keeps its codes, so a long column or a random variable should come first.
  LabelsPtr shared = first->words;
  std::vector<std::string> added;
  std::unordered_map<std::string_view, std::size_t> added_at;
  for (Array& x : operands) {
    if (x.type != Type::Text && !is_missing_scalar(x)) {
      throw Refusal("text and numbers cannot be mixed here", "put quotes around all of them, or around none");
    }
    if (x.type != Type::Text || x.words == shared) continue;
    std::vector<double> codes;
    for (const std::string& word : *x.words->list()) {
      const int known = shared->find(word);
      if (known < 0 && added_at.try_emplace(word, shared->size() + added.size()).second)
        added.push_back(word);
      codes.push_back(1.0 + (known < 0 ? static_cast<double>(added_at[word]) : known));
    }
    x.expr = recode(x.expr, codes);
  }
  if (!added.empty()) {
    added.insert(added.begin(), shared->list()->begin(), shared->list()->end());
    shared = make_labels(std::move(added));
  }
  for (Array& x : operands) {
    x.type = Type::Text;
    x.words = shared;
  }
}

Expr look_up(const Expr& k, double first, std::span<const Expr> table) {
  if (table.size() <= 1) return table.empty() ? Expr(kNaN) : table[0];
  const std::size_t half = table.size() / 2;
  const double middle = first + static_cast<double>(half);
  return select(less(k, middle), look_up(k, first, table.first(half)),
                look_up(k, middle, table.subspan(half)));
}

Indices rows_where(const Array& mask) {
  std::vector<int> rows;
  for (std::size_t i = 0; i < mask.length(); ++i) {
    if (mask.expr.value(i) != 0) rows.push_back(static_cast<int>(i));
  }
  return Indices(std::move(rows));
}

}  // namespace bayes::eval
