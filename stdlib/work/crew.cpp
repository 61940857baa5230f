#include "stdlib/work/crew.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace bayes {
namespace {

/// A second thread has cold caches, and makes every shared count and allocation dearer. Once it runs, handing
/// work over is cheap.
constexpr double kWorthStartingNs = 1e6;
constexpr double kWorthSharingNs = 2e4;
/// The longer a run outlasts a small model's, the more work is likely to follow each piece.
constexpr double kSmallRunNs = 3e6;
constexpr double kRepeatNs = 1e5;
/// Waking a sleeping core is slow, so an idle thread stays alert for this long.
constexpr std::chrono::microseconds kAlertTime{500};

thread_local const Purpose* current_purpose = nullptr;

}  // namespace

Purpose::Purpose(const void* end) : end_(end), outer_(std::exchange(current_purpose, this)) {}
Purpose::~Purpose() { current_purpose = outer_; }
bool Purpose::serves(const void* end) const {
  return end == end_ || (outer_ != nullptr && outer_->serves(end));
}

Crew::~Crew() {
  if (!has_started_) return;
  {
    const std::lock_guard lock(lock_);
    is_dismissed_ = true;
  }
  changed_.notify_all();
}

bool Crew::can_share(int threads, double nanoseconds) {
  if (nanoseconds < kWorthSharingNs) return false;
  if (has_started_) return idle_ > 0;
  const std::chrono::duration<double, std::nano> age = std::chrono::steady_clock::now() - began_;
  const double repeats = 1 + std::max(age.count() - kSmallRunNs, 0.0) / kRepeatNs;
  if (nanoseconds * repeats < kWorthStartingNs) return false;
  has_started_ = true;
  if (threads == 0) threads = HelperThread::cores();
  idle_ = threads - 1;
  for (int i = 1; i < threads; ++i) {
    helpers_.emplace_back([this] {
      --idle_;
      help_until(nullptr, [this] { return is_dismissed_.load(); });
    });
  }
  return threads > 1;
}

void Crew::share(const std::function<void(bool)>& work) {
  const Purpose purpose(&work);
  Job job{work, purpose};
  {
    const std::lock_guard lock(lock_);
    open_.push_back(&job);
    open_count_ = open_.size();
  }
  changed_.notify_all();
  work(true);
  close(job);
  help_until(&work, [&] { return job.helpers == 0; });
}

void Crew::close(const Job& job) {
  const std::lock_guard lock(lock_);
  std::erase(open_, &job);
  open_count_ = open_.size();
}

bool Crew::help(const void* end) {
  if (open_count_ == 0) return false;
  std::unique_lock lock(lock_);
  const auto found = std::ranges::find_if(
      open_, [end](const Job* job) { return end == nullptr || job->purpose.serves(end); });
  if (found == open_.end()) return false;
  Job& job = **found;
  ++job.helpers;
  lock.unlock();

  --idle_;
  const Purpose* own = std::exchange(current_purpose, &job.purpose);
  job.work(false);
  current_purpose = own;
  close(job);
  ++idle_;
  --job.helpers;
  changed_.notify_all();
  return true;
}

void Crew::help_until(const void* end, const std::function<bool()>& is_over) {
  using Clock = std::chrono::steady_clock;
  ++idle_;
  for (Clock::time_point last_busy = Clock::now(); !is_over();) {
    if (help(end)) {
      last_busy = Clock::now();
    } else if (Clock::now() - last_busy < kAlertTime) {
      std::this_thread::yield();
    } else {
      std::unique_lock lock(lock_);
      if (!is_dismissed_) changed_.wait_for(lock, kAlertTime);
    }
  }
  --idle_;
}

}  // namespace bayes
