#pragma once

// The tape's instructions, each run over a block of rows by lanes. A lane is one point of the batch.

#include <cstddef>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Lane counts are multiples of the widest vector.
inline constexpr std::size_t kLaneMultiple = 8;
inline constexpr std::size_t kMostLanes = 256;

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
  /// The products of pairs, added in order. The first of a pair has no lanes, and the second has.
  void (*combine)(const Operand* pairs, std::size_t count, Block block, double* out);
  /// exp(-|x|), which the logistic and softplus of x and of -x all share.
  void (*decay)(const Operand* operands, Block block, double* out);
  /// One of those, of sign * operands[0]. The logistic takes the decay too, and the softplus its log1p.
  void (*finish_logit)(Op op, const Operand* operands, double sign, Block block, double* out);
  /// Adds the rows to `total`, carrying the rounding in `lost`.
  void (*accumulate)(Operand rows, Block block, double* total, double* lost);
  /// The same for log(1 + x) of rows that are not negative, or of a squared gap whose rows share their last
  /// operand; for log(1 + exp(a b)); and for log(exp(a) + exp(b)).
  void (*accumulate_log1p)(Operand rows, Block block, double* total, double* lost);
  void (*accumulate_log1p_of_gap)(const Operand* operands, Block block, double* total, double* lost);
  void (*accumulate_softplus)(const Operand* operands, Block block, double* scratch, double* total,
                              double* lost);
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
