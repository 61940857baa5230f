#pragma once

#include "runtime/quadrature/layout.h"

namespace bayes {

/// A unit vector, in standard units, along which the quantity rises for as much of the mass as can be found:
/// its slope at the peak, or else an axis. Nothing if the quantity is level at the peak.
std::optional<std::vector<double>> uphill(const Tape& quantity, const StandardFrame& frame);

}  // namespace bayes
