#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <random>

#include "bayes/render.h"

namespace bayes {
namespace {

std::string shown(double value, double error, int digits = 6) {
  return to_text(Number{value, error}, digits);
}

TEST_CASE("a number shows the digits that its error supports") {
  CHECK(shown(0.3857383382492947, 2e-15) == "0.385738");
  CHECK(shown(0.3857383382492947, 2e-15, 10) == "0.3857383382");
  CHECK(shown(0.3857383382492947, 2e-4) == "0.386");
  CHECK(shown(0.3857383382492947, 6e-4) == "0.39");
  CHECK(shown(-123456, 300) == "-1.23e+05");
  CHECK(shown(1.23456789e-300, 1e-310) == "1.23457e-300");
  CHECK(shown(0.99999999, 1e-15) == "1.00000");
  CHECK(shown(9.97, 0.4) == "1e+01");
}

TEST_CASE("trailing zeros are dropped only from a number that ends there") {
  CHECK(shown(0.95, 0) == "0.95");
  CHECK(shown(0.30000000000000004, 1e-16) == "0.3");
  CHECK(shown(0.5, 1e-5) == "0.5000");
  CHECK(shown(12345678, 0) == "12345678");
}

TEST_CASE("zero, infinity and missed tolerances") {
  CHECK(shown(-1e-17, 1e-15) == "0");
  CHECK(shown(-0.0, 0) == "0");
  CHECK(shown(-1e-4, 2e-3) == "0.00");
  CHECK(shown(2, 30) == "0 ± 40");
  CHECK(shown(-std::numeric_limits<double>::infinity(), 0) == "-inf");
  CHECK(shown(std::nan(""), 0) == "undefined");
  CHECK(to_text(Number{1.23456, 0.021, false}) == "1.23 ± 0.03");
}

TEST_CASE("the truth is within one unit of the last digit shown") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform;
  for (int i = 0; i < 5000; ++i) {
    const double value = std::pow(10.0, 16 * uniform(random) - 8);
    const double error = value * std::pow(10.0, -1.5 - 9 * uniform(random));
    const std::string text = shown(value, error);
    const std::size_t e = std::min(text.find('e'), text.size());
    const std::size_t point = text.find('.');
    const int exponent = e < text.size() ? std::stoi(text.substr(e + 1)) : 0;
    const double unit = std::pow(10.0, exponent - (point < e ? static_cast<int>(e - point - 1) : 0));
    CHECK_MESSAGE(std::abs(std::stod(text) - value) + error <= unit * (1 + 1e-9), text);
  }
}

}  // namespace
}  // namespace bayes
