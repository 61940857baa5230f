// The code that most scripts run lies at the start of the program. In small pages, mapping it takes half a
// millisecond of every run. So a run that finds it that way asks Linux to gather it into huge ones, which
// takes a few milliseconds and lasts while the file stays in memory.

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstddef>

extern "C" char __executable_start[];

namespace {

constexpr std::size_t kHugePage = 2 << 20;
/// MADV_COLLAPSE, which older headers lack. A kernel that cannot do it refuses at once.
constexpr int kCollapse = 25;

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

/// The program has begun in its first huge page, so the far end of that faults only if the pages are small.
[[gnu::constructor]] void gather_common_code() {
  const long before = page_faults();
  static_cast<void>(static_cast<const volatile char*>(__executable_start)[kHugePage - 1]);
  if (page_faults() > before) madvise(__executable_start, 2 * kHugePage, kCollapse);
}

}  // namespace
