#pragma once

#include <doctest/doctest.h>

#include <random>

#include "stdlib/math/estimate.h"

namespace bayes::test {

/// The claimed error must cover the true one, and be small enough to be of use.
inline void check_covers(Estimate got, double truth, double most_error) {
  INFO("got ", got.value, ", off by ", got.value - truth, ", claimed ", got.error);
  CHECK(std::abs(got.value - truth) <= got.error + 4 * kEpsilon * std::abs(truth));
  CHECK(got.error <= most_error);
}

/// The same numbers with every standard library.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}
  double uniform(double lower, double upper) {
    return lower + (upper - lower) * (static_cast<double>(random_()) + 0.5) / 0x1p32;
  }
  double log_uniform(double lower, double upper) { return lower * std::pow(upper / lower, uniform(0, 1)); }

 private:
  std::mt19937 random_;
};

}  // namespace bayes::test
