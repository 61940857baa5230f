#include <bit>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/tape_program.h"
#include "stdlib/work/arena.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

using Program = Tape::Program;
using Place = Program::Place;
using Instruction = Program::Instruction;

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kUsualOperands = 24;

std::size_t round_up(std::size_t n, std::size_t multiple) { return (n + multiple - 1) / multiple * multiple; }

/// As many as keep the values that are in use in the first-level cache.
std::size_t most_lanes(const Program& program) {
  constexpr std::size_t kCachedValues = 4200;
  const std::size_t values = program.block_rows > 1 ? program.block_slots * program.block_rows
                                                    : program.block_slots + program.stored_slots;
  const std::size_t least = program.block_rows > 24 ? 16 : 32;
  return std::clamp<std::size_t>(std::bit_floor(kCachedValues / (values + 1)), least, kMostLanes);
}

/// Runs a program on a few lanes at a time, in memory of its own.
class Runner {
 public:
  Runner(const Program& program, std::size_t lanes) : program_(program), lanes_(lanes) {
    const std::size_t bytes =
        (program.stored_slots + program.block_slots * program.block_rows) * lanes * sizeof(double);
    require_memory(bytes);
    stored_ = static_cast<double*>(arena_.allocate(bytes + 1, kCacheLine));
    blocks_ = stored_ + program.stored_slots * lanes;
  }

  void run(const double* inputs, std::size_t input_stride, std::size_t live, double* outputs,
           std::size_t output_stride) {
    live_ = live;
    outputs_ = outputs;
    output_stride_ = output_stride;
    inputs_ = live == lanes_ ? inputs : stored_;
    input_stride_ = live == lanes_ ? input_stride : lanes_;
    for (std::size_t j = 0; j < program_.inputs && live < lanes_; ++j) {
      const double* from = inputs + j * input_stride;
      std::fill(std::copy_n(from, live, stored_ + j * lanes_), stored_ + (j + 1) * lanes_, from[0]);
    }
    for (const Program::Loop& loop : program_.loops) {
      for (std::size_t first = 0; first < loop.rows; first += program_.block_rows) {
        if (++blocks_run_ % 256 == 0) checkpoint();
        const Block block{std::min(program_.block_rows, loop.rows - first), lanes_};
        first_row_ = first;
        for (const Instruction& instruction : loop.instructions) execute(instruction, block);
      }
    }
  }

 private:
  [[nodiscard]] double* address(Place place) const {
    const auto slot = static_cast<std::size_t>(place.slot);
    return place.kind == Place::Kind::Stored ? stored_ + slot * lanes_
                                             : blocks_ + slot * program_.block_rows * lanes_;
  }

  [[nodiscard]] double* scratch() const {
    return blocks_ + (program_.block_slots - 1) * program_.block_rows * lanes_;
  }

  /// Inputs are read where they lie, unless they have to be padded.
  [[nodiscard]] Operand stored_rows(std::size_t slot) const {
    return slot < program_.inputs ? Operand{inputs_ + slot * input_stride_, input_stride_, true}
                                  : Operand{stored_ + slot * lanes_, lanes_, true};
  }

  /// The commonest kinds come first.
  [[nodiscard]] Operand operand(const Place& place) const {
    using Kind = Place::Kind;
    if (place.kind == Kind::Stored) return {stored_rows(place.slot).data, 0, true};
    if (place.kind <= Kind::Lanes) return {place.values, 0, place.kind == Kind::Lanes};
    if (place.kind == Kind::Block) return {address(place), lanes_, true};
    return place.kind == Kind::Data ? Operand{place.values + first_row_, 1, false}
                                    : stored_rows(place.slot + first_row_);
  }

  void copy_row(Operand from, std::size_t row, double* to) const {
    const double* data = from.data + row * from.row_step;
    if (from.has_lanes)
      std::copy_n(data, live_, to);
    else
      std::fill_n(to, live_, *data);
  }

  void execute(const Instruction& instruction, Block block) {
    using Kind = Instruction::Kind;
    double* result = address(instruction.result);
    const auto& places = instruction.operands;
    if (places.size() > room_) {
      room_ = places.size();
      operands_ = std::pmr::polymorphic_allocator<Operand>(&arena_).allocate(room_);
    }
    Operand* const operands = operands_;
    for (Operand* next = operands; const Place& place : places) std::construct_at(next++, operand(place));
    const bool is_sum = instruction.kind >= Kind::Accumulate && instruction.kind < Kind::Output;
    if (is_sum && first_row_ == 0) std::fill_n(result, (instruction.formula.size() + 1) * lanes_, 0.0);
    switch (instruction.kind) {
      case Kind::Apply: return kernels_.apply(instruction.formula.op(), operands, block, result);
      case Kind::MultiplyAdd: return kernels_.multiply_add(operands, block, result);
      case Kind::SquaredGap: return kernels_.squared_gap(operands, block, result);
      case Kind::Combine: return kernels_.combine(operands, places.size() / 2, block, result);
      case Kind::Decay: return kernels_.decay(operands, block, result);
      case Kind::FinishLogit:
        return kernels_.finish_logit(instruction.formula.op(), operands, instruction.sign, block, result);
      case Kind::Call: return call(instruction, block, result);
      case Kind::LoadStored:
        for (std::size_t row = 0; row < block.rows; ++row)
          std::copy_n(stored_rows(instruction.slots[first_row_ + row]).data, lanes_, result + row * lanes_);
        return;
      case Kind::Accumulate:
        if (!instruction.formula.grouping())
          return kernels_.accumulate(*operands, block, result, result + lanes_);
        return kernels_.accumulate_groups(*operands, block,
                                          &instruction.formula.grouping()->group_of_row[first_row_], result);
      case Kind::AccumulateLog1p: return kernels_.accumulate_log1p(*operands, block, result, result + lanes_);
      case Kind::AccumulateLog1pOfGap:
        return kernels_.accumulate_log1p_of_gap(operands, block, result, result + lanes_);
      case Kind::AccumulateSoftplus:
        if (const auto& grouping = instruction.formula.grouping())
          return softplus_by_groups(*grouping, block, result);
        return kernels_.accumulate_softplus(operands, block, scratch(), result, result + lanes_);
      case Kind::AccumulateLogAddExp:
        return kernels_.accumulate_log_add_exp(operands, block, scratch(), result, result + lanes_);
      case Kind::Output:
        for (std::size_t row = 0; row < block.rows; ++row) {
          copy_row(*operands, row, outputs_ + (instruction.slots[0] + first_row_ + row) * output_stride_);
        }
    }
  }

  void softplus_by_groups(const Grouping& grouping, Block block, double* totals) {
    const int* const groups = &grouping.group_of_row[first_row_];
    double* const lost = totals + grouping.groups() * lanes_;
    for (std::size_t row = 0, end = 0; row < block.rows; row = end) {
      while (end < block.rows && groups[end] == groups[row]) ++end;
      std::array run = {operands_[0], operands_[1]};
      for (Operand& operand : run) operand.data += row * operand.row_step;
      std::fill_n(lost, lanes_, 0.0);
      kernels_.accumulate_softplus(run.data(), {end - row, lanes_}, scratch(), totals + groups[row] * lanes_,
                                   lost);
    }
  }

  /// A function may be costly, so it sees only the live lanes.
  void call(const Instruction& instruction, Block block, double* result) {
    const std::size_t count = block.rows * live_;
    const std::size_t arity = instruction.operands.size();
    packed_.resize((arity + 1) * count);
    arguments_.resize(arity);
    for (std::size_t j = 0; j < arity; ++j) {
      arguments_[j] = &packed_[j * count];
      for (std::size_t row = 0; row < block.rows; ++row) {
        copy_row(operands_[j], row, &packed_[j * count + row * live_]);
      }
    }
    const auto values = std::span(packed_).last(count);
    instruction.formula.function()->evaluate(arguments_, values);
    for (std::size_t row = 0; row < block.rows; ++row) {
      double* to = result + row * lanes_;
      std::fill(std::copy_n(&values[row * live_], live_, to), to + lanes_, values[row * live_]);
    }
  }

  const Program& program_;
  const Kernels& kernels_ = kernels();
  std::size_t lanes_;
  Arena arena_;
  double* stored_ = nullptr;
  double* blocks_ = nullptr;
  std::size_t live_ = 0;
  std::size_t first_row_ = 0;
  std::size_t blocks_run_ = 0;
  const double* inputs_ = nullptr;
  std::size_t input_stride_ = 0;
  std::size_t room_ = kUsualOperands;
  Operand* operands_ = std::pmr::polymorphic_allocator<Operand>(&arena_).allocate(room_);
  double* outputs_ = nullptr;
  std::size_t output_stride_ = 0;
  std::vector<double> packed_;
  std::pmr::vector<const double*> arguments_{&arena_};
};

}  // namespace

void Tape::run(const double* inputs, std::size_t stride, std::size_t count, double* outputs) const {
  if (count == 0) return;
  constexpr double kTaskNanoseconds = 4e4;
  const Program& program = *program_;
  const bool costly = program.cost * kLaneMultiple > kTaskNanoseconds;
  const std::size_t lanes =
      std::min(round_up(costly ? (count + 1) / 2 : count, kLaneMultiple), most_lanes(program));
  const std::size_t per_task =
      round_up(static_cast<std::size_t>(kTaskNanoseconds / (program.cost + 1)) + 1, lanes);
  const auto task = [&](std::size_t index) {
    Runner runner(program, lanes);
    const std::size_t end = std::min(count, (index + 1) * per_task);
    for (std::size_t first = index * per_task; first < end; first += lanes) {
      runner.run(inputs + first, stride, std::min(lanes, end - first), outputs + first, count);
    }
  };
  checkpoint();
  if (count <= per_task) return task(0);
  parallel_for((count + per_task - 1) / per_task, task, program.cost * static_cast<double>(per_task));
}

std::vector<double> Tape::run(std::span<const double> inputs, std::size_t count) const {
  require_memory(output_rows() * count * sizeof(double));
  std::vector<double> outputs(output_rows() * count);
  run(inputs.data(), count, count, outputs.data());
  return outputs;
}

}  // namespace bayes
