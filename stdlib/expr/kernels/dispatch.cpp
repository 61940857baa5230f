#include <array>

#include "stdlib/expr/kernels/kernels.h"

namespace bayes {

const Kernels& kernels() {
  static const Kernels widest = [] {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return avx512_kernels();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2_kernels();
#endif
    return baseline_kernels();
  }();
  return widest;
}

void apply_in_place(Op op, std::span<double> values) {
  const auto run = [op](double* data, std::size_t lanes) {
    const Operand operand{data, 0, 1};
    kernels().apply(op, std::array{operand, operand, operand}.data(), {1, lanes}, data);
  };
  const std::size_t whole = values.size() / kLaneMultiple * kLaneMultiple;
  run(values.data(), whole);
  const auto rest = values.subspan(whole);
  std::array<double, kLaneMultiple> padded{};
  std::copy(rest.begin(), rest.end(), padded.begin());
  run(padded.data(), padded.size());
  std::copy_n(padded.begin(), rest.size(), rest.begin());
}

}  // namespace bayes
