#pragma once

// One observation's predictive accuracy from the nodes of the full posterior.

#include "runtime/infer/answer/draws.h"
#include "runtime/infer/posterior.h"

namespace bayes {

/// From its log likelihood at the nodes, which is overwritten. The error of leaving it out is infinite where
/// the nodes cannot show that.
Pointwise accuracy_on(const Cloud& cloud, std::span<double> logs, bool leave_out);

/// From its accuracy in each case of a posterior.
Pointwise accuracy_over(std::span<const Scene> cases, std::span<const Pointwise> parts);

}  // namespace bayes
