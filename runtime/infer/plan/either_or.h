#pragma once

#include "runtime/infer/plan/cases.h"

namespace bayes {

/// Gives a case to each way in which a condition such as max(x) > 5 can hold. These may be
/// regions far apart, of which a search in many dimensions would find only some. False if there is no such
/// condition.
bool split_by_ways(Fit& fit, const Factors& factors, double cases_so_far, const CaseFitter& fit_case);

}  // namespace bayes
