#pragma once

// Adaptive integration along one axis. Panels spread outwards from every summit that the survey found,
// growing geometrically, until what lies beyond is negligible; those whose series have not converged are
// split.

#include "runtime/quadrature/panel.h"
#include "runtime/quadrature/survey.h"

namespace bayes {

struct LineJob {
  std::vector<double> seeds;
  /// Kinks and jumps, in increasing order.
  std::vector<double> breaks = {};
  /// Relative.
  double tolerance = 1e-10;
  /// The log of an absolute error that is too small to matter.
  double log_negligible = -kInf;
  std::size_t most_splits = 2000;
  /// A range of whole numbers up to this long is summed in full.
  double longest_full_range = 20'000;
  std::size_t most_terms = 20'000'000;
  /// If not, a slowly falling tail soon becomes an integral.
  bool needs_terms = true;
  /// A sum's kinks and jumps, which it needs only then.
  std::function<std::vector<double>()> find_steps = [] { return std::vector<double>(); };
  /// In a sum, the terms in this range are all taken, whatever their neighbours are.
  double dense_lower = kInf;
  double dense_upper = -kInf;
  /// Shifts the panels' edges, to get a second opinion.
  double stretch = 1;
  /// A panel is not split for less than this multiple of the error that its values brought.
  double roughness = 4;
};

/// The error given to the log integral of a peak that doubles cannot resolve.
inline constexpr double kUnresolvedError = 20;

/// A function of one variable and its integral.
struct Profile {
  /// The error is that of the logarithm. +inf if the integral diverges.
  Estimate log_integral = {-kInf};
  /// In increasing order, with gaps where the function is negligible.
  std::vector<Panel> panels;
  /// For a sum, the terms instead.
  std::vector<Sample> terms;
  std::vector<Summit> summits;
  /// The share of the integral that may lie in the gaps.
  double omitted = 0;
  /// An inner integral was infinite at some point, which was left out.
  bool diverges_inside = false;
};

Profile integrate_line(const LineFunction& f, const LineJob& job);

/// The sum over the whole numbers in [lower, upper].
Profile sum_line(const LineFunction& f, const LineJob& job, double lower, double upper);

}  // namespace bayes
