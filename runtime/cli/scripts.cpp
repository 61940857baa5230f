// The commands that take scripts: running, checking and formatting.

#include <fmt/core.h>

#include <utility>

#include "runtime/cli/commands.h"
#include "runtime/cli/files.h"
#include "runtime/cli/printer.h"

namespace bayes::cli {
namespace {

/// Gives the action each script, and its path if it is a file. A fault in one does not stop the rest.
void for_each_script(const Arguments& arguments, Printer& printer,
                     const std::function<void(const Script&, const std::string& path)>& action) {
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      printer.add_error(error.diagnostic());
    }
  };
  if (arguments.source) attempt([&] { action(Script(*arguments.source, "<command line>"), ""); });
  for (const std::string& path : arguments.operands)
    attempt([&] { action(load_script(path), path == "-" ? "" : path); });
}

}  // namespace

ExitStatus run_script(Arguments& arguments, Console& console) {
  Printer printer(arguments.format, console);
  std::optional<Script> ran;
  for_each_script(arguments, printer, [&](const Script& script, const std::string& /*path*/) {
    ran = script;
    catch_interrupts(SecondInterrupt::Ends);
    console.watch(arguments.options);
    console.restart_clock();
    if (arguments.by) {
      script.run_by(*arguments.by, arguments.inputs, arguments.options,
                    [&](Result result) { printer.add(std::move(result)); });
    } else {
      printer.stream(arguments.options);
      printer.add(script.run(arguments.inputs, arguments.options));
    }
  });
  return printer.finish(ran ? &*ran : nullptr);
}

ExitStatus check_scripts(const Arguments& arguments, Console& console) {
  Printer printer(arguments.format, console);
  for_each_script(arguments, printer, [&](const Script& script, const std::string& /*path*/) {
    printer.add({{}, script.check(arguments.inputs, arguments.options), {}});
  });
  return printer.finish();
}

ExitStatus format_scripts(const Arguments& arguments, Console& console) {
  Printer printer(Format::Text, console);
  for_each_script(arguments, printer, [&](const Script& script, const std::string& path) {
    const std::string formatted = script.formatted();
    if (path.empty() && !arguments.check_only) return console.print(formatted);
    if (formatted == script.source()) return;
    if (!arguments.check_only) return write_file(path, formatted, Overwrite::Yes);
    throw Error({.message = fmt::format("{} is not in the standard layout", script.name()),
                 .help = "`bayes fmt` lays it out"});
  });
  return printer.finish();
}

}  // namespace bayes::cli
