#pragma once

// Adaptive Gauss-Hermite rules (Liu and Pierce 1994). Newton's method finds every group's peak and curvature,
// and the rule is placed there.

#include "runtime/infer/space/groups/group_density.h"
#include "runtime/infer/space/groups/hermite_frames.h"
#include "runtime/quadrature/bell_rule.h"

namespace bayes {

/// The work for a few outer points.
class HermiteBatch {
 public:
  HermiteBatch(GroupDensity::At density, std::span<const GroupStart> starts);

  /// Returns whether every frame has settled.
  bool step();
  /// The frames that do not settle become undefined.
  void settle(int most_steps);
  void weigh(const BellRule& rule);
  /// Weighs after one step. Flags the points at which the rule itself shows that to be too few.
  std::vector<bool> weigh_hastily(const BellRule& rule);

  /// Each cell's, after weighing.
  [[nodiscard]] std::vector<double> results(InnerResult result);
  /// For one effect, the squares of the last two terms of each cell's Hermite series, relative to its first.
  [[nodiscard]] std::vector<double> roughness() const;
  [[nodiscard]] const HermiteFrames& frames() const { return frames_; }

  /// Each cell's totals of its terms times 1, the first offset, its square, and the last two polynomials.
  using Totals = std::array<std::vector<double>, 5>;

 private:
  void evaluate(std::span<const Offset> offsets);

  GroupDensity::At density_;
  std::size_t cells_;
  bool has_two_;
  HermiteFrames frames_;
  std::vector<Offset> offsets_;
  std::vector<double> heights_;
  Totals totals_;
  /// After weighing, each term over its cell's height.
  std::vector<double> values_;
};

}  // namespace bayes
