#include "stdlib/expr/concavity.h"

#include <doctest/doctest.h>

namespace bayes::test {

TEST_CASE("concavity is proved for regressions, and never for what can have two peaks") {
  const Expr a = Expr::variable(0, Bounds::open(-kInf, kInf));
  const Expr b = Expr::variable(1, Bounds::open(-kInf, kInf));
  const Expr signs = Expr::column({-1, 2, 0.5});
  const Expr counts = Expr::column({3, 0, 1});
  const Expr line = a + b * signs;
  CHECK(is_concave(sum(counts * line - 4.0 * softplus(line), 3) - square(a / 10.0) - abs(b)));
  CHECK(is_concave(sum(counts * (line - exp(line)), 3)));
  CHECK_FALSE(is_concave(sum(signs * softplus(line), 3)));
  CHECK_FALSE(is_concave(-square(a * b - 1.0)));
  CHECK_FALSE(is_concave(-square(square(a) - 1.0)));
  CHECK_FALSE(is_concave(-sum(log1p(square(line)), 3)));
  CHECK_FALSE(is_concave(log_add_exp(-square(a - 3.0), -square(a + 3.0))));
  CHECK_FALSE(is_concave(-exp(-square(a))));
}

}  // namespace bayes::test
