#pragma once

#include <algorithm>
#include <vector>

namespace bayes {

/// Puts the items in increasing order, and keeps one of each.
template <class Item>
void sort_distinct(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace bayes
