#include <map>
#include <unordered_map>

#include "runtime/infer/graph/disjoint_sets.h"
#include "runtime/infer/graph/factor.h"
#include "stdlib/expr/node.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

/// For each row, one member of the set of variables that it uses. A single entry serves every row.
using Members = std::vector<int>;

class Linker {
 public:
  explicit Linker(std::vector<VarId> ids) : ids_(std::move(ids)), sets_(ids_.size()) {}

  Members link(const Factor& factor) {
    Members members = {-1};
    factor.for_each_part([&](const Expr& part) { join(members, of(part)); });
    return factor.rows == 1 ? Members{unite_all(members)} : members;
  }

  int root(int member) { return sets_.root(member); }

 private:
  int unite_all(const Members& members) {
    int all = -1;
    for (const int member : members) all = sets_.unite(all, member);
    return all;
  }

  void join(Members& into, const Members& other) {
    if (other.size() == 1 && other[0] < 0) return;
    if (into.size() == 1 && into[0] < 0) {
      into = other;
    } else if (into.size() != other.size()) {
      into = {sets_.unite(unite_all(into), unite_all(other))};
    } else {
      for (std::size_t i = 0; i < into.size(); ++i) into[i] = sets_.unite(into[i], other[i]);
    }
  }

  Members of(const Expr& x) {
    if (x.is_constant()) return {-1};
    if (ids_.size() == 1 && x.size() == 1) return {0};
    if (const auto found = done_.find(x.hash()); found != done_.end()) return found->second;
    Members members = {-1};
    if (x.op() == Op::Variable) {
      members.resize(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) {
        members[i] = static_cast<int>(std::lower_bound(ids_.begin(), ids_.end(), x.ids()[i]) - ids_.begin());
      }
    }
    for (const Expr& arg : x.args()) join(members, of(arg));
    if (x.op() == Op::Sum && members.size() > 1) {
      Members totals(x.size(), -1);
      for (std::size_t i = 0; i < members.size(); ++i) {
        int& total = totals[x.grouping() ? x.grouping()->group_of_row[i] : 0];
        total = sets_.unite(total, members[i]);
      }
      members = std::move(totals);
    }
    return done_[x.hash()] = members;
  }

  std::vector<VarId> ids_;
  DisjointSets sets_;
  std::unordered_map<std::uint64_t, Members> done_;
};

}  // namespace

std::vector<Factors> independent_parts(Factors factors) {
  std::vector<VarId> ids;
  for (const Factor& factor : factors) {
    const std::vector<VarId> own = factor.variables();
    ids.insert(ids.end(), own.begin(), own.end());
  }
  sort_distinct(ids);
  Linker linker(std::move(ids));
  std::vector<Members> members;
  for (const Factor& factor : factors) members.push_back(linker.link(factor));

  std::map<int, Factors> by_root = {{-1, {}}};
  for (std::size_t f = 0; f < factors.size(); ++f) {
    const int first = linker.root(members[f][0]);
    if (std::all_of(members[f].begin(), members[f].end(),
                    [&](int member) { return linker.root(member) == first; })) {
      by_root[first].push_back(std::move(factors[f]));
      continue;
    }
    std::map<int, std::vector<int>> rows;
    for (std::size_t row = 0; row < members[f].size(); ++row)
      rows[linker.root(members[f][row])].push_back(static_cast<int>(row));
    for (auto& [root, picked] : rows) by_root[root].push_back(factors[f].pick(Indices(std::move(picked))));
  }
  std::vector<Factors> parts;
  for (auto& [root, part] : by_root) parts.push_back(std::move(part));
  return parts;
}

}  // namespace bayes
