#include <new>

#include "runtime/cli/commands.h"
#include "runtime/cli/heap.h"

namespace bayes::cli {
namespace {

ExitStatus dispatch(Arguments& arguments, Console& console) {
  // The last operand, so that `bayes help report loo` works.
  const std::string name = arguments.operands.empty() ? "" : arguments.operands.back();
  switch (arguments.command) {
    case Command::Run: return run_script(arguments, console);
    case Command::Repl: return run_repl(arguments, console);
    case Command::Check: return check_scripts(arguments, console);
    case Command::Format: return format_scripts(arguments, console);
    case Command::Help:
      if (!arguments.markdown) return explain(name, console);
      console.print(to_markdown(reference()));
      break;
    case Command::Completion: console.print(completion_script(name)); break;
    case Command::Usage: console.print(usage()); break;
    case Command::Version: console.print("bayes " BAYES_VERSION "\n"); break;
  }
  return kSuccess;
}

ExitStatus run(int count, char** words) {
  Arguments arguments;
  try {
    parse_arguments(count, words, arguments);
    Console console(arguments.digits);
    return console.finish(dispatch(arguments, console));
  } catch (const UsageError& error) {
    Console console;
    const Diagnostic diagnostic{.message = error.what(), .help = "`bayes --help` lists the options"};
    console.tell(diagnostic);
    if (arguments.format == Format::Json) console.print(to_json({{}, {diagnostic}, {}}));
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    Console().tell_text("error: out of memory\n");
    return kFailure;
  }
}

}  // namespace
}  // namespace bayes::cli

int main(int count, char** words) {
  bayes::cli::tune_heap();
  return bayes::cli::run(count, words);
}
