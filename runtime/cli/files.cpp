#include "runtime/cli/files.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace bayes::cli {
namespace {

Error file_error(std::string_view verb, std::string_view path, int number) {
  return Error(
      {.message = fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(number))});
}

std::string read_standard_input() {
  std::string text;
  std::array<char, 1U << 14U> block{};
  while (text.size() < kEndlessInput) {
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    if (count < 0) throw file_error("read", "standard input", errno);
    if (count == 0) break;
    text.append(block.data(), count);
  }
  return text;
}

/// Returns 0, or the reason why there is no new file.
int create_file(const std::string& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "wxe");
  if (file == nullptr) return errno;
  int failure = std::fwrite(text.data(), 1, text.size(), file) == text.size() ? 0 : errno;
  if (std::fclose(file) != 0) failure = errno;
  if (failure != 0) unlink(path.c_str());
  return failure;
}

/// Writes beside the file that the path leads to, and then moves the new one into its place.
int replace_file(const std::string& path, std::string_view text) {
  std::array<char, PATH_MAX> target{};
  struct stat status {};
  if (realpath(path.c_str(), target.data()) == nullptr || stat(target.data(), &status) != 0) return errno;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  if (access(target.data(), W_OK) != 0) return errno;
  const std::string draft = fmt::format("{}.{}.tmp", target.data(), getpid());
  if (const int failure = create_file(draft, text)) return failure;
  if (chmod(draft.c_str(), status.st_mode) == 0 && std::rename(draft.c_str(), target.data()) == 0) return 0;
  const int failure = errno;
  unlink(draft.c_str());
  return failure;
}

}  // namespace

Script load_script(const std::string& path) {
  return path == "-" ? Script(read_standard_input(), "<stdin>") : Script::load(path);
}

void write_file(const std::string& path, std::string_view text, Overwrite overwrite) {
  int failure = create_file(path, text);
  if (failure == EEXIST && overwrite == Overwrite::Yes) failure = replace_file(path, text);
  if (failure != 0) throw file_error("write", path, failure);
}

}  // namespace bayes::cli
