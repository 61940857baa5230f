#pragma once

#include "runtime/infer/plan/cases.h"

namespace bayes {

/// If a continuous unknown is only ever compared with constants, as a change point is with times, this gives
/// the fit a case for each interval between them. Within one, nothing else depends on the unknown.
bool split_at_change_points(Fit& fit, const Factors& factors, std::size_t prior, double cases_so_far,
                            const CaseFitter& fit_case);

}  // namespace bayes
