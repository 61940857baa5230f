#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace bayes {

/// Union-find over 0, ..., n - 1, in which a set's root is its least member. -1 stands for the empty set.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t n) : parents_(n) { std::iota(parents_.begin(), parents_.end(), 0); }

  int root(int x) {
    while (x >= 0 && parents_[x] != x) x = parents_[x] = parents_[parents_[x]];
    return x;
  }

  int unite(int a, int b) {
    a = root(a);
    b = root(b);
    if (a < 0 || b < 0) return a < 0 ? b : a;
    return a < b ? parents_[b] = a : parents_[a] = b;
  }

 private:
  std::vector<int> parents_;
};

}  // namespace bayes
