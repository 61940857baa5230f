#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Baseline {
  using V = double __attribute__((vector_size(16)));
  static V exp(V x) { return Sleef_expd2_u10(x); }
  static V log(V x) { return Sleef_logd2_u35(x); }
  static V sqrt(V x) { return Sleef_sqrtd2_u05(x); }
};

}  // namespace

Kernels baseline_kernels() { return KernelBodies<Baseline>::table(); }

}  // namespace bayes
