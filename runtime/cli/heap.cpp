#include "runtime/cli/heap.h"

#if defined(__GLIBC__) || defined(__linux__)
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdint>
#include <cstdlib>

namespace bayes::cli {

void tune_heap() {
#ifdef __GLIBC__
  constexpr int kHugePage = 2 << 20;
  constexpr int kReserve = 16 * kHugePage;
  mallopt(M_MMAP_THRESHOLD, 8 * kHugePage);
  mallopt(M_TRIM_THRESHOLD, 2 * kReserve);
  mallopt(M_TOP_PAD, kReserve);
  // The smallest scripts are done before a huge page could be cleared, so the first one begins after what the
  // heap already has. A block that is never touched fills the gap.
  char* const end = static_cast<char*>(sbrk(0));
  const std::uintptr_t gap = -reinterpret_cast<std::uintptr_t>(end) % kHugePage + kHugePage;
  [[maybe_unused]] static const void* volatile filler = std::malloc(gap);
  // Another allocator may have taken the place of this one.
  if (sbrk(0) != end) madvise(end + gap, kReserve - kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace bayes::cli
