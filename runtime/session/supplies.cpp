#include "runtime/session/supplies.h"

#include <fmt/core.h>

#include "lang/suggest.h"
#include "runtime/session/compiled.h"

namespace bayes::session {
namespace {

using eval::Array;

DataColumn column_of(const std::shared_ptr<const Frame>& frame, const Frame::Column& column) {
  if (const auto* numbers = std::get_if<std::vector<double>>(&column.values)) {
    return DataColumn::of_numbers(column.name, DataColumn::Cells(frame, numbers));
  }
  if (const auto* truths = std::get_if<std::vector<bool>>(&column.values)) {
    return DataColumn::of_booleans(
        column.name, std::make_shared<const std::vector<double>>(truths->begin(), truths->end()));
  }
  return DataColumn::of_texts(column.name, std::get<std::vector<std::string>>(column.values));
}

DataTable table_of(const std::string& name, const Input& input) {
  if (const auto* file = std::get_if<TableFile>(&input)) return read_table(file->path, file->path);
  const auto* frame = std::get_if<std::shared_ptr<const Frame>>(&input);
  if (frame == nullptr || *frame == nullptr) {
    throw Refusal(fmt::format("`{}` is a table, but a value was supplied for it", name),
                  fmt::format("supply it with `--data {}=FILE`", name));
  }
  std::vector<DataColumn> columns;
  for (const Frame::Column& column : (*frame)->columns) columns.push_back(column_of(*frame, column));
  return {fmt::format("the table `{}`", name), std::move(columns)};
}

struct ToValue {
  eval::Evaluator& evaluator;
  const std::string& name;

  eval::Value operator()(double number) const { return Array{number}; }
  eval::Value operator()(bool truth) const { return Array{truth ? 1.0 : 0.0, {}, eval::Type::Boolean}; }
  eval::Value operator()(const std::string& word) const { return eval::text(word); }
  eval::Value operator()(const std::vector<double>& numbers) const { return eval::vector_of(numbers); }
  eval::Value operator()(const std::vector<bool>& truths) const {
    return eval::vector_of({truths.begin(), truths.end()}, eval::Type::Boolean);
  }
  eval::Value operator()(const std::vector<std::string>& words) const {
    return eval::vector_of(DataColumn::of_texts(name, words));
  }
  eval::Value operator()(const Formula& formula) const {
    const auto program = std::make_shared<const lang::Program>(
        parse({formula.source, fmt::format("<the value of {}>", name)}));
    eval::Evaluator own(evaluator.world(), evaluator.context(), program, evaluator.scope());
    eval::Value value = own.value(sole_expression(*program));
    evaluator.trace.merge(own.trace);
    return value;
  }
  template <typename AnyTable>
  eval::Value operator()(const AnyTable& /*table*/) const {
    throw Refusal(fmt::format("`{}` is an input, but a table was supplied for it", name),
                  fmt::format("declare it with `data {}`", name));
  }
};

/// An input as a script would write it; "" for a table in memory.
struct ToSource {
  std::string operator()(double number) const { return eval::spell(number); }
  std::string operator()(bool truth) const { return truth ? "true" : "false"; }
  std::string operator()(const std::string& word) const {
    std::string quoted = "\"";
    for (const char c : word) quoted.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
    return quoted + '"';
  }
  template <typename Element>
  std::string operator()(const std::vector<Element>& elements) const {
    std::string list = "[";
    for (const Element& element : elements) list.append(list.size() > 1 ? ", " : "").append((*this)(element));
    return list + ']';
  }
  std::string operator()(const Formula& formula) const { return formula.source; }
  std::string operator()(const TableFile& file) const { return (*this)(file.path); }
  std::string operator()(const std::shared_ptr<const Frame>& /*frame*/) const { return {}; }
};

void collect_supplied_names(const std::vector<lang::Statement>& statements, std::vector<std::string>& names) {
  for (const lang::Statement& statement : statements) {
    if (statement.as<lang::InputValue>() != nullptr || statement.as<lang::Data>() != nullptr)
      names.push_back(statement.name);
    if (const auto* rival = statement.as<lang::Rival>()) collect_supplied_names(rival->body, names);
  }
}

}  // namespace

const Input* Supplies::find(const std::string& name) const {
  const auto found = inputs_->find(name);
  return found == inputs_->end() ? nullptr : &found->second;
}

std::string Supplies::resolve(const std::string& path) const {
  return directory_.empty() || path.starts_with('/') ? path : directory_ + "/" + path;
}

std::string Supplies::restate(const lang::Source& source, const lang::Statement& statement) const {
  const auto* data = statement.as<lang::Data>();
  const Input* given =
      data != nullptr || statement.as<lang::InputValue>() != nullptr ? find(statement.name) : nullptr;
  std::string value = given != nullptr ? std::visit(ToSource(), *given) : "";
  if (given == nullptr && data != nullptr && !directory_.empty() &&
      data->path->is(lang::Term::Kind::String)) {
    value = ToSource()(resolve(data->path->text));
  }
  const std::string_view typed = source.slice(statement.span);
  if (value.empty()) return std::string(typed.substr(0, typed.find_last_not_of(" \t\r\n;") + 1));
  const std::string mask = data != nullptr && data->mask ? " where " + source.quote(data->mask->span) : "";
  return fmt::format("{} {} = {}{}", data != nullptr ? "data" : "input", statement.name, value, mask);
}

eval::Value Supplies::input(eval::Evaluator& evaluator, const lang::Statement& statement) const {
  if (const Input* given = find(statement.name))
    return std::visit(ToValue{evaluator, statement.name}, *given);
  if (const auto& fallback = statement.as<lang::InputValue>()->fallback) return evaluator.value(*fallback);
  evaluator.fail(statement.name_span, fmt::format("the input `{}` has no value", statement.name),
                 fmt::format("supply it with `--set {0}=VALUE`, or give it a default: `input {0} = 10`",
                             statement.name));
}

DataTable Supplies::table(eval::Evaluator& evaluator, const lang::Statement& statement) const {
  const Input* given = find(statement.name);
  const auto& term = statement.as<lang::Data>()->path;
  if (given == nullptr && !term) {
    evaluator.fail(statement.name_span, fmt::format("the table `{}` has not been supplied", statement.name),
                   fmt::format("supply it with `--data {0}=FILE`, or name a file: `data {0} = \"file.csv\"`",
                               statement.name));
  }
  const std::string path = given != nullptr ? "" : evaluator.text(*term, "a file's name");
  const std::lock_guard lock(lock_);
  if (const auto found = tables_.find({given, path}); found != tables_.end()) return found->second;
  if (given == nullptr && !evaluator.context().options.read_files) {
    evaluator.fail(term->span, "this program does not let scripts read files",
                   "the host can supply the table, or allow reading");
  }
  const lang::Span span = given != nullptr ? statement.name_span : term->span;
  DataTable table = evaluator.at(span, [&] {
    return given != nullptr ? table_of(statement.name, *given) : read_table(resolve(path), path);
  });
  for (const std::string& note : table.notes()) evaluator.warn(span, note, "");
  return tables_.emplace(std::pair(given, path), std::move(table)).first->second;
}

const std::vector<int>* Supplies::rows_of(const Group& group, const DataTable& table) const {
  const DataColumn* column = table.find(group.column);
  if (column == nullptr) return nullptr;
  const std::lock_guard lock(lock_);
  const auto [known, is_new] = groups_.try_emplace(column);
  if (is_new) {
    for (RowGroup& each : group_rows(*column)) known->second[each.label] = std::move(each.rows);
  }
  const auto rows = known->second.find(group.label);
  if (rows != known->second.end()) return &rows->second;
  throw Refusal(fmt::format("{} has no rows for this group in its column `{}`", table.source(), group.column),
                "every table with that column is split by it: rename the column to keep a table whole");
}

std::optional<Diagnostic> undeclared_input(const lang::Program& program, const Inputs& inputs) {
  if (inputs.empty()) return std::nullopt;
  std::vector<std::string> declared;
  collect_supplied_names(program.statements, declared);
  for (const auto& [name, input] : inputs) {
    if (std::ranges::count(declared, name) > 0) continue;
    const std::string help = lang::suggestion(name, declared, "it declares");
    return Diagnostic{
        .message = fmt::format("`{0}` was supplied, but the script has no `input {0}` or `data {0}`", name),
        .help = help.empty() ? fmt::format("declare it with `input {}` in place of `let`", name) : help,
        .file = program.source.name()};
  }
  return std::nullopt;
}

}  // namespace bayes::session
