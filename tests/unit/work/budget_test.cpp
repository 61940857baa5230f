#include "stdlib/work/budget.h"

#include <doctest/doctest.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "stdlib/work/once.h"

namespace bayes::test {
namespace {

/// Long enough that the threads start at once.
constexpr double kCostly = 1e7;

}  // namespace

TEST_CASE("nested loops run every body once, at any thread count") {
  for (const int threads : {1, 2, 5}) {
    const Budget budget{.threads = threads, .poll = {}, .progress = {}};
    const BudgetScope scope(budget);
    constexpr std::size_t kSide = 60;
    std::vector<int> runs(kSide * kSide);
    parallel_for(
        kSide,
        [&](std::size_t i) {
          parallel_for(
              kSide, [&](std::size_t j) { ++runs[i * kSide + j]; }, kCostly);
        },
        kCostly);
    CHECK(runs == std::vector(kSide * kSide, 1));
  }
}

TEST_CASE("the failure with the lowest index is the one reported") {
  const Budget budget{.threads = 4, .poll = {}, .progress = {}};
  const BudgetScope scope(budget);
  const auto body = [](std::size_t i) {
    if (i % 100 == 37) throw std::runtime_error(std::to_string(i));
  };
  for (int round = 0; round < 20; ++round) CHECK_THROWS_WITH(parallel_for(1000, body, kCostly), "37");
}

TEST_CASE("threads that wait for a lock leave its holder's work intact") {
  const Budget budget{.threads = 3, .poll = {}, .progress = {}};
  const BudgetScope scope(budget);
  std::mutex mutex;
  std::vector<int> counts(200);
  const auto add_to_all = [&](std::size_t) {
    const CooperativeLock lock(mutex);
    parallel_for(
        counts.size(), [&](std::size_t j) { ++counts[j]; }, kCostly);
  };
  parallel_for(50, add_to_all, kCostly);
  CHECK(counts == std::vector(counts.size(), 50));
}

TEST_CASE("work that many threads ask for is done once, or again if it failed") {
  const Budget budget{.threads = 4, .poll = {}, .progress = {}};
  const BudgetScope scope(budget);
  Once once;
  CHECK_THROWS_WITH(once([] { throw std::runtime_error("failed"); }), "failed");
  int runs = 0;
  parallel_for(
      1000, [&](std::size_t) { once([&] { ++runs; }); }, kCostly);
  CHECK(runs == 1);
}

}  // namespace bayes::test
