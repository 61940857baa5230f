#pragma once

// The results of a repeated-data statement, as a table or a figure.

#include "runtime/repeat/kinds.h"
#include "runtime/session/points.h"

namespace bayes::session {

/// The averages for one target: [point][column].
struct Curve {
  std::string name;
  std::vector<std::vector<Estimate>> points;
};

struct Outcome {
  std::vector<Curve> curves;
  double level = 0;
  std::vector<std::string> notes;
};

Report table_of(const RepeatedKind& kind, std::string title, const Points& points, const Outcome& outcome,
                std::optional<double> tolerance);

/// Draws the first column along the first setting that varies.
Figure figure_of(const RepeatedKind& kind, std::string title, const Points& points, const Outcome& outcome);

}  // namespace bayes::session
