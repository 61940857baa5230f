#pragma once

// The regularised incomplete gamma and beta functions, as the tails of their distributions.

#include "stdlib/math/tails.h"

namespace bayes {

/// Of Gamma(shape, 1) at any real x.
LogTails gamma_tails(double shape, double x);

/// Of Beta(a, b) at any real x.
LogTails beta_tails(double a, double b, double x);

/// Of Beta(a, b) at logistic(t), which may be nearer to 0 or 1 than a double can tell.
LogTails beta_tails_at_logit(double a, double b, double t);

/// The log density of logit(X) at its peak, log(a / b), for X ~ Beta(a, b).
double logit_beta_peak(double a, double b);

/// log(y exp(-x u) + x exp(y u)) for x + y = 1. With x = a / (a + b), that log density is lower by a + b
/// times this at a distance u from its peak.
double logit_beta_bend(double x, double y, double u);

}  // namespace bayes
