#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// P(X <= x) and P(X > x).
struct Tails {
  Estimate lower;
  Estimate upper;
};

struct Atom {
  double value;
  Estimate probability;
};

/// The distribution of one scalar quantity: atoms, a density, or both. Immutable and thread-safe.
class Marginal {
 public:
  virtual ~Marginal() = default;

  [[nodiscard]] virtual Tails tails(double x) const = 0;
  /// The density of the continuous part, which integrates to that part's share; 0 if there is none.
  [[nodiscard]] virtual Estimate density(double x) const = 0;
  /// `integer` is set when every value is whole; then probability() and tails() describe it.
  [[nodiscard]] virtual Bounds support() const = 0;
  [[nodiscard]] virtual bool has_density() const = 0;
  /// P(X == x).
  [[nodiscard]] virtual Estimate probability(double x) const;
  /// All the atoms in increasing order. It may be empty if support().integer.
  [[nodiscard]] virtual std::vector<Atom> atoms() const { return {}; }
  /// Increasing points that span the mass and include every kink, so close together that the density turns
  /// at most once between neighbours. The default takes quantiles.
  [[nodiscard]] virtual std::vector<double> landmarks() const;
  /// The mode, where the density is known to rise strictly to it and fall after it.
  [[nodiscard]] virtual std::optional<Estimate> peak() const { return std::nullopt; }
  /// A rough quantile, from which the solver starts. The default gives up: NaN.
  [[nodiscard]] virtual double guess_quantile(double /*p*/) const { return kNaN; }
  /// The smallest x whose cdf reaches p. The default inverts tails().
  [[nodiscard]] virtual Estimate quantile(double p) const;
  [[nodiscard]] virtual bool has_cheap_quantiles() const { return false; }
  [[nodiscard]] virtual std::optional<Distribution> closed_form() const { return std::nullopt; }
};

using MarginalPtr = std::shared_ptr<const Marginal>;

/// The atoms in increasing order. A long run of integers is cut where `tail` is left on each side.
/// Nothing if that is still more than `limit` values.
std::optional<std::vector<Atom>> list_atoms(const Marginal& marginal, double tail, double limit);
/// All but a negligible tail of them. Refuses too long a list.
std::vector<Atom> list_atoms(const Marginal& marginal);

/// P(lower < X <= upper), from whichever tails keep more digits.
Estimate mass_between(const Tails& lower, const Tails& upper);

/// P(lower < X <= upper), less the atoms there.
Estimate diffuse_mass(const Marginal& marginal, const std::vector<Atom>& atoms, double lower, double upper);

/// The distribution has constant arguments of size 1, whose errors the answers carry.
MarginalPtr closed_marginal(const Distribution& distribution);

/// How a list of atoms falls short.
struct Listing {
  /// A bound on the probability that it leaves out, and the range of all values if some lie beyond its own.
  double omitted = 0;
  std::optional<Bounds> range = {};
  /// Values this close together differ only by the rounding of terms that cancel.
  double blur = 0;
};

/// Equal values are merged.
MarginalPtr atomic_marginal(std::vector<Atom> atoms, const Listing& listing = {});

/// The weights sum to 1.
MarginalPtr mixed_marginal(std::vector<Estimate> weights, std::vector<MarginalPtr> parts,
                           std::optional<Distribution> closed_form = std::nullopt);

/// The distribution of f(X), where f is strictly monotone on X's support. Both expressions have size 1 and
/// use only the variable `id`, which stands for X in `forward` and for f(X) in `inverse`.
MarginalPtr mapped_marginal(MarginalPtr base, VarId id, const Expr& forward, const Expr& inverse,
                            bool increasing);

/// The distribution of |X|, where X has a density.
MarginalPtr folded_marginal(MarginalPtr base);

}  // namespace bayes
