#include "runtime/quadrature/sketch.h"

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr std::size_t kSampledRows = 1024;
constexpr std::size_t kLeastRows = 4 * kSampledRows;

/// One row from each equal part, at an irregular place, so that no period in the data is lost.
Indices sample_of(std::size_t rows) {
  std::vector<int> picked;
  for (std::size_t part = 0; part < kSampledRows; ++part) {
    const std::size_t first = part * rows / kSampledRows;
    picked.push_back(static_cast<int>(first + mix(rows, part) % ((part + 1) * rows / kSampledRows - first)));
  }
  return Indices(std::move(picked));
}

}  // namespace

std::optional<Expr> sketch_of(const Expr& formula) {
  const Expr sketch = rewrite(formula, [](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Sum) return std::nullopt;
    const std::size_t rows = x.arg(0).size();
    if (x.grouping() || rows < kLeastRows) return x;
    return static_cast<double>(rows) / kSampledRows * sum(x.arg(0).rows(sample_of(rows)), kSampledRows);
  });
  return same(sketch, formula) ? std::nullopt : std::optional(sketch);
}

}  // namespace bayes
