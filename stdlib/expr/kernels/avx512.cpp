#ifdef BAYES_LIBMVEC
#include <immintrin.h>

#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {

/// The special functions are glibc's, by their names in the x86-64 vector ABI.
struct Avx512 {
  using V = double __attribute__((vector_size(64)));
  static V exp(V x) __asm__("_ZGVeN8v_exp");
  static V log(V x) __asm__("_ZGVeN8v_log");
  static V sqrt(V x) { return _mm512_maskz_sqrt_pd(0xff, x); }
  static V erfc(V x) __asm__("_ZGVeN8v_erfc");
  static V pow(V x, V y) __asm__("_ZGVeN8vv_pow");
  static V sin(V x) __asm__("_ZGVeN8v_sin");
  static V cos(V x) __asm__("_ZGVeN8v_cos");
  static bool any(V x) { return _mm512_cmp_pd_mask(x, V{}, _CMP_NEQ_UQ) != 0; }
};

Kernels avx512_kernels() { return KernelBodies<Avx512>::table(); }

}  // namespace bayes
#endif
