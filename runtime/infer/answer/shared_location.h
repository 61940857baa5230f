#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// The scene with a variable set to 0, if moving it only moves some links along with it and leaves the
/// targets as they are. Its heavy tails then do not matter to them, as a common mean's do not to a
/// difference.
std::optional<Scene> without_shared_location(const Scene& scene);

}  // namespace bayes
