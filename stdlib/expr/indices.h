#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace bayes {

/// An immutable list of row numbers or variable ids, cheap to copy. A run of integers takes no memory.
class Indices {
 public:
  Indices() = default;
  explicit Indices(std::vector<int> list);
  static Indices range(int first, std::size_t count);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool is_range() const { return list_ == nullptr; }
  int operator[](std::size_t i) const { return list_ ? (*list_)[i] : first_ + static_cast<int>(i); }
  [[nodiscard]] int min() const { return first_; }
  [[nodiscard]] int max() const { return last_; }
  /// The entries at the given positions.
  [[nodiscard]] Indices pick(const Indices& positions) const;

 private:
  std::shared_ptr<const std::vector<int>> list_;
  std::size_t size_ = 0;
  int first_ = 0;
  int last_ = -1;
};

}  // namespace bayes
