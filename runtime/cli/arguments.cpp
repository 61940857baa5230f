#include "runtime/cli/arguments.h"

#include <fmt/core.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "bayes/reference.h"

namespace bayes::cli {
namespace {

template <typename T>
T number_between(const std::string& text, T lowest, T highest, std::string_view flag) {
  T value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure == std::errc() && *end == '\0' && value >= lowest && value <= highest) return value;
  throw UsageError(fmt::format("--{} takes a {}number from {} to {}, not `{}`", flag,
                               std::is_integral_v<T> ? "whole " : "", lowest, highest, text));
}

Format format_named(const std::string& name) {
  if (name == "text") return Format::Text;
  if (name == "json") return Format::Json;
  if (name == "csv") return Format::Csv;
  if (name == "html") return Format::Html;
  throw UsageError(fmt::format("--format takes text, json, csv or html, not `{}`", name));
}

template <typename Value>
void add_input(Arguments& arguments, const std::string& text, std::string_view form) {
  const std::size_t equals = text.find('=');
  std::string name = text.substr(0, equals);
  std::erase(name, ' ');
  if (equals == std::string::npos || name.empty() || equals + 1 == text.size()) {
    throw UsageError(fmt::format("expected {}, not `{}`", form, text));
  }
  arguments.inputs.insert_or_assign(name, Value{text.substr(equals + 1)});
}

using Text = const std::string&;

constexpr std::array<Flag, 12> kFlags = {{
    {"eval", 'e', "SOURCE", "run this source instead of a file",
     [](Arguments& a, Text source) { a.source = a.source ? *a.source + '\n' + source : source; }},
    {"format", 0, "FORMAT", "text (the default), json, csv or html",
     [](Arguments& a, Text name) { a.format = format_named(name); }},
    {"set", 0, "NAME=EXPR", "give a value to an input of the script",
     [](Arguments& a, Text text) { add_input<Formula>(a, text, "--set NAME=EXPR"); }},
    {"data", 0, "NAME=FILE", "give a table to a data statement",
     [](Arguments& a, Text text) { add_input<TableFile>(a, text, "--data NAME=FILE"); }},
    {"by", 0, "COLUMN", "run once for each group of rows of the table",
     [](Arguments& a, Text column) { a.by = column; }},
    {"tolerance", 0, "T", "the accuracy to reach, in posterior sds",
     [](Arguments& a, Text text) { a.options.tolerance = number_between(text, 1e-300, 1.0, "tolerance"); }},
    {"digits", 0, "N", "the most significant digits in text and HTML (default 6)",
     [](Arguments& a, Text text) { a.digits = number_between(text, 1, 17, "digits"); }},
    {"threads", 0, "N", "how many threads to use (default: one for each core)",
     [](Arguments& a, Text text) { a.options.threads = number_between(text, 1, 1024, "threads"); }},
    {"check", 0, "", "with fmt: change nothing, and fail if a file would change",
     [](Arguments& a, Text /*none*/) { a.check_only = true; }},
    {"markdown", 0, "", "with help: print the whole reference as Markdown",
     [](Arguments& a, Text /*none*/) { a.markdown = true; }},
    {"help", 'h', "", "print this text", [](Arguments& a, Text /*none*/) { a.command = Command::Usage; }},
    {"version", 'V', "", "print the version",
     [](Arguments& a, Text /*none*/) { a.command = Command::Version; }},
}};

constexpr std::array<Subcommand, 4> kSubcommands = {{
    {"check", Command::Check, "FILE...", "find errors without computing"},
    {"fmt", Command::Format, "[--check] FILE...", "lay scripts out in the standard way"},
    {"help", Command::Help, "[NAME]", "explain a distribution, function or report"},
    {"completion", Command::Completion, "bash|zsh|fish", "print a completion script for a shell"},
}};

int code_of(const Flag& flag) {
  return flag.letter != 0 ? flag.letter : 256 + static_cast<int>(&flag - kFlags.data());
}

UsageError unknown_flag(const std::string& word) {
  std::vector<std::string> known;
  known.reserve(kFlags.size());
  for (const Flag& flag : kFlags) known.push_back(fmt::format("--{}", flag.name));
  const std::string nearest = nearest_name(word.substr(0, word.find('=')), known);
  return UsageError(
      fmt::format("unknown option `{}`{}", word, nearest.empty() ? "" : "; did you mean " + nearest + "?"));
}

void apply_flag(int code, std::string_view word, Arguments& arguments) {
  constexpr int kOperand = 1;
  if (code == kOperand) return arguments.operands.push_back(std::string(optarg));
  if (code == ':') throw UsageError(fmt::format("{} needs a value", word));
  const auto* flag = std::ranges::find(kFlags, code, code_of);
  if (flag != kFlags.end()) return flag->apply(arguments, optarg != nullptr ? optarg : "");
  throw unknown_flag(optopt > 0 && optopt < 256 ? fmt::format("-{:c}", optopt) : std::string(word));
}

void read_flags(int count, char** words, Arguments& arguments) {
  std::string letters = "-:";
  std::array<option, kFlags.size() + 1> table{};
  std::ranges::transform(kFlags, table.begin(), [&](const Flag& flag) {
    if (flag.letter != 0) letters.append(1, flag.letter).append(flag.value.empty() ? "" : ":");
    return option{flag.name, flag.value.empty() ? no_argument : required_argument, nullptr, code_of(flag)};
  });
  std::string fault;
  for (int code = 0; (code = getopt_long(count, words, letters.c_str(), table.data(), nullptr)) != -1;) {
    try {
      apply_flag(code, words[optind - 1], arguments);
    } catch (const UsageError& error) {
      if (fault.empty()) fault = error.what();
    }
  }
  if (!fault.empty()) throw UsageError(fault);
  arguments.operands.insert(arguments.operands.end(), words + optind, words + count);
}

void refuse_misspelt_command(const std::string& word) {
  std::vector<std::string> known(kSubcommands.size());
  std::ranges::transform(kSubcommands, known.begin(), &Subcommand::name);
  const std::string nearest = nearest_name(word, known);
  if (!nearest.empty())
    throw UsageError(fmt::format("there is no command `{}`; did you mean `{}`?", word, nearest));
}

void choose_command(Arguments& arguments) {
  std::vector<std::string>& operands = arguments.operands;
  if (operands.empty() && !arguments.source) {
    const bool needs_whole_script = arguments.format != Format::Text || arguments.by;
    if (needs_whole_script && isatty(STDIN_FILENO) == 0) return operands.push_back("-");
    arguments.command = Command::Repl;
  } else if (!operands.empty()) {
    const auto* named = std::ranges::find(kSubcommands, operands.front(), &Subcommand::name);
    if (named == kSubcommands.end()) {
      if (operands.size() > 1) refuse_misspelt_command(operands.front());
      return;
    }
    arguments.command = named->command;
    operands.erase(operands.begin());
  }
}

void validate(const Arguments& arguments) {
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw UsageError(message);
  };
  const Command command = arguments.command;
  const std::size_t scripts = arguments.operands.size() + (arguments.source ? 1 : 0);
  require(command != Command::Run || scripts == 1,
          "give one script to run: a file, -e SOURCE, or - for standard input");
  require((command != Command::Check && command != Command::Format) || scripts > 0,
          "name the files, or - for standard input");
  require(command != Command::Repl || arguments.format == Format::Text,
          "--format needs a script: a file, -e SOURCE, or - for standard input");
  require(command == Command::Run || !arguments.by, "--by needs a script to run");
  require(command == Command::Format || !arguments.check_only,
          "--check belongs to `bayes fmt`; `bayes check FILE` finds errors");
  require(command == Command::Help || !arguments.markdown, "--markdown belongs to `bayes help`");
}

}  // namespace

std::span<const Flag> flags() { return kFlags; }
std::span<const Subcommand> subcommands() { return kSubcommands; }

void parse_arguments(int count, char** words, Arguments& arguments) {
  arguments.options.threads = 0;
  arguments.options.read_files = arguments.options.write_files = true;
  read_flags(count, words, arguments);
  if (arguments.command != Command::Run) return;
  choose_command(arguments);
  validate(arguments);
}

std::string usage() {
  std::string text = "Exact and deterministic answers for small Bayesian models.\n\nUsage:\n";
  const auto add = [&](std::string_view form, std::string_view summary, int width) {
    text += fmt::format("  {:{}} {}\n", form, width, summary);
  };
  constexpr int kFormWidth = 31;
  add("bayes FILE [OPTION...]", "run a script; - is standard input", kFormWidth);
  add("bayes -e SOURCE [OPTION...]", "run source from the command line", kFormWidth);
  add("bayes", "start an interactive session", kFormWidth);
  for (const Subcommand& sub : kSubcommands)
    add(fmt::format("bayes {} {}", sub.name, sub.operands), sub.summary, kFormWidth);
  text += "\nOptions:\n";
  for (const Flag& flag : kFlags) {
    const std::string letter = flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "";
    add(fmt::format("{}--{} {}", letter, flag.name, flag.value), flag.summary, 18);
  }
  return text +
         "\nExit status: 0 success, 1 an error in the script or its data, 2 wrong usage,\n3 accuracy not "
         "reached.\n"
         "\nExample:\n  bayes -e 'theta ~ Beta(2,2); x ~ Bin(10,theta); observe x=7; report'\n";
}

}  // namespace bayes::cli
