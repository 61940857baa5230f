#pragma once

// Where each group's Gauss-Hermite rule lies, found by Newton's method on differences.

#include <array>
#include <span>
#include <vector>

#include "runtime/quadrature/sinh_rules.h"

namespace bayes {

/// A place in a frame's own coordinates.
using Offset = std::array<double, 2>;

inline constexpr double kStencilStep = 0.5;
/// One effect uses the first three.
inline constexpr std::array<Offset, 7> kStencil = {{{0, 0},
                                                    {kStencilStep, 0},
                                                    {-kStencilStep, 0},
                                                    {0, kStencilStep},
                                                    {0, -kStencilStep},
                                                    {kStencilStep, kStencilStep},
                                                    {-kStencilStep, -kStencilStep}}};

/// A group's centre, and the lower triangle that scales the rule.
struct HermiteFrame {
  std::array<double, 2> centre = {};
  std::array<double, 3> factor = {1, 0, 1};
};

/// A group's frame at some outer point, and its prior's location and scale there.
struct GroupStart {
  HermiteFrame frame;
  Feature prior = {0, 1};
};

/// The frames of many groups at `count` outer points. Cell g * count + i is group g at point i, and its value
/// at offset k is at k * cells + cell.
class HermiteFrames {
 public:
  /// Each group starts with its own frame at every point.
  HermiteFrames(std::span<const GroupStart> starts, std::size_t count, std::size_t effects);

  /// Moves the frames as if only the priors had changed since the start, and both they and the rest were
  /// normal. The priors have a row for each group, or one for all.
  void follow_priors(std::span<const GroupStart> starts, std::span<const double> centres,
                     std::span<const double> widths);

  [[nodiscard]] HermiteFrame at(std::size_t cell) const;
  /// Writes the first effect's values at the offset, then the second's.
  void place(Offset offset, double* out) const;
  /// Multiplies by each frame's determinant.
  void scale_masses(std::span<double> masses) const;

  /// Moves the frames that have not settled, given the log density on the stencil. Returns whether all have.
  bool improve(const double* values);
  /// Settles those in which a rule found a mean near 0 and a variance near 1, given its totals of the offset,
  /// its square and 1.
  void accept_balanced(std::span<const double> firsts, std::span<const double> seconds,
                       std::span<const double> masses);
  /// Flags those at which some group has not settled.
  [[nodiscard]] std::vector<bool> unsettled_points() const;
  /// Makes those that have not settled undefined.
  void give_up();

  /// Each has a value for every cell. The previous centre is the highest one so far.
  enum Field {
    kCentre,
    kSecondCentre,
    kFirst,
    kMixed,
    kSecond,
    kPrevious,
    kSecondPrevious,
    kHeight,
    kIsSettled,
    kFields
  };

 private:
  [[nodiscard]] const double* field(Field which) const { return &fields_[which * cells_]; }
  double* field(Field which) { return &fields_[which * cells_]; }

  std::size_t count_;
  std::size_t cells_;
  std::size_t effects_;
  std::vector<double> fields_;
};

}  // namespace bayes
