// Shell completion, written from the tables of flags, subcommands and topics.

#include <fmt/core.h>

#include "runtime/cli/commands.h"

namespace bayes::cli {
namespace {

constexpr std::string_view kBash = R"sh(_bayes() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} choices=
  case $before in
    --format) choices="text json csv html" ;;
    help) choices="{topics}" ;;
    completion) choices="bash zsh fish" ;;
    *) if [[ $word == -* ]]; then choices="{flags}"; elif [[ $COMP_CWORD == 1 && -n $word ]]; then choices="{commands}"; fi ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _bayes bayes
)sh";

constexpr std::string_view kZsh = R"sh(#compdef bayes
case $words[CURRENT-1] in
  --format) compadd text json csv html ;;
  help) compadd {topics} ;;
  completion) compadd bash zsh fish ;;
  *) if [[ $PREFIX == -* ]]; then compadd -- {flags}; else (( CURRENT == 2 )) && compadd {commands}; _files; fi ;;
esac
)sh";

constexpr std::string_view kFish = R"sh(complete -c bayes -l format -x -a 'text json csv html'
complete -c bayes -n __fish_use_subcommand -a '{commands}'
complete -c bayes -n '__fish_seen_subcommand_from help' -f -a '{topics}'
complete -c bayes -n '__fish_seen_subcommand_from completion' -f -a 'bash zsh fish'
)sh";

}  // namespace

std::string completion_script(const std::string& shell) {
  std::string topics;
  std::string long_flags;
  std::string commands;
  std::string fish_flags;
  for (const Topic& topic : reference())
    topics += topic.name.find_first_of("~' ") == std::string::npos ? topic.name + ' ' : "";
  for (const Subcommand& subcommand : subcommands()) commands.append(subcommand.name).append(" ");
  for (const Flag& flag : flags()) {
    long_flags += fmt::format("--{} ", flag.name);
    fish_flags += fmt::format("complete -c bayes -l {}{} -d '{}'\n", flag.name,
                              flag.value.empty() ? "" : " -r", flag.summary);
  }
  const auto fill = [&](std::string_view script) {
    return fmt::format(fmt::runtime(script), fmt::arg("topics", topics), fmt::arg("flags", long_flags),
                       fmt::arg("commands", commands));
  };
  if (shell == "bash") return fill(kBash);
  if (shell == "zsh") return fill(kZsh);
  if (shell == "fish") return fill(kFish) + fish_flags;
  throw UsageError("completion takes the name of a shell: bash, zsh or fish");
}

}  // namespace bayes::cli
