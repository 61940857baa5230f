#include "runtime/session/groups.h"

#include <fmt/core.h>

#include <chrono>
#include <list>
#include <thread>
#include <utility>

#include "lang/suggest.h"

namespace bayes::session {
namespace {

/// The results of two batches are held at most.
constexpr std::size_t kGroupsPerBatch = 512;

/// Groups run abreast only after a batch this quick, since a slow model may hold much memory.
constexpr std::chrono::milliseconds kQuickBatch{250};
constexpr std::size_t kMostAbreast = 8;

struct Grouped {
  std::string name;
  eval::Table table;
  std::string column;
};

/// Holds a batch's results, so that the host's own thread can hand them over while the others start the next.
class Outbox {
 public:
  explicit Outbox(const std::function<void(Result)>& each) : each_(each) {}

  void hold(std::vector<Result> results) { held_ = std::move(results); }

  /// What the host throws stops the batch, and deliver() throws it again.
  void deliver_if_owner() {
    if (std::this_thread::get_id() != owner_) return;
    try {
      for (Result& result : std::exchange(held_, {})) each_(std::move(result));
    } catch (...) {
      thrown_ = std::current_exception();
      throw;
    }
  }

  void deliver() {
    if (thrown_) std::rethrow_exception(thrown_);
    deliver_if_owner();
  }

 private:
  const std::function<void(Result)>& each_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::vector<Result> held_;
  std::exception_ptr thrown_;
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
    if (std::ranges::count(columns, column) > 0) return Grouped{statement->name, table, column};
  }
  if (columns.empty())
    throw Refusal("running by group needs a table", "add `data d = \"file.csv\"` to the script");
  throw Refusal(fmt::format("there is no column `{}` to group by", column),
                lang::suggestion(column, columns, "the columns are"));
}

/// Each statement runs for all the groups before the next does, while its code is in the processor's cache.
std::vector<Result> run_abreast(Step step, const Grouped& grouped, std::span<const RowGroup> groups,
                                const Options& options) {
  struct Member {
    Run run;
    Interpreter interpreter;
    bool is_going = true;
  };
  std::list<Member> members;
  for (const RowGroup& group : groups) {
    const eval::Table rows(grouped.table.rows().select(group.rows), grouped.table.whole());
    members.push_back({Run{.context = {options, make_fit_cache()}, .result = {{}, {}, group.label}},
                       Interpreter({{grouped.name, rows}}, Group{grouped.column, group.label})});
  }
  for (const lang::Statement& statement : step.program->statements) {
    step.statement = &statement;
    for (auto& [run, interpreter, is_going] : members) is_going = is_going && interpreter.run(step, run);
  }
  std::vector<Result> results;
  for (Member& member : members) results.push_back(std::move(member.run.result));
  return results;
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
    if (!grouped) return;
    const DataTable& table = grouped->table.rows();
    groups = group_rows(*table.find(column));
    if (groups.empty()) throw Refusal("the table has no rows, so there are no groups");
    if (const auto doubt = table.doubt_about_groups(*table.find(column))) {
      setup.result.diagnostics.push_back({.severity = Severity::Warning,
                                          .message = doubt->what(),
                                          .help = doubt->help(),
                                          .file = program->source.name()});
    }
  });
  Outbox outbox(each);
  for (std::size_t first = 0, abreast = 1; first < groups.size(); first += kGroupsPerBatch) {
    std::vector<Result> results(std::min(kGroupsPerBatch, groups.size() - first));
    const auto run_some = [&](std::size_t i) {
      outbox.deliver_if_owner();
      const std::size_t start = i * abreast;
      const auto own = std::span(groups).subspan(first + start, std::min(abreast, results.size() - start));
      std::ranges::move(run_abreast({program, nullptr, supplies}, *grouped, own, options), &results[start]);
    };
    share_before = static_cast<double>(first) / static_cast<double>(groups.size());
    share_of_batch = static_cast<double>(results.size()) / static_cast<double>(groups.size());
    const auto began = std::chrono::steady_clock::now();
    const bool succeeded = guarded([&] { parallel_for((results.size() + abreast - 1) / abreast, run_some); });
    outbox.deliver();
    if (!succeeded) break;
    abreast = std::chrono::steady_clock::now() - began < kQuickBatch ? kMostAbreast : 1;
    outbox.hold(std::move(results));
  }
  outbox.deliver();
  if (!setup.result.diagnostics.empty()) each(std::move(setup.result));
}

}  // namespace bayes::session
