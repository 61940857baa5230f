#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace bayes {

/// The bytes of a file or a pipe, which messages call `source`. Refuses more than `limit` bytes.
std::string read_file(const std::string& path, const std::string& source, std::size_t limit);

/// The bytes as UTF-8, or nothing if they are that already. A byte-order mark stays, as U+FEFF.
std::optional<std::string> recode_as_utf8(std::string_view bytes, const std::string& source);

}  // namespace bayes
