#include "stdlib/expr/indices.h"

#include <algorithm>

namespace bayes {

Indices::Indices(std::vector<int> list) : size_(list.size()) {
  if (list.empty()) return;
  const auto [least, most] = std::minmax_element(list.begin(), list.end());
  first_ = *least;
  last_ = *most;
  const auto breaks_run = [](int a, int b) { return b != a + 1; };
  if (std::adjacent_find(list.begin(), list.end(), breaks_run) != list.end()) {
    list_ = std::make_shared<const std::vector<int>>(std::move(list));
  }
}

Indices Indices::range(int first, std::size_t count) {
  Indices run;
  run.size_ = count;
  run.first_ = first;
  run.last_ = first + static_cast<int>(count) - 1;
  return run;
}

Indices Indices::pick(const Indices& positions) const {
  if (is_range() && positions.is_range()) return range(first_ + positions.min(), positions.size());
  std::vector<int> picked(positions.size());
  for (std::size_t i = 0; i < picked.size(); ++i) picked[i] = (*this)[positions[i]];
  return Indices(std::move(picked));
}

}  // namespace bayes
