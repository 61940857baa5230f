#include "runtime/session/groups.h"

#include <fmt/core.h>

#include "lang/suggest.h"

namespace bayes::session {
namespace {

/// The most results that are held at once.
constexpr std::size_t kGroupsPerBatch = 512;

struct Grouped {
  std::string name;
  eval::Table table;
};

/// Runs the script as far as the first table that has the column.
std::optional<Grouped> find_table(const eval::ProgramPtr& program,
                                  const std::shared_ptr<const Supplies>& supplies, const std::string& column,
                                  Run& run) {
  const auto is_data = [](const lang::Statement& statement) { return statement.as<lang::Data>() != nullptr; };
  Interpreter interpreter;
  std::vector<std::string> columns;
  auto tables_left = std::ranges::count_if(program->statements, is_data);
  for (auto statement = program->statements.begin(); tables_left > 0; ++statement) {
    if (!interpreter.run({program, &*statement, supplies}, run)) return std::nullopt;
    if (!is_data(*statement)) continue;
    --tables_left;
    const auto& table =
        std::get<eval::Table>(interpreter.world().find(statement->name, eval::kTopLevel)->value);
    std::ranges::copy(table.column_names(), std::back_inserter(columns));
    if (std::ranges::count(columns, column) > 0) return Grouped{statement->name, table};
  }
  if (columns.empty())
    throw Refusal("running by group needs a table", "add `data d = \"file.csv\"` to the script");
  throw Refusal(fmt::format("there is no column `{}` to group by", column),
                lang::suggestion(column, columns, "the columns are"));
}

}  // namespace

void run_groups(const eval::ProgramPtr& program, const std::shared_ptr<const Supplies>& supplies,
                const std::string& column, const Options& options, const std::function<void(Result)>& each) {
  double share_before = 0;
  double share_of_batch = 0;
  Options whole_job = options;
  if (options.progress)
    whole_job.progress = [&](int line, double share) {
      options.progress(line, share_before + share * share_of_batch);
    };
  const Supervision supervision(whole_job);
  Run setup{.context = {options, make_fit_cache()}, .quiet = true};
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      const Diagnostic failure = current_failure(program->source, {});
      setup.result.diagnostics.push_back({.message = failure.message,
                                          .help = failure.help,
                                          .file = failure.file,
                                          .interrupted = failure.interrupted});
    }
    return setup.result.ok();
  };
  std::optional<Grouped> grouped;
  std::vector<RowGroup> groups;
  guarded([&] {
    grouped = find_table(program, supplies, column, setup);
    if (grouped) groups = group_rows(*grouped->table.rows().find(column));
    if (grouped && groups.empty()) throw Refusal("the table has no rows, so there are no groups");
  });
  for (std::size_t first = 0; first < groups.size(); first += kGroupsPerBatch) {
    std::vector<Result> results(std::min(kGroupsPerBatch, groups.size() - first));
    const auto run_group = [&](std::size_t i) {
      const RowGroup& group = groups[first + i];
      Run run{.context = {options, make_fit_cache()}, .result = {{}, {}, group.label}};
      const eval::Table rows(grouped->table.rows().select(group.rows), grouped->table.whole());
      Interpreter({{grouped->name, rows}}).run(program, supplies, run);
      results[i] = std::move(run.result);
    };
    share_before = static_cast<double>(first) / static_cast<double>(groups.size());
    share_of_batch = static_cast<double>(results.size()) / static_cast<double>(groups.size());
    if (!guarded([&] { parallel_for(results.size(), run_group); })) break;
    for (Result& result : results) each(std::move(result));
  }
  if (!setup.result.diagnostics.empty()) each(std::move(setup.result));
}

}  // namespace bayes::session
