#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bayes::lang {

/// The candidate that a misspelt word most likely meant, or "" if none is close.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// "did you mean `x`?", or else a short list of the candidates after `lead`, as in "the columns are".
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view lead);

}  // namespace bayes::lang
