#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// inf, -inf or NaN if the target is a function of one link that grows like a power of it, and the link lacks
/// that moment. Probes of the joint density miss a divergence that needs both a parent and the link to be
/// extreme.
std::optional<double> divergence_through_link(const Scene& scene);

}  // namespace bayes
