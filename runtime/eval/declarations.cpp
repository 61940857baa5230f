#include <fmt/core.h>

#include "runtime/eval/statements.h"

namespace bayes::eval {
namespace {

/// The distinct values of the index on the left of `~`.
struct Groups {
  Shape shape;
  /// For each row of the index, its element; and for each element, its first row.
  std::vector<int> element_of_row;
  std::vector<int> first_rows;
};

Groups groups_of(const Array& index) {
  Groups groups;
  const Bounds& bounds = index.expr.bounds();
  const auto values = index.expr.values();
  const bool counts_from_one = index.type == Type::Number && bounds.integer && bounds.lower == 1 &&
                               bounds.upper == static_cast<double>(index.length()) &&
                               std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
  if (counts_from_one) return {{index.length(), true, nullptr, true}, {}, {}};
  std::unordered_map<double, int> elements;
  std::vector<std::string> labels;
  bool numbered = index.type == Type::Number;
  groups.element_of_row.reserve(index.length());
  for (std::size_t row = 0; row < index.length(); ++row) {
    const double value = index.expr.value(row);
    const auto [found, fresh] = elements.try_emplace(value, static_cast<int>(labels.size()));
    groups.element_of_row.push_back(found->second);
    if (!fresh) continue;
    groups.first_rows.push_back(static_cast<int>(row));
    labels.push_back(index.spell(value));
    numbered = numbered && value == static_cast<double>(labels.size());
  }
  groups.shape = {labels.size(), true, nullptr, numbered};
  if (!numbered) groups.shape.labels = make_labels(std::move(labels));
  return groups;
}

/// Takes each group's arguments from its first row, provided that the other rows agree.
Distribution by_group(const Distribution& distribution, const Groups& groups) {
  const Indices first_rows(groups.first_rows);
  const Indices leaders = first_rows.pick(Indices(groups.element_of_row));
  return distribution.map([&](const Expr& arg) {
    if (arg.size() == 1 || same(arg.rows(leaders), arg)) return arg.rows(first_rows);
    for (std::size_t row = 0; row < leaders.size(); ++row) {
      if (same(arg.row(row), arg.row(leaders[row]))) continue;
      throw Refusal(
          fmt::format("an argument differs between rows {} and {}, which are both in the group `{}`",
                      leaders[row] + 1, row + 1, groups.shape.label(groups.element_of_row[row])),
          "what varies within a group belongs in the distribution of each row's observation");
    }
    return arg.rows(first_rows);
  });
}

Sampling with_labels(Sampling sampling, const Array& index) {
  const Groups groups = groups_of(index);
  const std::size_t length = sampling.shape.length;
  const bool joint = sampling.distribution.joint_size() > 0;
  if (sampling.shape.is_vector && length != groups.shape.length) {
    if (length != index.length() || joint) {
      throw Refusal(fmt::format("there are {} labels, but the distribution has {} elements",
                                groups.shape.length, length),
                    "give each argument one value, or one for each label");
    }
    sampling.distribution = by_group(sampling.distribution, groups);
  } else if (sampling.shape.has_names()) {
    Shape shape = groups.shape;
    conform(shape, sampling);
  }
  sampling.shape = groups.shape;
  sampling.shape.source = index.origin ? Shape::Source::Table : Shape::Source::Declared;
  return sampling;
}

void bind_new(Evaluator& evaluator, const lang::Statement& statement, Binding binding) {
  if (evaluator.world().find(statement.name, evaluator.scope(),
                             std::holds_alternative<Closure>(binding.value)) != nullptr) {
    evaluator.fail(statement.name_span, fmt::format("`{}` is already declared", statement.name),
                   "a name is declared once: choose another, or use `observe` to give a variable its value");
  }
  evaluator.world().bind(std::move(binding));
}

}  // namespace

void declare(Evaluator& evaluator, const lang::Statement& statement, const lang::Declare& form) {
  Sampling sampling = evaluator.sampling(form.distribution);
  if (form.labels) {
    const Array index = evaluator.constant(*form.labels, "a label");
    if (!index.is_vector()) {
      const std::string typed = evaluator.source().quote(form.labels->span);
      evaluator.fail(form.labels->span,
                     "the brackets on the left of `~` hold a vector of labels, not a size or one element",
                     index.type == Type::Number
                         ? fmt::format("write `{0}[1..{1}] ~ ...` for {1} elements", statement.name, typed)
                         : fmt::format("list all the labels: `{}[[{}, ...]] ~ ...`", statement.name, typed));
    }
    if (const auto doubt =
            index.origin ? index.origin->table.doubt_about_groups(*index.origin->column) : std::nullopt)
      evaluator.warn(form.labels->span, doubt->what(), doubt->help());
    sampling = evaluator.at(form.distribution.span, [&] { return with_labels(std::move(sampling), index); });
  }
  evaluator.at(form.distribution.span, [&] {
    sampling.distribution.for_each_arg(
        [&](const Expr& arg) { evaluator.trace.require_present(arg, "an argument"); });
  });
  Binding binding{statement.name,
                  evaluator.scope(),
                  Array{0.0, sampling.shape},
                  {.rival = evaluator.trace.rival, .settled = evaluator.trace.settled}};
  if (sampling.shape.length > 0) {
    binding.entry = evaluator.world().add_variable(statement.name, sampling, evaluator.trace.rival);
  }
  bind_new(evaluator, statement, std::move(binding));
}

void define(Evaluator& evaluator, const lang::Statement& statement, Value value) {
  Trace trace = evaluator.trace;
  const auto* array = std::get_if<Array>(&value);
  if (array != nullptr && array->is_constant()) trace.rival = kTopLevel;
  if (std::holds_alternative<Table>(value)) trace = {};
  bind_new(evaluator, statement, {statement.name, evaluator.scope(), std::move(value), std::move(trace)});
}

}  // namespace bayes::eval
