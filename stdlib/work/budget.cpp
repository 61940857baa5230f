#include "stdlib/work/budget.h"

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <utility>

#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kUsualWarmingNs = 3e6;

thread_local BudgetScope* current_scope = nullptr;
thread_local bool inside_loop = false;

class FlagScope {
 public:
  explicit FlagScope(bool& flag, bool raises = true) : flag_(flag), before_(flag) { flag = flag || raises; }
  ~FlagScope() { flag_ = before_; }
  FlagScope(const FlagScope&) = delete;
  FlagScope& operator=(const FlagScope&) = delete;

 private:
  bool& flag_;
  bool before_;
};

void share(std::size_t first, std::size_t count, const std::function<void(std::size_t)>& body,
           const std::function<void(std::size_t)>& report) {
  BudgetScope& scope = *current_scope;
  std::atomic<std::size_t> next = first;
  std::mutex failure_lock;
  std::size_t failed_index = count;
  std::exception_ptr failure;
  scope.crew.share([&](bool reports) {
    current_scope = &scope;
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
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

BudgetScope::BudgetScope(const Budget& budget) : budget(budget), outer_(std::exchange(current_scope, this)) {}
BudgetScope::~BudgetScope() { current_scope = outer_; }

CooperativeLock::CooperativeLock(std::mutex& mutex) : lock_(mutex, std::try_to_lock) {
  if (!lock_ && current_scope != nullptr)
    current_scope->crew.help_until(&mutex, [&] { return lock_.try_lock(); });
  if (!lock_) lock_.lock();
  purpose_.emplace(&mutex);
}

void checkpoint() {
  if (current_scope != nullptr && current_scope->budget.poll) current_scope->budget.poll();
}

void require_memory(std::size_t bytes) {
  if (bytes > (current_scope != nullptr ? current_scope->budget.memory_bytes : Budget().memory_bytes)) {
    throw Interrupted("this needs more memory than the budget allows");
  }
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body, double nanoseconds_each) {
  if (count == 1) return body(0);
  using Clock = std::chrono::steady_clock;
  const int threads = current_scope != nullptr ? current_scope->budget.threads : 1;
  const bool outermost = current_scope != nullptr && current_scope->budget.progress && !inside_loop;
  const std::function<void(std::size_t)> report = [&](std::size_t i) {
    if (outermost) current_scope->budget.progress(static_cast<double>(i + 1) / static_cast<double>(count));
  };
  const FlagScope nested(inside_loop);
  Clock::time_point start = threads != 1 ? Clock::now() : Clock::time_point();
  for (std::size_t i = 0; i < count; ++i) {
    if (threads != 1 && count - i > 1) {
      if (i > 0) {
        const Clock::time_point now = Clock::now();
        const double elapsed = std::chrono::duration<double, std::nano>(now - start).count();
        // The first body often fills a cache for the others, so it counts for less.
        nanoseconds_each = i == 1 ? std::max(nanoseconds_each, (elapsed - kUsualWarmingNs) / 4)
                                  : elapsed / static_cast<double>(i - 1);
        if (i == 1) start = now;
      }
      if (current_scope->crew.can_share(threads, nanoseconds_each * static_cast<double>(count - i)))
        return share(i, count, body, report);
    }
    checkpoint();
    body(i);
    report(i);
  }
}

void alongside(const std::function<void()>& own, const std::function<void()>& spare) {
  constexpr double kLongNs = 1e7;
  BudgetScope* const scope = current_scope;
  if (scope == nullptr || scope->budget.threads == 1 ||
      !scope->crew.can_share(scope->budget.threads, kLongNs))
    return own();
  std::atomic<bool> is_taken = false;
  std::array<std::exception_ptr, 2> failures;
  scope->crew.share([&](bool is_owner) {
    if (!is_owner && is_taken.exchange(true)) return;
    current_scope = scope;
    try {
      // Progress is reported on the calling thread alone.
      const FlagScope nested(inside_loop, !is_owner);
      is_owner ? own() : spare();
    } catch (...) {
      failures[is_owner ? 0 : 1] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace bayes
