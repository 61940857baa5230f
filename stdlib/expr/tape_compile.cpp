// Turns expressions into loops of instructions. A sum must finish before its users start, so the work falls
// into stages; within a stage, everything with the same number of rows shares one loop and its subformulas.

#include <map>
#include <optional>
#include <unordered_map>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/tape_program.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Program = Tape::Program;
using Place = Program::Place;
using Instruction = Program::Instruction;
using Kind = Instruction::Kind;

double nanoseconds(const Instruction& instruction) {
  if (instruction.kind == Kind::Call) return instruction.node->function->cost();
  if (instruction.kind != Kind::Apply) return 0.1;
  switch (instruction.node->op) {
    case Op::Exp:
    case Op::Log:
    case Op::Log1p:
    case Op::Sqrt:
    case Op::Logistic: return 0.6;
    case Op::Softplus:
    case Op::LogAddExp:
    case Op::Lgamma:
    case Op::LogRising: return 1.5;
    case Op::Expm1:
    case Op::Sin:
    case Op::Cos:
    case Op::Pow:
    case Op::Log1mexp:
    case Op::Deviance: return 15;
    default: return 0.1;
  }
}

/// Renumbers a loop's block slots so that a slot is reused once its value is dead, to stay in cache.
std::size_t reuse_slots(Program::Loop& loop, std::size_t slots) {
  const auto in_block = [](const Place& place) { return place.kind >= Place::Kind::Block; };
  std::vector<std::size_t> last_use(slots);
  for (std::size_t i = 0; i < loop.instructions.size(); ++i) {
    for (const Place& operand : loop.instructions[i].operands) {
      if (in_block(operand)) last_use[operand.slot] = i;
    }
  }
  std::vector<int> renamed(slots);
  std::vector<int> free;
  int used = 0;
  for (std::size_t i = 0; i < loop.instructions.size(); ++i) {
    Instruction& instruction = loop.instructions[i];
    if (in_block(instruction.result)) {
      if (free.empty()) free.push_back(used++);
      instruction.result.slot = renamed[instruction.result.slot] = free.back();
      free.pop_back();
    }
    for (Place& operand : instruction.operands) {
      if (!in_block(operand)) continue;
      if (last_use[operand.slot] == i) free.push_back(renamed[operand.slot]);
      if (last_use[operand.slot] == i) last_use[operand.slot] = loop.instructions.size();
      operand.slot = renamed[operand.slot];
    }
  }
  return used;
}

class Compiler {
 public:
  Compiler(Program& program, std::span<const VarId> inputs) : program_(program) {
    for (const VarId id : inputs) input_slots_.emplace(id, static_cast<int>(program_.inputs++));
    program_.stored_slots = program_.inputs;
  }

  void compile() {
    int last_stage = 0;
    for (const Expr& output : program_.outputs) last_stage = std::max(last_stage, survey(output).stage);
    for (const Expr& output : program_.outputs) {
      Pass& pass = pass_for(last_stage, output.size());
      const Place value = place(output, pass);
      pass.loop.instructions.push_back(
          {Kind::Output, nullptr, {value}, {}, Indices::range(static_cast<int>(program_.output_rows), 1)});
      program_.output_rows += output.size();
    }
    for (auto& [order, pass] : passes_) {
      program_.block_slots = std::max(program_.block_slots, reuse_slots(pass.loop, pass.slots));
      for (const Instruction& instruction : pass.loop.instructions) {
        program_.cost += nanoseconds(instruction) * static_cast<double>(pass.loop.rows);
      }
      program_.loops.push_back(std::move(pass.loop));
    }
  }

 private:
  struct Facts {
    int stage = 0;
    int uses = 0;
    std::optional<Place> stored = {};
  };
  struct Pass {
    Program::Loop loop;
    std::unordered_map<std::uint64_t, Place> values;
    int slots = 0;
  };

  Facts& survey(const Expr& x) {
    Facts& facts = facts_[x.hash()];
    if (facts.uses++ == 0) {
      for (const Expr& arg : x.args()) facts.stage = std::max(facts.stage, survey(arg).stage);
      if (x.op() == Op::Sum) ++facts.stage;
    }
    return facts;
  }

  /// A stage runs its formulas of size 1 first, then its loops.
  Pass& pass_for(int stage, std::size_t rows) {
    Pass& pass = passes_[{stage, rows == 1 ? 0 : rows + 1}];
    pass.loop.rows = rows;
    return pass;
  }

  int input_slot(VarId id) const {
    const auto found = input_slots_.find(id);
    if (found == input_slots_.end())
      throw Refusal("a formula uses a variable outside the model that it is about");
    return found->second;
  }

  Place new_stored(std::size_t slots) {
    program_.stored_slots += slots;
    return {Place::Kind::Stored, static_cast<int>(program_.stored_slots - slots)};
  }

  Place stored(const Expr& x) {
    Facts& facts = facts_[x.hash()];
    if (facts.stored) return *facts.stored;
    if (x.op() == Op::Constant) {
      facts.stored = {Place::Kind::Constant, static_cast<int>(program_.constants.size() / kLaneMultiple)};
      program_.constants.insert(program_.constants.end(), kLaneMultiple, x.value());
    } else if (x.op() == Op::Variable) {
      facts.stored = {Place::Kind::Stored, input_slot(x.ids()[0])};
    } else {
      const bool is_sum = x.op() == Op::Sum;
      Pass& pass = is_sum ? pass_for(facts.stage - 1, x.arg(0).size()) : pass_for(facts.stage, 1);
      Instruction instruction = operation(x, pass);
      // A sum's last slot holds its rounding.
      facts.stored = instruction.result = new_stored(is_sum ? x.size() + 1 : 1);
      pass.loop.instructions.push_back(std::move(instruction));
    }
    return *facts.stored;
  }

  Place place(const Expr& x, Pass& pass) {
    if (x.size() == 1) return stored(x);
    if (const auto found = pass.values.find(x.hash()); found != pass.values.end()) return found->second;
    Instruction instruction{Kind::LoadStored, &x.node()};
    if (x.op() == Op::Column) {
      instruction.kind = Kind::LoadData;
    } else if (x.op() == Op::Variable) {
      std::vector<int> slots(x.size());
      for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = input_slot(x.ids()[i]);
      instruction.slots = Indices(std::move(slots));
    } else if (x.op() == Op::Sum) {
      instruction.slots = Indices::range(stored(x).slot, x.size());
    } else {
      instruction = operation(x, pass);
    }
    const Place result = {x.op() == Op::Column ? Place::Kind::Data : Place::Kind::Block, pass.slots++};
    instruction.result = result;
    pass.loop.instructions.push_back(std::move(instruction));
    return pass.values[x.hash()] = result;
  }

  Instruction operation(const Expr& x, Pass& pass) {
    for (std::size_t j = 0; x.op() == Op::Add && j < 2; ++j) {
      const Expr& product = x.arg(j);
      if (product.op() == Op::Mul && product.size() == x.size() && facts_[product.hash()].uses == 1) {
        const Place addend = place(x.arg(1 - j), pass);
        return {
            Kind::MultiplyAdd, &x.node(), {place(product.arg(0), pass), place(product.arg(1), pass), addend}};
      }
    }
    Instruction instruction{x.op() == Op::Call  ? Kind::Call
                            : x.op() == Op::Sum ? Kind::Accumulate
                                                : Kind::Apply,
                            &x.node()};
    instruction.operands.reserve(x.args().size());
    for (const Expr& arg : x.args()) instruction.operands.push_back(place(arg, pass));
    return instruction;
  }

  Program& program_;
  std::unordered_map<VarId, int> input_slots_;
  std::unordered_map<std::uint64_t, Facts> facts_;
  std::map<std::pair<int, std::size_t>, Pass> passes_;
};

}  // namespace

Tape::Tape(std::span<const Expr> outputs, std::span<const VarId> inputs) {
  auto program = std::make_shared<Program>();
  program->outputs.assign(outputs.begin(), outputs.end());
  Compiler(*program, inputs).compile();
  program_ = std::move(program);
}

std::size_t Tape::output_rows() const { return program_->output_rows; }

double Tape::cost() const { return program_->cost; }

}  // namespace bayes
