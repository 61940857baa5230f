#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include "stdlib/work/helper_thread.h"

namespace bayes {

/// Marks all that the calling thread does while it lives, shared work included, as done for one end.
class Purpose {
 public:
  explicit Purpose(const void* end);
  ~Purpose();
  Purpose(const Purpose&) = delete;
  Purpose& operator=(const Purpose&) = delete;

  [[nodiscard]] bool serves(const void* end) const;

 private:
  const void* end_;
  const Purpose* outer_;
};

/// Helper threads, started once enough work has gone by to have paid for them, and kept until the end.
class Crew {
 public:
  Crew() = default;
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Whether a thread is free to share so much work.
  bool can_share(int threads, double nanoseconds);

  /// Calls work(true) here and work(false) on any threads that fall idle, and waits for them all. Each call
  /// returns when no piece is left to start, and none throws.
  void share(const std::function<void(bool is_owner)>& work);

  /// Waits, doing meanwhile any shared work that serves the end. Other work might need a lock that this
  /// thread holds. With a null end, any work will do.
  void help_until(const void* end, const std::function<bool()>& is_over);

 private:
  struct Job {
    const std::function<void(bool)>& work;
    const Purpose& purpose;
    std::atomic<int> helpers = 0;
  };

  bool help(const void* end);
  void close(const Job& job);

  std::mutex lock_;
  std::condition_variable changed_;
  std::vector<Job*> open_;
  std::atomic<std::size_t> open_count_ = 0;
  std::atomic<int> idle_ = 0;
  std::atomic<bool> is_dismissed_ = false;
  /// Until the helpers start, only one thread touches these.
  bool has_started_ = false;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::list<HelperThread> helpers_;
};

}  // namespace bayes
