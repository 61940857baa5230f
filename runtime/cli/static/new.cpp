// Each thread keeps the small blocks that it frees, which spares formulas a fifth of their time. glibc keeps
// only seven of each size, and the packaged allocators that link statically take milliseconds to start.

#include <pthread.h>

#include <array>
#include <cstdlib>
#include <new>
#include <utility>

namespace {

constexpr std::size_t kGrain = 16;
/// malloc's own note of a block's size, which makes room for this much more in each grain.
constexpr std::size_t kSpare = 8;
constexpr std::size_t kSizes = 64;
constexpr std::size_t kLargest = (kSizes - 1) * kGrain + kSpare;
constexpr std::size_t kMostKeptGrains = 1 << 16;

struct Block {
  Block* next;
};

struct Kept {
  std::array<Block*, kSizes> by_grains;
  /// How many grains are kept, and may be. The limit is 0 until the thread's exit is watched.
  std::size_t grains;
  std::size_t most_grains;
  bool is_watched;
};

[[gnu::tls_model("local-exec")]] constinit thread_local Kept kept = {};

std::size_t grains_of(std::size_t bytes) { return (bytes + kGrain - kSpare - 1) / kGrain; }

/// A key's destructor runs when a helper thread ends, and spares the main one the work.
void release_at_exit() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void*) {
      for (Block*& first : kept.by_grains) {
        while (first != nullptr) std::free(std::exchange(first, first->next));
      }
      kept.most_grains = 0;
    });
    return made;
  }();
  kept.is_watched = true;
  kept.most_grains = kMostKeptGrains;
  pthread_setspecific(key, &kept);
}

[[gnu::noinline]] void* allocate(std::size_t bytes) {
  if (!kept.is_watched) release_at_exit();
  void* const block = std::malloc(bytes <= kLargest ? grains_of(bytes) * kGrain + kSpare : bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

void* operator new(std::size_t bytes) {
  if (bytes > kLargest || kept.by_grains[grains_of(bytes)] == nullptr) return allocate(bytes);
  Block*& first = kept.by_grains[grains_of(bytes)];
  kept.grains -= grains_of(bytes);
  return std::exchange(first, first->next);
}

void operator delete(void* block) noexcept { std::free(block); }

void operator delete(void* block, std::size_t bytes) noexcept {
  if (bytes > kLargest || kept.grains >= kept.most_grains || block == nullptr) return std::free(block);
  Block*& first = kept.by_grains[grains_of(bytes)];
  kept.grains += grains_of(bytes);
  first = new (block) Block{first};
}
