#include "stdlib/work/helper_thread.h"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace bayes {

HelperThread::HelperThread(std::function<void()> work) : work_(std::move(work)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
#ifdef __GLIBC__
  cpu_set_t allowed;
  if (const int own = sched_getcpu();
      own >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1) {
    cpu_set_t others = allowed;
    CPU_CLR(own, &others);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    work_ = [allowed, work = std::move(work_)] {
      sched_setaffinity(0, sizeof allowed, &allowed);
      work();
    };
  }
#endif
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  has_started_ = pthread_create(&thread_, &attributes, run, &work_) == 0;
  pthread_attr_destroy(&attributes);
}

HelperThread::~HelperThread() {
  if (has_started_) pthread_join(thread_, nullptr);
}

int HelperThread::cores() {
#ifdef __GLIBC__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace bayes
