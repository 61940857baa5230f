#include "runtime/quadrature/line.h"

#include <numbers>

#include "tests/unit/quadrature/known.h"

namespace bayes::test {
namespace {

using std::numbers::pi;

LineFunction from_log(const std::function<double(double)>& log_f) {
  return [log_f](std::span<const double> x, double* log_values, double* errors) {
    std::ranges::transform(x, log_values, log_f);
    if (errors != nullptr) std::fill_n(errors, x.size(), 0.0);
  };
}

/// It starts from around 0, wherever the mass is.
LineJob job_with(std::vector<double> breaks = {}) {
  LineJob job{.seeds = {}, .breaks = std::move(breaks)};
  add_fan(job.seeds, 0, 1, 1e3, 32);
  return job;
}

Estimate log_integral(const std::function<double(double)>& log_f, std::vector<double> breaks = {}) {
  return integrate_line(from_log(log_f), job_with(std::move(breaks))).log_integral;
}

Estimate log_sum(const std::function<double(double)>& log_f, double lower, double upper) {
  return sum_line(from_log(log_f), job_with(), lower, upper).log_integral;
}

}  // namespace

TEST_CASE("a line integrates bells, skewed peaks and power tails, at any place and scale") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const double scale = dice.log_uniform(1e-6, 1e6);
    const double centre = scale * dice.uniform(-100, 100);
    const double a = dice.log_uniform(0.05, 100);
    const auto z = [=](double x) { return (x - centre) / scale; };
    check_covers(log_integral([=](double x) { return -z(x) * z(x); }), std::log(scale * std::sqrt(pi)), 1e-8);
    check_covers(log_integral([=](double x) { return a * (x - 3) - std::exp(x - 3); }), std::lgamma(a), 1e-8);
    check_covers(log_integral([=](double x) { return -(a + 1) * std::log1p(z(x) * z(x)); }),
                 std::log(scale * std::sqrt(pi)) + std::lgamma(a + 0.5) - std::lgamma(a + 1), 1e-8);
  }
}

TEST_CASE("a line integrates corners and jumps") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const double at = dice.uniform(-20, 20);
    const double rate = dice.log_uniform(1e-3, 1e3);
    check_covers(log_integral([=](double x) { return -rate * std::abs(x - at); }, {at}), std::log(2 / rate),
                 1e-8);
    check_covers(log_integral([=](double x) { return x < at ? -kInf : -rate * (x - at); }, {at}),
                 -std::log(rate), 1e-8);
  }
}

TEST_CASE("a line finds both of two peaks") {
  const auto log_f = [](double x) { return std::max(-(x + 40) * (x + 40), -100 * (x - 70) * (x - 70)); };
  check_covers(log_integral(log_f), std::log(1.1 * std::sqrt(pi)), 1e-8);
}

TEST_CASE("a line tells no mass and infinite mass") {
  CHECK(log_integral([](double) { return -kInf; }).value == -kInf);
  CHECK(log_integral([](double x) { return x; }).value == kInf);
  CHECK(log_integral([](double x) { return -0.4 * std::log1p(std::abs(x)); }, {0}).value == kInf);
}

TEST_CASE("series sum to their closed forms") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const long double rate = dice.log_uniform(0.01, 1e4);
    const double decay = dice.log_uniform(1e-4, 10);
    const auto poisson = [=](long double k) {
      return static_cast<double>(k * std::log(rate) - rate - std::lgamma(k + 1));
    };
    check_covers(log_sum(poisson, 0, kInf), 0, 1e-8);
    check_covers(log_sum([=](double k) { return -decay * k; }, 0, kInf), -std::log(-std::expm1(-decay)),
                 1e-8);
  }
  check_covers(log_sum([](double k) { return std::log(k); }, 1, 1000), std::log(500'500.0), 1e-10);
}

TEST_CASE("a series keeps a power tail, and tells when it diverges") {
  check_covers(log_sum([](double k) { return -2 * std::log(k); }, 1, kInf), std::log(pi * pi / 6), 1e-6);
  check_covers(log_sum([](double k) { return -4 * std::log(k); }, 1, kInf), std::log(std::pow(pi, 4) / 90),
               1e-8);
  CHECK(log_sum([](double k) { return -0.5 * std::log(k); }, 1, kInf).value == kInf);
}

}  // namespace bayes::test
