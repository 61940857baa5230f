#include "runtime/quadrature/sobol.h"

#include <bit>
#include <boost/random/sobol.hpp>

#include "stdlib/expr/node.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kBits = 32;

std::uint32_t reversed(std::uint32_t x) {
  x = ((x >> 1U) & 0x55555555U) | ((x & 0x55555555U) << 1U);
  x = ((x >> 2U) & 0x33333333U) | ((x & 0x33333333U) << 2U);
  x = ((x >> 4U) & 0x0f0f0f0fU) | ((x & 0x0f0f0f0fU) << 4U);
  return __builtin_bswap32(x);
}

/// Each bit is flipped by a pseudo-random function of the bits below it, which are the point's leading ones.
std::uint32_t scrambled(std::uint32_t x, std::uint64_t key, std::uint64_t second_key) {
  for (const std::uint64_t word : {key, second_key}) {
    x += static_cast<std::uint32_t>(word);
    x ^= x * (static_cast<std::uint32_t>(word >> 16U) << 1U);
    x *= static_cast<std::uint32_t>(word >> 32U) | 1U;
    x ^= x * 0x9e3779b6U;
  }
  return x;
}

}  // namespace

Sobol::Sobol(std::size_t dimension) : directions_(dimension * kBits) {
  if (dimension > boost::random::default_sobol_table::max_dimension) {
    throw Refusal("this question depends on more than 3,000 unknowns at once", "Ask about fewer of them.");
  }
  boost::random::sobol_engine<std::uint32_t, kBits> engine(dimension);
  // In Gray-code order, point 2^(k+1) - 1 is direction k. Boost's numbering skips the origin.
  for (std::size_t k = 0; k + 1 < kBits; ++k) {
    engine.seed((std::uint32_t{2} << k) - 2);
    for (std::size_t axis = 0; axis < dimension; ++axis) directions_[axis * kBits + k] = reversed(engine());
  }
}

void Sobol::fill(std::size_t axis, std::uint64_t scramble, std::size_t first, std::size_t count,
                 double* out) const {
  const std::uint32_t* directions = &directions_[axis * kBits];
  const std::uint64_t key = mix(mix(1, scramble), axis);
  const std::uint64_t second_key = mix(key, 1);
  std::uint32_t point = 0;
  for (std::size_t gray = first ^ (first >> 1U); gray != 0; gray &= gray - 1)
    point ^= directions[std::countr_zero(gray)];
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = (reversed(scrambled(point, key, second_key)) + 0.5) * 0x1p-32;
    point ^= directions[std::countr_one(first + i)];
  }
}

}  // namespace bayes
