#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/gaussian.h"

namespace bayes {
namespace {

struct StudentT {
  Expr df, location, scale;

  static Support support() { return {-kInf, kInf}; }
  Expr log_pdf(const Expr& x) const {
    const Expr log_constant = log_rising(df / 2, 0.5) - 0.5 * log(df * pi());
    return log_constant - log(scale) - (df + 1) / 2 * log1p(square((x - location) / scale) / df);
  }
  Expr mean() const { return select(less(1.0, df), location, kNaN); }
  Expr variance() const {
    return select(less(2.0, df), square(scale) * df / (df - 2), select(less(1.0, df), kInf, kNaN));
  }
  Expr peak() const { return location; }
  Standardised standardised() const { return {standard<kStandardStudent>(), {df}, scale, location}; }
};

LogTails student_tails(Shapes shapes, double t) {
  return symmetric_tails(kStandardHalfStudent.tails(shapes, std::abs(t)).upper, t);
}

/// Inverts z^2 = (df - 1/2) log(1 + t^2 / df).
double guess_student(Shapes shapes, double p) {
  const double df = shapes[0];
  const double z = normal_quantile(p);
  return std::copysign(std::sqrt(df * std::expm1(z * z / std::max(df - 0.5, df / 2))), z);
}

}  // namespace

constinit const Standard::Numerics kStandardStudent{
    .support = kRealLine, .tails = student_tails, .guess = guess_student};

extern constinit const ScalarFamily kStudentT(
    formulas_of<StudentT>(), {Domain::Positive, Domain::Real, Domain::Positive},
    {.name = "StudentT",
     .group = "continuous",
     .parameters = "df, location, scale",
     .summary = "A bell with heavy tails, for data with outliers. It nears the normal as df grows.",
     .formula = "(1 + ((x - location) / scale)^2 / df)^(-(df + 1) / 2) / (scale sqrt(df) B(df / 2, 1 / 2))",
     .example = "y ~ StudentT(4, 0, 1)"});

}  // namespace bayes
