#include "runtime/session/halves.h"

#include <chrono>
#include <utility>

namespace bayes::session {
namespace {

using Statements = std::span<const lang::Statement>;

/// So many reports show whether they are quick. Slow ones share their own loops, and would be fitted twice.
constexpr std::size_t kTrialReports = 16;
constexpr std::chrono::microseconds kQuickReport{500};
constexpr std::ptrdiff_t kFewestToShare = 200;

bool is_report(const lang::Statement& statement) { return statement.as<lang::Show>() != nullptr; }

/// Such a statement must run once, and only if all before it succeed.
bool may_touch_a_file(const lang::Statement& statement) {
  if (const auto* rival = statement.as<lang::Rival>())
    return std::ranges::any_of(rival->body, may_touch_a_file);
  return statement.as<lang::Data>() != nullptr || (is_report(statement) && statement.as<lang::Show>()->plot);
}

/// Where the second half begins. It must first catch up with the declarations, so it gets fewer reports.
std::size_t middle_of(Statements statements) {
  constexpr std::ptrdiff_t kReportCost = 12;
  std::ptrdiff_t later_cost = 0;
  for (const lang::Statement& statement : statements) later_cost += is_report(statement) ? kReportCost : 1;
  std::size_t middle = 0;
  for (std::ptrdiff_t earlier_cost = 0; earlier_cost < later_cost; ++middle) {
    earlier_cost += is_report(statements[middle]) ? kReportCost : 1;
    later_cost -= is_report(statements[middle]) ? kReportCost : 0;
  }
  return middle;
}

class Runner {
 public:
  Runner(eval::ProgramPtr program, std::shared_ptr<const Supplies> supplies, Run& run)
      : program_(std::move(program)), supplies_(std::move(supplies)), run_(run) {}

  void run_all() {
    Statements rest = program_->statements;
    std::chrono::steady_clock::duration reporting{};
    for (; !rest.empty() && run_.result.outputs.size() < kTrialReports; rest = rest.subspan(1)) {
      const auto start = std::chrono::steady_clock::now();
      if (!run(interpreter_, rest.first(1), run_)) return;
      if (is_report(rest[0])) reporting += std::chrono::steady_clock::now() - start;
    }
    if (run_.context.options.threads != 1 && reporting < kTrialReports * kQuickReport &&
        std::ranges::count_if(rest, is_report) >= kFewestToShare &&
        std::ranges::none_of(rest, may_touch_a_file)) {
      run_halves(rest.first(middle_of(rest)), rest.subspan(middle_of(rest)));
    } else {
      run(interpreter_, rest, run_);
    }
  }

 private:
  bool run(Interpreter& interpreter, Statements statements, Run& run) const {
    return std::ranges::all_of(statements, [&](const lang::Statement& statement) {
      return !is_abandoned_ && interpreter.run({program_, &statement, supplies_}, run);
    });
  }

  void run_halves(Statements earlier, Statements later) {
    Interpreter copy = interpreter_;
    Run ahead{.context = {run_.context.options, make_fit_cache()}, .quiet = true};
    bool has_run_ahead = false;
    alongside([&] { is_abandoned_ = !run(interpreter_, earlier, run_); },
              [&] {
                // The thread that fills it takes it apart too.
                Interpreter own = std::move(copy);
                if (!run(own, earlier, ahead)) return;
                has_run_ahead = true;
                ahead.result = {};
                ahead.quiet = false;
                run(own, later, ahead);
              });
    if (is_abandoned_) return;
    if (!has_run_ahead) return static_cast<void>(run(interpreter_, later, run_));
    std::ranges::move(ahead.result.diagnostics, std::back_inserter(run_.result.diagnostics));
    const std::size_t first = run_.result.outputs.size();
    std::ranges::move(ahead.result.outputs, std::back_inserter(run_.result.outputs));
    run_.deliver(first);
  }

  eval::ProgramPtr program_;
  std::shared_ptr<const Supplies> supplies_;
  Run& run_;
  Interpreter interpreter_;
  std::atomic<bool> is_abandoned_ = false;
};

}  // namespace

void run_in_halves(const eval::ProgramPtr& program, const std::shared_ptr<const Supplies>& supplies,
                   Run& run) {
  Runner(program, supplies, run).run_all();
}

}  // namespace bayes::session
