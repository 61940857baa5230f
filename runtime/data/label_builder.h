#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/data/reserve.h"
#include "runtime/data/table.h"

namespace bayes {

/// Collects text cells, storing each distinct text once.
class LabelBuilder {
 public:
  void reserve(std::size_t rows) { reserve_to_fill(codes_, rows); }
  void add_missing() { codes_.push_back(LabelCells::kMissing); }

  void add(std::string_view text) {
    auto found = code_of_.find(text);
    if (found == code_of_.end()) found = code_of_.emplace(text, static_cast<int>(code_of_.size())).first;
    codes_.push_back(found->second);
  }

  [[nodiscard]] LabelCells finish() && {
    std::vector<std::string> distinct(code_of_.size());
    while (!code_of_.empty()) {
      auto entry = code_of_.extract(code_of_.begin());
      distinct[entry.mapped()] = std::move(entry.key());
    }
    return {std::make_shared<const std::vector<int>>(std::move(codes_)),
            std::make_shared<const std::vector<std::string>>(std::move(distinct))};
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<int> codes_;
  std::unordered_map<std::string, int, Hash, std::equal_to<>> code_of_;
};

}  // namespace bayes
