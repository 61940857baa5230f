#pragma once

// What a report's signature, such as `report credible [LEVEL] [of X, ...]`, says that it takes.

#include <string>
#include <string_view>

namespace bayes {

inline bool takes_level(std::string_view signature) {
  return signature.find("[LEVEL]") != std::string_view::npos;
}

inline bool takes_clause(std::string_view signature, const std::string& word) {
  return signature.find(" " + word + " ") != std::string_view::npos ||
         signature.find("[" + word + " ") != std::string_view::npos;
}

}  // namespace bayes
