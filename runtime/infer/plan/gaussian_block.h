#pragma once

#include "runtime/infer/memo.h"
#include "runtime/infer/plan/gaussian_system.h"
#include "runtime/infer/plan/scene.h"

namespace bayes {

using SystemPtr = std::shared_ptr<const GaussianSystem>;

/// What questions need of a linear-Gaussian block once it is solved.
struct GaussianBlock {
  std::vector<VarId> ids;
  std::vector<VarId> deviations;
  /// Each unknown in terms of the deviations.
  std::vector<Expr> formulas;
  /// Subtracted from the deviations, so that the system's own means are small.
  std::vector<double> origins;
  SystemPtr system;
  std::vector<Expr> inputs;
  /// A factor of every row, which the system leaves out.
  Expr common_scale = 1.0;
  /// Questions get the same function for the same moment, so that what is known of one serves the next.
  mutable Memo<std::shared_ptr<const Function>> moments{1024};

  [[nodiscard]] Expr in_deviations(const Expr& x) const;

  [[nodiscard]] int position_of(VarId deviation) const;

  struct Form {
    Expr offset = 0.0;
    std::vector<int> unknowns;
    std::vector<Expr> coefficients;
  };

  [[nodiscard]] Form form_of(const Expr& x) const;

  [[nodiscard]] Expr moment(const Form& a, const Form* b) const;

  /// Writes the scene's linear forms as their means plus a triangular mix of new standard normals.
  void resolve(Scene& scene, std::span<const Expr> wanted) const;
};

}  // namespace bayes
