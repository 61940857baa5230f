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
      /// One row of lanes: an input, a formula of size 1, or a total.
      Stored,
      /// A block of rows, valid inside one pass of a loop.
      Block,
      /// The same for a data column, which all lanes share.
      Data
    };
    Kind kind = Kind::Stored;
    int slot = 0;
  };

  struct Instruction {
    enum class Kind : std::uint8_t { Apply, MultiplyAdd, Call, LoadData, LoadStored, Accumulate, Output };
    Kind kind = Kind::Apply;
    /// The operator, column, function or sum that the instruction carries out.
    const Node* node = nullptr;
    std::vector<Place> operands = {};
    Place result = {};
    /// For LoadStored, each row's slot. For Output, the first row in the outputs.
    Indices slots = {};
  };

  /// Instructions repeated for each block of rows. Formulas of size 1 form a loop over one row.
  struct Loop {
    std::size_t rows = 1;
    std::vector<Instruction> instructions = {};
  };

  /// Keeps the nodes alive.
  std::vector<Expr> outputs;
  std::vector<Loop> loops;
  std::vector<double> constants;
  std::size_t inputs = 0;
  std::size_t stored_slots = 0;
  std::size_t block_slots = 0;
  std::size_t output_rows = 0;
  double cost = 0;
};

}  // namespace bayes
