#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "bayes/session.h"
#include "runtime/cli/commands.h"
#include "runtime/cli/files.h"
#include "runtime/cli/printer.h"
#include "runtime/cli/repl/complete.h"

namespace bayes::cli {
namespace {

using Outcome = LineSource::Outcome;

std::string trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return std::string(text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
}

/// Whether the line starts with a clause, which can only go on from the line above.
bool continues_above(const std::string& line) {
  const std::string text = trimmed(line);
  return std::ranges::any_of(
      std::array{"where ", "at ", "given ", "then ", "else "},
      [&](std::string_view word) { return text.starts_with(word) && text[word.size()] != '~'; });
}

class Repl {
 public:
  Repl(Arguments& arguments, Console& console)
      : inputs_(arguments.inputs),
        console_(console),
        printer_(Format::Text, console),
        on_terminal_(isatty(STDIN_FILENO) != 0),
        options_(watched(arguments.options)),
        session_(options_, Session::Mode::Interactive) {}

  ExitStatus run() {
    const bool edits = on_terminal_ && isatty(STDOUT_FILENO) != 0;
    lines_ = edits ? terminal_lines([this](const std::string& line) {
      return complete(line, session_, command_names());
    })
                   : piped_lines();
    if (edits) {
      catch_interrupts(SecondInterrupt::Asks);
      console_.print("bayes " BAYES_VERSION ". Type :help for help, and :quit or Ctrl-D to leave.\n");
    }
    for (std::string input; !done_;) {
      console_.flush();
      const Outcome outcome = read_input(input);
      if (outcome == Outcome::Line) handle(input);
      if (outcome != Outcome::Line && edits) console_.print("\n");
      done_ = done_ || outcome == Outcome::End || console_.output_failed();
    }
    forget_interrupt();
    return on_terminal_ ? kSuccess : printer_.finish();
  }

 private:
  struct Action {
    std::string_view name;
    std::string_view operand;
    std::string_view summary;
    void (Repl::*run)(const std::string& operand);
  };
  static const std::array<Action, 8> kActions;

  struct Change {
    Session before;
    std::string typed;
  };

  static std::vector<std::string> command_names() {
    std::vector<std::string> names(kActions.size());
    std::ranges::transform(kActions, names.begin(), &Action::name);
    return names;
  }

  Options watched(Options options) {
    console_.watch(options);
    printer_.stream(options);
    return options;
  }

  /// Reads a command, or lines until they make whole statements.
  Outcome read_input(std::string& input) {
    Outcome outcome = lines_->read("bayes> ", input);
    if (outcome != Outcome::Line || trimmed(input).starts_with(':')) return outcome;
    // On a terminal the line above has run already, so it runs again with its new clause.
    if (continues_above(input) && !last_input_.empty()) {
      if (last_input_changed_model_) step_back();
      input = last_input_ + '\n' + input;
    }
    // Parsing a long list again at each of its lines would take quadratic time.
    const auto in_a_list = [](const std::string& line) {
      return trimmed(line).ends_with(',') && line.find('#') == std::string::npos;
    };
    for (std::string line; in_a_list(line) || is_incomplete(input) || continues_above(lines_->peek());
         input += '\n' + line) {
      outcome = lines_->read("  ...> ", line);
      if (outcome == Outcome::Interrupt) return outcome;
      if (outcome == Outcome::End || input.size() > kEndlessInput) break;
    }
    return Outcome::Line;
  }

  void handle(const std::string& input) {
    if (on_terminal_) console_.start_blocks();
    console_.restart_clock();
    forget_interrupt();
    last_input_.clear();
    const std::string text = trimmed(input);
    try {
      if (text.starts_with(':')) return run_command(text);
      if (const std::optional<std::string> command = command_meant_by(text)) return run_command(*command);
      last_input_changed_model_ = change(text, [&] { printer_.add(session_.run(input, inputs_)); });
      last_input_ = input;
    } catch (const Error& error) {
      printer_.add_error(error.diagnostic());
    }
  }

  /// The habits of R and Python: `?Beta`, `help(Beta)`, `help Beta`, `quit()` and `exit`.
  [[nodiscard]] std::optional<std::string> command_meant_by(const std::string& text) const {
    if (text.starts_with('?')) return ":help " + text.substr(1);
    const std::string word = text.substr(0, text.find_first_of(" ("));
    if (word != "help" && word != "quit" && word != "exit") return std::nullopt;
    std::string rest = text.substr(word.size());
    std::erase_if(rest, [](char c) { return c == '(' || c == ')' || c == '"'; });
    const std::vector<std::string> names = session_.names();
    if (rest.find('~') != std::string::npos || std::ranges::find(names, word) != names.end())
      return std::nullopt;
    return word == "help" ? ":help " + rest : ":quit";
  }

  void run_command(const std::string& text) {
    const std::string name = text.substr(0, text.find(' '));
    std::string operand = trimmed(text.substr(name.size()));
    if (operand.size() > 1 && operand.starts_with('"') && operand.ends_with('"'))
      operand = operand.substr(1, operand.size() - 2);
    const auto* action =
        std::ranges::find_if(kActions, [&](const Action& known) { return known.name.starts_with(name); });
    if (action == kActions.end()) {
      const std::string nearest = nearest_name(name, command_names());
      throw Error(
          {.message = fmt::format("there is no command {}", name),
           .help = nearest.empty() ? ":help lists the commands" : fmt::format("did you mean {}?", nearest)});
    }
    if (action->operand == "FILE" && operand.empty())
      throw Error({.message = fmt::format("{} needs a file's name", action->name)});
    (this->*action->run)(operand);
  }

  /// Runs a step. If it changed the model, remembers how to undo it and returns true.
  bool change(const std::string& typed, const std::function<void()>& step) {
    Session before = session_;
    step();
    if (session_.source(false) == before.source(false)) return false;
    if (past_.size() == kMostUndos) past_.erase(past_.begin());
    past_.push_back({std::move(before), typed});
    return true;
  }

  void step_back() {
    session_ = std::move(past_.back().before);
    past_.pop_back();
  }

  void help(const std::string& name) {
    if (!name.empty()) return void(explain(name, console_));
    console_.print(
        "Type statements, as in a script:\n"
        "  theta ~ Beta(2, 2)\n  x ~ Binomial(10, theta)\n  observe x = 7\n  report\n  plot theta\n"
        "An expression, such as P(theta > 0.5), is reported. Declaring a name again\n"
        "replaces it. Tab completes names, and Ctrl-C stops a computation.\n\n");
    for (const Action& action : kActions) {
      console_.print(
          fmt::format("  {:14} {}\n", fmt::format("{} {}", action.name, action.operand), action.summary));
    }
  }

  void show_model(const std::string& /*none*/) {
    const std::string source = session_.source(false);
    if (source.empty()) console_.print("The model is empty.\n");
    for (std::size_t begin = 0, end = 0; begin < source.size(); begin = end + 1) {
      end = std::min(source.find('\n', begin), source.size());
      console_.print(printable(source.substr(begin, end - begin)) + '\n');
    }
  }

  void undo(const std::string& /*none*/) {
    if (past_.empty()) throw Error({.message = "there is nothing to undo"});
    const std::string& typed = past_.back().typed;
    console_.tell_text(fmt::format("Took back: {}\n", printable(typed.substr(0, typed.find('\n')))));
    step_back();
  }

  void reset(const std::string& /*none*/) {
    change(":reset", [&] { session_ = Session(options_, Session::Mode::Interactive); });
  }

  void load(const std::string& path) {
    change(":load " + path, [&] { printer_.add(session_.run(Script::load(path), inputs_)); });
  }

  void save(const std::string& path) {
    if (access(path.c_str(), F_OK) == 0) {
      throw Error({.message = fmt::format("{} already exists", path),
                   .help = fmt::format(":save! {} replaces it", path)});
    }
    write(path, Overwrite::No);
  }

  void save_over(const std::string& path) { write(path, Overwrite::Yes); }

  void write(const std::string& path, Overwrite overwrite) {
    write_file(path, session_.source(), overwrite);
    console_.tell_text(fmt::format("Saved {}\n", printable(path)));
  }

  void quit(const std::string& /*none*/) { done_ = true; }

  static constexpr std::size_t kMostUndos = 50;

  const Inputs& inputs_;
  Console& console_;
  Printer printer_;
  bool on_terminal_;
  Options options_;
  Session session_;
  std::vector<Change> past_;
  std::unique_ptr<LineSource> lines_;
  std::string last_input_;
  bool last_input_changed_model_ = false;
  bool done_ = false;
};

constexpr std::array<Repl::Action, 8> Repl::kActions = {{
    {":help", "[NAME]", "this text, or the entry for a distribution, function or report", &Repl::help},
    {":model", "", "the statements that make the present model", &Repl::show_model},
    {":undo", "", "take back the last change to the model", &Repl::undo},
    {":reset", "", "start again with an empty model", &Repl::reset},
    {":load", "FILE", "run a script in this session", &Repl::load},
    {":save", "FILE", "write a script that reproduces the session", &Repl::save},
    {":save!", "FILE", "the same, replacing an existing file", &Repl::save_over},
    {":quit", "", "leave", &Repl::quit},
}};

}  // namespace

ExitStatus run_repl(Arguments& arguments, Console& console) { return Repl(arguments, console).run(); }

}  // namespace bayes::cli
