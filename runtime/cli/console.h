#pragma once

// Standard output, standard error and Ctrl-C.

#include <atomic>
#include <chrono>
#include <mutex>
#include <string_view>

#include "bayes/options.h"
#include "bayes/render.h"
#include "runtime/cli/arguments.h"

namespace bayes::cli {

/// From now on Ctrl-C only asks the work to stop. Unless there is a session to lose, a second one is fatal.
enum class SecondInterrupt { Ends, Asks };
void catch_interrupts(SecondInterrupt second);
bool interrupted();
void forget_interrupt();

/// Results go to standard output and messages to standard error, which on a terminal also shows progress.
class Console {
 public:
  explicit Console(int digits = TextStyle().digits);

  void print(std::string_view text);
  /// Prints a block of text, with a blank line after the last one.
  void print_block(std::string_view text);
  void start_blocks() { blocks_ = 0; }
  void tell(const Diagnostic& diagnostic);
  void tell_error(std::string message, std::string help = {});
  void tell_text(std::string_view text);
  void flush();
  [[nodiscard]] bool output_failed() const { return write_error_ != 0; }
  /// For standard output, at the terminal's present width.
  [[nodiscard]] TextStyle style() const;

  /// Makes a run show its progress, and stop on Ctrl-C or when its output has nowhere to go.
  void watch(Options& options);
  void restart_clock();
  /// Flushes the output. Returns the status, or failure if the output was not all written.
  ExitStatus finish(ExitStatus status);

 private:
  using Clock = std::chrono::steady_clock;
  void draw_progress();
  void erase_progress();

  int digits_;
  bool output_is_terminal_;
  bool shows_progress_;
  int blocks_ = 0;
  std::atomic<int> write_error_ = 0;
  std::mutex progress_mutex_;
  Clock::time_point started_;
  Clock::time_point next_draw_;
  bool progress_visible_ = false;
  int line_ = 0;
  double share_ = 0;
};

}  // namespace bayes::cli
