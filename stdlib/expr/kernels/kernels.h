#pragma once

// The tape's instructions, each run over a block of rows by lanes. A lane is one point of the batch.

#include <cstddef>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Lane counts are multiples of the widest vector.
inline constexpr std::size_t kLaneMultiple = 8;

/// A row starts at data[row * row_step]. It has a value for each lane, or else one that they share.
struct Operand {
  const double* data;
  std::size_t row_step;
  bool has_lanes;
};

struct Block {
  std::size_t rows;
  std::size_t lanes;
};

struct Kernels {
  /// An elementwise operator. Only for exp and log may `out` be the operand.
  void (*apply)(Op op, const Operand* operands, Block block, double* out);
  /// operands[0] * operands[1] + operands[2]
  void (*multiply_add)(const Operand* operands, Block block, double* out);
  /// ((operands[0] - operands[1]) * operands[2])^2
  void (*squared_gap)(const Operand* operands, Block block, double* out);
  /// operands[0] plus the products of the pairs that follow: a data column, then one row of lanes.
  void (*combine)(const Operand* operands, std::size_t pairs, Block block, double* out);
  /// Adds the rows to `total`, carrying the rounding in `lost`.
  void (*accumulate)(Operand rows, Block block, double* total, double* lost);
  /// The same for log(1 + x) of rows that are not negative, and for log(exp(a) + exp(b)).
  void (*accumulate_log1p)(Operand rows, Block block, double* total, double* lost);
  void (*accumulate_log_add_exp)(const Operand* operands, Block block, double* scratch, double* total,
                                 double* lost);
  /// Adds each row to its group's row of `totals`.
  void (*accumulate_groups)(Operand rows, Block block, const int* groups, double* totals);
  /// In place.
  void (*log_normal_cdf)(double* values, std::size_t count);
};

/// The kernels for this processor's widest vectors.
const Kernels& kernels();

/// Those of every width that this processor can run, the widest last.
std::vector<Kernels> usable_kernels();

Kernels baseline_kernels();
Kernels avx2_kernels();
Kernels avx512_kernels();

/// exp or log of each value, in place.
void apply_in_place(Op op, std::span<double> values);
void log_normal_cdf_in_place(std::span<double> values);

}  // namespace bayes
