#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace bayes {

/// The bytes of a file or a pipe, which messages call `source`. Refuses more than `limit` bytes.
std::string read_file(const std::string& path, const std::string& source, std::size_t limit);

/// The same bytes for a file that may be large, which is then mapped and not copied.
class FileBytes {
 public:
  FileBytes(const std::string& path, const std::string& source, std::size_t limit);
  ~FileBytes();
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;
  [[nodiscard]] std::string_view view() const {
    return mapped_.empty() ? std::string_view(copied_) : mapped_;
  }

 private:
  std::string_view mapped_;
  std::string copied_;
};

/// The bytes as UTF-8, or nothing if they are that already. A byte-order mark stays, as U+FEFF.
std::optional<std::string> recode_as_utf8(std::string_view bytes, const std::string& source);

}  // namespace bayes
