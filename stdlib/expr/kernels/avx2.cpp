#ifdef __x86_64__
#include <immintrin.h>

#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Avx2 {
  using V = double __attribute__((vector_size(32)));
  static V exp(V x) { return Sleef_expd4_u10avx2(x); }
  static V log(V x) { return Sleef_logd4_u35avx2(x); }
  static V sqrt(V x) { return _mm256_sqrt_pd(x); }
  static V erfc(V x) { return Sleef_erfcd4_u15avx2(x); }
  static V pow(V x, V y) { return Sleef_powd4_u10avx2(x, y); }
  static V sin(V x) { return Sleef_sind4_u10avx2(x); }
  static V cos(V x) { return Sleef_cosd4_u10avx2(x); }
  static bool any(V x) { return _mm256_movemask_pd(_mm256_cmp_pd(x, V{}, _CMP_NEQ_UQ)) != 0; }
};

}  // namespace

Kernels avx2_kernels() { return KernelBodies<Avx2>::table(); }

}  // namespace bayes
#endif
