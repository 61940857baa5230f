#ifdef __x86_64__
#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Avx2 {
  using V = double __attribute__((vector_size(32)));
  static V exp(V x) { return Sleef_expd4_u10avx2(x); }
  static V log(V x) { return Sleef_logd4_u35avx2(x); }
  static V sqrt(V x) { return Sleef_sqrtd4_u05avx2(x); }
};

}  // namespace

Kernels avx2_kernels() { return KernelBodies<Avx2>::table(); }

}  // namespace bayes
#endif
