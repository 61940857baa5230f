#include "runtime/infer/answer/by_spokes.h"

#include <utility>

#include "runtime/quadrature/spokes.h"
#include "runtime/quadrature/transects.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::array<TransectSteps, 3> kSteps = {{{0.25, 0.5}, {0.18, 0.36}, {0.12, 0.24}}};

std::optional<Expr> sum_under_root(const Expr& g) {
  std::optional<Expr> found;
  visit(g, [&](const Expr& x) {
    if (!found && x.op() == Op::Sqrt && x.size() == 1 &&
        !squared_terms(x, std::numeric_limits<std::size_t>::max()).empty())
      found = x.arg(0);
    return !found;
  });
  return found;
}

double largest_size(const Transects& transects) {
  double size = 0;
  for (const Transects::Line& line : transects.lines) {
    for (const double x : line.quantity) size = std::max(size, std::abs(x));
  }
  return size;
}

}  // namespace

std::optional<Estimate> mean_by_spokes(const Space& space, const Expr& g, double allowed) {
  const auto sum = space.rule() == Space::Rule::Lattice && space.chart().axes.size() > 1 ? sum_under_root(g)
                                                                                         : std::nullopt;
  if (!sum || !(allowed > 0) || !kinks_of(g).empty() || noise_of(g).error > 0) return std::nullopt;
  const auto tape_of = [&](const Expr& x) {
    return Tape(std::array{space.chart().on_axes(x)}, space.integrand().ids());
  };
  const auto frame = StandardFrame::of(space.peaks()[0], *space.nodes(0));
  const auto hub = frame ? hub_of(tape_of(*sum), *frame) : std::nullopt;
  if (!frame || !hub) return std::nullopt;
  const Tape quantity = tape_of(g);
  const Estimate known = space.rough_log_integral();
  double coarser = kInf;
  for (const TransectSteps steps : kSteps) {
    const auto lines =
        transects_of(space.integrand(), quantity, space.peaks()[0], spokes(*frame, *hub, steps));
    if (!lines) break;
    const double doubt = lines->doubt_beside(known) + space.noise().error;
    const double error =
        std::abs(lines->mean - std::exchange(coarser, lines->mean)) + doubt * largest_size(*lines);
    if (error <= allowed) return Estimate{lines->mean, error, known.dimension};
  }
  return std::nullopt;
}

}  // namespace bayes
