// Any script gives results or diagnostics within its budgets, and never a fault of the interpreter's own.

#include <cstdint>
#include <cstdlib>

#include "bayes/script.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace bayes;
  const Script script(std::string(bytes, bytes + size));
  Options options;
  options.seconds = 0.2;
  options.memory_bytes = std::size_t{16} << 20U;
  for (const auto& diagnostics : {script.check({}, options), script.run({}, options).diagnostics}) {
    for (const Diagnostic& diagnostic : diagnostics) {
      if (diagnostic.message.starts_with("bayes failed")) std::abort();
    }
  }
  return 0;
}
