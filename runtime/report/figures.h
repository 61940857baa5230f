#pragma once

// The data behind each `plot`. The caller sets the line and the file. All throw Refusal.

#include "bayes/figure.h"
#include "runtime/report/request.h"

namespace bayes {

/// One target: its prior, its posterior and the 95% set. Several: an overlay, or a forest plot if any is an
/// element of a vector.
Figure plot_targets(const Request& request);

/// `plot a vs b`, with the two as targets.
Figure plot_joint(const Request& request);

/// The target is new(x), as for `report predictive`. The data come from the model's observations of x.
Figure plot_predictive(const Request& request);

}  // namespace bayes
