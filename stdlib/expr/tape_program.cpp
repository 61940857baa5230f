#include "stdlib/expr/tape_program.h"

namespace bayes {
namespace {

using Program = Tape::Program;
using Place = Program::Place;
using Instruction = Program::Instruction;
using Kind = Instruction::Kind;

constexpr std::size_t kLongLoop = 256;

double nanoseconds(const Instruction& instruction) {
  if (instruction.kind == Kind::Call) return instruction.formula.function()->cost();
  if (instruction.kind == Kind::Combine) return 0.02 * static_cast<double>(instruction.operands.size());
  if (instruction.kind == Kind::AccumulateLog1pOfGap) return 0.2;
  if (instruction.kind == Kind::Decay) return 0.5;
  if (instruction.kind == Kind::AccumulateSoftplus || instruction.kind == Kind::AccumulateLogAddExp)
    return 0.7;
  if (instruction.kind != Kind::Apply) return 0.1;
  switch (instruction.formula.op()) {
    case Op::Exp:
    case Op::Log:
    case Op::Log1p:
    case Op::Sqrt:
    case Op::Logistic: return 0.5;
    case Op::Expm1:
    case Op::Softplus:
    case Op::LogAddExp: return 1;
    case Op::Sin:
    case Op::Cos:
    case Op::Log1mexp:
    case Op::Deviance:
    case Op::Lgamma: return 1.5;
    case Op::LogRising: return 3;
    case Op::Pow:
    case Op::Floor:
    case Op::Round: return 4;
    default: return 0.1;
  }
}

/// Renumbers a loop's block slots so that a slot is reused once its value is dead, to stay in cache.
std::size_t reuse_slots(Program::Loop& loop, std::size_t slots) {
  const auto in_block = [](const Place& place) { return place.kind == Place::Kind::Block; };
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

}  // namespace

void Tape::Program::add_loop(Loop loop, std::size_t slots) {
  const std::size_t used = reuse_slots(loop, slots);
  for (const Instruction& instruction : loop.instructions) {
    cost += nanoseconds(instruction) * static_cast<double>(loop.rows);
  }
  // One block more is scratch space.
  if (used > 0 || loop.rows > 1) block_slots = std::max(block_slots, used + 1);
  const std::size_t rows = loop.rows;
  block_rows = std::max<std::size_t>(block_rows, rows >= kLongLoop ? 64 : rows <= 24 ? rows : 16);
  loops.push_back(std::move(loop));
}

}  // namespace bayes
