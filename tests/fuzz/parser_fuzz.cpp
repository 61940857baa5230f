// Any bytes parse or give diagnostics, and what parses is formatted into something stable that parses too.

#include <cstdint>
#include <cstdlib>

#include "bayes/script.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const bayes::Script script(std::string(bytes, bytes + size));
  static_cast<void>(script.passages());
  for (const bayes::Diagnostic& error : script.diagnostics()) {
    if (error.span_begin > error.span_end || error.span_end > error.source_line.size()) std::abort();
  }
  if (!script.diagnostics().empty()) return 0;
  const bayes::Script formatted(script.formatted());
  if (!formatted.diagnostics().empty() || formatted.formatted() != formatted.source()) std::abort();
  return 0;
}
