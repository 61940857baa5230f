#pragma once

#include <pthread.h>

#include <functional>

namespace bayes {

/// A thread that starts on another core than its maker's. Linux often queues a new thread behind its maker
/// for milliseconds, by which time a small model is done.
class HelperThread {
 public:
  /// If the system has no thread to give, the work is not done.
  explicit HelperThread(std::function<void()> work);
  ~HelperThread();
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;

  /// The cores that this process may use.
  static int cores();

 private:
  std::function<void()> work_;
  pthread_t thread_ = {};
  bool has_started_ = false;
};

}  // namespace bayes
