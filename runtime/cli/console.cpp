#include "runtime/cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace bayes::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kQuietTime = 500ms;
constexpr auto kRedrawTime = 100ms;
constexpr std::size_t kMostRowsOnTerminal = 120;

std::atomic<bool> interrupt_asked = false;

void on_interrupt(int /*signal*/) { interrupt_asked = true; }

bool understands_escapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

TextStyle style_of(int descriptor) {
  TextStyle style;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return style;
  const char* no_colour = std::getenv("NO_COLOR");
  style.colour = understands_escapes(descriptor) && (no_colour == nullptr || *no_colour == '\0');
  if (size.ws_col > 0) style.width = size.ws_col;
  style.most_rows = kMostRowsOnTerminal;
  return style;
}

void write_message(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

}  // namespace

void catch_interrupts(SecondInterrupt second) {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  if (second == SecondInterrupt::Ends) action.sa_flags = SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
}

bool interrupted() { return interrupt_asked; }
void forget_interrupt() { interrupt_asked = false; }

Console::Console(int digits)
    : digits_(digits),
      output_is_terminal_(isatty(STDOUT_FILENO) != 0),
      shows_progress_(understands_escapes(STDERR_FILENO)) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  restart_clock();
}

TextStyle Console::style() const {
  TextStyle style = output_is_terminal_ ? style_of(STDOUT_FILENO) : TextStyle();
  style.digits = digits_;
  return style;
}

void Console::print(std::string_view text) {
  if (output_is_terminal_) erase_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) write_error_ = errno;
}

void Console::print_block(std::string_view text) {
  if (blocks_++ > 0) print("\n");
  print(text);
}

void Console::flush() {
  erase_progress();
  if (std::fflush(stdout) != 0) write_error_ = errno;
}

void Console::tell_text(std::string_view text) {
  flush();
  write_message(text);
}

void Console::tell(const Diagnostic& diagnostic) { tell_text(to_text(diagnostic, style_of(STDERR_FILENO))); }

void Console::tell_error(std::string message, std::string help) {
  tell({.message = std::move(message), .help = std::move(help)});
}

ExitStatus Console::finish(ExitStatus status) {
  flush();
  if (interrupted()) return kInterrupted;
  if (write_error_ == 0) return status;
  // A reader that has had enough, such as `head`, needs no message.
  if (write_error_ != EPIPE)
    tell_error("cannot write the output: " + std::generic_category().message(write_error_));
  return kFailure;
}

void Console::watch(Options& options) {
  options.cancelled = [this] {
    if (shows_progress_) draw_progress();
    return interrupted() || output_failed();
  };
  if (!shows_progress_) return;
  options.progress = [this](int line, double share) {
    const std::lock_guard lock(progress_mutex_);
    line_ = line;
    share_ = share;
  };
}

void Console::restart_clock() {
  started_ = Clock::now();
  next_draw_ = started_ + kQuietTime;
  line_ = 0;
  share_ = 0;
}

void Console::draw_progress() {
  const std::unique_lock lock(progress_mutex_, std::try_to_lock);
  const Clock::time_point now = Clock::now();
  if (!lock || now < next_draw_) return;
  next_draw_ = now + kRedrawTime;
  constexpr int kCells = 24;
  const int done = static_cast<int>(std::clamp(share_, 0.0, 1.0) * kCells);
  write_message(fmt::format(
      "\r\x1b[K{} [{:=<{}}{:{}}] {:3.0f}%  {:.1f} s", line_ > 0 ? fmt::format("line {}", line_) : "working",
      "", done, "", kCells - done, 100 * share_, std::chrono::duration<double>(now - started_).count()));
  progress_visible_ = true;
}

void Console::erase_progress() {
  if (!shows_progress_) return;
  const std::lock_guard lock(progress_mutex_);
  next_draw_ = std::max(next_draw_, Clock::now() + kRedrawTime);
  if (std::exchange(progress_visible_, false)) write_message("\r\x1b[K");
}

}  // namespace bayes::cli
