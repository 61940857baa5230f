#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <memory>
#include <unordered_map>

#include "stdlib/expr/expr.h"
#include "stdlib/work/arena.h"

namespace bayes {

/// Room for a node's new operands, which only a call outgrows.
using OperandList = boost::container::small_vector<Expr, 3>;

/// What a walk over a formula has found for each distinct node. Most formulas are so small that a short list
/// beats a table.
template <class Value>
class NodeMemo {
 public:
  /// The computation may itself use the memo.
  template <class Compute>
  Value get(const Expr& x, const Compute& compute) {
    if (const Value* known = find(x.hash())) return *known;
    Value value = compute();
    if (values_.size() < kListed) {
      hashes_[values_.size()] = x.hash();
      values_.push_back(value);
    } else {
      if (!rest_) rest_ = std::make_unique<Table>();
      rest_->values.emplace(x.hash(), value);
    }
    return value;
  }

 private:
  static constexpr std::size_t kListed = 24;

  struct Table {
    Arena arena;
    std::pmr::unordered_map<std::uint64_t, Value> values{&arena};
  };

  [[nodiscard]] const Value* find(std::uint64_t hash) const {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (hashes_[i] == hash) return &values_[i];
    }
    if (!rest_) return nullptr;
    const auto found = rest_->values.find(hash);
    return found == rest_->values.end() ? nullptr : &found->second;
  }

  std::array<std::uint64_t, kListed> hashes_;
  boost::container::static_vector<Value, kListed> values_;
  std::unique_ptr<Table> rest_;
};

}  // namespace bayes
