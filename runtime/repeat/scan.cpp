#include "runtime/repeat/scan.h"

#include "stdlib/math/roots.h"

namespace bayes {

std::vector<Estimate> roots_of(const std::function<Estimate(double)>& f, double reach, double offset,
                               double step) {
  constexpr double kRootWidth = 1e-9;
  std::vector<Extremum> scan;
  for (double z = (offset - 1) * step - reach; z < reach + step; z += step) {
    const double inside = std::clamp(z, -reach, reach);
    scan.push_back({inside, f(inside).value});
  }
  add_dips([&](double z) { return f(z).value; }, scan, 1e-5);
  std::vector<Estimate> roots;
  for (std::size_t i = 1; i < scan.size(); ++i) {
    if ((scan[i - 1].value > 0) == (scan[i].value > 0)) continue;
    const Bracket bracket =
        find_root([&](double z) { return f(z).value; },
                  {scan[i - 1].x, scan[i].x, scan[i - 1].value, scan[i].value}, kRootWidth);
    const double probe = 1e-3 * step;
    const Estimate here = f(bracket.lower);
    const double slope = std::abs(f(bracket.lower + probe).value - here.value) / probe;
    // Sides that agree but for rounding count as tied, which moves the change of sign a little off the root.
    const double tied = std::abs(here.value) < 0.01 * probe * slope ? std::abs(here.value) : 0;
    const double blur = here.error + tied;
    roots.push_back({bracket.root(), kRootWidth + (blur > 0 ? blur / slope : 0), here.dimension});
  }
  return roots;
}

}  // namespace bayes
