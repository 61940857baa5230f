#pragma once

// The tape's instructions, each run over a block of rows by lanes. A lane is one point of the batch.

#include <cstddef>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Lane counts are multiples of the widest vector.
inline constexpr std::size_t kLaneMultiple = 8;

/// The value for a row and a lane is at data[row * row_step + lane * lane_step]. With a lane_step of 0,
/// kLaneMultiple copies of the value lie there.
struct Operand {
  const double* data;
  std::size_t row_step;
  std::size_t lane_step;
};

struct Block {
  std::size_t rows;
  std::size_t lanes;
};

struct Kernels {
  /// An elementwise operator on three operands, of which it reads as many as it has.
  void (*apply)(Op op, const Operand* operands, Block block, double* out);
  /// operands[0] * operands[1] + operands[2]
  void (*multiply_add)(const Operand* operands, Block block, double* out);
  /// Adds the rows to `total`, carrying the rounding in `lost`.
  void (*accumulate)(Operand rows, Block block, double* total, double* lost);
  /// Adds each row to its group's row of `totals`.
  void (*accumulate_groups)(Operand rows, Block block, const int* groups, double* totals);
  /// Writes kLaneMultiple copies of each value.
  void (*spread)(const double* values, std::size_t count, double* out);
};

/// The kernels for this processor's widest vectors.
const Kernels& kernels();

Kernels baseline_kernels();
Kernels avx2_kernels();
Kernels avx512_kernels();

/// exp or log of each value, in place.
void apply_in_place(Op op, std::span<double> values);

}  // namespace bayes
