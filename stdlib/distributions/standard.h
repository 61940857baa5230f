#pragma once

// Tails and quantiles that have no elementary formula, as calls in the expression graph.

#include <array>

#include "stdlib/distributions/distribution.h"

namespace bayes {

using Shapes = std::span<const double>;

/// A distribution with no location or scale, known numerically. It lives as long as the program.
class Standard {
 public:
  struct Numerics {
    Bounds support;
    /// At any real z; a whole one if the support is.
    LogTails (*tails)(Shapes, double z) = nullptr;
    /// A rough quantile. May be null.
    double (*guess)(Shapes, double p) = nullptr;
    /// The guess is right to a few units in the last place.
    bool guess_is_exact = false;
    /// For a symmetric distribution without shapes, the log cdf of many values in place. May be null.
    void (*log_cdf_in_place)(std::span<double> z) = nullptr;
    /// For the same, its inverse as a formula. May be null.
    Expr (*inverse_log_cdf)(const Expr& log_chance) = nullptr;
    /// If the cdf starts as a factor times z to the first shape, the log of that factor. May be null.
    Expr (*log_factor_at_zero)(std::span<const Expr> shapes) = nullptr;
    /// For a share with two shapes, the distribution of its log odds. May be null.
    const Standard& (*of_log_odds)() = nullptr;
  };

  explicit Standard(const Numerics& numerics);

  [[nodiscard]] Expr log_cdf(std::vector<Expr> shapes, const Expr& z) const;
  [[nodiscard]] Expr log_sf(std::vector<Expr> shapes, const Expr& z) const;
  [[nodiscard]] Expr log_between(std::vector<Expr> shapes, const Expr& lower, const Expr& upper) const;
  [[nodiscard]] Expr quantile(std::vector<Expr> shapes, const Expr& p) const;

 private:
  [[nodiscard]] Expr log_tail(std::vector<Expr> shapes, const Expr& z, bool is_upper) const;
  [[nodiscard]] bool needs_log_odds(std::span<const Expr> shapes, const Expr& z) const;

  const Numerics& numerics_;
  std::shared_ptr<const Function> quantile_, cdf_, sf_, between_;
};

/// The one Standard for these numerics, made on first use.
template <const Standard::Numerics& kNumerics>
const Standard& standard() {
  static const Standard law(kNumerics);
  return law;
}

/// X = location + scale * Z, or the exponential of that.
struct Standardised {
  const Standard& law;
  std::vector<Expr> shapes = {};
  Expr scale = 1.0;
  Expr location = 0.0;
  bool exponentiated = false;

  [[nodiscard]] Expr to_standard(const Expr& x) const;
  [[nodiscard]] Expr from_standard(const Expr& z) const;
};

inline constexpr Bounds kRealLine{-kInf, kInf, true, true};
inline constexpr Bounds kHalfLine{0, kInf, true, true};
inline constexpr Bounds kCounts{0, kInf, false, true, true};

/// Those that serve more than one family. Each is defined with the family of its name.
extern const Standard::Numerics kStandardNormal;
extern const Standard::Numerics kStandardGamma;
extern const Standard::Numerics kStandardBeta;
extern const Standard::Numerics kStandardStudent;
extern const Standard::Numerics kStandardHalfStudent;

/// The tails at k of a distribution on first..last, from ratio(i) = P(i + 1) / P(i). Nothing if the sum is
/// long or overflows.
std::optional<LogTails> summed_tails(double first, double last, double k,
                                     const std::function<double(double)>& ratio);

}  // namespace bayes
