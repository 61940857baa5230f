#pragma once

// Trapezoid rules for many small integrals over the real line at once. A rule's nodes are even in
// asinh((x - a) / s) + asinh((x - b) / r), so they crowd around two features and still reach far tails.

#include <span>
#include <vector>

namespace bayes {

struct Feature {
  double centre;
  double width;
};

/// Where one rule lies. The anchor stays, and the rover goes to whatever else needs nodes.
struct SinhFrame {
  Feature anchor;
  Feature rover;
  double lower;
  double upper;
  /// Whether a peak could still lie beyond the ends, however small the terms are there.
  bool is_open = true;
};

/// Each integral is a cell. Node k of a cell is at k * cells + cell.
class SinhRules {
 public:
  /// The number of nodes is a multiple of 4.
  SinhRules(std::vector<SinhFrame> frames, std::size_t nodes);

  [[nodiscard]] std::span<const double> places() const { return places_; }
  /// Takes the log integrand at the places. If that has a heavy-tailed spike at the anchor, it also takes the
  /// concave rest, whose peak could otherwise hide between far nodes.
  void weigh(std::vector<double> log_values, std::vector<double> rests);
  /// Each term over the exponential of its cell's height.
  [[nodiscard]] std::span<const double> terms() const { return terms_; }
  [[nodiscard]] std::span<const double> heights() const { return heights_; }
  [[nodiscard]] std::span<const double> totals() const { return totals_; }
  /// Multiplies the terms, so that what follows is about a moment's integrand.
  void emphasise(std::span<const double> factors);

  /// Relative to the total.
  [[nodiscard]] double error(std::size_t cell) const;
  /// A frame for the next rule, which leaves out terms below `negligible` of the total.
  [[nodiscard]] SinhFrame improved(std::size_t cell, double negligible) const;

 private:
  class Cell;

  std::vector<SinhFrame> frames_;
  std::size_t cells_;
  std::size_t nodes_;
  /// Each cell's first node and step, before the map.
  std::vector<double> starts_;
  std::vector<double> steps_;
  std::vector<double> places_;
  std::vector<double> widths_;
  std::vector<double> log_values_;
  std::vector<double> rests_;
  std::vector<double> heights_;
  std::vector<double> terms_;
  /// The totals of every fourth term.
  std::vector<double> quarters_;
  std::vector<double> totals_;
};

}  // namespace bayes
