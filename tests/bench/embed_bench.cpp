// Runs the compiled coin script again and again, and prints its speed and memory as JSON.

#include <bayes/bayes.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

double seconds_for(const bayes::Script& script, int threads, int runs_each) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> workers(threads);
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      for (int run = 0; run < runs_each; ++run) {
        if (!script.run({{"heads", static_cast<double>(run % 11)}}).ok()) std::abort();
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

int main() {
  const bayes::Script script(
      "input heads; theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = heads; report credible 0.95");
  constexpr int kRuns = 50'000;
  const double one = seconds_for(script, 1, kRuns);
  const double two = seconds_for(script, 2, kRuns);
  const long before = peak_kilobytes();
  seconds_for(script, 2, 500'000);
  std::printf("{\"microseconds\": %.2f, \"speedup\": %.2f, \"growth_kb\": %ld}\n", 1e6 * one / kRuns,
              2 * one / two, peak_kilobytes() - before);
}
