#pragma once

// Filling a Report. Each number is marked here as having met its tolerance or not.

#include <functional>

#include "bayes/report.h"
#include "runtime/report/request.h"

namespace bayes {

/// Turns estimates into cells, and remembers whether any of them took quadrature. One for each thread.
class Cells {
 public:
  explicit Cells(std::optional<double> tolerance) : tolerance_(tolerance) {}

  /// A location or a spread, whose tolerance is in units of `spread`.
  Number location(Estimate x, double spread);
  /// A probability or a logarithm, whose tolerance is absolute.
  Number absolute(Estimate x);
  /// Any other value: absolute up to 1 and relative above.
  Number value(Estimate x);

  /// Records that the estimate was used, for one that gets no cell of its own.
  void note(Estimate x) { dimension_ = std::max(dimension_, x.dimension); }
  [[nodiscard]] int dimension() const { return dimension_; }

 private:
  std::optional<double> tolerance_;
  int dimension_ = 0;
};

/// The rows that one item (a target, a model) adds to a table.
struct Section {
  Cells cells;
  std::vector<Row> rows = {};
  std::vector<std::string> notes = {};

  void add(std::string name, std::vector<Cell> row) { rows.push_back({std::move(name), std::move(row)}); }
};

/// A report with its rows, notes and method, from `count` sections that are filled in parallel.
Report tabulate(std::string title, std::vector<std::string> columns, std::optional<double> tolerance,
                std::size_t count, const std::function<void(std::size_t, Section&)>& fill);

/// The same with a section for each of the request's targets.
Report tabulate_targets(std::string title, std::vector<std::string> columns, const Request& request,
                        const std::function<void(const Target&, Section&)>& fill);

/// Cubature already refines itself for an answer that it gives directly.
enum class Retry { Always, UnlessSampled };

/// The same, but a target that misses its tolerance is filled again from a sharper posterior.
Report tabulate_sharply(std::string title, std::vector<std::string> columns, const Request& request,
                        const std::function<void(const Posterior&, const Target&, Section&)>& fill,
                        Retry retry = Retry::Always);

/// The same with a section for each rival, or for the one posterior under the name "model".
Report tabulate_models(std::string title, std::vector<std::string> columns, const Request& request,
                       const std::function<void(const Rival&, Section&)>& fill);

/// "95%"
std::string percent(double level);

}  // namespace bayes
