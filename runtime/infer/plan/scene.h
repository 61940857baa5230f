#pragma once

#include "runtime/infer/graph/factor.h"
#include "runtime/infer/space/space.h"

namespace bayes {

/// One variable's posterior distribution given those further up the chain.
struct Link {
  Expr leaf;
  Distribution law;

  [[nodiscard]] VarId id() const { return leaf.ids()[0]; }
  [[nodiscard]] bool uses(VarId other) const;
};

/// The part of a posterior that a question needs: independent cores, and a chain of distributions that hangs
/// from them. Where the posterior is a sum of cases, each has a scene.
struct Scene {
  std::vector<Expr> targets;
  /// Children before parents.
  std::vector<Link> links = {};
  std::vector<SpacePtr> cores = {};
  Estimate weight = {1};
  VarId next_id = kQuestionIds;
  /// Then its one target may give way to another with the same mean.
  bool is_for_mean = false;

  Expr new_variable(const Bounds& bounds) { return Expr::variable(next_id++, bounds); }
  /// The targets and the links' arguments.
  [[nodiscard]] std::vector<Expr> formulas() const;
  void transform(const std::function<Expr(const Expr&)>& f);
  void replace(VarId id, const Expr& value);
  /// The variables in use that are neither links nor in a core.
  [[nodiscard]] std::vector<Expr> open_leaves() const;

  /// The same with other targets, and only what they need.
  [[nodiscard]] Scene about(std::vector<Expr> others) const;
  /// Whether no other link depends on this one.
  [[nodiscard]] bool is_childless(const Link& link) const;
  [[nodiscard]] std::size_t continuous_dimension() const;
  [[nodiscard]] bool is_one_core() const { return links.empty() && cores.size() == 1; }
  /// The joint density of everything in the scene, which integrates to 1.
  [[nodiscard]] Problem problem() const;
};

/// The average of a value for each case. The weights sum to 1, so their errors matter only as far as the
/// values differ.
Estimate weighted(std::span<const Scene> scenes, std::span<const Estimate> values);

/// Whether two formulas need no link or core in common.
bool are_independent(const Scene& scene, const Expr& q, const Expr& r);

/// Where a distribution with constant arguments roughly lies.
Guess guess_for(const Distribution& law);

/// Replaces the wanted elements of a Dirichlet or multinomial vector by a chain of scalar variables.
void add_vector_links(Scene& scene, const Distribution& law, VarId first, std::span<const Expr> wanted);

/// The largest formulas of size 1 in the scene that are affine in the chosen variables and use one of them.
/// A comparison of two such formulas is first rewritten to compare their difference with 0.
std::vector<Expr> affine_forms(Scene& scene, const std::function<bool(VarId)>& is_chosen);

/// Whether its last two arguments are a location and a scale, as in the catalogue's families on the whole
/// line.
bool is_located(const Distribution& law);

}  // namespace bayes
