#include <array>

#include "stdlib/expr/kernels/kernels.h"

namespace bayes {
namespace {

template <class Kernel>
void in_whole_vectors(std::span<double> values, const Kernel& run) {
  const std::size_t whole = values.size() / kLaneMultiple * kLaneMultiple;
  run(values.data(), whole);
  const auto rest = values.subspan(whole);
  if (rest.empty()) return;
  std::array<double, kLaneMultiple> padded{};
  std::copy(rest.begin(), rest.end(), padded.begin());
  run(padded.data(), padded.size());
  std::copy_n(padded.begin(), rest.size(), rest.begin());
}

}  // namespace

std::vector<Kernels> usable_kernels() {
  std::vector<Kernels> usable = {baseline_kernels()};
#ifdef BAYES_LIBMVEC
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable.push_back(avx2_kernels());
  if (__builtin_cpu_supports("avx512f")) usable.push_back(avx512_kernels());
#endif
  return usable;
}

const Kernels& kernels() {
  static const Kernels widest = usable_kernels().back();
  return widest;
}

void apply_in_place(Op op, std::span<double> values) {
  in_whole_vectors(values, [op](double* data, std::size_t lanes) {
    const Operand operand{data, 0, true};
    kernels().apply(op, &operand, {1, lanes}, data);
  });
}

void log_normal_cdf_in_place(std::span<double> values) { in_whole_vectors(values, kernels().log_normal_cdf); }

}  // namespace bayes
