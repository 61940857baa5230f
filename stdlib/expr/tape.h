#pragma once

#include <memory>
#include <span>
#include <vector>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Expressions compiled for evaluation at many points at once, with vector kernels. Thread-safe.
class Tape {
 public:
  /// `inputs` lists every variable that the outputs use.
  Tape(std::span<const Expr> outputs, std::span<const VarId> inputs);

  /// The total number of rows in the outputs.
  [[nodiscard]] std::size_t output_rows() const;
  /// Roughly the nanoseconds that one point takes.
  [[nodiscard]] double cost() const;

  /// Input j at point i is inputs[j * stride + i]. Output row r at point i goes to outputs[r * count + i].
  void run(const double* inputs, std::size_t stride, std::size_t count, double* outputs) const;
  [[nodiscard]] std::vector<double> run(std::span<const double> inputs, std::size_t count) const;

  struct Program;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace bayes
