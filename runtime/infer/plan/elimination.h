#pragma once

// The ways of integrating unknowns out ahead of the core. Each has a file in this folder.

#include "runtime/infer/plan/fit.h"
#include "stdlib/expr/node.h"

namespace bayes {

struct PlanContext {
  Accuracy accuracy;
  /// Where an unknown's prior roughly lies.
  std::function<Guess(VarId)> guess;
};

struct Elimination {
  Step step;
  /// The whole model afterwards.
  Factors factors;
  std::optional<Tuner> tuner = {};
};

/// The factors that use the unknowns of one or two priors, where no row uses two groups' unknowns.
struct Plate {
  struct Child {
    Factor factor;
    /// The group that each row belongs to. Null when there is one group.
    std::shared_ptr<const Grouping> groups;
    /// How the factor names the first prior's unknowns, if it does.
    std::optional<Expr> leaf;
  };

  /// A formula with a row for each of the child's, summed by group.
  [[nodiscard]] static Expr total(const Child& child, const Expr& by_row);

  std::vector<VarId> ids;
  std::vector<Child> children;
  Factors others;
};

/// The plate of the prior at position `prior`, which it leaves out.
std::optional<Plate> plate_of(const Factors& factors, std::size_t prior);

/// An unknown with no other factor keeps its prior.
std::optional<Elimination> eliminate_childless(const Factors& factors, std::size_t prior);
std::optional<Elimination> eliminate_conjugate(const Factors& factors, std::size_t prior);
std::optional<Elimination> eliminate_normal_plate(const Factors& factors, std::size_t prior);
std::optional<Elimination> eliminate_dirichlet(const Factors& factors, std::size_t prior);
/// Rewrites a Dirichlet or multinomial unknown as a chain of scalar ones.
Elimination unfold_vector(const Factors& factors, std::size_t prior);
/// Solves an equality among counts for one of them.
std::optional<Elimination> eliminate_determined(const Factors& factors);
/// Sums over the few values of each element of a discrete unknown.
std::optional<Elimination> eliminate_discrete(const Factors& factors, std::size_t prior);
/// Takes the chance of each row of an unknown that only conditions use, as with the noise in a probit model.
std::optional<Elimination> eliminate_bounded(const Factors& factors, std::size_t prior);
/// Integrates each group's own one or two effects numerically.
std::optional<Elimination> eliminate_effects(const Factors& factors, std::size_t prior,
                                             const PlanContext& context);

/// The largest set of normal unknowns that enter only linearly, and only into normal means.
std::vector<VarId> gaussian_block(const Factors& factors);
Elimination eliminate_gaussian(const Factors& factors, std::vector<VarId> block, const PlanContext& context);

/// Keeps to the positive half of an unknown whose sign has no effect.
std::optional<Elimination> take_size(const Factors& factors, std::size_t prior);
/// Writes log-normal unknowns as the exponentials of normal ones.
std::optional<Elimination> take_logarithms(const Factors& factors, std::size_t prior);
/// Whether the prior is log-normal, and other factors use its unknowns, but only through their logarithms.
bool is_used_in_logarithms(const Factors& factors, std::size_t prior);

}  // namespace bayes
