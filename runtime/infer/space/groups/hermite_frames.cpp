#include "runtime/infer/space/groups/hermite_frames.h"

#include <algorithm>
#include <cmath>

#include "stdlib/expr/kernels/wide.h"
#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

using enum HermiteFrames::Field;

/// A cell's next value. The flags are 0 or 1, so that the choice runs on vectors.
[[gnu::always_inline]] inline double choose(double is_live, double has_risen, double moves, double unchanged,
                                            double retreated, double narrowed, double moved) {
  const double live = has_risen != 0 ? (moves != 0 ? moved : narrowed) : retreated;
  return is_live != 0 ? live : unchanged;
}

/// One step for each cell. A cell goes back after a step downhill, and narrows if its stencil
/// leaves the support.
template <bool kHasTwo>
[[gnu::always_inline]] inline void improve_cells(double* __restrict fields, std::size_t cells,
                                                 const double* __restrict values) {
  constexpr double kArea = kStencilStep * kStencilStep;
  constexpr double kLeast = 1.0 / 25;
#pragma omp simd
  for (std::size_t i = 0; i < cells; ++i) {
    double* const own = fields + i;
    const double* const at = values + i;
    const double height = at[0];
    const double a = (2 * height - at[cells] - at[2 * cells]) / kArea;
    const double slope = (at[cells] - at[2 * cells]) / (2 * kStencilStep);
    double b = 0;
    double c = 1;
    double second_slope = 0;
    if constexpr (kHasTwo) {
      c = (2 * height - at[3 * cells] - at[4 * cells]) / kArea;
      c = c < kLeast ? kLeast : c;
      b = ((2 * height - at[5 * cells] - at[6 * cells]) / kArea - a - c) / 2;
      second_slope = (at[3 * cells] - at[4 * cells]) / (2 * kStencilStep);
    }
    // The lower factor of the inverse of the curvature, and the step in the coordinates that it defines.
    const double curvature = a - b * b / c;
    const double first = 1 / std::sqrt(curvature < kLeast ? kLeast : curvature);
    const double mixed = -b / c * first;
    const double second = 1 / std::sqrt(c);
    // Where the curvature is slight, a full step would overshoot by far.
    const double reach = curvature < 0.25 ? 3 : kInf;
    const double full_step = first * slope + mixed * second_slope;
    const double step = std::abs(full_step) < reach ? full_step : std::copysign(reach, full_step);
    const double second_step = second * second_slope;
    const double distance = std::abs(step) + std::abs(second_step);
    const double change = std::abs(first - 1) + std::abs(mixed) + std::abs(second - 1);

    const double best = own[kHeight * cells];
    const double is_live = 1 - own[kIsSettled * cells];
    const double has_risen = height - best > -0.1 - 1e-12 * std::abs(best) ? is_live : 0;
    const double moves = std::abs(a + b + c) < kInf ? 1 : 0;
    const double old_first = own[kFirst * cells];
    const double centre = own[kCentre * cells];
    const double before = own[kPrevious * cells];
    own[kFirst * cells] =
        choose(is_live, has_risen, moves, old_first, old_first, 0.1 * old_first, old_first * first);
    own[kCentre * cells] = choose(is_live, has_risen, moves, centre, before + (centre - before) / 4, centre,
                                  centre + old_first * first * step);
    own[kPrevious * cells] = has_risen != 0 ? centre : before;
    if constexpr (kHasTwo) {
      const double old_mixed = own[kMixed * cells];
      const double old_second = own[kSecond * cells];
      const double new_mixed = old_mixed * first + old_second * mixed;
      const double other = own[kSecondCentre * cells];
      const double earlier = own[kSecondPrevious * cells];
      own[kMixed * cells] =
          choose(is_live, has_risen, moves, old_mixed, old_mixed, 0.1 * old_mixed, new_mixed);
      own[kSecond * cells] =
          choose(is_live, has_risen, moves, old_second, old_second, 0.1 * old_second, old_second * second);
      own[kSecondCentre * cells] =
          choose(is_live, has_risen, moves, other, earlier + (other - earlier) / 4, other,
                 other + new_mixed * step + old_second * second * second_step);
      own[kSecondPrevious * cells] = has_risen != 0 ? other : earlier;
    }
    const double is_close = (distance < 0.7 ? 1.0 : 0.0) * (change < 0.4 ? 1.0 : 0.0);
    own[kIsSettled * cells] = choose(is_live, has_risen, moves, 1, best == -kInf ? 1 : 0, 0, is_close);
    own[kHeight * cells] = has_risen != 0 ? height : best;
  }
}

BAYES_WIDE void improve_all(double* fields, std::size_t cells, const double* values, bool has_two) {
  if (has_two)
    improve_cells<true>(fields, cells, values);
  else
    improve_cells<false>(fields, cells, values);
}

BAYES_WIDE void place_all(const double* fields, std::size_t cells, Offset offset, bool has_two,
                          double* __restrict out) {
  const auto at = [=](int which, std::size_t i) { return fields[which * cells + i]; };
  for (std::size_t i = 0; i < cells; ++i) out[i] = at(kCentre, i) + offset[0] * at(kFirst, i);
  for (std::size_t i = 0; i < (has_two ? cells : 0); ++i)
    out[cells + i] = at(kSecondCentre, i) + offset[0] * at(kMixed, i) + offset[1] * at(kSecond, i);
}

BAYES_WIDE void mark_balanced(const double* firsts, const double* seconds, std::span<const double> masses,
                              double* marks) {
#pragma omp simd
  for (std::size_t i = 0; i < masses.size(); ++i) {
    const double mean = firsts[i] / masses[i];
    const double misfit = std::abs(mean) + std::abs(seconds[i] / masses[i] - mean * mean - 1);
    marks[i] = misfit < 0.7 ? 1 : marks[i];
  }
}

BAYES_WIDE void follow_prior(GroupStart start, std::span<const double> centres, const double* widths,
                             double* frame_centres, double* frame_widths) {
  // In the units of the start, where the prior's precision is 1.
  const double precision = std::max(1 / (start.frame.factor[0] * start.frame.factor[0]), 1.01);
  const double unit = 1 / start.prior.width;
#pragma omp simd
  for (std::size_t i = 0; i < centres.size(); ++i) {
    const double growth = widths[i] * unit;
    const double shift = (centres[i] - start.prior.centre) * unit;
    const double variance = 1 / (1 + (precision - 1) * growth * growth);
    frame_centres[i] = variance * growth * (start.frame.centre[0] * precision - (precision - 1) * shift);
    frame_widths[i] *= std::sqrt(precision * variance);
  }
}

bool are_all_set(const double* marks, std::size_t count) {
  return std::find(marks, marks + count, 0.0) == marks + count;
}

}  // namespace

HermiteFrames::HermiteFrames(std::span<const GroupStart> starts, std::size_t count, std::size_t effects)
    : count_(count), cells_(starts.size() * count), effects_(effects), fields_(kFields * cells_) {
  for (std::size_t g = 0; g < starts.size(); ++g) {
    const HermiteFrame& frame = starts[g].frame;
    for (int j = 0; j < 2; ++j)
      std::fill_n(&fields_[(kCentre + j) * cells_ + g * count], count, frame.centre[j]);
    for (int j = 0; j < 3; ++j)
      std::fill_n(&fields_[(kFirst + j) * cells_ + g * count], count, frame.factor[j]);
  }
  std::fill_n(field(kHeight), cells_, -kInf);
}

void HermiteFrames::follow_priors(std::span<const GroupStart> starts, std::span<const double> centres,
                                  std::span<const double> widths) {
  for (std::size_t g = 0, first = 0; g < starts.size(); ++g, first += count_) {
    follow_prior(starts[g], centres.subspan(first % centres.size(), count_), &widths[first % widths.size()],
                 field(kCentre) + first, field(kFirst) + first);
  }
}

HermiteFrame HermiteFrames::at(std::size_t cell) const {
  return {{field(kCentre)[cell], field(kSecondCentre)[cell]},
          {field(kFirst)[cell], field(kMixed)[cell], field(kSecond)[cell]}};
}

void HermiteFrames::place(Offset offset, double* out) const {
  place_all(fields_.data(), cells_, offset, effects_ == 2, out);
}

void HermiteFrames::scale_masses(std::span<double> masses) const {
#pragma omp simd
  for (std::size_t cell = 0; cell < cells_; ++cell)
    masses[cell] *= field(kFirst)[cell] * field(kSecond)[cell];
}

bool HermiteFrames::improve(const double* values) {
  improve_all(fields_.data(), cells_, values, effects_ == 2);
  return are_all_set(field(kIsSettled), cells_);
}

void HermiteFrames::accept_balanced(std::span<const double> firsts, std::span<const double> seconds,
                                    std::span<const double> masses) {
  mark_balanced(firsts.data(), seconds.data(), masses, field(kIsSettled));
}

std::vector<bool> HermiteFrames::unsettled_points() const {
  std::vector<double> marks(count_, 1.0);
  for (std::size_t first = 0; first < cells_; first += count_) {
    for (std::size_t i = 0; i < count_; ++i) marks[i] *= field(kIsSettled)[first + i];
  }
  std::vector<bool> points(count_);
  for (std::size_t i = 0; i < count_; ++i) points[i] = marks[i] == 0;
  return points;
}

void HermiteFrames::give_up() {
  for (std::size_t cell = 0; cell < cells_; ++cell) {
    if (field(kIsSettled)[cell] == 0) field(kCentre)[cell] = kNaN;
  }
}

}  // namespace bayes
