#include "stdlib/expr/kernels/kernels.h"

#include <doctest/doctest.h>

#include <array>

#include "tests/unit/expr/random_graph.h"

namespace bayes::test {
namespace {

constexpr Block kBlock{3, 2 * kLaneMultiple};
constexpr std::size_t kCells = kBlock.rows * kBlock.lanes;

/// Both signs, from 1e-3 to 50, with some zeros and ties.
std::vector<double> numbers(std::mt19937& random) {
  std::vector<double> values(kCells);
  for (double& x : values) {
    x = std::exp(static_cast<double>(random() % 11'000) / 1000 - 7) * (random() % 3 == 0 ? -1 : 1);
    if (random() % 5 == 0) x = static_cast<double>(random() % 3);
  }
  return values;
}

Operand whole(const std::vector<double>& values) { return {values.data(), kBlock.lanes, true}; }

}  // namespace

TEST_CASE("every operator matches its definition at every width") {
  std::mt19937 random(1);
  for (const Kernels& width : usable_kernels()) {
    for (const Operator& op : operators()) {
      for (int round = 0; round < 10; ++round) {
        const std::array x = {numbers(random), numbers(random), numbers(random)};
        std::vector<double> got(kCells);
        width.apply(op.op, std::array{whole(x[0]), whole(x[1]), whole(x[2])}.data(), kBlock, got.data());
        for (std::size_t i = 0; i < kCells; ++i) {
          const auto expected = static_cast<double>(op.plain(x[0][i], x[1][i], x[2][i]));
          if (!std::isfinite(expected)) continue;
          INFO("operator ", static_cast<int>(op.op), " of ", x[0][i], " and ", x[1][i]);
          REQUIRE(got[i] == doctest::Approx(expected).epsilon(1e-13));
        }
      }
    }
  }
}

TEST_CASE("a zero weight and an untaken side hide what is undefined") {
  const std::vector<double> zeros(kCells, 0);
  const std::vector<double> undefined(kCells, kNaN);
  for (const Kernels& width : usable_kernels()) {
    for (const Op op : {Op::Weigh, Op::Select}) {
      std::vector<double> got(kCells, 1);
      width.apply(op, std::array{whole(zeros), whole(undefined), whole(zeros)}.data(), kBlock, got.data());
      CHECK(got == zeros);
    }
  }
}

TEST_CASE("data are shared by lanes, and a scalar by rows") {
  std::mt19937 random(2);
  const std::vector<double> data = numbers(random);
  const std::vector<double> slope = numbers(random);
  const std::vector<double> offset = numbers(random);
  for (const Kernels& width : usable_kernels()) {
    const std::array operands = {Operand{data.data(), 1, false}, Operand{slope.data(), 0, true},
                                 whole(offset)};
    std::vector<double> got(kCells);
    width.multiply_add(operands.data(), kBlock, got.data());
    for (std::size_t i = 0; i < kCells; ++i)
      CHECK(got[i] ==
            doctest::Approx(data[i / kBlock.lanes] * slope[i % kBlock.lanes] + offset[i]).epsilon(1e-14));
  }
}

TEST_CASE("a linear predictor matches its terms added one by one") {
  std::mt19937 random(4);
  const std::array x = {numbers(random), numbers(random), numbers(random), numbers(random), numbers(random)};
  const std::array operands = {Operand{x[1].data(), 0, false}, whole(x[0]),
                               Operand{x[1].data(), 1, false}, Operand{x[2].data(), 0, true},
                               Operand{x[3].data(), 1, false}, Operand{x[4].data(), 0, true}};
  for (const Kernels& width : usable_kernels()) {
    std::vector<double> got(kCells);
    width.combine(operands.data(), 3, kBlock, got.data());
    for (std::size_t i = 0; i < kCells; ++i) {
      const std::size_t row = i / kBlock.lanes;
      const std::size_t lane = i % kBlock.lanes;
      CHECK(got[i] == doctest::Approx(x[1][0] * x[0][i] + x[1][row] * x[2][lane] + x[3][row] * x[4][lane])
                          .epsilon(1e-12));
    }
  }
}

TEST_CASE("exp and log keep their limits at every width") {
  const std::array powers = {-kInf, -1e9, -746.5, -740.0, -708.5, 709.7, 710.0, kInf};
  const std::array sizes = {0.0, 5e-324, 1e-310, 1.0, 1e308, kInf, -1.0, kNaN};
  for (const Kernels& width : usable_kernels()) {
    for (const auto& [op, x] : {std::pair(Op::Exp, powers), std::pair(Op::Log, sizes)}) {
      std::array<double, kLaneMultiple> got{};
      const Operand operand{x.data(), 0, true};
      width.apply(op, &operand, {1, kLaneMultiple}, got.data());
      for (std::size_t i = 0; i < got.size(); ++i) {
        const double expected = op == Op::Exp ? std::exp(x[i]) : std::log(x[i]);
        CHECK(std::isnan(got[i]) == std::isnan(expected));
        CHECK((std::isnan(expected) || got[i] == expected || std::abs(got[i] / expected - 1) < 1e-15));
      }
    }
  }
}

TEST_CASE("a total of softplus terms is right whether or not their product overflows") {
  std::mt19937 random(6);
  for (const double size : {1e-3, 1.0, 1e3}) {
    const std::vector<double> x = numbers(random);
    for (const Kernels& width : usable_kernels()) {
      std::vector<double> scratch(kCells);
      std::vector<double> totals(2 * kBlock.lanes);
      width.accumulate_softplus(std::array{whole(x), Operand{&size, 0, false}}.data(), kBlock, scratch.data(),
                                totals.data(), &totals[kBlock.lanes]);
      for (std::size_t lane = 0; lane < kBlock.lanes; ++lane) {
        long double expected = 0;
        for (std::size_t i = lane; i < kCells; i += kBlock.lanes) {
          const long double logit = size * x[i];
          expected += std::max(logit, 0.0L) + std::log1p(std::exp(-std::abs(logit)));
        }
        CHECK(totals[lane] == doctest::Approx(static_cast<double>(expected)).scale(1e-300).epsilon(1e-13));
      }
    }
  }
}

TEST_CASE("one logarithm of many rows keeps the digits of tiny terms, and survives huge ones") {
  std::mt19937 random(5);
  for (const double size : {1e-200, 1.0, 1e150}) {
    std::array x = {numbers(random), numbers(random)};
    for (double& value : x[0]) value = size * std::abs(value);
    for (const Kernels& width : usable_kernels()) {
      std::array<std::vector<double>, 4> totals;
      totals.fill(std::vector<double>(kBlock.lanes));
      std::vector<double> scratch(kCells);
      width.accumulate_log1p(whole(x[0]), kBlock, totals[0].data(), totals[1].data());
      width.accumulate_log_add_exp(std::array{whole(x[0]), whole(x[1])}.data(), kBlock, scratch.data(),
                                   totals[2].data(), totals[3].data());
      for (std::size_t lane = 0; lane < kBlock.lanes; ++lane) {
        double logs = 0;
        double sums = 0;
        for (std::size_t i = lane; i < kCells; i += kBlock.lanes) {
          logs += std::log1p(x[0][i]);
          sums += std::max(x[0][i], x[1][i]) + std::log1p(std::exp(-std::abs(x[0][i] - x[1][i])));
        }
        CHECK(totals[0][lane] == doctest::Approx(logs).epsilon(1e-14).scale(1e-300));
        CHECK(totals[2][lane] == doctest::Approx(sums).epsilon(1e-14));
      }
    }
  }
}

TEST_CASE("Student-t rows are summed in one pass, with residuals of any size") {
  std::mt19937 random(6);
  for (const double unit : {1e-90, 1.0, 1e90}) {
    const std::array x = {numbers(random), numbers(random)};
    for (const Kernels& width : usable_kernels()) {
      std::vector<double> totals(kBlock.lanes);
      std::vector<double> lost(kBlock.lanes);
      width.accumulate_log1p_of_gap(std::array{whole(x[0]), whole(x[1]), Operand{&unit, 0, false}}.data(),
                                    kBlock, totals.data(), lost.data());
      for (std::size_t lane = 0; lane < kBlock.lanes; ++lane) {
        double expected = 0;
        for (std::size_t i = lane; i < kCells; i += kBlock.lanes)
          expected += std::log1p(std::pow((x[0][i] - x[1][i]) * unit, 2));
        CHECK(totals[lane] == doctest::Approx(expected).epsilon(1e-14).scale(1e-300));
      }
    }
  }
}

TEST_CASE("the log of the normal cdf keeps its digits in both tails") {
  // From mpmath: log(ncdf(z)).
  const std::vector<double> z = {-50, -20, -3, 0, 0.5, 3, 9, 25};
  const std::array expected = {-1254.8313611394199,     -203.91715537109727,    -6.607726221510349,
                               -0.6931471805599453,     -0.3689464152886564,    -0.0013508099647481938,
                               -1.1285884059538405e-19, -3.056696706382561e-138};
  for (const Kernels& width : usable_kernels()) {
    std::vector<double> got = z;
    width.log_normal_cdf(got.data(), got.size());
    for (std::size_t i = 0; i < z.size(); ++i)
      CHECK(got[i] / expected[i] == doctest::Approx(1).epsilon(1e-13));
  }
}

TEST_CASE("a total keeps terms that are below its last digit") {
  const std::vector<double> terms(kCells, 0x1p-60);
  for (const Kernels& width : usable_kernels()) {
    std::vector<double> total(kBlock.lanes, 1);
    std::vector<double> lost(kBlock.lanes, 0);
    for (int block = 0; block < 1024; ++block)
      width.accumulate(whole(terms), kBlock, total.data(), lost.data());
    CHECK(total == std::vector<double>(kBlock.lanes, 1 + kBlock.rows * 0x1p-50));
  }
}

TEST_CASE("rows are added to their groups") {
  std::mt19937 random(3);
  const std::vector<double> x = numbers(random);
  for (const Kernels& width : usable_kernels()) {
    std::vector<double> totals(2 * kBlock.lanes);
    width.accumulate_groups(whole(x), kBlock, std::array{1, 0, 1}.data(), totals.data());
    for (std::size_t lane = 0; lane < kBlock.lanes; ++lane) {
      CHECK(totals[lane] == x[kBlock.lanes + lane]);
      CHECK(totals[kBlock.lanes + lane] == x[lane] + x[2 * kBlock.lanes + lane]);
    }
  }
}

}  // namespace bayes::test
