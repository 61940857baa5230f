#pragma once

// What each kind of node has of its own. Most nodes are constants and operators, which stay small this way.

#include <array>

#include "stdlib/expr/node.h"

namespace bayes {

struct VariableNode : Node {
  Indices ids;
};

struct ColumnNode : Node {
  std::shared_ptr<const std::vector<double>> values;
  std::vector<double> errors;
};

template <std::size_t kArity>
struct OperatorNode : Node {
  std::array<Expr, kArity> operands;
};

struct CallNode : Node {
  std::vector<Expr> operands;
  std::shared_ptr<const Function> function;
};

struct SumNode : Node {
  Expr term;
  std::shared_ptr<const Grouping> grouping;
};

}  // namespace bayes
