#ifdef __x86_64__
#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Avx512 {
  using V = double __attribute__((vector_size(64)));
  static V exp(V x) { return Sleef_expd8_u10avx512f(x); }
  static V log(V x) { return Sleef_logd8_u35avx512f(x); }
  static V sqrt(V x) { return Sleef_sqrtd8_u05avx512f(x); }
};

}  // namespace

Kernels avx512_kernels() { return KernelBodies<Avx512>::table(); }

}  // namespace bayes
#endif
