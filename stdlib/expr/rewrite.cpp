#include "stdlib/expr/rewrite.h"

#include <unordered_map>

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

using Rule = std::function<std::optional<Expr>(const Expr&)>;

Expr rewrite_node(const Expr& x, const Rule& rule, NodeMemo<Expr>& done) {
  const auto rebuild = [&]() -> Expr {
    if (std::optional<Expr> result = rule(x)) return *std::move(result);
    OperandList args;
    bool changed = false;
    for (const Expr& arg : x.args())
      changed = &args.emplace_back(rewrite_node(arg, rule, done)).node() != &arg.node() || changed;
    return changed ? with_args(x, {args.data(), args.size()}) : x;
  };
  return x.args().empty() && x.size() == 1 ? rebuild() : done.get(x, rebuild);
}

bool may_use(const Expr& x, VarId id) { return x.node().lowest <= id && id <= x.node().highest; }

/// Interleaves pieces: row i of the result is the next unused row of pieces[piece_of_row[i]].
Expr interleave(std::span<const Expr> pieces, std::span<const int> piece_of_row) {
  const auto spread = [&](std::size_t piece) {
    std::vector<int> source(piece_of_row.size());
    int used = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
      source[i] = piece_of_row[i] == static_cast<int>(piece) ? used++ : 0;
    }
    return pieces[piece].rows(Indices(std::move(source)));
  };
  const std::function<Expr(std::size_t, std::size_t)> join = [&](std::size_t from, std::size_t to) {
    if (to - from == 1) return spread(from);
    const std::size_t middle = (from + to) / 2;
    std::vector<double> is_early(piece_of_row.size());
    for (std::size_t i = 0; i < is_early.size(); ++i)
      is_early[i] = piece_of_row[i] < static_cast<int>(middle) ? 1 : 0;
    return select(Expr::column(std::move(is_early)), join(from, middle), join(middle, to));
  };
  return join(0, pieces.size());
}

/// Rows with equal shapes differ only in their leaves.
std::uint64_t shape_of(const Expr& x, NodeMemo<std::uint64_t>& known) {
  if (x.op() == Op::Sum) return x.hash();
  // The rows of a leaf share its bounds, which tell a count from a continuous variable.
  if (x.op() == Op::Variable) return mix(x.bounds().integer ? 1 : 2, x.bounds().has_atoms ? 1 : 2);
  if (x.args().empty()) return static_cast<std::uint64_t>(x.op());
  return known.get(x, [&] {
    std::uint64_t shape =
        mix(static_cast<std::uint64_t>(x.op()), reinterpret_cast<std::uintptr_t>(x.function().get()));
    for (const Expr& arg : x.args()) shape = mix(shape, shape_of(arg, known));
    return shape;
  });
}

Expr stack_alike(std::span<const Expr> rows, std::unordered_map<std::uint64_t, Expr>& done) {
  const Expr& first = rows[0];
  if (first.op() == Op::Constant) {
    std::vector<Estimate> values;
    for (const Expr& row : rows) values.push_back(row.estimate());
    const bool alike =
        std::all_of(rows.begin(), rows.end(), [&](const Expr& row) { return same(row, first); });
    return alike ? first : Expr::column(values);
  }
  std::uint64_t key = 0;
  bool alike = true;
  for (const Expr& row : rows) {
    key = mix(key, row.hash());
    alike = alike && same(row, first);
  }
  if (alike) return first;
  if (first.op() == Op::Variable) {
    std::vector<int> ids;
    Bounds bounds = first.bounds();
    for (const Expr& row : rows) {
      ids.push_back(row.ids()[0]);
      bounds = hull(bounds, row.bounds());
    }
    return Expr::variables(Indices(std::move(ids)), bounds);
  }
  if (const auto found = done.find(key); found != done.end()) return found->second;
  std::vector<Expr> args;
  for (std::size_t j = 0; j < first.args().size(); ++j) {
    std::vector<Expr> operands;
    for (const Expr& row : rows) operands.push_back(row.arg(j));
    args.push_back(stack_alike(operands, done));
  }
  return done.emplace(key, with_args(first, args)).first->second;
}

using Lookup = std::function<std::optional<Expr>(VarId)>;

std::optional<Expr> substitute_leaf(const Expr& leaf, const Lookup& lookup) {
  if (leaf.size() == 1) return lookup(leaf.ids()[0]);
  // Each distinct variable is replaced once, and the rows then pick from the replacements.
  std::unordered_map<VarId, int> position;
  std::vector<Expr> distinct;
  std::vector<int> picks(leaf.size());
  bool changed = false;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const auto [entry, fresh] = position.try_emplace(leaf.ids()[i], static_cast<int>(distinct.size()));
    if (fresh) {
      const auto replacement = lookup(entry->first);
      changed = changed || replacement;
      distinct.push_back(replacement ? *replacement : Expr::variable(entry->first, leaf.bounds()));
    }
    picks[i] = entry->second;
  }
  if (!changed) return std::nullopt;
  return stack(distinct).rows(Indices(std::move(picks)));
}

}  // namespace

void visit(const Expr& root, const std::function<bool(const Expr&)>& visitor) {
  if (root.args().empty()) {
    visitor(root);
    return;
  }
  NodeMemo<bool> seen;
  boost::container::small_vector<const Expr*, 32> waiting = {&root};
  while (!waiting.empty()) {
    const Expr& x = *waiting.back();
    waiting.pop_back();
    seen.get(x, [&] {
      for (std::size_t j = visitor(x) ? x.args().size() : 0; j-- > 0;) waiting.push_back(&x.arg(j));
      return true;
    });
  }
}

std::vector<Expr> terms_of(const Expr& x) {
  constexpr std::size_t kMostTerms = 200;
  std::vector<Expr> terms;
  std::vector<std::pair<const Expr*, bool>> waiting = {{&x, false}};
  while (!waiting.empty()) {
    const auto [term, is_negated] = waiting.back();
    waiting.pop_back();
    const Op op = term->op();
    if ((op == Op::Add || op == Op::Sub) && terms.size() + waiting.size() < kMostTerms) {
      waiting.insert(waiting.end(),
                     {{&term->arg(1), is_negated != (op == Op::Sub)}, {&term->arg(0), is_negated}});
    } else if (op == Op::Neg) {
      waiting.emplace_back(&term->arg(0), !is_negated);
    } else if (op == Op::Select && term->arg(2).is(-kInf)) {
      waiting.emplace_back(&term->arg(1), is_negated);
    } else {
      terms.push_back(is_negated ? make_node(Op::Neg, {*term}) : *term);
    }
  }
  return terms;
}

bool any_node(const Expr& root, const std::function<bool(const Expr&)>& test) {
  bool found = false;
  visit(root, [&](const Expr& node) { return !(found = found || test(node)); });
  return found;
}

Expr rewrite(const Expr& root, const Rule& rule) {
  NodeMemo<Expr> done;
  return rewrite_node(root, rule, done);
}

Expr replaced(const Expr& root, const Expr& part, const Expr& other) {
  return rewrite(root, [&](const Expr& x) { return same(x, part) ? std::optional(other) : std::nullopt; });
}

std::vector<VarId> variables_of(const Expr& x) {
  if (x.is_constant()) return {};
  if (x.node().lowest == x.node().highest) return {x.node().lowest};
  if (x.node().lowest + 1 == x.node().highest) return {x.node().lowest, x.node().highest};
  std::vector<VarId> ids;
  visit(x, [&](const Expr& node) {
    if (node.is_constant()) return false;
    if (node.node().lowest == node.node().highest) {
      ids.push_back(node.node().lowest);
      return false;
    }
    if (node.op() != Op::Variable) return true;
    // Long data repeat a few ids, but ids from different bands are far apart.
    const auto span = static_cast<std::size_t>(node.ids().max() - node.ids().min()) + 1;
    std::vector<bool> seen(span <= 64 * node.size() ? span : 0);
    for (std::size_t i = 0; i < node.size(); ++i) {
      const VarId id = node.ids()[i];
      if (seen.empty() || !seen[id - node.ids().min()]) ids.push_back(id);
      if (!seen.empty()) seen[id - node.ids().min()] = true;
    }
    return false;
  });
  sort_distinct(ids);
  return ids;
}

bool depends_on(const Expr& x, VarId id) {
  if (!may_use(x, id)) return false;
  if (id == x.node().lowest || id == x.node().highest) return true;
  bool found = false;
  visit(x, [&](const Expr& node) {
    if (found || !may_use(node, id)) return false;
    found = id == node.node().lowest || id == node.node().highest;
    for (std::size_t i = 0; node.op() == Op::Variable && !found && i < node.size(); ++i)
      found = node.ids()[i] == id;
    return !found;
  });
  return found;
}

bool depends_on_any(const Expr& x, std::span<const VarId> ids) {
  return std::ranges::any_of(variables_of(x), [&](VarId id) { return std::ranges::binary_search(ids, id); });
}

Expr substitute(const Expr& x, VarId id, const Expr& replacement) {
  if (!may_use(x, id)) return x;
  return rewrite(x, [&](const Expr& node) -> std::optional<Expr> {
    if (!may_use(node, id)) return node;
    if (node.op() != Op::Variable) return std::nullopt;
    return substitute_leaf(
        node, [&](VarId other) { return other == id ? std::optional(replacement) : std::nullopt; });
  });
}

Expr substitute(const Expr& x, const Lookup& lookup) {
  if (x.is_constant()) return x;
  return rewrite(x, [&](const Expr& node) {
    return node.op() == Op::Variable ? substitute_leaf(node, lookup) : std::nullopt;
  });
}

std::vector<Expr> rows_of_sum(const Expr& total) {
  std::vector<Expr> rows;
  for (std::size_t row = 0; row < total.arg(0).size(); ++row) rows.push_back(total.arg(0).row(row));
  return rows;
}

Expr unrolled(const Expr& formula, const std::function<bool(const Expr&)>& is_chosen) {
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Sum) return std::nullopt;
    return x.size() == 1 && !x.grouping() && is_chosen(x) ? add_all(rows_of_sum(x)) : x;
  });
}

Expr stack(std::span<const Expr> rows) {
  if (rows.size() <= 1) return rows.empty() ? Expr::column(std::vector<double>{}) : rows[0];
  NodeMemo<std::uint64_t> shapes;
  std::unordered_map<std::uint64_t, int> piece_of_shape;
  std::vector<std::vector<Expr>> members;
  std::vector<int> piece_of_row;
  for (const Expr& row : rows) {
    const auto [entry, fresh] =
        piece_of_shape.try_emplace(shape_of(row, shapes), static_cast<int>(members.size()));
    if (fresh) members.emplace_back();
    members[entry->second].push_back(row);
    piece_of_row.push_back(entry->second);
  }
  std::unordered_map<std::uint64_t, Expr> done;
  std::vector<Expr> pieces;
  for (const auto& alike : members) pieces.push_back(stack_alike(alike, done));
  const Expr stacked = pieces.size() == 1 ? pieces[0] : interleave(pieces, piece_of_row);
  if (stacked.op() != Op::Constant) return stacked;
  return Expr::column(std::vector<Estimate>(rows.size(), stacked.estimate()));
}

}  // namespace bayes
