#ifdef BAYES_LIBMVEC
#include <immintrin.h>

#include "stdlib/expr/kernels/kernel_bodies.h"

namespace bayes {

/// The special functions are glibc's, by their names in the x86-64 vector ABI.
struct Avx2 {
  using V = double __attribute__((vector_size(32)));
  static V exp(V x) __asm__("_ZGVdN4v_exp");
  static V log(V x) __asm__("_ZGVdN4v_log");
  static V sqrt(V x) { return _mm256_sqrt_pd(x); }
  static V erfc(V x) __asm__("_ZGVdN4v_erfc");
  static V pow(V x, V y) __asm__("_ZGVdN4vv_pow");
  static V sin(V x) __asm__("_ZGVdN4v_sin");
  static V cos(V x) __asm__("_ZGVdN4v_cos");
  static bool any(V x) { return _mm256_movemask_pd(_mm256_cmp_pd(x, V{}, _CMP_NEQ_UQ)) != 0; }
};

Kernels avx2_kernels() { return KernelBodies<Avx2>::table(); }

}  // namespace bayes
#endif
