#ifdef __x86_64__
#include <immintrin.h>

#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {
namespace {

struct Avx512 {
  using V = double __attribute__((vector_size(64)));
  static V exp(V x) { return Sleef_expd8_u10avx512f(x); }
  static V log(V x) { return Sleef_logd8_u35avx512f(x); }
  static V sqrt(V x) { return _mm512_maskz_sqrt_pd(0xff, x); }
  static V erfc(V x) { return Sleef_erfcd8_u15avx512f(x); }
  static V pow(V x, V y) { return Sleef_powd8_u10avx512f(x, y); }
  static V sin(V x) { return Sleef_sind8_u10avx512f(x); }
  static V cos(V x) { return Sleef_cosd8_u10avx512f(x); }
  static bool any(V x) { return _mm512_cmp_pd_mask(x, V{}, _CMP_NEQ_UQ) != 0; }
};

}  // namespace

Kernels avx512_kernels() { return KernelBodies<Avx512>::table(); }

}  // namespace bayes
#endif
