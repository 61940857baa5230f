// Turns expressions into loops of instructions. A sum must finish before its users start, so the work falls
// into stages; within a stage, everything with the same number of rows shares one loop and its subformulas.

#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/tape_program.h"
#include "stdlib/work/arena.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Program = Tape::Program;
using Place = Program::Place;
using Instruction = Program::Instruction;
using Kind = Instruction::Kind;

template <int kValue>
constexpr auto kFilled = [] {
  std::array<double, kMostLanes> lanes{};
  lanes.fill(kValue);
  return lanes;
}();
constexpr Place kZero{Place::Kind::Constant, 0, kFilled<0>.data()};
constexpr Place kOne{Place::Kind::Constant, 0, kFilled<1>.data()};

bool is_of_logit(const Expr& x) { return x.op() == Op::Softplus || x.op() == Op::Logistic; }

/// The same for a formula and its negative.
std::uint64_t unsigned_hash(const Expr& x) {
  if (x.op() == Op::Sub) return mix(1, x.arg(0).hash() + x.arg(1).hash());
  return x.op() == Op::Neg ? x.arg(0).hash() : x.hash();
}

bool is_additive(const Expr& x) { return x.op() == Op::Add || x.op() == Op::Sub || x.op() == Op::Neg; }

/// A sum taken apart, in an order that rounds as the formula does.
struct Combination {
  /// A constant times a formula. A null stands for 1.
  struct Term {
    const Expr* factor;
    const Expr* value;
    bool is_negated;
  };
  std::pmr::vector<Term> terms;
  /// How many instructions it stands for.
  int merged = 0;
};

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
          {Kind::Output, {}, {value}, {}, Indices::range(static_cast<int>(program_.output_rows), 1)});
      program_.output_rows += output.size();
    }
    for (auto& [order, pass] : passes_) program_.add_loop(std::move(pass.loop), pass.slots);
  }

 private:
  struct Facts {
    int stage = 0;
    int uses = 0;
    std::optional<Place> stored = {};
  };
  struct Pass {
    explicit Pass(Arena* arena) : values(arena) {}
    Program::Loop loop;
    std::pmr::unordered_map<std::uint64_t, Place> values;
    int slots = 0;
  };

  Facts& survey(const Expr& x) {
    Facts& facts = facts_[x.hash()];
    if (facts.uses++ == 0) {
      for (const Expr& arg : x.args()) facts.stage = std::max(facts.stage, survey(arg).stage);
      if (x.op() == Op::Sum) ++facts.stage;
      has_loops_ = has_loops_ || x.size() != 1 || x.op() == Op::Sum;
      if (is_of_logit(x)) ++logits_.try_emplace(unsigned_hash(x.arg(0)), 0, &x.arg(0)).first->second.first;
    }
    return facts;
  }

  /// A stage runs its formulas of size 1 first, then its loops.
  Pass& pass_for(int stage, std::size_t rows) {
    Pass& pass = passes_.try_emplace({stage, rows == 1 ? 0 : rows + 1}, &arena_).first->second;
    pass.loop.rows = rows;
    if (pass.loop.instructions.empty())
      pass.loop.instructions.reserve(std::min<std::size_t>(facts_.size() + 1, 32));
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
      facts.stored = {Place::Kind::Constant, 0, x.values().data()};
    } else if (x.op() == Op::Variable) {
      facts.stored = {Place::Kind::Stored, input_slot(x.ids()[0])};
    } else {
      const bool is_sum = x.op() == Op::Sum;
      Pass& pass = is_sum ? pass_for(facts.stage - 1, x.arg(0).size()) : pass_for(facts.stage, 1);
      Instruction instruction = is_sum ? summation(x, pass) : operation(x, pass);
      // A sum's last slot holds its rounding.
      facts.stored = instruction.result = new_stored(is_sum ? x.size() + 1 : 1);
      pass.loop.instructions.push_back(std::move(instruction));
    }
    return *facts.stored;
  }

  Place place(const Expr& x, Pass& pass) {
    if (x.size() == 1 && (has_loops_ || x.args().empty())) return stored(x);
    if (const auto found = pass.values.find(x.hash()); found != pass.values.end()) return found->second;
    if (x.op() == Op::Column) return {Place::Kind::Data, 0, x.values().data()};
    if (x.op() == Op::Sum) return {Place::Kind::StoredRows, stored(x).slot};
    Instruction instruction{Kind::LoadStored, x};
    if (x.op() == Op::Variable) {
      std::vector<int> slots(x.size());
      for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = input_slot(x.ids()[i]);
      instruction.slots = Indices(std::move(slots));
      if (instruction.slots.is_range())
        return pass.values[x.hash()] = {Place::Kind::StoredRows, instruction.slots[0]};
    } else {
      instruction = operation(x, pass);
    }
    const Place result = instruction.result = {Place::Kind::Block, pass.slots++};
    pass.loop.instructions.push_back(std::move(instruction));
    return pass.values[x.hash()] = result;
  }

  /// Whether a formula needs no value of its own, since only one other uses it.
  bool is_private(const Expr& x, Op op) { return x.op() == op && facts_[x.hash()].uses == 1; }

  Instruction summation(const Expr& x, Pass& pass) {
    const Expr& term = x.arg(0);
    const auto of_term = [&](Kind kind, Place second) {
      return Instruction{kind, x, {place(term.arg(0), pass), second}};
    };
    if (is_private(term, Op::Softplus)) {
      const Expr& logit = term.arg(0);
      if (!is_private(logit, Op::Mul)) return of_term(Kind::AccumulateSoftplus, kOne);
      return {Kind::AccumulateSoftplus, x, {place(logit.arg(0), pass), place(logit.arg(1), pass)}};
    }
    if (!x.grouping() && is_private(term, Op::Log1p) && term.arg(0).bounds().lower >= 0) {
      auto gap = is_inside(term.arg(0), term.size()) ? fused_square(term.arg(0), pass) : std::nullopt;
      if (gap) return {Kind::AccumulateLog1pOfGap, x, std::move(gap->operands)};
      return of_term(Kind::AccumulateLog1p, kZero);
    }
    if (!x.grouping() && is_private(term, Op::LogAddExp))
      return of_term(Kind::AccumulateLogAddExp, place(term.arg(1), pass));
    return {Kind::Accumulate, x, {place(term, pass)}};
  }

  /// Whether a formula can be computed inside the one instruction that uses it, which has so many rows.
  bool is_inside(const Expr& x, std::size_t rows) { return x.size() == rows && is_private(x, x.op()); }

  /// The position of the constant in a product that needs no instruction of its own.
  std::optional<std::size_t> constant_factor(const Expr& x, std::size_t rows) {
    const bool is_product =
        x.op() == Op::Mul || (x.op() == Op::Weigh && x.arg(0).is_constant() && x.arg(0).bounds().positive());
    if (!is_product || !is_inside(x, rows) || x.arg(0).is_constant() == x.arg(1).is_constant())
      return std::nullopt;
    return x.arg(0).is_constant() ? 0 : 1;
  }

  /// Data columns times their coefficients, which may be added in any order.
  bool is_predictor(const Expr& x, std::size_t rows) {
    if (x.op() == Op::Add)
      return is_inside(x, rows) && is_predictor(x.arg(1), rows) && is_predictor(x.arg(0), rows);
    const auto data = constant_factor(x, rows);
    return data && rows > 1 && x.arg(1 - *data).size() == 1;
  }

  /// Only the sum that comes first can be opened without changing what is added to what.
  void add_terms(const Expr& x, bool is_negated, std::size_t rows, Combination& sum) {
    const auto can_open = [&](const Expr& y) { return is_additive(y) && is_inside(y, rows); };
    const bool is_first = sum.merged == 0 || (sum.terms.empty() && can_open(x));
    if (is_first || (can_open(x) && (x.op() == Op::Neg || is_predictor(x, rows)))) {
      ++sum.merged;
      if (x.op() == Op::Neg) return add_terms(x.arg(0), !is_negated, rows, sum);
      const std::size_t first = can_open(x.arg(1)) && x.arg(1).depth() > x.arg(0).depth() ? 1 : 0;
      for (const std::size_t j : {first, 1 - first})
        add_terms(x.arg(j), is_negated != (j == 1 && x.op() == Op::Sub), rows, sum);
      return;
    }
    if (const auto j = constant_factor(x, rows)) {
      ++sum.merged;
      sum.terms.push_back({&x.arg(*j), &x.arg(1 - *j), is_negated});
    } else {
      sum.terms.push_back({x.is_constant() ? &x : nullptr, x.is_constant() ? nullptr : &x, is_negated});
    }
  }

  /// The sign goes wherever it costs least.
  std::array<Place, 2> pair_for(const Combination::Term& term, Pass& pass) {
    const auto& [factor, value, is_negated] = term;
    const double* unit = is_negated ? kFilled<-1>.data() : kFilled<1>.data();
    if (factor == nullptr) return {Place{Place::Kind::Constant, 0, unit}, place(*value, pass)};
    if (value == nullptr) return {place(*factor, pass), Place{Place::Kind::Lanes, 0, unit}};
    if (!is_negated) return {place(*factor, pass), place(*value, pass)};
    if (factor->size() <= value->size()) return {place(keep(-*factor), pass), place(*value, pass)};
    return {place(*factor, pass), place(keep(make_node(Op::Neg, {*value})), pass)};
  }

  std::optional<Instruction> fused_sum(const Expr& x, Pass& pass) {
    const auto can_merge = [&](const Expr& y) {
      return (is_additive(y) || y.op() == Op::Mul || y.op() == Op::Weigh) && is_inside(y, x.size());
    };
    if (!is_additive(x) || std::ranges::none_of(x.args(), can_merge)) return std::nullopt;
    Combination sum{std::pmr::vector<Combination::Term>(&arena_)};
    add_terms(x, false, x.size(), sum);
    for (std::size_t j = 0; x.op() == Op::Add && sum.merged <= 2 && j < 2; ++j) {
      const Expr& product = x.arg(j);
      if (product.op() != Op::Mul || !is_inside(product, x.size())) continue;
      const Place addend = place(x.arg(1 - j), pass);
      return Instruction{
          Kind::MultiplyAdd, x, {place(product.arg(0), pass), place(product.arg(1), pass), addend}};
    }
    if (sum.merged < 2) return std::nullopt;
    Instruction instruction{Kind::Combine, x};
    instruction.operands.reserve(2 * sum.terms.size());
    for (const Combination::Term& term : sum.terms)
      std::ranges::copy(pair_for(term, pass), std::back_inserter(instruction.operands));
    return instruction;
  }

  /// A residual over a scale that its rows share, squared and perhaps divided by a positive number, in one
  /// pass that divides nothing.
  std::optional<Instruction> fused_square(const Expr& x, Pass& pass) {
    const auto is_shared_quotient = [&](const Expr& y) {
      return y.op() == Op::Div && y.arg(1).size() == 1 && (x.size() > 1 || y.arg(1).is_constant());
    };
    const bool is_divided =
        is_shared_quotient(x) && x.arg(1).bounds().positive() && is_private(x.arg(0), Op::Square);
    const Expr& squared = is_divided ? x.arg(0) : x;
    if (squared.op() != Op::Square) return std::nullopt;
    const Expr& quotient = squared.arg(0);
    if (!is_private(quotient, Op::Div) || !is_shared_quotient(quotient)) return std::nullopt;
    const Expr factor = keep((is_divided ? 1.0 / sqrt(x.arg(1)) : 1.0) / quotient.arg(1));
    const Expr& gap = quotient.arg(0);
    const bool is_difference = is_private(gap, Op::Sub);
    return Instruction{Kind::SquaredGap,
                       x,
                       {place(is_difference ? gap.arg(0) : gap, pass),
                        is_difference ? place(gap.arg(1), pass) : kZero, place(factor, pass)}};
  }

  /// A logistic or a softplus from exp(-|logit|), if it has relatives to share that with.
  std::optional<Instruction> fused_logit(const Expr& x, Pass& pass) {
    if (x.op() == Op::Exp && x.arg(0).op() == Op::Neg && x.arg(0).arg(0).op() == Op::Abs)
      return Instruction{Kind::Decay, x, {place(x.arg(0).arg(0).arg(0), pass)}};
    if (!is_of_logit(x)) return std::nullopt;
    const auto [count, first] = logits_.at(unsigned_hash(x.arg(0)));
    if (count == 1) return std::nullopt;
    const Expr& logit = first->op() == Op::Neg ? first->arg(0) : *first;
    Expr shared = make_node(Op::Exp, {make_node(Op::Neg, {make_node(Op::Abs, {logit})})});
    if (x.op() == Op::Softplus) shared = make_node(Op::Log1p, {shared});
    return Instruction{Kind::FinishLogit,
                       x,
                       {place(logit, pass), place(keep(shared), pass)},
                       {},
                       {},
                       same(logit, x.arg(0)) ? 1.0 : -1.0};
  }

  /// Adds a formula that the outputs do not have.
  Expr keep(Expr part) {
    survey(part);
    return program_.parts.emplace_back(std::move(part));
  }

  Instruction operation(const Expr& x, Pass& pass) {
    for (const auto fuse : {&Compiler::fused_sum, &Compiler::fused_square, &Compiler::fused_logit}) {
      if (auto fused = (this->*fuse)(x, pass)) return std::move(*fused);
    }
    Instruction instruction{x.op() == Op::Call ? Kind::Call : Kind::Apply, x};
    instruction.operands.reserve(x.args().size());
    for (const Expr& arg : x.args()) instruction.operands.push_back(place(arg, pass));
    return instruction;
  }

  Program& program_;
  /// Without loops no value outlives its pass, so all go in blocks, whose slots are reused.
  bool has_loops_ = false;
  Arena arena_;
  std::pmr::unordered_map<VarId, int> input_slots_{&arena_};
  std::pmr::unordered_map<std::uint64_t, Facts> facts_{&arena_};
  /// How many logistic and softplus functions take each formula or its negative.
  std::pmr::unordered_map<std::uint64_t, std::pair<int, const Expr*>> logits_{&arena_};
  std::pmr::map<std::pair<int, std::size_t>, Pass> passes_{&arena_};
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
