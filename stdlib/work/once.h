#pragma once

#include <atomic>
#include <mutex>

namespace bayes {

/// Runs the first work that any thread gives it, unless that throws. std::call_once would make a system call.
class Once {
 public:
  template <class Work>
  void operator()(const Work& work) {
    if (is_done_.load(std::memory_order_acquire)) return;
    const std::lock_guard lock(lock_);
    if (is_done_.load(std::memory_order_relaxed)) return;
    work();
    is_done_.store(true, std::memory_order_release);
  }

 private:
  std::atomic<bool> is_done_ = false;
  std::mutex lock_;
};

}  // namespace bayes
