#pragma once

// The two halves of highest_density() and mode(): for a density, and for atoms.

#include "runtime/marginal/intervals.h"

namespace bayes {

/// The densest part of the density that holds this much probability. The marginal's atoms do not count.
DensestSet densest_spans(const Marginal& marginal, const std::vector<Atom>& atoms, Estimate mass);

/// The most probable of the atoms, until they reach the level or run out.
DensestSet likeliest_atoms(const std::vector<Atom>& atoms, double level, bool join_runs);

/// For a marginal without a density.
DensestSet likeliest_values(const Marginal& marginal, double level);
Estimate likeliest_value(const Marginal& marginal);

Estimate highest_point(const Marginal& marginal);

}  // namespace bayes
