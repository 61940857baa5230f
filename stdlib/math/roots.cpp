// find_root interpolates (secant, then inverse quadratic) while that makes progress, and otherwise bisects.
// It bisects the list of doubles, not the real line, so any bracket closes within a few hundred steps.

#include "stdlib/math/roots.h"

#include <bit>
#include <cstdint>

#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

/// A double's position in the ordered list of all doubles.
std::int64_t rank(double x) {
  const auto bits = std::bit_cast<std::int64_t>(std::abs(x));
  return x < 0 ? -bits : bits;
}

double middle_double(double lower, double upper) {
  const std::int64_t middle = rank(lower) / 2 + rank(upper) / 2 + (rank(lower) % 2 + rank(upper) % 2) / 2;
  return middle < 0 ? -std::bit_cast<double>(-middle) : std::bit_cast<double>(middle);
}

struct Point {
  double x;
  double f;
};

/// The zero of the inverse interpolant through the points, newest first.
double interpolate(Point a, Point b, Point c) {
  const double slope = (a.x - b.x) / (a.f - b.f);
  const double bend = (slope - (b.x - c.x) / (b.f - c.f)) / (a.f - c.f);
  return a.x - a.f * (std::isfinite(bend) ? slope - bend * b.f : slope);
}

}  // namespace

double Bracket::root() const {
  const bool from_lower = std::abs(f_lower) <= std::abs(f_upper);
  const double nearer = from_lower ? lower : upper;
  const double x = nearer - (from_lower ? f_lower : f_upper) / (f_upper - f_lower) * (upper - lower);
  return x >= lower && x <= upper ? x : nearer;
}

Bracket find_root(const RealFunction& f, Bracket b, double width, double noise) {
  Point newest{b.lower, b.f_lower};
  Point older{b.upper, b.f_upper};
  Point oldest{kNaN, kNaN};
  if (std::abs(older.f) < std::abs(newest.f)) std::swap(newest, older);
  double best = std::abs(newest.f);
  int stalls = 0;
  for (int step = 0; best > noise && !(b.upper - b.lower <= width); ++step) {
    const double middle = middle_double(b.lower, b.upper);
    if (middle == b.lower || middle == b.upper) break;
    double x = stalls >= 2 || step > 100 ? kNaN : interpolate(newest, older, oldest);
    // A converged iterate steps across the root, to close the bracket from the other side.
    const double least = std::max(0.5 * width, kEpsilon * std::abs(newest.x));
    if (std::abs(x - newest.x) < least) x = newest.x + (newest.x == b.lower ? least : -least);
    if (!(x > b.lower && x < b.upper)) {
      x = step % 2 == 0 || step < 8 ? 0.5 * b.lower + 0.5 * b.upper : middle;
      if (!(x > b.lower && x < b.upper)) x = middle;
    }
    const Point next{x, f(x)};
    const bool replaces_lower = (next.f < 0) == (b.f_lower < 0);
    (replaces_lower ? b.lower : b.upper) = next.x;
    (replaces_lower ? b.f_lower : b.f_upper) = next.f;
    stalls = std::abs(next.f) < 0.25 * best ? 0 : stalls + 1;
    if (stalls > 3) stalls = 1;
    best = std::min(std::abs(b.f_lower), std::abs(b.f_upper));
    oldest = older;
    older = newest;
    newest = next;
  }
  return b;
}

Bracket bracket_root(const RealFunction& f, double start, double step, double lower, double upper) {
  Point near{start, f(start)};
  if (near.f == 0 || std::isnan(near.f)) return {start, start, near.f, near.f};
  const bool rightwards = near.f < 0;
  const double limit = rightwards ? upper : lower;
  step = std::max({step, 4 * kEpsilon * std::abs(start), std::numeric_limits<double>::min()});
  double growth = 2;
  while (near.x != limit) {
    double x = std::clamp(near.x + (rightwards ? step : -step), lower, upper);
    if (std::isinf(x) && std::abs(near.x) < kLargest) x = std::copysign(kLargest, x);
    if (std::isinf(x)) return {x, x, near.f, near.f};
    const Point far{x, f(x)};
    if (rightwards ? !(far.f < 0) : !(far.f > 0)) {
      return rightwards ? Bracket{near.x, far.x, near.f, far.f} : Bracket{far.x, near.x, far.f, near.f};
    }
    // Aim a little past where the chord meets zero, within limits that grow ever faster.
    const double remaining = 1.25 * far.f / (near.f - far.f);
    step *= remaining > 0 ? std::clamp(remaining, growth / 8, 16 * growth) : growth;
    growth *= growth < 16 ? 2 : std::sqrt(growth);
    near = far;
  }
  return {limit, limit, near.f, near.f};
}

double first_integer(const std::function<bool(double)>& holds, double start, double lower, double upper) {
  start = std::clamp(std::isfinite(start) ? std::round(start) : 0.0, lower, upper);
  const bool leftwards = holds(start);
  double near = start;
  double far = start;
  for (double step = std::max(1.0, kEpsilon * std::abs(start));; step *= step < 1e3 ? 2 : 1e3) {
    if (near == (leftwards ? lower : upper)) return near;
    far = std::clamp(near + (leftwards ? -step : step), lower, upper);
    if (std::isinf(far)) return far;
    if (holds(far) != leftwards) break;
    near = far;
  }
  double fails = std::min(near, far);
  double passes = std::max(near, far);
  while (true) {
    const double middle = std::floor(0.5 * fails + 0.5 * passes);
    if (middle <= fails || middle >= passes) return passes;
    (holds(middle) ? passes : fails) = middle;
  }
}

// Brent's method. Boost's has a floor on the absolute width and stops at half the digits, too soon for a
// kink.
Extremum find_minimum(const RealFunction& f, double lower, double upper, double width) {
  constexpr double kGolden = 0.3819660112501051;
  const double first = lower + kGolden * (upper - lower);
  Point best{first, f(first)};
  Point second = best;
  Point third = best;
  double move = 0;
  double earlier_move = 0;
  for (int step = 0; step < 200; ++step) {
    const double least = std::max(0.25 * width, 2 * kEpsilon * std::abs(best.x));
    if (std::max(best.x - lower, upper - best.x) <= 2 * least) break;
    const double slope = (second.f - best.f) / (second.x - best.x);
    const double bend = ((third.f - best.f) / (third.x - best.x) - slope) / (third.x - second.x);
    const double to_vertex = 0.5 * (second.x - best.x - slope / bend);
    const double larger_side = (best.x - lower < upper - best.x ? upper : lower) - best.x;
    const bool parabolic = bend > 0 && std::abs(to_vertex) < 0.5 * std::abs(earlier_move) &&
                           best.x + to_vertex > lower + least && best.x + to_vertex < upper - least;
    earlier_move = parabolic ? move : larger_side;
    move = parabolic ? to_vertex : kGolden * larger_side;
    if (std::abs(move) < least) move = std::copysign(least, larger_side);
    Point next{best.x + move, f(best.x + move)};
    if (next.f < best.f) std::swap(next, best);
    (next.x < best.x ? lower : upper) = next.x;
    if (next.f <= second.f || second.x == best.x) std::swap(next, second);
    if (next.f <= third.f || third.x == best.x || third.x == second.x) third = next;
  }
  return {best.x, best.f};
}

void add_dips(const RealFunction& f, std::vector<Extremum>& samples, double width) {
  // One that is shallower still has a floor of rounding noise.
  constexpr double kShallowestDip = 1e-11;
  const std::size_t count = samples.size();
  for (std::size_t i = 1; i + 1 < count; ++i) {
    const auto [left, middle, right] = std::array{samples[i - 1], samples[i], samples[i + 1]};
    const double sign = middle.value > 0 ? 1 : -1;
    const double fall = sign * (left.value - middle.value) / (middle.x - left.x);
    const double rise = sign * (right.value - middle.value) / (right.x - middle.x);
    // Nothing convex falls further than its slope on one side would take it on the other.
    const double depth = std::max(fall * (right.x - middle.x), rise * (middle.x - left.x));
    if (!(fall > 0 && rise >= 0 && middle.value != 0 && sign * middle.value < 2 * depth)) continue;
    const Extremum turn =
        find_minimum([&](double x) { return sign * f(x); }, left.x, right.x, width * (right.x - left.x));
    if (turn.value < -kShallowestDip * depth) samples.push_back({turn.x, sign * turn.value});
  }
  if (samples.size() > count) std::ranges::sort(samples, {}, &Extremum::x);
}

}  // namespace bayes
