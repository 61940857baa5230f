#include "runtime/session/run.h"

#include <fmt/core.h>

#include <chrono>

namespace bayes::session {

Supervision::Supervision(const Options& options) : scope_(budget_) {
  using Clock = std::chrono::steady_clock;
  budget_.threads = std::max(options.threads, 0);
  budget_.memory_bytes = options.memory_bytes;
  if (options.progress) budget_.progress = [&options, this](double share) { options.progress(line, share); };
  if (!options.cancelled && !options.seconds) return;
  budget_.poll = [&options, start = Clock::now()] {
    if (options.cancelled && options.cancelled()) throw Interrupted("interrupted");
    if (options.seconds && std::chrono::duration<double>(Clock::now() - start).count() > *options.seconds) {
      throw Interrupted(fmt::format("this took longer than the time budget of {} s", *options.seconds));
    }
  };
}

void Run::deliver(std::size_t first_output) {
  std::ranges::move(context.warnings, std::back_inserter(result.diagnostics));
  context.warnings.clear();
  if (supervision == nullptr || !context.options.on_output) return;
  for (std::size_t i = first_output; i < result.outputs.size(); ++i)
    context.options.on_output(result.outputs[i]);
}

Diagnostic current_failure(const lang::Source& source, lang::Span span) {
  const auto interrupted = [&](std::string message) {
    Diagnostic diagnostic = source.diagnose(span, std::move(message));
    diagnostic.interrupted = true;
    return diagnostic;
  };
  try {
    throw;
  } catch (const Error& error) {
    return error.diagnostic();
  } catch (const eval::EarlierFailure& failure) {
    return *failure.cause;
  } catch (const Refusal& refusal) {
    return source.diagnose(span, refusal.what(), refusal.help());
  } catch (const Interrupted& interruption) {
    return interrupted(interruption.what());
  } catch (const std::bad_alloc&) {
    return interrupted("this needs more memory than there is");
  } catch (const std::exception&) {
    return source.diagnose(span, "bayes failed on this statement, through a fault of its own",
                           "please report it, with the script");
  }
}

}  // namespace bayes::session
