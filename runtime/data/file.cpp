#include "runtime/data/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <uchardet/uchardet.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "stdlib/text/unicode.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

class OpenFile {
 public:
  explicit OpenFile(const std::string& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}
  ~OpenFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

Refusal unreadable(const std::string& source) {
  return Refusal(fmt::format("cannot read {}: {}", source, std::generic_category().message(errno)));
}

std::string encoding_of(std::string_view sample) {
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(), uchardet_delete);
  uchardet_handle_data(detector.get(), sample.data(), sample.size());
  uchardet_data_end(detector.get());
  std::string name = uchardet_get_charset(detector.get());
  // A few labels cannot tell one Latin code page from another, so all stand for the commonest.
  static constexpr std::array<std::string_view, 15> kLatin = {
      "ISO-8859-1",   "ISO-8859-2",   "ISO-8859-3",  "ISO-8859-4",        "ISO-8859-9",
      "ISO-8859-10",  "ISO-8859-13",  "ISO-8859-15", "ISO-8859-16",       "WINDOWS-1250",
      "WINDOWS-1257", "WINDOWS-1258", "IBM852",      "MAC-CENTRALEUROPE", "VISCII"};
  if (std::ranges::find(kLatin, name) != kLatin.end()) return "WINDOWS-1252";
  return name == "SHIFT_JIS" ? "CP932" : name;  // the superset that Windows writes
}

std::optional<std::string> convert(std::string_view bytes, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string text;
  std::array<char, 1U << 14U> block{};
  char* in = const_cast<char*>(bytes.data());  // iconv does not write to it
  for (std::size_t in_left = bytes.size(); in_left > 0; checkpoint()) {
    char* out = block.data();
    std::size_t out_left = block.size();
    const bool stopped = iconv(opened, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
    if (stopped && errno != E2BIG) return std::nullopt;
    text.append(block.data(), out);
  }
  return text;
}

}  // namespace

std::string read_file(const std::string& path, const std::string& source, std::size_t limit) {
  const OpenFile file(path);
  struct stat status {};
  if (file.descriptor() < 0 || fstat(file.descriptor(), &status) != 0) throw unreadable(source);
  const auto make_room = [&](std::string& bytes, std::size_t size) {
    if (size > limit)
      throw Refusal(fmt::format("{} is larger than the limit of {} MB", source, limit >> 20U));
    require_memory(size);
    bytes.reserve(size + 1);
  };
  constexpr std::size_t kStep = std::size_t{1} << 20U;
  std::string bytes;
  make_room(bytes, status.st_size);
  for (std::size_t filled = 0;; checkpoint()) {
    if (filled == bytes.capacity()) make_room(bytes, filled);
    bytes.resize(std::max(bytes.size(), std::min(filled + kStep, bytes.capacity())));
    const ssize_t count = read(file.descriptor(), &bytes[filled], bytes.size() - filled);
    if (count < 0 && errno != EINTR) throw unreadable(source);
    if (count > 0) filled += count;
    if (count == 0) {
      bytes.resize(filled);
      make_room(bytes, filled);
      return bytes;
    }
  }
}

FileBytes::FileBytes(const std::string& path, const std::string& source, std::size_t limit) {
  constexpr std::size_t kLarge = std::size_t{16} << 20U;
  struct stat status {};
  const std::size_t size = stat(path.c_str(), &status) == 0 ? status.st_size : 0;
  if (size >= kLarge && size <= limit) {
    const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, OpenFile(path).descriptor(), 0);
    if (start != MAP_FAILED) mapped_ = {static_cast<const char*>(start), size};
  }
  if (mapped_.empty()) copied_ = read_file(path, source, limit);
}

FileBytes::~FileBytes() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

std::optional<std::string> recode_as_utf8(std::string_view bytes, const std::string& source) {
  const std::size_t valid = utf8_prefix(bytes);
  if (valid == bytes.size()) return std::nullopt;
  constexpr std::size_t kSampleBytes = std::size_t{1} << 16U;
  const std::size_t line_start = bytes.rfind('\n', valid) + 1;
  const std::string encoding = encoding_of(bytes.substr(line_start, kSampleBytes));
  std::optional<std::string> text = encoding.empty() ? std::nullopt : convert(bytes, encoding);
  if (text) return text;
  const auto line = std::count(bytes.begin(), bytes.begin() + valid, '\n') + 1;
  throw Refusal(fmt::format("line {} of {} is not text in an encoding that can be recognised", line, source),
                "save the file as UTF-8");
}

}  // namespace bayes
