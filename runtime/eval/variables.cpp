#include "runtime/eval/variables.h"

#include <fmt/core.h>

#include "runtime/eval/ranges.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/sort_distinct.h"

namespace bayes::eval {
namespace {

/// NaN where an element's value is not known.
std::vector<double> observed_values(const World& world, const Entry& entry) {
  std::vector<double> values(entry.variable->size, kNaN);
  for (const int position : entry.facts) {
    const auto& observation = world.facts()[position].observation;
    if (!observation || observation->kind != Observation::Kind::Value) continue;
    for (std::size_t i = 0; i < observation->ids.size(); ++i) {
      values[observation->ids[i] - entry.variable->first] = observation->value.value(i);
    }
  }
  return values;
}

/// With its batches of replicates.
Array whole_value(const World& world, const Entry& entry) {
  if (entry.batches.empty() || (!entry.seen.replaced && entry.seen.count == 0)) return entry.value;
  if (entry.seen.replaced && entry.batches.size() == 1) return world.entry(entry.batches[0]).value;
  std::vector<int> ids;
  const auto append = [&](const Variable& variable) {
    for (std::size_t i = 0; i < variable.size; ++i) ids.push_back(variable.first + static_cast<VarId>(i));
  };
  if (!entry.seen.replaced) append(*entry.variable);
  for (const int batch : entry.batches) append(*world.entry(batch).variable);
  const Shape shape{ids.size(), true};
  return {Expr::variables(Indices(std::move(ids)), entry.value.expr.bounds()), shape, entry.value.type,
          entry.value.words};
}

}  // namespace

Array value_of(const World& world, int position) {
  const Entry& entry = world.entry(position);
  Array value = whole_value(world, entry);
  const auto touches_end = [&](int batch) { return world.entry(batch).seen.touches_end; };
  if (!entry.seen.touches_end && std::ranges::none_of(entry.batches, touches_end)) return value;
  value.expr = Expr::variables(value.expr.ids(), closed(value.expr.bounds()));
  return value;
}

int original_of(const World& world, int entry) {
  const VarId original = world.entry(entry).variable->replicates;
  return original < 0 ? entry : world.entry_of(original);
}

int replicate(World& world, int original, std::string name, std::optional<std::size_t> count) {
  const Entry& entry = world.entry(original);
  const Shape shape = count ? Shape{*count, true} : entry.value.shape;
  return world.add_variable(std::move(name), {entry.variable->distribution, shape, entry.value.words},
                            entry.rival, original);
}

Expr with_observed_values(const World& world, const Expr& x) {
  if (x.is_constant() || World::is_placeholder(x.node().highest)) return x;
  std::unordered_map<int, std::vector<double>> values;
  const std::vector<int> used = world.entries_in(x);
  if (std::ranges::any_of(used, [&](int entry) { return world.entry(entry).seen.count == 0; })) return x;
  for (const int entry : used) values[entry] = observed_values(world, world.entry(entry));
  bool complete = true;
  const Expr known = rewrite(x, [&](const Expr& node) -> std::optional<Expr> {
    if (!complete) return node;
    if (node.op() != Op::Variable) return std::nullopt;
    std::vector<double> column(node.size());
    for (std::size_t i = 0; i < column.size() && complete; ++i) {
      const int entry = world.entry_of(node.ids()[i]);
      column[i] = values[entry][node.ids()[i] - world.entry(entry).variable->first];
      complete = !std::isnan(column[i]);
    }
    return complete ? Expr::column(std::move(column)) : node;
  });
  return complete ? known : x;
}

void require_current(const World& world, const std::string& name, const Expr& x) {
  if (x.is_constant() || world.irregular().empty()) return;
  for (const int position : world.entries_in(x)) {
    if (!world.entry(position).seen.replaced) continue;
    const std::string& variable = world.entry(position).variable->name;
    throw Refusal(
        fmt::format("`{}` uses `{}` as a scalar, but a vector has been observed for it since", name,
                    variable),
        fmt::format("define `{}` after the `observe`, or use `new({})` for a fresh draw", name, variable));
  }
}

std::vector<VarId> observed_ids(const World& world, RivalId rival) {
  std::vector<VarId> ids;
  for (const Entry& entry : world.entries()) {
    if (entry.seen.count == 0 || (entry.rival != kTopLevel && entry.rival != rival)) continue;
    for (std::size_t i = 0; i < entry.variable->size; ++i) {
      if (entry.seen.has(i)) ids.push_back(entry.variable->first + static_cast<VarId>(i));
    }
  }
  return ids;
}

std::vector<VarId> data_in_events(const World& world, RivalId rival) {
  std::vector<VarId> ids;
  for (const Fact& fact : world.facts()) {
    if (fact.kind != Fact::Kind::Event || (fact.rival != kTopLevel && fact.rival != rival)) continue;
    for (const VarId id : variables_of(fact.condition)) {
      const Entry& entry = world.entry(world.entry_of(id));
      if (!entry.parents.empty() && entry.children.empty() && !entry.seen.has(id - entry.first))
        ids.push_back(id);
    }
  }
  sort_distinct(ids);
  return ids;
}

std::vector<std::string> notes_on_gaps(const World& world) {
  std::set<int> declared;
  for (const int position : world.irregular()) declared.insert(original_of(world, position));
  std::vector<std::string> notes;
  for (const int original : declared) {
    std::vector<int> batches = world.entry(original).batches;
    if (world.entry(original).seen.count > 0 || world.irregular().contains(original))
      batches.push_back(original);
    std::size_t size = 0;
    std::size_t missing = 0;
    std::size_t unobserved = 0;
    for (const int position : batches) {
      const Entry& entry = world.entry(position);
      if (entry.seen.replaced) continue;
      size += entry.variable->size;
      if (!world.irregular().contains(position)) continue;
      unobserved += entry.variable->size - entry.seen.count;
      missing += std::min(entry.seen.missing, entry.variable->size - entry.seen.count);
    }
    const auto note = [&](std::size_t count, std::string_view why) {
      const std::string text =
          fmt::format("{} of the {} values of {} {} {}", count, size, world.entry(original).variable->name,
                      count == 1 ? "is" : "are", why);
      // Rival models have the same gaps.
      if (count > 0 && std::ranges::find(notes, text) == notes.end()) notes.push_back(text);
    };
    note(missing, "missing, and left unobserved");
    note(unobserved - missing, "covered by no `observe`, and left unobserved");
  }
  return notes;
}

}  // namespace bayes::eval
