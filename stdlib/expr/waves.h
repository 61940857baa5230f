#pragma once

// A sine or a cosine of an angle that stays between one crest and the next trough.

#include "stdlib/expr/solve.h"

namespace bayes {

/// The range of sin(x) or cos(x), for any x.
Bounds wave_bounds(Op wave, const Bounds& angle);

/// The angle at which the wave is y. Nothing if it turns within the angle's bounds.
std::optional<Inverse> undo_wave(const Expr& wave, const Expr& y);

}  // namespace bayes
