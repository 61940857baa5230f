// Compiles a script once, and runs it for several observations.

#include <bayes/bayes.h>
#include <bayes/render.h>

#include <cstdio>

int main() {
  const bayes::Script script(R"(
    input heads
    theta ~ Beta(2, 2)
    x ~ Binomial(10, theta)
    observe x = heads
    report credible 0.95
  )");

  for (const double heads : {3.0, 7.0}) {
    const bayes::Result result = script.run({{"heads", heads}});
    if (!result.ok()) {
      std::fputs(bayes::to_text(result.diagnostics.back()).c_str(), stderr);
      return 1;
    }
    const bayes::Report& interval = result.report(0);
    std::printf("%g heads: [%.6f, %.6f]\n", heads, interval.number("theta", "lower").value,
                interval.number("theta", "upper").value);
  }
}
