#pragma once

#include <memory>

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// A distribution at fixed arguments, as functions of numbers.
class Law {
 public:
  virtual ~Law() = default;
  [[nodiscard]] virtual LogTails log_tails(double x) const = 0;
  /// A rough quantile, from which the solver starts, or NaN.
  [[nodiscard]] virtual double guess_quantile(double /*p*/) const { return kNaN; }
};

/// The formulas of one kind of distribution. Each member implements its namesake in Distribution.
/// A family is a stateless object that outlives every Distribution.
class Family {
 public:
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual bool discrete(const Distribution& d) const = 0;
  [[nodiscard]] virtual Support support(const Distribution& d) const = 0;
  [[nodiscard]] virtual Expr log_pdf(const Distribution& d, const Expr& x) const = 0;
  [[nodiscard]] virtual Expr log_cdf(const Distribution& d, const Expr& x) const = 0;
  [[nodiscard]] virtual Expr log_sf(const Distribution& d, const Expr& x) const = 0;

  /// False for one that only inference builds, whose name would mean nothing to a user.
  [[nodiscard]] virtual bool can_be_written() const { return true; }
  [[nodiscard]] virtual bool has_atoms(const Distribution& d) const { return discrete(d); }
  /// The default spans the bounds of support(), over whole numbers if the family is discrete.
  [[nodiscard]] virtual Bounds bounds(const Distribution& d) const;
  [[nodiscard]] virtual std::vector<Requirement> requirements(const Distribution& /*d*/) const { return {}; }
  /// The default subtracts the tails on whichever side they are smaller.
  [[nodiscard]] virtual Expr log_between(const Distribution& d, const Expr& lower, const Expr& upper) const;
  /// The default inverts law() for each row.
  [[nodiscard]] virtual Expr quantile(const Distribution& d, const Expr& p) const;
  [[nodiscard]] virtual std::optional<Expr> mean(const Distribution& /*d*/) const { return {}; }
  [[nodiscard]] virtual std::optional<Expr> variance(const Distribution& /*d*/) const { return {}; }
  /// Where the density is highest, if it strictly rises to that point and falls after it; else nothing or
  /// NaN.
  [[nodiscard]] virtual std::optional<Expr> peak(const Distribution& /*d*/) const { return {}; }
  /// Whether its tail on that side, -1 or 1, is at least as heavy as that of its one part.
  [[nodiscard]] virtual bool keeps_tail(const Distribution& /*d*/, double /*side*/) const { return false; }
  /// The places of the atoms, unless they are a run of whole numbers.
  [[nodiscard]] virtual std::vector<Expr> points(const Distribution& /*d*/) const { return {}; }
  [[nodiscard]] virtual std::size_t joint_size(const Distribution& /*d*/) const { return 0; }
  [[nodiscard]] virtual Expr joint_log_pdf(const Distribution& d, std::span<const Expr> x) const;
  /// The default is the name alone.
  [[nodiscard]] virtual std::string describe(const Distribution& d) const;
  /// The arguments are constants of size 1. The default folds log_cdf() and log_sf().
  [[nodiscard]] virtual std::unique_ptr<Law> law(const Distribution& d) const;

 protected:
  constexpr Family() = default;
  ~Family() = default;
};

}  // namespace bayes
