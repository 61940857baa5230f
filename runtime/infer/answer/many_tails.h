#pragma once

#include "runtime/infer/plan/scene.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/solve.h"

namespace bayes {

/// The log of the chance, given its parents, that a link meets those of the product's conditions that use it,
/// if it appears nowhere else. They are taken out.
std::optional<Expr> take_log_chance(Product& product, const Link& link);

/// Integrates out at one stroke every childless link that the target only bounds, without regard to the
/// others, as "all of 500 new units survive" does. False if there are not many.
bool take_many_tails(Scene& scene);

}  // namespace bayes
