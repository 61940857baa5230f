#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Baseline {
  using V = double __attribute__((vector_size(16)));
  static V exp(V x) { return Sleef_expd2_u10(x); }
  static V log(V x) { return Sleef_logd2_u35(x); }
  static V sqrt(V x) { return Sleef_sqrtd2_u05(x); }
  static V erfc(V x) { return Sleef_erfcd2_u15(x); }
  static V pow(V x, V y) { return Sleef_powd2_u10(x, y); }
  static V sin(V x) { return Sleef_sind2_u10(x); }
  static V cos(V x) { return Sleef_cosd2_u10(x); }
  static bool any(V x) { return x[0] != 0 || x[1] != 0; }
};

}  // namespace

Kernels baseline_kernels() { return KernelBodies<Baseline>::table(); }

}  // namespace bayes
