#include <poll.h>
#include <unistd.h>

#include <array>

#include "runtime/cli/files.h"
#include "runtime/cli/repl/line_source.h"

namespace bayes::cli {
namespace {

class PipedLines : public LineSource {
 public:
  Outcome read(const char* /*prompt*/, std::string& line) override {
    while (!has_line()) fill();
    if (pending_.empty()) return Outcome::End;
    line = first_line();
    pending_.erase(0, line.size() + 1);
    return Outcome::Line;
  }

  /// Never waits: the writer may be waiting for the answer to its last line.
  std::string peek() override {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    while (!has_line() && poll(&input, 1, 0) > 0) fill();
    return has_line() ? first_line() : "";
  }

 private:
  [[nodiscard]] bool has_line() const { return ended_ || pending_.find('\n') != std::string::npos; }
  [[nodiscard]] std::string first_line() const { return pending_.substr(0, pending_.find('\n')); }

  void fill() {
    std::array<char, 1U << 16U> block{};
    const ssize_t count = ::read(STDIN_FILENO, block.data(), block.size());
    if (count > 0) pending_.append(block.data(), count);
    ended_ = count <= 0 || pending_.size() > kEndlessInput;
  }

  std::string pending_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<LineSource> piped_lines() { return std::make_unique<PipedLines>(); }

}  // namespace bayes::cli
