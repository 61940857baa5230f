#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "runtime/cli/commands.h"

namespace bayes::cli {
namespace {

std::vector<std::string> names_of(const Topic& topic) {
  std::vector<std::string> names = topic.aliases;
  names.push_back(topic.name);
  return names;
}

/// `Normal` is a distribution and `normal` a report, so someone who types either sees both.
bool answers_to(const Topic& topic, const std::string& name) {
  return std::ranges::any_of(
      names_of(topic), [&](const std::string& own) { return strcasecmp(own.c_str(), name.c_str()) == 0; });
}

}  // namespace

ExitStatus explain(const std::string& name, Console& console) {
  const std::vector<Topic> topics = reference();
  if (name.empty()) {
    console.print(to_text_index(topics, console.style()));
    console.print("`bayes help NAME` explains one of these, and `bayes --help` the command line.\n");
    return kSuccess;
  }
  std::vector<Topic> matches;
  std::vector<std::string> known;
  for (const Topic& topic : topics) {
    if (answers_to(topic, name)) matches.push_back(topic);
    std::ranges::move(names_of(topic), std::back_inserter(known));
  }
  std::ranges::stable_partition(matches, [&](const Topic& topic) { return topic.name == name; });
  for (const Topic& topic : matches) console.print_block(to_text(topic, console.style()));
  if (!matches.empty()) return kSuccess;
  const std::string nearest = nearest_name(name, known);
  console.tell_error(
      fmt::format("there is no help on `{}`", name),
      nearest.empty() ? "`bayes help` lists every name" : fmt::format("did you mean `{}`?", nearest));
  return kWrongUsage;
}

}  // namespace bayes::cli
