#pragma once

// The compiled form of a Tape, shared by its compiler and its runner.

#include <array>

#include "stdlib/expr/node.h"
#include "stdlib/expr/tape.h"

namespace bayes {

struct Tape::Program {
  /// Where a value lives while the tape runs.
  struct Place {
    enum class Kind : std::uint8_t {
      /// One number for all rows and lanes.
      Constant,
      /// One row of lanes that is the same at every point.
      Lanes,
      /// One row of lanes: an input, a formula of size 1, or a total.
      Stored,
      /// Consecutive stored rows, one for each row of the loop.
      StoredRows,
      /// A data column, which all lanes share.
      Data,
      /// A block of rows, valid inside one pass of a loop.
      Block
    };
    Kind kind = Kind::Stored;
    int slot = 0;
    /// For a constant, fixed lanes or a column.
    const double* values = nullptr;
  };

  struct Instruction {
    enum class Kind : std::uint8_t {
      Apply,
      MultiplyAdd,
      SquaredGap,
      Combine,
      Decay,
      FinishLogit,
      Call,
      LoadStored,
      Accumulate,
      AccumulateLog1p,
      AccumulateLog1pOfGap,
      AccumulateSoftplus,
      AccumulateLogAddExp,
      Output
    };
    Kind kind = Kind::Apply;
    /// The operator, column, function or sum that the instruction carries out.
    Expr formula = {};
    std::vector<Place> operands = {};
    Place result = {};
    /// For LoadStored, each row's slot. For Output, the first row in the outputs.
    Indices slots = {};
    /// For FinishLogit.
    double sign = 1;
  };

  /// Instructions repeated for each block of rows. Formulas of size 1 form a loop over one row.
  struct Loop {
    std::size_t rows = 1;
    std::vector<Instruction> instructions = {};
  };

  /// Takes a loop in which each of so many block values has a slot of its own, and lets them share.
  void add_loop(Loop loop, std::size_t slots);

  /// These keep the nodes alive.
  std::vector<Expr> outputs;
  std::vector<Expr> parts;
  std::vector<Loop> loops;
  std::size_t inputs = 0;
  std::size_t stored_slots = 0;
  std::size_t block_slots = 0;
  /// Fixed, so that a sum rounds the same way whatever batch a point is in.
  std::size_t block_rows = 1;
  std::size_t output_rows = 0;
  double cost = 0;
};

}  // namespace bayes
