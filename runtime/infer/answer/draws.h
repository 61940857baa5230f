#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Among n points, an event with a probability below this over n may not show at all.
inline constexpr double kUnseenDraws = 7;

/// Weighted points of a scene, on which its formulas can be evaluated.
struct Cloud {
  std::shared_ptr<const Nodes> nodes;
  /// One row after another.
  std::function<std::vector<double>(std::span<const Expr>)> values;
  /// The relative error of the weights that the nodes cannot show.
  double noise = 0;
};

/// Null nodes when the space has no such refinement.
Cloud cloud_of(const SpacePtr& space, int refinement);
Cloud cloud_on(const SpacePtr& space, const Nodes* nodes);

/// Quasi-random points of a scene with too many dimensions for a rule: the cores' cubature points, each
/// extended down the chain of links. Each refinement doubles them.
class Draws {
 public:
  explicit Draws(Scene scene);

  [[nodiscard]] Cloud at(int refinement) const;
  /// The scene's core, if the points are that core's own.
  [[nodiscard]] const Space* lone_core() const;
  [[nodiscard]] std::size_t size_at(int refinement) const {
    return Cubature::size_at(first_level_ + refinement);
  }
  /// For a formula in one axis, if there is one and it would help.
  [[nodiscard]] std::optional<Control> control(const Expr& formula) const;
  /// Few points make a poor estimate of the error, so where they are cheap the first refinements are skipped.
  [[nodiscard]] int first_worth_trying() const { return top_level_ >= 9 ? std::max(2 - first_level_, 0) : 0; }
  /// Whether an error that is `excess` times too large at this refinement could be mended within the limits
  /// on work.
  [[nodiscard]] bool can_improve(int refinement, double excess) const;

  /// The refinement at which such an error should be about right, erring on the low side.
  [[nodiscard]] int refinement_after(int refinement, double excess) const;

 private:
  Scene scene_;
  int first_level_ = 0;
  int top_level_ = 0;
};

}  // namespace bayes
