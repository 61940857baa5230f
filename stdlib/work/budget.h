#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>

#include "stdlib/work/crew.h"

namespace bayes {

/// What the host allows a computation. Deep loops reach it through the functions below.
struct Budget {
  /// 0 for one on each core.
  int threads = 1;
  std::size_t memory_bytes = std::size_t{4} << 30U;
  /// Called often, from any worker thread. Throws Interrupted to stop the work.
  std::function<void()> poll;
  /// The share done of the current long loop. Called on the thread that opened the scope.
  std::function<void(double)> progress;
};

/// Makes a budget the calling thread's own until the scope ends.
class BudgetScope {
 public:
  explicit BudgetScope(const Budget& budget);
  ~BudgetScope();
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;

  const Budget& budget;
  Crew crew;

 private:
  BudgetScope* outer_;
};

/// Holds a mutex. Threads that wait for it take a share of the loops that its holder runs.
class CooperativeLock {
 public:
  explicit CooperativeLock(std::mutex& mutex);

 private:
  std::unique_lock<std::mutex> lock_;
  std::optional<Purpose> purpose_;
};

/// Lets the host interrupt. Every loop that can run for milliseconds calls it.
void checkpoint();

/// Throws Interrupted if one allocation of this size would break the memory budget.
void require_memory(std::size_t bytes);

/// Runs body(0), ..., body(count - 1), on several threads once the work has proved long enough to pay
/// for them. Nested calls use the threads that are idle. If bodies throw, the exception of the lowest index
/// is rethrown. A caller who knows roughly how long one body takes says so, and the threads start at once.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body,
                  double nanoseconds_each = 0);

/// Does its own work on the calling thread. If another thread is free meanwhile, that one does the spare
/// work, and is waited for. Each is taken to last milliseconds.
void alongside(const std::function<void()>& own, const std::function<void()>& spare);

}  // namespace bayes
