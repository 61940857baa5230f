#include <cmath>

#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Baseline {
  using V = double __attribute__((vector_size(16)));
  static V exp(V x) { return V{std::exp(x[0]), std::exp(x[1])}; }
  static V log(V x) { return V{std::log(x[0]), std::log(x[1])}; }
  static V sqrt(V x) { return V{std::sqrt(x[0]), std::sqrt(x[1])}; }
  static V erfc(V x) { return V{std::erfc(x[0]), std::erfc(x[1])}; }
  static V pow(V x, V y) { return V{std::pow(x[0], y[0]), std::pow(x[1], y[1])}; }
  static V sin(V x) { return V{std::sin(x[0]), std::sin(x[1])}; }
  static V cos(V x) { return V{std::cos(x[0]), std::cos(x[1])}; }
  static bool any(V x) { return x[0] != 0 || x[1] != 0; }
};

}  // namespace

Kernels baseline_kernels() { return KernelBodies<Baseline>::table(); }

}  // namespace bayes
