#pragma once

#include "stdlib/expr/tape.h"

namespace bayes {

/// A formula of size 1 as a black box, whose arguments take the places of its variables.
class CompiledFunction : public Function {
 public:
  CompiledFunction(const Expr& formula, std::span<const VarId> ids) : tape_({&formula, 1}, ids) {}

  [[nodiscard]] Estimate at(std::span<const double> args) const override { return {tape_.run(args, 1)[0]}; }
  [[nodiscard]] double cost() const override { return tape_.cost() + 1; }

  void evaluate(std::span<const double* const> args, std::span<double> out) const override {
    std::vector<double> inputs;
    inputs.reserve(args.size() * out.size());
    for (const double* values : args) inputs.insert(inputs.end(), values, values + out.size());
    tape_.run(inputs.data(), out.size(), out.size(), out.data());
  }

 private:
  Tape tape_;
};

}  // namespace bayes
