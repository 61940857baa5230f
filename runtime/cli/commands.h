#pragma once

#include <string>

#include "runtime/cli/console.h"

namespace bayes::cli {

ExitStatus run_script(Arguments& arguments, Console& console);
ExitStatus check_scripts(const Arguments& arguments, Console& console);
ExitStatus format_scripts(const Arguments& arguments, Console& console);
ExitStatus run_repl(Arguments& arguments, Console& console);
/// An empty name lists them all.
ExitStatus explain(const std::string& name, Console& console);
/// Throws UsageError for an unknown shell.
std::string completion_script(const std::string& shell);

}  // namespace bayes::cli
