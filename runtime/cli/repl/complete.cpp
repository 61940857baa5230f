#include "runtime/cli/repl/complete.h"

#include <glob.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "bayes/reference.h"
#include "stdlib/sort_distinct.h"

namespace bayes::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::array kClauseWords = {"where",   "given",    "using",    "loss",    "over",
                                     "truth",   "weights",  "more",     "then",    "else",
                                     "squared", "absolute", "zero_one", "pinball", "linex"};

bool is_in_name(unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0 || c == '_'; }

std::string last_word(std::string_view text) {
  return {std::find_if_not(text.rbegin(), text.rend(), is_in_name).base(), text.end()};
}

Words paths_from(const std::string& start) {
  glob_t found{};
  Words paths;
  if (glob((start + '*').c_str(), GLOB_MARK, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// `before` is the line up to the word.
Words names_after(std::string_view before, const Session& session) {
  if (before.ends_with('.') && !before.ends_with("..")) {
    Words members = session.members(last_word(before.substr(0, before.size() - 1)));
    std::erase_if(members, [](const std::string& name) { return !std::ranges::all_of(name, is_in_name); });
    return members;
  }
  before = before.substr(0, before.find_last_not_of(' ') + 1);
  const std::string previous = last_word(before);
  const bool wants_distribution = before.ends_with('~');
  const bool starts_statement = before.empty() || before.ends_with(';') || before.ends_with('{');
  const bool wants_report = previous == "report" || previous == "plot";
  Words words = session.names();
  if (wants_distribution) words.clear();
  for (const Topic& topic : reference()) {
    const bool fits = topic.kind == Topic::Kind::Statement ? starts_statement
                      : topic.kind == Topic::Kind::Report
                          ? wants_report
                          : topic.kind == Topic::Kind::Distribution || !wants_distribution;
    if (fits || before == ":help") words.push_back(topic.name);
  }
  if (!starts_statement && !wants_report && !wants_distribution)
    words.insert(words.end(), kClauseWords.begin(), kClauseWords.end());
  return words;
}

Completions candidates(const std::string& line, const Session& session,
                       std::span<const std::string> commands) {
  if (line.starts_with(':') && line.find(' ') == std::string::npos)
    return {line, {commands.begin(), commands.end()}};
  if (line.starts_with(":load ") || line.starts_with(":save")) {
    const std::string start = line.substr(line.find(' ') + 1);
    return {start, paths_from(start)};
  }
  if (std::ranges::count(line, '"') % 2 == 1) {
    const std::size_t quote = line.rfind('"');
    const std::string start = line.substr(quote + 1);
    const bool is_column = quote > 0 && line[quote - 1] == '[';
    return {start, is_column ? session.members(last_word(line.substr(0, quote - 1))) : paths_from(start)};
  }
  const std::string stem = last_word(line);
  return {stem, names_after(std::string_view(line).substr(0, line.size() - stem.size()), session)};
}

}  // namespace

Completions complete(const std::string& line, const Session& session, std::span<const std::string> commands) {
  Completions found = candidates(line, session, commands);
  std::erase_if(found.words, [&](const std::string& word) { return !word.starts_with(found.stem); });
  sort_distinct(found.words);
  return found;
}

}  // namespace bayes::cli
