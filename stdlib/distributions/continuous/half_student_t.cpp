#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/incomplete.h"

namespace bayes {
namespace {

struct HalfStudentT {
  Expr df, scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const { return log(Expr(2.0)) + make("StudentT", {df, 0.0, scale}).log_pdf(x); }
  Expr mean() const { return select(less(1.0, df), scale * unit_mean(), kInf); }
  Expr variance() const {
    return select(less(2.0, df), square(scale) * (df / (df - 2) - square(unit_mean())), kInf);
  }
  static Expr peak() { return 0.0; }
  Standardised standardised() const { return {standard<kStandardHalfStudent>(), {df}, scale}; }

  Expr unit_mean() const { return sqrt(df / pi()) * exp(-log_rising((df - 1) / 2, 0.5)); }
};

/// t^2 / (df + t^2) is Beta(1/2, df / 2).
LogTails half_student_tails(Shapes shapes, double t) {
  if (t <= 0) return LogTails::below_support();
  const double ratio = t / std::sqrt(shapes[0]);
  return beta_tails_at_logit(0.5, shapes[0] / 2, 2 * std::log(ratio));
}

}  // namespace

constinit const Standard::Numerics kStandardHalfStudent{
    .support = kHalfLine, .tails = half_student_tails, .guess = [](Shapes s, double p) {
      return kStandardStudent.guess(s, 0.5 + 0.5 * p);
    }};

extern constinit const ScalarFamily kHalfStudentT(
    formulas_of<HalfStudentT>(), {Domain::Positive, Domain::Positive},
    {.name = "HalfStudentT",
     .group = "continuous",
     .parameters = "df, scale",
     .summary = "The size of a Student t variable: a prior for a scale, with a heavy tail.",
     .formula = "2 (1 + (x / scale)^2 / df)^(-(df + 1) / 2) / (scale sqrt(df) B(df / 2, 1 / 2)) for x >= 0",
     .example = "sigma ~ HalfStudentT(3, 2.5)"});

}  // namespace bayes
