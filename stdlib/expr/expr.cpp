#include "stdlib/expr/expr.h"

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "stdlib/expr/each_point.h"
#include "stdlib/expr/node_kinds.h"
#include "stdlib/work/refusal.h"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace bayes {
namespace {

/// Then owners are counted without the cost of atomic instructions.
bool is_only_thread() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded != 0;
#else
  return false;
#endif
}

[[gnu::noinline]] void destroy(const Node* node) {
  switch (node->op) {
    case Op::Constant: return delete node;
    case Op::Column: return delete static_cast<const ColumnNode*>(node);
    case Op::Variable: return delete static_cast<const VariableNode*>(node);
    case Op::Call: return delete static_cast<const CallNode*>(node);
    case Op::Sum: return delete static_cast<const SumNode*>(node);
    case Op::Select: return delete static_cast<const OperatorNode<3>*>(node);
    default:
      return node->args.size() == 1 ? delete static_cast<const OperatorNode<1>*>(node)
                                    : delete static_cast<const OperatorNode<2>*>(node);
  }
}

constexpr bool is_whole(double x) {
  return !(-0x1p52 < x && x < 0x1p52) || x == static_cast<double>(static_cast<long long>(x));
}

/// Four interleaved chains, because one chain would wait on each multiplication.
template <class Word>
std::uint64_t hash_list(std::size_t count, const Word& word) {
  std::array<std::uint64_t, 4> chains = {1, 2, 3, 4};
  for (std::size_t i = 0; i < count; ++i) chains[i % 4] = mix(chains[i % 4], word(i));
  return std::accumulate(chains.begin(), chains.end(), std::uint64_t{count}, mix);
}

std::unique_ptr<ColumnNode> column_node(std::shared_ptr<const std::vector<double>> values) {
  auto node = std::make_unique<ColumnNode>();
  node->op = Op::Column;
  node->size = values->size();
  Bounds bounds{kInf, -kInf, false, false, true};
  bool missing = values->empty();
  for (const double x : *values) {
    bounds.lower = std::min(bounds.lower, x);
    bounds.upper = std::max(bounds.upper, x);
    bounds.integer = bounds.integer && is_whole(x);
    missing = missing || std::isnan(x);
  }
  node->bounds = missing ? Bounds{} : bounds;
  node->hash = hash_list(values->size(), [&](std::size_t i) { return bits((*values)[i]); });
  node->values = std::move(values);
  return node;
}

constexpr Node constant_with(std::uint32_t owners, const Estimate& value) {
  const double x = value.value;
  return {.owners = owners,
          .hash = mix(0, bits(x)),
          .args = {},
          .bounds = x >= -kInf ? Bounds{x, x, false, false, is_whole(x)} : Bounds{},
          .constant = value};
}

/// The commonest constants need neither an allocation nor a count of their owners: the infinities, and so
/// many multiples of a half.
constexpr int kHalves = 26;
constexpr int kLeastHalves = -4;
constinit const std::array kInfinities = {constant_with(0, {-kInf}), constant_with(0, {kInf})};
constinit const auto kCommon = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array{constant_with(0, {(kIndex + kLeastHalves) / 2.0})...};
}
(std::make_integer_sequence<int, kHalves>());

[[gnu::noinline]] const Node* constant_node(const Estimate& value) {
  return new Node(constant_with(1, value));
}

const Node* exact_node(double value) {
  const double place = 2 * value - kLeastHalves;
  const Node& nearest =
      place >= 0 && place < kHalves ? kCommon[static_cast<int>(place)] : kInfinities[value > 0 ? 1 : 0];
  const bool is_common =
      std::bit_cast<std::uint64_t>(nearest.constant.value) == std::bit_cast<std::uint64_t>(value);
  return is_common ? &nearest : constant_node({value});
}

/// Whether the total is the part plus terms that are not negative, which makes their ratio a share.
bool is_part_of(const Expr& part, const Expr& total, int depth = 0) {
  if (same(part, total)) return true;
  if (total.op() != Op::Add || depth > 6 || total.arg(0).bounds().lower < 0 ||
      total.arg(1).bounds().lower < 0)
    return false;
  return is_part_of(part, total.arg(0), depth + 1) || is_part_of(part, total.arg(1), depth + 1);
}

[[noreturn]] void refuse_depth() {
  throw Refusal(fmt::format("this formula is nested more than {} operations deep", kMaxExprDepth),
                "Write long sums with vectors and sum().");
}

/// Completes a new node from its own operands.
Expr joined(Node* node, Op op, std::span<const Expr> args, const Function* function = nullptr) {
  node->op = op;
  node->args = args;
  Expr result(node);
  node->hash = mix(static_cast<std::uint64_t>(op), reinterpret_cast<std::uintptr_t>(function));
  std::array<Bounds, 3> operand_bounds;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const Node& arg = args[i].node();
    if (arg.size != 1) node->size = arg.size;
    node->hash = mix(node->hash, arg.hash);
    node->depth = std::max(node->depth, arg.depth);
    node->lowest = std::min(node->lowest, arg.lowest);
    node->highest = std::max(node->highest, arg.highest);
    if (i < operand_bounds.size()) operand_bounds[i] = arg.bounds;
  }
  if (++node->depth > kMaxExprDepth) refuse_depth();
  node->bounds = function != nullptr ? function->range() : bounds_of(op, operand_bounds);
  if (op == Op::Div && args[0].bounds().lower >= 0 && is_part_of(args[0], args[1])) {
    node->bounds.upper = 1;
    node->bounds.upper_open = false;
  }
  return result;
}

template <class... Each>
Expr operator_node(Op op, const Each&... args) {
  auto* node = new OperatorNode<sizeof...(args)>{{}, {args...}};
  return joined(node, op, node->operands);
}

Expr call_node(std::shared_ptr<const Function> function, std::vector<Expr> args) {
  auto* node = new CallNode{{}, std::move(args), std::move(function)};
  return joined(node, Op::Call, node->operands, node->function.get());
}

/// A member that only one kind of node has, or else an empty one.
template <class Kind, class Member>
const Member& member_of(const Node& node, Op op, Member Kind::*member) {
  static constinit const Member kNone;
  return node.op == op ? static_cast<const Kind&>(node).*member : kNone;
}

}  // namespace

void intrusive_ptr_add_ref(const Node* node) noexcept {
  const std::uint32_t owners = node->owners.load(std::memory_order_relaxed);
  if (owners == 0) return;
  if (is_only_thread()) return node->owners.store(owners + 1, std::memory_order_relaxed);
  node->owners.fetch_add(1, std::memory_order_relaxed);
}

void intrusive_ptr_release(const Node* node) noexcept {
  const std::uint32_t owners = node->owners.load(std::memory_order_acquire);
  if (owners == 0) return;
  if (owners > 1 && is_only_thread()) return node->owners.store(owners - 1, std::memory_order_relaxed);
  if (owners == 1 || node->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy(node);
}

Grouping::Grouping(std::vector<int> groups_by_row, std::size_t groups)
    : group_of_row(std::move(groups_by_row)), members(group_of_row.size()), starts(groups + 1) {
  for (const int group : group_of_row) ++starts[group + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> next(starts);
  for (std::size_t row = 0; row < members.size(); ++row)
    members[next[group_of_row[row]]++] = static_cast<int>(row);
  hash = mix(groups, hash_list(members.size(), [&](std::size_t i) { return group_of_row[i]; }));
}

Expr::Expr() : Expr(&kCommon[-kLeastHalves]) {}
Expr::Expr(double value) : Expr(exact_node(value)) {}
Expr::Expr(Estimate value)
    : Expr(value.error == 0 && value.dimension == 0 ? exact_node(value.value) : constant_node(value)) {}

[[gnu::flatten]] Expr::Expr(const Expr& other) noexcept = default;
[[gnu::flatten]] Expr& Expr::operator=(const Expr& other) noexcept = default;
[[gnu::flatten]] Expr& Expr::operator=(Expr&& other) noexcept = default;
[[gnu::flatten]] Expr::~Expr() = default;

Expr Expr::column(std::vector<double> values) {
  if (values.size() == 1) return values[0];
  return column(std::make_shared<const std::vector<double>>(std::move(values)));
}

Expr Expr::column(std::shared_ptr<const std::vector<double>> values) {
  if (values->size() == 1) return values->front();
  return Expr(column_node(std::move(values)).release());
}

Expr Expr::column(std::span<const Estimate> values) {
  if (values.size() == 1) return values[0];
  std::vector<double> centres;
  std::vector<double> errors;
  int dimension = 0;
  for (const Estimate& estimate : values) {
    centres.push_back(estimate.value);
    errors.push_back(estimate.error);
    dimension = std::max(dimension, estimate.dimension);
  }
  auto node = column_node(std::make_shared<const std::vector<double>>(std::move(centres)));
  node->constant.dimension = dimension;
  if (std::any_of(errors.begin(), errors.end(), [](double error) { return error > 0; })) {
    node->errors = std::move(errors);
  }
  return Expr(node.release());
}

Expr Expr::variable(VarId id, const Bounds& bounds) { return variables(Indices::range(id, 1), bounds); }

Expr Expr::variables(const Indices& ids, const Bounds& bounds) {
  auto node = std::make_unique<VariableNode>();
  node->op = Op::Variable;
  node->size = ids.size();
  node->ids = ids;
  node->lowest = ids.min();
  node->highest = ids.max();
  node->bounds = bounds;
  node->hash = ids.is_range() ? mix(mix(2, ids.min()), ids.size())
                              : mix(3, hash_list(ids.size(), [&](std::size_t i) { return ids[i]; }));
  return Expr(node.release());
}

double Expr::value(std::size_t row) const {
  return op() == Op::Column ? values()[row] : node_->constant.value;
}

Estimate Expr::estimate(std::size_t row) const {
  if (op() != Op::Column) return node_->constant;
  return {value(row), errors().empty() ? 0 : errors()[row], node_->constant.dimension};
}

std::span<const double> Expr::values() const {
  if (op() != Op::Column) return {&node_->constant.value, 1};
  return *static_cast<const ColumnNode&>(*node_).values;
}

std::span<const double> Expr::errors() const { return member_of(*node_, Op::Column, &ColumnNode::errors); }
const Indices& Expr::ids() const { return member_of(*node_, Op::Variable, &VariableNode::ids); }
const std::shared_ptr<const Function>& Expr::function() const {
  return member_of(*node_, Op::Call, &CallNode::function);
}
const std::shared_ptr<const Grouping>& Expr::grouping() const {
  return member_of(*node_, Op::Sum, &SumNode::grouping);
}

Expr make_node(Op op, const Expr& a, const Expr& b) { return operator_node(op, a, b); }

Expr make_node(Op op, Operands args) {
  if (args.size() == 1) return operator_node(op, args[0]);
  return args.size() == 2 ? make_node(op, args[0], args[1]) : operator_node(op, args[0], args[1], args[2]);
}

Expr make_sum(const Expr& term, std::shared_ptr<const Grouping> grouping) {
  auto* node = new SumNode{{}, term, std::move(grouping)};
  Expr total = joined(node, Op::Sum, {&node->term, 1});
  node->size = node->grouping ? node->grouping->groups() : 1;
  if (node->grouping) node->hash = mix(node->hash, node->grouping->hash);
  return total;
}

Expr with_args_as_given(const Expr& x, Operands args) {
  if (x.op() == Op::Call) return call_node(x.function(), {args.begin(), args.end()});
  return x.op() == Op::Sum ? make_sum(args[0], x.grouping()) : make_node(x.op(), args);
}

Expr with_args(const Expr& x, Operands args) {
  if (x.op() == Op::Call) return call(x.function(), {args.begin(), args.end()});
  if (x.op() != Op::Sum) return operate(x.op(), args);
  return x.grouping() ? sum(args[0], x.grouping()) : sum(args[0], x.arg(0).size());
}

Expr call(std::shared_ptr<const Function> function, std::vector<Expr> args) {
  if (std::all_of(args.begin(), args.end(), [](const Expr& arg) { return arg.is_constant(); })) {
    return fold(Op::Call, args, function.get());
  }
  return call_node(std::move(function), std::move(args));
}

void Function::evaluate(std::span<const double* const> args, std::span<double> out) const {
  evaluate_each(args, out, [this](std::span<const double> point) { return at(point).value; });
}

double Function::evaluate_one(std::span<const double> args) const {
  std::vector<const double*> columns;
  for (const double& arg : args) columns.push_back(&arg);
  double value = 0;
  evaluate(columns, {&value, 1});
  return value;
}

std::optional<Expr> Function::slope(const Expr& /*self*/) const { return std::nullopt; }

Expr Function::is_undefined(std::span<const Expr> /*args*/) const { return 0.0; }

std::vector<Expr> Function::kinks(std::span<const Expr> /*args*/) const { return {}; }

}  // namespace bayes
