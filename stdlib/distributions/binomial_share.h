#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// How many of a random count pass a trial, each with the same chance. Nothing if that has no closed form.
std::optional<Distribution> passing(const Distribution& count, const Expr& chance);

/// How many fail, given how many passed. The count is one for which passing() has an answer.
Distribution failing(const Distribution& count, const Expr& chance, const Expr& passed);

}  // namespace bayes
