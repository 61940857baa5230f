#pragma once

// What the formula of a group's log density says about the rules that suit it.

#include "runtime/infer/space/problem.h"

namespace bayes {

/// For `substitute`: replaces each variable of the leaf by the same row of the values.
std::function<std::optional<Expr>(VarId)> by_row(const Expr& leaf, const Expr& values);

/// Kinks spoil a fixed rule, and heavy tails or mixtures can give a group two peaks.
bool is_bell_shaped(const Expr& log_density, std::span<const Unknown> effects);

/// A log density in (effect - location) / scale, which takes the effect's name. However small the scale, that
/// loses nothing to rounding.
struct Rescaled {
  Expr log_density;
  Expr location;
  Expr scale;
};

/// For one unbounded effect whose prior has an unknown scale.
std::optional<Rescaled> rescaled_by_prior(const Expr& log_density, std::span<const Unknown> effects);

/// A Student-t or Cauchy term in an effect.
struct Spike {
  /// Where the effect is 0, this gives the term's centre.
  Expr centre;
  Expr width;
  /// The log density without the term.
  Expr rest;
};

/// The spike, if there is one unbounded effect, and the rest of its density is bell-shaped.
std::optional<Spike> spike_of(const Expr& log_density, std::span<const Unknown> effects);

}  // namespace bayes
