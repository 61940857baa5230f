#pragma once

#include "runtime/quadrature/integrand.h"

namespace bayes {

/// The peaks that matter, largest first, from climbs that start at many places. Empty if none was found.
/// This is a search, not a proof that there are no others.
std::vector<Peak> find_peaks(const Integrand& f, const std::vector<double>& first_start);

}  // namespace bayes
