#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace bayes {

/// Reserves room that is about to be filled. Huge pages spare a large table most of its page faults.
template <typename Container>
void reserve_to_fill(Container& container, std::size_t count) {
  container.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  void* start = container.data();
  std::size_t bytes = count * sizeof(*container.data());
  if (std::align(kHugePage, 4 * kHugePage, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace bayes
