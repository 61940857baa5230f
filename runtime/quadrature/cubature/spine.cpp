#include "runtime/quadrature/cubature/spine.h"

#include <numeric>

#include "runtime/quadrature/cubature/cubic.h"
#include "runtime/quadrature/nodes.h"
#include "stdlib/expr/kernels/kernels.h"

namespace bayes {
namespace {

constexpr std::size_t kMostAxes = 24;
constexpr std::size_t kCells = 96;
constexpr double kCellWidth = 0.125;

double score_of_edge(std::size_t edge) { return kCellWidth * (static_cast<double>(edge) - kCells / 2.0); }

/// The cell of a score, and how far through it that lies. The end cells go on for ever.
std::pair<std::size_t, double> cell_of(double score) {
  const double position = score / kCellWidth + kCells / 2.0;
  const auto cell = static_cast<std::size_t>(std::clamp(position, 0.0, kCells - 1.0));
  return {cell, position - static_cast<double>(cell)};
}

/// The driver's quantile at the score of each edge.
std::vector<double> quantiles_of(std::span<const CrossSection> sections, std::span<const double> knots) {
  constexpr int kParts = 16;
  std::vector<double> places;
  std::vector<double> log_masses;
  for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
    const double width = (knots[k + 1] - knots[k]) / kParts;
    const double ceiling = std::max(sections[k].log_mass, sections[k + 1].log_mass) + 0.5;
    for (int part = 0; part < kParts; ++part) {
      const double middle = places.emplace_back(knots[k] + width * (part + 0.5));
      const double height = Cubic(knots, middle).of([&](std::size_t i) { return sections[i].log_mass; });
      log_masses.push_back(std::min(height, ceiling) + std::log(width));
    }
  }
  const std::vector<double> scores = normal_scores(weights_from(std::move(log_masses)));
  std::vector<double> quantiles;
  for (std::size_t edge = 0; edge <= kCells; ++edge) {
    const double score = score_of_edge(edge);
    const auto after = std::upper_bound(scores.begin() + 1, scores.end() - 1, score) - scores.begin();
    // The scores run away at the very ends, where the mass stops, so the line there starts further in.
    const std::size_t low = score > scores.back() ? places.size() - kParts : after - 1;
    const std::size_t high = score < scores.front() ? kParts : after;
    quantiles.push_back(
        std::lerp(places[low], places[high], (score - scores[low]) / (scores[high] - scores[low])));
  }
  return quantiles;
}

}  // namespace

std::optional<Spine> Spine::fit(const BatchFunction& f, std::span<const Peak> peaks) {
  const auto driver = peaks[0].point.size() <= kMostAxes ? find_driver(f, peaks) : std::nullopt;
  if (!driver) return std::nullopt;
  const std::vector<CrossSection> sections = sections_along(f, peaks, *driver);
  if (sections.empty()) return std::nullopt;
  Spine spine(*driver, sections);
  const auto fails_to_rise = [](const CrossSection& a, const CrossSection& b) {
    return !(a.place < b.place);
  };
  if (std::ranges::adjacent_find(spine.table_, fails_to_rise) != spine.table_.end()) return std::nullopt;
  return spine;
}

Spine::Spine(std::size_t driver, std::span<const CrossSection> sections) : driver_(driver) {
  const std::size_t m = sections[0].centre.size();
  std::vector<double> knots;
  for (const CrossSection& section : sections) knots.push_back(section.place);
  for (const double place : quantiles_of(sections, knots)) {
    const Cubic cubic(knots, std::clamp(place, knots.front(), knots.back()));
    CrossSection& own = table_.emplace_back(CrossSection{place, std::vector<double>(m), Matrix(m * m)});
    for (std::size_t j = 0; j < m; ++j) {
      own.centre[j] = cubic.of([&](std::size_t i) { return sections[i].centre[j]; });
      for (std::size_t k = j * m; k < j * m + j; ++k)
        own.factor[k] = cubic.of([&](std::size_t i) { return sections[i].factor[k]; });
      own.factor[j * m + j] =
          std::exp(cubic.of([&](std::size_t i) { return std::log(sections[i].factor[j * m + j]); }));
    }
  }
}

double Spine::place_at(double score) const {
  const auto [cell, part] = cell_of(score);
  return table_[cell].place + part * (table_[cell + 1].place - table_[cell].place);
}

CrossSection Spine::at(double score) const {
  const auto [cell, part] = cell_of(score);
  const auto blend = [share = std::clamp(part, 0.0, 1.0)](double a, double b) { return a + share * (b - a); };
  CrossSection section = table_[cell];
  section.place = place_at(score);
  std::ranges::transform(section.centre, table_[cell + 1].centre, section.centre.begin(), blend);
  std::ranges::transform(section.factor, table_[cell + 1].factor, section.factor.begin(), blend);
  return section;
}

std::vector<double> Spine::cuts() const {
  std::vector<double> all;
  for (std::size_t cell = 0; cell < kCells; ++cell) {
    const int parts = 1 + static_cast<int>(std::min(2 * table_[cell].change_to(table_[cell + 1]), 30.0));
    for (int part = 0; part < parts; ++part) all.push_back(score_of_edge(cell) + kCellWidth * part / parts);
  }
  all.push_back(score_of_edge(kCells));
  return all;
}

void Spine::apply(std::span<double> points, std::span<double> log_densities) const {
  const std::size_t count = log_densities.size();
  const std::size_t m = points.size() / count - 1;
  // The Jacobian is measured against the middle section's, so that it cannot overflow.
  std::array<double, kMostAxes> units{};
  double log_unit = 0;
  for (std::size_t j = 0; j < m; ++j) {
    units[j] = 1 / table_[kCells / 2].factor[j * m + j];
    log_unit -= std::log(units[j]);
  }
  std::vector<double> jacobians(count);
  std::array<double, kMostAxes> offsets{};
  for (std::size_t i = 0; i < count; ++i) {
    const auto [cell, part] = cell_of(points[i]);
    const double share = std::clamp(part, 0.0, 1.0);
    const CrossSection& low = table_[cell];
    const CrossSection& high = table_[cell + 1];
    for (std::size_t j = 0; j < m; ++j) offsets[j] = points[(j + 1) * count + i];
    points[driver_ * count + i] = low.place + part * (high.place - low.place);
    double jacobian = (high.place - low.place) / kCellWidth;
    for (std::size_t j = 0; j < m; ++j) {
      double x = low.centre[j] + share * (high.centre[j] - low.centre[j]);
      double entry = 0;
      for (std::size_t k = 0; k <= j; ++k) {
        entry = low.factor[j * m + k] + share * (high.factor[j * m + k] - low.factor[j * m + k]);
        x += entry * offsets[k];
      }
      jacobian *= entry * units[j];
      points[(j < driver_ ? j : j + 1) * count + i] = x;
    }
    jacobians[i] = jacobian;
  }
  apply_in_place(Op::Log, jacobians);
  for (std::size_t i = 0; i < count; ++i) log_densities[i] -= jacobians[i] + log_unit;
}

}  // namespace bayes
