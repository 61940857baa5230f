#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include "stdlib/work/once.h"

namespace bayes::eval {

/// Distinct words in order: the labels of a vector's elements, or the values that text can take. Immutable.
class Labels {
 public:
  using List = std::shared_ptr<const std::vector<std::string>>;

  explicit Labels(List list) : list_(std::move(list)) {}

  [[nodiscard]] const List& list() const { return list_; }
  [[nodiscard]] std::size_t size() const { return list_->size(); }
  const std::string& operator[](std::size_t i) const { return (*list_)[i]; }
  /// The position from 0, or -1.
  [[nodiscard]] int find(std::string_view word) const;

 private:
  List list_;
  mutable Once indexed_;
  mutable std::unordered_map<std::string_view, int> positions_;
};

using LabelsPtr = std::shared_ptr<const Labels>;

LabelsPtr make_labels(std::vector<std::string> words);

/// A number as a script would write it.
std::string spell(double x);

}  // namespace bayes::eval
