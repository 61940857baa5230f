// Runs the compiled coin script again and again, and prints its speed and memory as JSON.
// Given a script's path, it prints the median seconds to load and run that instead.

#include <bayes/bayes.h>
#include <sys/resource.h>

#include <algorithm>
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

double median_seconds(const char* path) {
  bayes::Options options;
  options.threads = 0;
  options.read_files = options.write_files = true;
  std::vector<double> runs;
  for (double total = 0; runs.size() < 3 || total < 0.05; total += runs.back()) {
    const auto start = std::chrono::steady_clock::now();
    if (!bayes::Script::load(path).run({}, options).ok()) std::abort();
    runs.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(runs);
  return runs[runs.size() / 2];
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

}  // namespace

int main(int count, char** words) {
  if (count > 1) {
    std::printf("%g\n", median_seconds(words[1]));
    return 0;
  }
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
