#pragma once

#include "runtime/infer/answer/product.h"
#include "runtime/infer/plan/scene.h"
#include "stdlib/expr/solve.h"

namespace bayes {

/// The window to which the product's conditions keep a link, if it appears nowhere else. They are taken out.
std::optional<Window> take_window(Product& product, const Link& link);

/// Given its parents.
Expr log_chance_of(const Link& link, const Window& window);

/// Integrates out at one stroke every childless link that the target only bounds, without regard to the
/// others, as "all of 500 new units survive" does. False if there are not many.
bool take_many_tails(Scene& scene);

}  // namespace bayes
