#include "stdlib/work/budget.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

thread_local const Budget* current_budget = nullptr;
thread_local bool sharing_cores = false;
thread_local bool inside_loop = false;

/// Starting and joining a thread costs about a quarter of this.
constexpr double kWorthThreadsNs = 2e5;

class FlagScope {
 public:
  explicit FlagScope(bool& flag) : flag_(flag), before_(flag) { flag = true; }
  ~FlagScope() { flag_ = before_; }
  FlagScope(const FlagScope&) = delete;
  FlagScope& operator=(const FlagScope&) = delete;

 private:
  bool& flag_;
  bool before_;
};

void share(std::size_t first, std::size_t count, const std::function<void(std::size_t)>& body,
           const std::function<void(std::size_t)>& report) {
  const Budget& budget = *current_budget;
  std::atomic<std::size_t> next = first;
  std::mutex failure_lock;
  std::size_t failed_index = count;
  std::exception_ptr failure;
  const auto work = [&](bool reports) {
    const BudgetScope scope(budget);
    const FlagScope sharing(sharing_cores);
    const FlagScope nested(inside_loop);
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        checkpoint();
        body(i);
        if (reports) report(i);
      } catch (...) {
        next = count;
        const std::lock_guard lock(failure_lock);
        if (i < failed_index) {
          failed_index = i;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(budget.threads, count - first)) {
      helpers.emplace_back(work, false);
    }
    work(true);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

BudgetScope::BudgetScope(const Budget& budget) : outer_(current_budget) { current_budget = &budget; }

BudgetScope::~BudgetScope() { current_budget = outer_; }

void checkpoint() {
  if (current_budget != nullptr && current_budget->poll) current_budget->poll();
}

void require_memory(std::size_t bytes) {
  if (bytes > (current_budget != nullptr ? current_budget->memory_bytes : Budget().memory_bytes)) {
    throw Interrupted("this needs more memory than the budget allows");
  }
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, double nanoseconds_each) {
  if (count == 1) return body(0);
  using Clock = std::chrono::steady_clock;
  const bool may_share = current_budget != nullptr && current_budget->threads > 1 && !sharing_cores;
  const bool outermost = current_budget != nullptr && current_budget->progress && !inside_loop;
  const std::function<void(std::size_t)> report = [&](std::size_t i) {
    if (outermost) current_budget->progress(static_cast<double>(i + 1) / static_cast<double>(count));
  };
  const FlagScope nested(inside_loop);
  Clock::time_point start;
  for (std::size_t i = 0; i < count; ++i) {
    // The first body often fills a cache for the others, so it does not count as typical.
    if (may_share && i == 1) start = Clock::now();
    if (may_share && i >= 2) {
      nanoseconds_each =
          std::chrono::duration<double, std::nano>(Clock::now() - start).count() / static_cast<double>(i - 1);
    }
    if (may_share && count - i > 1 && nanoseconds_each * static_cast<double>(count - i) > kWorthThreadsNs) {
      return share(i, count, body, report);
    }
    checkpoint();
    body(i);
    report(i);
  }
}

}  // namespace bayes
