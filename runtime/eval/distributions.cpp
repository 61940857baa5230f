#include "runtime/eval/distributions.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "runtime/infer/formula_family.h"

namespace bayes::eval {
namespace {

using lang::Term;

/// Whether the family's vector arguments list its categories or parts, rather than one value for each row.
bool takes_lists(const CatalogueEntry& family) {
  return family.group == "vector" || family.name == "Categorical" || family.name == "Mixture" ||
         family.name == "Matching";
}

/// Gathers a call's arguments, and with them the shape and type of a draw.
class ArgumentList {
 public:
  ArgumentList(Evaluator& evaluator, const CatalogueEntry& family, std::size_t count)
      : evaluator_(evaluator), family_(family) {
    arguments_.reserve(count);
  }

  void add(const Term& term) {
    const bool named = term.is(Term::Kind::Named);
    Value value = evaluator_.value(named ? term[0] : term);
    Argument argument{named ? term.text : ""};
    evaluator_.at(term.span, [&] {
      if (const auto* family = std::get_if<const CatalogueEntry*>(&value);
          family != nullptr && family_.name == "Matching") {
        argument.family = *family;
      } else if (auto* part = std::get_if<Sampling>(&value)) {
        add_part(argument, std::move(*part));
      } else if (auto* columns = std::get_if<Columns>(&value); columns != nullptr && takes_lists(family_)) {
        for (Array& column : columns->columns) argument.elements.push_back(by_row(std::move(column)));
        labels_ = columns->labels;
      } else if (Array array = as_array(std::move(value)); takes_lists(family_) && array.is_vector()) {
        add_list(argument, std::move(array));
      } else {
        argument.value = by_row(std::move(array));
      }
    });
    arguments_.push_back(std::move(argument));
  }

  Sampling build(const std::string& spelling) {
    if (family_.name == "Categorical" && labels_ && !has("values")) use_labels_as_values();
    Distribution distribution = build_distribution(spelling, arguments_);
    if (const std::size_t size = distribution.joint_size(); size > 0) {
      if (shape_.is_vector)
        throw Refusal(
            fmt::format("{} describes one vector, so its arguments cannot differ by row", family_.name));
      shape_ = {size, true, labels_};
    }
    return {std::move(distribution), shape_, words_};
  }

 private:
  [[nodiscard]] bool has(std::string_view name) const {
    return std::ranges::count(arguments_, name, &Argument::name) > 0;
  }

  Expr present(const Array& x) const {
    if (!evaluator_.guard() && has_missing(x.expr))
      evaluator_.trace.require_present(x.expr, fmt::format("an argument of {}", family_.name));
    return x.expr;
  }

  Expr by_row(Array x) {
    require_numbers(x);
    conform(shape_, x);
    return present(x);
  }

  void add_part(Argument& argument, Sampling part) {
    if (part.words)
      throw Refusal(
          fmt::format("{} needs a distribution over numbers, but this one is over text", family_.name));
    conform(shape_, part);
    argument.distribution = std::move(part.distribution);
  }

  void add_list(Argument& argument, Array list) {
    check_separately(list.length(), "this list");
    if (list.type == Type::Text && family_.name == "Categorical" && !arguments_.empty()) {
      words_ = list.words;
    } else {
      require_numbers(list);
    }
    if (list.length() == 0) throw Refusal(fmt::format("{} cannot take an empty vector", family_.name));
    if (labels_ && list.shape.labels && labels_->size() == list.length()) {
      Shape shape{list.length(), true, labels_};
      conform(shape, list);
    }
    if (!labels_) labels_ = list.shape.labels;
    argument.value = present(list);
    for (std::size_t i = 0; i < list.length(); ++i) argument.elements.push_back(list.expr.row(i));
    if (family_.name == "Categorical" && !arguments_.empty() && argument.name.empty())
      argument.name = "values";
  }

  /// Labels that are all numbers are the values themselves; others make the draws text.
  void use_labels_as_values() {
    std::vector<double> values;
    for (const std::string& label : *labels_->list()) {
      double value = kNaN;
      std::from_chars(label.data(), label.data() + label.size(), value);
      if (std::isfinite(value) && spell(value) == label) values.push_back(value);
    }
    if (values.size() < labels_->size()) {
      words_ = labels_;
    } else {
      arguments_.push_back({"values", Expr::column(values), {values.begin(), values.end()}});
    }
  }

  Evaluator& evaluator_;
  const CatalogueEntry& family_;
  std::vector<Argument> arguments_;
  Shape shape_;
  LabelsPtr labels_;
  LabelsPtr words_;
};

/// Density and Mass.
Sampling from_formula(Evaluator& evaluator, const Term& call, const CatalogueEntry& family) {
  const bool discrete = family.name == "Mass";
  const std::string usage = fmt::format("write {}", family.example);
  std::optional<Closure> function;
  std::array<Array, 3> parts = {Array{-kInf}, Array{kInf}};
  for (std::size_t i = 0; i < call.children.size(); ++i) {
    const bool named = call[i].is(Term::Kind::Named);
    const std::string name = named    ? call[i].text
                             : i == 0 ? "function"
                             : i == 1 ? "lower"
                             : i == 2 ? "upper"
                                      : "";
    const Term& term = named ? call[i][0] : call[i];
    if (name == "lower" || name == "upper") {
      parts[name == "upper" ? 1 : 0] = evaluator.numbers(term);
    } else if (const Value value = evaluator.value(term);
               name == "function" && std::holds_alternative<Closure>(value)) {
      function = std::get<Closure>(value);
    } else {
      evaluator.fail(call[i].span, fmt::format("{} takes a function, `lower` and `upper`", family.name),
                     usage);
    }
  }
  if (!function || function->arity() != 1)
    throw Refusal(fmt::format("{} needs a function of one value", family.name), usage);
  const double lower = parts[0].expr.bounds().lower;
  const double upper = parts[1].expr.bounds().upper;
  const Expr point =
      evaluator.world().placeholder(discrete ? Bounds::whole(lower, upper) : Bounds::open(lower, upper));
  parts[2] = as_numbers(evaluator.apply(*function, {Array{point}}));
  const Shape shape = conform(parts);
  if (shape.length == 0) throw Refusal(fmt::format("{} cannot take an empty vector", family.name));
  for (const Array& part : parts)
    evaluator.trace.require_present(part.expr, fmt::format("an argument of {}", family.name));
  const Expr ordered =
      discrete ? less_equal(parts[0].expr, parts[1].expr) : less(parts[0].expr, parts[1].expr);
  if (ordered.is_constant() && ordered.bounds().lower == 0) throw Refusal("`lower` must be below `upper`");
  return {formula_distribution(parts[2].expr, point.ids()[0], parts[0].expr, parts[1].expr, discrete), shape};
}

}  // namespace

Sampling build_sampling(Evaluator& evaluator, const Term& call, const CatalogueEntry& family) {
  if (family.name == "Density" || family.name == "Mass") return from_formula(evaluator, call, family);
  ArgumentList arguments(evaluator, family, call.children.size());
  for (const Term& term : call.children) arguments.add(term);
  Sampling sampling = arguments.build(call.text);
  check_requirements(evaluator, family.name, sampling.distribution);
  return sampling;
}

}  // namespace bayes::eval
