#pragma once

// The cells of a report, as people and as programs read them.

#include <string>
#include <vector>

#include "bayes/report.h"

namespace bayes::render {

/// The shortest text that reads back as the same double, or "inf", "-inf" or "undefined".
std::string exact_text(double value);
std::string shown_text(const Cell& cell, int digits);
bool holds_numbers(const Report& report, std::size_t column);
std::string heading_of(const Report& report);
/// The report's own notes, and any about how its numbers are shown.
std::vector<std::string> notes_of(const Report& report, int digits);

}  // namespace bayes::render
