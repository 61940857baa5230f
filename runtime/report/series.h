#pragma once

// Turning a marginal, or data, into the series of a figure.

#include "bayes/figure.h"
#include "runtime/marginal/marginal.h"
#include "runtime/report/request.h"

namespace bayes {

using PlotRange = Figure::Interval;

/// The range worth drawing: nearly all of the mass, without following a heavy tail far out.
PlotRange window_of(const Marginal& marginal);
PlotRange spanning(const PlotRange& a, const PlotRange& b);

/// A curve for a density, bars for a discrete quantity, or a curve and points for one with both.
/// The first series takes the label, the role and the shading of `style`.
std::vector<Figure::Series> series_of(const Marginal& marginal, const PlotRange& window,
                                      Figure::Series style);

/// Relative frequencies of discrete values, or else a histogram on the scale of a density.
Figure::Series data_series(std::vector<double> values, bool discrete);

/// For a target whose values are words: moves the bars to 1, 2, ... and names those places.
void name_categories(Figure& figure, const Target& target);

}  // namespace bayes
