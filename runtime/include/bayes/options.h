#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bayes/result.h"

namespace bayes {

/// A function of numbers that scripts may call, elementwise, on random quantities too. It must be pure,
/// smooth and safe to call from several threads. An exception from it fails the statement.
struct HostFunction {
  std::string name;
  std::size_t arity = 1;
  std::function<double(std::span<const double>)> body;
};

struct Options {
  /// By default 1e-6 up to three dimensions of quadrature, and 1e-2 beyond.
  std::optional<double> tolerance;
  /// 0 uses every core. Results do not depend on it.
  int threads = 1;
  /// Whether a script may read the files that `data` names, and write those that `plot ... to` names.
  bool read_files = false;
  bool write_files = false;
  /// Budgets for one call of run().
  std::optional<double> seconds;
  std::size_t memory_bytes = std::size_t{4} << 30U;
  std::vector<HostFunction> functions;
  /// Asked often, from any worker thread. Returning true stops the run.
  std::function<bool()> cancelled;
  /// The running statement's line, and the share done of its current long loop. On the calling thread.
  std::function<void(int line, double share)> progress;
  /// Sees each output as soon as it is ready, on the calling thread. Script::run_by does not call it.
  std::function<void(const Output&)> on_output;
};

}  // namespace bayes
