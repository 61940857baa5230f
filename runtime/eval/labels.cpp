#include "runtime/eval/labels.h"

#include <fmt/core.h>

#include <cmath>

namespace bayes::eval {

int Labels::find(std::string_view word) const {
  indexed_([&] {
    for (std::size_t i = 0; i < size(); ++i) positions_.emplace((*list_)[i], static_cast<int>(i));
  });
  const auto found = positions_.find(word);
  return found == positions_.end() ? -1 : found->second;
}

LabelsPtr make_labels(std::vector<std::string> words) {
  return std::make_shared<const Labels>(std::make_shared<const std::vector<std::string>>(std::move(words)));
}

std::string spell(double x) { return std::isnan(x) ? "NA" : fmt::format("{}", x + 0.0); }

}  // namespace bayes::eval
