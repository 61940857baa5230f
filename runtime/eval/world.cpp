#include "runtime/eval/world.h"

#include <fmt/core.h>

#include <numeric>
#include <unordered_set>

#include "runtime/eval/limits.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/sort_distinct.h"

namespace bayes::eval {
namespace {

/// A model of up to this many variables is handed over whole.
constexpr std::size_t kSmallModel = 64;

std::string key(const std::string& name, RivalId scope, bool function) {
  if (scope == kTopLevel && !function) return name;
  return std::to_string(scope).append(1, function ? '(' : '.').append(name);
}

std::vector<int> all_below(std::size_t count) {
  std::vector<int> list(count);
  std::iota(list.begin(), list.end(), 0);
  return list;
}

}  // namespace

void World::roll_back(std::size_t mark) {
  for (; undo_.size() > mark; undo_.pop_back()) undo_.back()(*this);
}

const Binding* World::find(const std::string& name, RivalId scope, bool function) const {
  const auto found = positions_.find(key(name, scope, function));
  if (found != positions_.end()) return &bindings_[found->second];
  return scope == kTopLevel ? nullptr : find(name, kTopLevel, function);
}

void World::bind(Binding binding) {
  const auto key_of = [](const Binding& b) {
    return key(b.name, b.scope, std::holds_alternative<Closure>(b.value));
  };
  positions_[key_of(binding)] = static_cast<int>(bindings_.size());
  bindings_.push_back(std::move(binding));
  undo_.emplace_back([key_of](World& world) {
    world.positions_.erase(key_of(world.bindings_.back()));
    world.bindings_.pop_back();
  });
}

RivalId World::add_rival(std::string name) {
  rivals_.push_back(std::move(name));
  undo_.emplace_back([](World& world) { world.rivals_.pop_back(); });
  return static_cast<RivalId>(rivals_.size()) - 1;
}

int World::entry_of(VarId id) const {
  if (is_placeholder(id)) {
    throw Refusal("a question or a new variable cannot depend on the parameter of a density or a loss",
                  "work out that part outside the function, with `let`");
  }
  const auto after = std::ranges::upper_bound(entries_, id, {}, [](const Entry& e) { return e.first; });
  return static_cast<int>(after - entries_.begin()) - 1;
}

std::vector<int> World::entries_in(const Expr& x) const {
  std::vector<int> used;
  visit(x, [&](const Expr& node) {
    if (node.is_constant()) return false;
    const int lowest = entry_of(node.node().lowest);
    if (lowest == entry_of(node.node().highest)) {
      used.push_back(lowest);
      return false;
    }
    for (std::size_t i = 0; node.op() == Op::Variable && i < node.size(); ++i) {
      if (const int owner = entry_of(node.ids()[i]); used.empty() || used.back() != owner)
        used.push_back(owner);
    }
    return true;
  });
  sort_distinct(used);
  return used;
}

int World::add_variable(std::string name, const Sampling& sampling, RivalId rival, int original) {
  const Variable* last = entries_.empty() ? nullptr : entries_.back().variable.get();
  const std::size_t first = last == nullptr ? 0 : last->first + last->size;
  const Shape& shape = sampling.shape;
  if (first + shape.length > kMaxRandomElements) {
    throw Refusal(fmt::format("the model has more than the limit of {} random elements", kMaxRandomElements));
  }
  auto variable = std::make_shared<const Variable>(Variable{
      std::move(name), static_cast<VarId>(first), shape.length, sampling.distribution, shape.is_vector,
      shape.labels ? shape.labels->list() : nullptr, original < 0 ? -1 : entries_[original].variable->first,
      sampling.words ? sampling.words->list() : nullptr});
  Entry entry{variable->first,
              variable,
              {variable->expr(), shape, sampling.words ? Type::Text : Type::Number, sampling.words},
              rival};
  sampling.distribution.for_each_arg(
      [&](const Expr& arg) { std::ranges::copy(entries_in(arg), std::back_inserter(entry.parents)); });
  sort_distinct(entry.parents);
  const int position = static_cast<int>(entries_.size());
  for (const int parent : entry.parents) entries_[parent].children.push_back(position);
  entries_.push_back(std::move(entry));
  undo_.emplace_back([](World& world) {
    for (const int parent : world.entries_.back().parents) world.entries_[parent].children.pop_back();
    world.entries_.pop_back();
  });
  return position;
}

void World::add_batch(int original, int replicates) {
  entries_[original].batches.push_back(replicates);
  undo_.emplace_back([original](World& world) { world.entries_[original].batches.pop_back(); });
}

void World::set_seen(int position, Seen seen) {
  const auto set = [position](World& world, const Seen& state) {
    Entry& entry = world.entries_[position];
    entry.seen = state;
    world.irregular_.erase(position);
    const bool has_gaps = (state.masked || state.missing > 0) && state.count < entry.variable->size;
    if (has_gaps || state.replaced) world.irregular_.insert(position);
  };
  undo_.emplace_back([set, before = entries_[position].seen](World& world) { set(world, before); });
  set(*this, seen);
}

Expr World::placeholder(const Bounds& bounds) { return Expr::variable(next_placeholder_++, bounds); }

void World::add_fact(Fact fact) {
  fact.entries =
      fact.observation ? std::vector{entry_of(fact.observation->ids.min())} : entries_in(fact.condition);
  for (const int position : fact.entries) entries_[position].facts.push_back(static_cast<int>(facts_.size()));
  facts_.push_back(std::move(fact));
  undo_.emplace_back([](World& world) {
    for (const int position : world.facts_.back().entries) world.entries_[position].facts.pop_back();
    world.facts_.pop_back();
  });
}

Model World::assemble(RivalId rival, const std::vector<int>& entries, const std::vector<int>& facts) const {
  const auto belongs = [&](RivalId owner) { return owner == kTopLevel || owner == rival; };
  Model model;
  for (const int position : entries) {
    if (belongs(entries_[position].rival)) model.variables.push_back(entries_[position].variable);
  }
  for (const int position : facts) {
    const Fact& fact = facts_[position];
    if (!belongs(fact.rival)) continue;
    switch (fact.kind) {
      case Fact::Kind::Observation: model.observations.push_back(fact.observation); break;
      case Fact::Kind::Event: model.events.push_back(fact.condition); break;
      case Fact::Kind::Assumption: model.assumptions.push_back(fact.condition); break;
    }
  }
  return model;
}

Model World::model(RivalId rival) const {
  return assemble(rival, all_below(entries_.size()), all_below(facts_.size()));
}

World::Reach World::reach_of(std::span<const Expr> quantities) const {
  std::unordered_set<int> reached;
  std::vector<int> entries;
  std::vector<int> facts;
  const auto reach = [&](const std::vector<int>& positions) {
    std::ranges::copy_if(positions, std::back_inserter(entries),
                         [&](int p) { return reached.insert(p).second; });
  };
  for (const Expr& quantity : quantities) reach(entries_in(quantity));
  for (std::size_t next = 0; next < entries.size(); ++next) {
    const Entry& entry = entries_[entries[next]];
    reach(entry.parents);
    reach(entry.children);
    reach(entry.batches);
    if (entry.variable->replicates >= 0) reach({entry_of(entry.variable->replicates)});
    for (const int fact : entry.facts) {
      facts.push_back(fact);
      reach(facts_[fact].entries);
    }
  }
  sort_distinct(entries);
  sort_distinct(facts);
  return {std::move(entries), std::move(facts)};
}

Model World::model(RivalId rival, std::span<const Expr> quantities) const {
  if (entries_.size() <= kSmallModel) return model(rival);
  const auto [entries, facts] = reach_of(quantities);
  return assemble(rival, entries, facts);
}

void World::require_one_answer(RivalId rival, std::span<const Expr> quantities) const {
  if (rival != kTopLevel || rivals_.empty()) return;
  for (const int position : reach_of(quantities).entries) {
    const Entry& entry = entries_[position];
    const bool is_shared =
        entry.rival == kTopLevel &&
        (std::ranges::any_of(entry.children, [&](int child) { return entries_[child].rival != kTopLevel; }) ||
         std::ranges::any_of(entry.facts, [&](int fact) { return facts_[fact].rival != kTopLevel; }));
    if (!is_shared) continue;
    const std::string& name = entry.variable->name;
    throw Refusal(fmt::format("the rival models share `{}`, so each has its own answer to this", name),
                  fmt::format("say which model, as in `{}.{}`", rivals_.front(), name));
  }
}

}  // namespace bayes::eval
