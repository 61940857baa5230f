#pragma once

#include "stdlib/distributions/arguments.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"

namespace bayes {

/// The distribution of a whole vector, which has no density or cdf of one number.
class VectorFamily : public Family {
 public:
  [[nodiscard]] Expr log_pdf(const Distribution& /*d*/, const Expr& /*x*/) const override { refuse(); }
  [[nodiscard]] Expr log_cdf(const Distribution& /*d*/, const Expr& /*x*/) const override { refuse(); }
  [[nodiscard]] Expr log_sf(const Distribution& /*d*/, const Expr& /*x*/) const override { refuse(); }

 protected:
  ~VectorFamily() = default;

  /// Shares that were typed or saved are rounded.
  static Expr sums_to_one(const Expr& total) { return less(abs(total - 1), 1e-6); }

 private:
  [[noreturn]] void refuse() const {
    throw Refusal(std::string(name()) + " is the distribution of a whole vector, not of one number",
                  "declare a variable with it, and ask about an element, as in x[1]");
  }
};

}  // namespace bayes
