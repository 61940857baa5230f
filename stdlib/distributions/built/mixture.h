#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The same distribution, but an atom whose weight is random stays an atom when some value of the unknowns
/// gives it no weight. Data on it then have likelihood 0, not a density that cannot be weighed against a
/// probability.
Distribution with_atoms_kept(Distribution law);

/// Of a Mixture's parts.
Expr total_weight(const Distribution& mixture);

/// Whether a value lies on an atom.
Expr is_on_atom(const Distribution& law, const Expr& x);

}  // namespace bayes
