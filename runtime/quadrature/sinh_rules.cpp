#include "runtime/quadrature/sinh_rules.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"
#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

/// The most that one pass moves an end outwards, before the map.
constexpr double kLongestExtension = 12;

[[gnu::always_inline]] inline double squared(double x) { return x * x; }

/// The square of the spacing that a feature asks for at x, per unit of the step.
[[gnu::always_inline]] inline double coarseness(const Feature& feature, double x) {
  return squared(feature.width) + squared(x - feature.centre);
}

/// The exponential of the map, which needs one logarithm less than the map itself.
double growth_at(const SinhFrame& frame, double x) {
  const auto factor = [x](const Feature& feature) {
    const double u = (x - feature.centre) / feature.width;
    const double size = std::abs(u) + std::sqrt(1 + u * u);
    return u < 0 ? 1 / size : size;
  };
  return factor(frame.anchor) * factor(frame.rover);
}

/// The inverse of the map is a root of a quadratic.
[[gnu::always_inline]] inline double place_at(double centre, double width, double ratio, double gap,
                                              double growth) {
  const double cosh = (growth + 1 / growth) / 2;
  const double divisor = ratio * (ratio + 2 * cosh) + 1;
  return centre + width * ((growth - cosh) * std::sqrt(gap * gap + divisor) - (ratio + cosh) * gap) / divisor;
}

/// The anchor's centre and width, then its width and its distance in the rover's widths.
std::array<double, 4> shape_of(const SinhFrame& frame) {
  const auto& [centre, width] = frame.anchor;
  return {centre, width, width / frame.rover.width, (centre - frame.rover.centre) / frame.rover.width};
}

/// `places` comes with the exponential of each node.
BAYES_WIDE void map_nodes(std::span<const SinhFrame> frames, const double* steps, std::span<double> places,
                          double* widths) {
  const std::size_t cells = frames.size();
  std::vector<double> fields(6 * cells);
  for (std::size_t i = 0; i < cells; ++i) {
    const std::array<double, 4> shape = shape_of(frames[i]);
    for (std::size_t j = 0; j < shape.size(); ++j) fields[j * cells + i] = shape[j];
    fields[4 * cells + i] = frames[i].rover.centre;
    fields[5 * cells + i] = frames[i].rover.width;
  }
  const double* const at = fields.data();
  for (std::size_t row = 0; row < places.size(); row += cells) {
    double* const own = &places[row];
#pragma omp simd
    for (std::size_t i = 0; i < cells; ++i) {
      const double x = place_at(at[i], at[cells + i], at[2 * cells + i], at[3 * cells + i], own[i]);
      const double first = std::sqrt(squared(at[cells + i]) + squared(x - at[i]));
      const double second = std::sqrt(squared(at[5 * cells + i]) + squared(x - at[4 * cells + i]));
      own[i] = x;
      widths[row + i] = steps[i] * first * second / (first + second);
    }
  }
}

BAYES_WIDE void level(std::span<const double> log_values, std::span<double> heights, double* levelled) {
  for (std::size_t row = 0; row < log_values.size(); row += heights.size()) {
#pragma omp simd
    for (std::size_t i = 0; i < heights.size(); ++i)
      heights[i] = log_values[row + i] > heights[i] ? log_values[row + i] : heights[i];
  }
  for (std::size_t row = 0; row < log_values.size(); row += heights.size()) {
#pragma omp simd
    for (std::size_t i = 0; i < heights.size(); ++i) {
      const double fall = log_values[row + i] - heights[i];
      levelled[row + i] = fall > -700 ? fall : -700;
    }
  }
}

BAYES_WIDE void multiply(std::span<double> terms, const double* factors) {
#pragma omp simd
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] *= factors[i];
}

BAYES_WIDE void fold(std::span<const double> terms, std::span<double> sums) {
  for (std::size_t row = 0; row < terms.size(); row += sums.size()) {
#pragma omp simd
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[row + i];
  }
}

}  // namespace

/// What one cell's terms say about its rule.
class SinhRules::Cell {
 public:
  Cell(const SinhRules& rules, std::size_t cell) : rules_(rules), cell_(cell), last_(rules.nodes_ - 1) {}

  [[nodiscard]] double error() const {
    const auto quarter = [&](std::size_t k) { return at(rules_.quarters_, k) / total(); };
    // How every second node differs, and every fourth, shows how fast the rule converges.
    const double halves = std::abs(quarter(0) - quarter(1) + quarter(2) - quarter(3));
    const double quarters = squared(quarter(0) - quarter(2)) + squared(quarter(1) - quarter(3));
    double error = halves * std::clamp(halves * halves / (quarters + 1e-300), 0.01, 1.0);
    // The halves can agree by chance.
    error += 16 * squared(quarters);
    for (const auto& [end, inner] : {std::pair<std::size_t, std::size_t>{0, 1}, {last_, last_ - 1}})
      error += may_rise(end, inner) ? 1 : share(end) / std::max(1 - share(end) / share(inner), 0.01);
    const auto hidden = hidden_peak();
    return error + (hidden ? hidden->share : 0);
  }

  [[nodiscard]] SinhFrame improved(double negligible) const {
    SinhFrame frame = rules_.frames_[cell_];
    std::size_t first = 0;
    std::size_t last = last_;
    while (first < last && share(first) < negligible) ++first;
    while (last > first && share(last) < negligible) --last;
    double lower = static_cast<double>(first) - reach(first, first + 1, first == 0, negligible);
    double upper = static_cast<double>(last) + reach(last, last - 1, last == last_, negligible);
    frame.is_open = may_rise(0, 1) || may_rise(last_, last_ - 1);
    if (may_rise(0, 1)) lower = -longest_reach();
    if (may_rise(last_, last_ - 1)) upper = static_cast<double>(last_) + longest_reach();
    if (const auto hidden = hidden_peak(); hidden && hidden->share > negligible) {
      lower = std::min(lower, static_cast<double>(hidden->node) - 1);
      upper = std::max(upper, static_cast<double>(hidden->node) + 1);
      frame.rover = feature_at(hidden->node, hidden->bend);
    } else if (const auto narrow = narrowest(first, last)) {
      const bool is_spare = coarseness(frame.anchor, frame.rover.centre) < 4 * squared(frame.rover.width);
      if (is_spare || narrow->width < frame.rover.width) frame.rover = *narrow;
    }
    frame.lower = place(lower);
    frame.upper = place(upper);
    return frame;
  }

 private:
  struct HiddenPeak {
    std::size_t node;
    double bend;
    /// The most that it could hold.
    double share;
  };

  [[nodiscard]] double at(const std::vector<double>& values, std::size_t k) const {
    return values[k * rules_.cells_ + cell_];
  }
  [[nodiscard]] double total() const { return rules_.totals_[cell_]; }
  [[nodiscard]] double share(std::size_t k) const { return at(rules_.terms_, k) * inverse_total_; }
  [[nodiscard]] double longest_reach() const { return kLongestExtension / rules_.steps_[cell_]; }
  [[nodiscard]] double place(double node) const {
    const auto [centre, width, ratio, gap] = shape_of(rules_.frames_[cell_]);
    return place_at(centre, width, ratio, gap, std::exp(rules_.starts_[cell_] + node * rules_.steps_[cell_]));
  }
  [[nodiscard]] double bend_of(const std::vector<double>& logs, std::size_t k) const {
    return std::abs(at(logs, k - 1) - 2 * at(logs, k) + at(logs, k + 1));
  }

  /// Twice the sd of a bell whose logarithm has this second difference. A cliff would give far too little.
  [[nodiscard]] Feature feature_at(std::size_t k, double bend) const {
    return {at(rules_.places_, k), at(rules_.widths_, k) * std::fmax(2 / std::sqrt(bend), 0.125)};
  }

  /// In nodes, how far beyond the last one that counts the terms become negligible if they keep their slope.
  [[nodiscard]] double reach(std::size_t outer, std::size_t inner, bool is_end, double negligible) const {
    const double most = is_end ? longest_reach() : 1;
    if (inner > last_ || !(share(inner) > share(outer))) return most;
    return std::min(0.2 + std::log(share(outer) / negligible) / std::log(share(inner) / share(outer)), most);
  }

  /// Whether the rest climbs ever faster towards an end, so that its peak lies beyond.
  [[nodiscard]] bool may_rise(std::size_t end, std::size_t inner) const {
    if (rules_.rests_.empty() || !rules_.frames_[cell_].is_open) return false;
    const double step = at(rules_.rests_, end) - at(rules_.rests_, inner);
    const double before = at(rules_.rests_, inner) - at(rules_.rests_, 2 * inner - end);
    return step > 1e-12 * (1 + std::abs(at(rules_.rests_, end))) && step > before;
  }

  /// A concave function can exceed its values only beside the highest, and no more than its slopes allow.
  [[nodiscard]] std::optional<HiddenPeak> hidden_peak() const {
    if (rules_.rests_.empty()) return std::nullopt;
    const std::vector<double>& rests = rules_.rests_;
    std::size_t top = 0;
    for (std::size_t k = 1; k <= last_; ++k)
      top = at(rests, top) >= at(rests, k) || std::isnan(at(rests, k)) ? top : k;
    if (top == 0 || top == last_) return std::nullopt;
    const double bend = bend_of(rests, top);
    if (bend < 3) return std::nullopt;
    const double ratio = at(rules_.widths_, top + 1) / at(rules_.widths_, top);
    const double excess = std::fmin(bend * std::max(ratio, 1 / ratio), 1e300);
    const double fall = at(rules_.log_values_, top) - rules_.heights_[cell_];
    return HiddenPeak{top, bend, std::min(1.0, std::exp(fall + excess) * at(rules_.widths_, top) / total())};
  }

  /// Of the features that are narrower than the map allows for, the one that spoils the rule most.
  [[nodiscard]] std::optional<Feature> narrowest(std::size_t first, std::size_t last) const {
    const SinhFrame& frame = rules_.frames_[cell_];
    std::optional<Feature> found;
    double worst = -kInf;
    for (std::size_t k = std::max<std::size_t>(first, 1); k <= std::min(last, last_ - 1); ++k) {
      const double x = at(rules_.places_, k);
      const double left = x - at(rules_.places_, k - 1);
      const double right = at(rules_.places_, k + 1) - x;
      const double height = at(rules_.log_values_, k);
      const double turn =
          (at(rules_.log_values_, k + 1) - height) / right - (height - at(rules_.log_values_, k - 1)) / left;
      const double bend = std::fmin(std::abs(turn) * at(rules_.widths_, k), 1e300);
      const double allowed = std::min(coarseness(frame.anchor, x), coarseness(frame.rover, x));
      if (8 * squared(at(rules_.widths_, k)) > bend * allowed) continue;
      // The log of the error that a bell with this bend leaves in every second node.
      const double harm = std::log(share(k)) - 4.9 / bend;
      if (harm > worst) std::tie(worst, found) = std::pair(harm, feature_at(k, bend));
    }
    return found;
  }

  const SinhRules& rules_;
  std::size_t cell_;
  std::size_t last_;
  double inverse_total_ = 1 / total();
};

SinhRules::SinhRules(std::vector<SinhFrame> frames, std::size_t nodes)
    : frames_(std::move(frames)),
      cells_(frames_.size()),
      nodes_(nodes),
      starts_(cells_),
      steps_(cells_),
      places_(nodes * cells_),
      widths_(nodes * cells_) {
  for (std::size_t i = 0; i < cells_; ++i) {
    starts_[i] = growth_at(frames_[i], frames_[i].lower);
    steps_[i] = growth_at(frames_[i], frames_[i].upper) / starts_[i];
  }
  apply_in_place(Op::Log, starts_);
  apply_in_place(Op::Log, steps_);
  for (double& step : steps_) step /= static_cast<double>(nodes - 1);
  for (std::size_t k = 0; k < nodes; ++k) {
    for (std::size_t i = 0; i < cells_; ++i)
      places_[k * cells_ + i] = starts_[i] + static_cast<double>(k) * steps_[i];
  }
  apply_in_place(Op::Exp, places_);
  map_nodes(frames_, steps_.data(), places_, widths_.data());
}

void SinhRules::weigh(std::vector<double> log_values, std::vector<double> rests) {
  log_values_ = std::move(log_values);
  rests_ = std::move(rests);
  heights_.assign(cells_, -kInf);
  terms_.resize(log_values_.size());
  level(log_values_, heights_, terms_.data());
  apply_in_place(Op::Exp, terms_);
  emphasise(widths_);
}

void SinhRules::emphasise(std::span<const double> factors) {
  multiply(terms_, factors.data());
  quarters_.assign(4 * cells_, 0);
  fold(terms_, quarters_);
  totals_.assign(cells_, 0);
  fold(quarters_, totals_);
}

double SinhRules::error(std::size_t cell) const {
  return heights_[cell] == -kInf ? kInf : Cell(*this, cell).error();
}

SinhFrame SinhRules::improved(std::size_t cell, double negligible) const {
  return heights_[cell] == -kInf ? frames_[cell] : Cell(*this, cell).improved(negligible);
}

}  // namespace bayes
