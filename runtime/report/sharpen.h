#pragma once

// Locating a mode or a minimum magnifies the posterior's error, so it may need a finer one.

#include "runtime/infer/posterior.h"

namespace bayes {

/// An answer on the scale of `target`, from this posterior or, if that is not enough, a sharper one.
Estimate sharply(const Posterior& posterior, const Expr& target,
                 const std::function<Estimate(const Posterior&)>& ask);

Estimate posterior_mode(const Posterior& posterior, const Expr& target);

}  // namespace bayes
