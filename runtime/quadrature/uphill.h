#pragma once

#include <optional>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/peak.h"
#include "stdlib/expr/tape.h"

namespace bayes {

/// A unit vector along which the quantity rises for as much of the mass as can be found: its slope at the
/// peak, or else an axis. It is in the standard units of `factor`, the lower factor of the peak's covariance.
/// Nothing if the quantity is level at the peak.
std::optional<std::vector<double>> uphill(const Tape& quantity, const Peak& peak, const Matrix& factor,
                                          const Nodes& nodes);

}  // namespace bayes
