#include "runtime/quadrature/integrand.h"

#include <numbers>

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/math/roots.h"
#include "stdlib/sort_distinct.h"

namespace bayes {
namespace {

/// As shares of a gap in the grid of a scan.
constexpr double kScanWidth = 1e-13;
constexpr double kShortestStretch = 1e-9;
constexpr double kDipWidth = 1e-9;
/// One that is shallower still has a floor of rounding noise.
constexpr double kShallowestDip = 1e-11;
/// Searching costs the square of this. Further kinks are left to adaptive subdivision.
constexpr std::size_t kMostScannedRows = 400;
/// With more rows than this, no single one makes a peak of its own.
constexpr std::size_t kMostLandmarkRows = 32;

std::vector<VarId> ids_of(const std::vector<Axis>& axes) {
  std::vector<VarId> ids;
  for (const Axis& axis : axes) ids.push_back(axis.id);
  return ids;
}

/// Of the waves inside the formulas, in quarters of a turn.
std::vector<Expr> phases_in(std::span<const Expr> formulas) {
  std::vector<Expr> phases;
  for (const Expr& formula : formulas) {
    visit(formula, [&](const Expr& x) {
      if ((x.op() == Op::Sin || x.op() == Op::Cos) && !same(x, formula))
        phases.push_back(2 / std::numbers::pi * x.arg(0));
      return true;
    });
  }
  return phases;
}

/// As k == 0 is in a zero-inflated mass. Every sum looks there.
bool is_at_lower_end(const Expr& equality) {
  return equality.size() == 1 && equality.arg(0).op() == Op::Variable &&
         equality.arg(1).is(equality.arg(0).bounds().lower);
}

bool is_in_exponent(const Expr& constant, const Expr& formula) {
  const auto is_it = [&](const Expr& term) {
    return same(term.op() == Op::Neg ? term.arg(0) : term, constant);
  };
  return any_node(formula, [&](const Expr& x) {
    return x.op() == Op::Exp && std::ranges::any_of(terms_of(x.arg(0)), is_it);
  });
}

/// Gives each formula to the last axis that it uses.
std::vector<Crossings> by_axis(std::vector<Expr> formulas, const std::vector<Axis>& axes, bool must_find) {
  const std::vector<VarId> ids = ids_of(axes);
  std::vector<Crossings> crossings(axes.size());
  for (std::size_t j = axes.size(); j-- > 0;) {
    const auto own = std::stable_partition(formulas.begin(), formulas.end(),
                                           [&](const Expr& formula) { return !depends_on(formula, ids[j]); });
    if (!axes[j].discrete || !must_find)
      crossings[j] = Crossings({own, formulas.end()}, std::span(ids).first(j + 1), must_find);
    formulas.erase(own, formulas.end());
  }
  return crossings;
}

/// A formula that is 0 at a point may stay so for a stretch, as a rounding does. This is where it stops, on
/// the way to a point where it is not 0.
double end_of_zeros(const RealFunction& f, double zero, double other) {
  const double beside = std::lerp(zero, other, kShortestStretch);
  if (beside == zero || f(beside) != 0) return zero;
  const auto side = [&](double x) { return (f(x) == 0) == (zero < other) ? -1.0 : 1.0; };
  const auto [lower, upper] = std::minmax(beside, other);
  return find_root(side, {lower, upper, -1, 1}, kScanWidth * (upper - lower)).root();
}

void add_zeros(const RealFunction& f, const Extremum& left, const Extremum& right,
               std::vector<double>& zeros) {
  if (left.value == 0 && right.value != 0) zeros.push_back(end_of_zeros(f, left.x, right.x));
  if (left.value != 0 && right.value == 0) zeros.push_back(end_of_zeros(f, right.x, left.x));
  if (!(left.value < 0 && right.value > 0) && !(left.value > 0 && right.value < 0)) return;
  const Bracket found =
      find_root(f, {left.x, right.x, left.value, right.value}, kScanWidth * (right.x - left.x));
  if (found.f_lower != 0 && found.f_upper != 0) return zeros.push_back(found.root());
  for (const double end : {left.x, right.x}) zeros.push_back(end_of_zeros(f, found.root(), end));
}

/// Where a function turns back near 0, a pair of zeros may lie between samples. This adds the turning point.
void add_dips(const RealFunction& f, std::vector<Extremum>& samples) {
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
        find_minimum([&](double x) { return sign * f(x); }, left.x, right.x, kDipWidth * (right.x - left.x));
    if (turn.value < -kShallowestDip * depth) samples.push_back({turn.x, sign * turn.value});
  }
  if (samples.size() > count) std::ranges::sort(samples, {}, &Extremum::x);
}

}  // namespace

std::vector<Expr> squared_terms(const Expr& formula, std::size_t most_rows) {
  std::vector<Expr> roots;
  visit(formula, [&](const Expr& node) {
    if (node.op() == Op::Square && node.size() <= most_rows) {
      const Expr& root = node.arg(0).op() == Op::Div ? node.arg(0).arg(0) : node.arg(0);
      if (root.bounds().lower < 0 && root.bounds().upper > 0 && !root.is_constant()) roots.push_back(root);
    }
    return !node.is_constant();
  });
  return roots;
}

Crossings::Crossings(std::span<const Expr> formulas, std::span<const VarId> ids, bool must_find) {
  std::vector<Expr> roots;
  std::vector<Expr> unsolved;
  std::size_t scanned_rows = 0;
  for (const Expr& formula : formulas) {
    if (const auto inverse = invert(formula, ids.back(), 0.0)) {
      roots.push_back(inverse->x);
    } else if (must_find && scanned_rows + formula.size() <= kMostScannedRows) {
      scanned_rows += formula.size();
      unsolved.push_back(formula);
    }
  }
  if (!roots.empty()) solved_.emplace(roots, ids.first(ids.size() - 1));
  if (!unsolved.empty()) scanned_.emplace(unsolved, ids);
  if (const auto phases = ids.size() == 1 ? phases_in(unsolved) : std::vector<Expr>(); !phases.empty())
    phases_.emplace(phases, ids);
}

std::vector<double> Crossings::quarter_turns(std::span<const double> grid) const {
  constexpr double kMostInOneGap = 400;
  std::vector<double> places;
  const std::vector<double> phases = phases_.value().run(grid, grid.size());
  for (std::size_t i = 0; i + 1 < phases.size(); ++i) {
    const std::size_t at = i % grid.size();
    const auto [low, high] = std::minmax(phases[i], phases[i + 1]);
    if (at + 1 == grid.size() || !(high - low < kMostInOneGap && std::abs(low) < 1e9)) continue;
    for (double turn = std::floor(low) + 1; turn < high; ++turn) {
      const auto gap = [&](double x) { return phases_.value().run({&x, 1}, 1)[i / grid.size()] - turn; };
      places.push_back(
          find_root(gap, {grid[at], grid[at + 1], phases[i] - turn, phases[i + 1] - turn}, 0, 1e-9).root());
    }
  }
  return places;
}

std::vector<double> Crossings::find(std::span<const double> outer, std::span<const double> grid) const {
  std::vector<double> zeros = solved_ ? solved_->run(outer, 1) : std::vector<double>{};
  std::erase_if(zeros, [](double x) { return !std::isfinite(x); });
  if (scanned_ && !grid.empty()) {
    std::vector<double> points(grid.begin(), grid.end());
    if (zeros.size() <= kMostScannedRows) points.insert(points.end(), zeros.begin(), zeros.end());
    std::sort(points.begin(), points.end());
    if (phases_) {
      std::ranges::copy(quarter_turns(points), std::back_inserter(points));
      std::ranges::sort(points);
    }
    scan(outer, points, zeros);
  }
  sort_distinct(zeros);
  return zeros;
}

void Crossings::scan(std::span<const double> outer, std::span<const double> grid,
                     std::vector<double>& zeros) const {
  const Tape& tape = scanned_.value();
  std::vector<double> inputs;
  for (const double fixed : outer) inputs.insert(inputs.end(), grid.size(), fixed);
  inputs.insert(inputs.end(), grid.begin(), grid.end());
  const std::vector<double> values = tape.run(inputs, grid.size());
  std::vector<double> point(outer.begin(), outer.end());
  point.push_back(0);
  for (std::size_t row = 0; row < tape.output_rows(); ++row) {
    const auto f = [&](double x) {
      point.back() = x;
      return tape.run(point, 1)[row];
    };
    std::vector<Extremum> samples;
    for (std::size_t i = 0; i < grid.size(); ++i) samples.push_back({grid[i], values[row * grid.size() + i]});
    add_dips(f, samples);
    for (std::size_t i = 0; i + 1 < samples.size(); ++i) add_zeros(f, samples[i], samples[i + 1], zeros);
  }
}

Integrand::Integrand(const Expr& log_density, std::vector<Axis> axes)
    : formula_(log_density), axes_(std::move(axes)), ids_(ids_of(axes_)), tape_({&log_density, 1}, ids_) {
  if (log_density.size() > 1) throw std::logic_error("a log density has several rows");
  for (const Expr& term : terms_of(formula_)) {
    const Expr& unsigned_term = term.op() == Op::Neg ? term.arg(0) : term;
    if (unsigned_term.is_constant() && std::isfinite(unsigned_term.value()))
      largest_constant_ = std::max(largest_constant_, std::abs(unsigned_term.value()));
  }
}

void Integrand::operator()(const double* points, std::size_t count, double* log_values,
                           double* errors) const {
  if (errors != nullptr && !surrogate_) return evaluate_with_errors(points, count, log_values, errors);
  if (surrogate_) {
    const std::vector<std::size_t> outside = surrogate_->evaluate(points, count, log_values);
    std::vector<double> gathered;
    for (std::size_t j = 0; j < dimension(); ++j) {
      for (const std::size_t i : outside) gathered.push_back(points[j * count + i]);
    }
    const std::vector<double> exact = tape_.run(gathered, outside.size());
    for (std::size_t k = 0; k < outside.size(); ++k) log_values[outside[k]] = exact[k];
  } else {
    tape_.run(points, count, count, log_values);
  }
  for (std::size_t i = 0; errors != nullptr && i < count; ++i) errors[i] = log_values[i] < kInf ? 0 : kInf;
  for (std::size_t i = 0; i < count; ++i) log_values[i] = log_values[i] < kInf ? log_values[i] : -kInf;
}

void Integrand::evaluate_with_errors(const double* points, std::size_t count, double* log_values,
                                     double* errors) const {
  sizes_compiled_([&] {
    Expr size = 0.0;
    for (const Expr& term : terms_of(formula_)) {
      if (!term.is_constant()) size = make_node(Op::Add, {size, make_node(Op::Abs, {term})});
    }
    with_sizes_.emplace(std::array{formula_, size}, ids_);
  });
  const std::vector<double> results = with_sizes_.value().run({points, count * dimension()}, count);
  for (std::size_t i = 0; i < count; ++i) {
    const double value = results[i];
    const double rounding = value == -kInf ? 0 : kEpsilon * results[count + i];
    // Where huge terms cancel, rounding could fake a peak.
    const bool is_defined = value < kInf && !(rounding > 0.01 + 1e-9 * std::abs(value));
    log_values[i] = is_defined ? value : -kInf;
    errors[i] = is_defined ? std::min(rounding / 2, 1.0) : kInf;
  }
}

double Integrand::approximate_near(const Peak& peak, double tolerance) {
  constexpr double kLeastCost = 3000;
  if (cost() < kLeastCost || !kinks_of(formula_).empty()) return 0;
  surrogate_ = Surrogate::fit(function(), peak, tolerance);
  return surrogate_ ? surrogate_->error() : 0;
}

const SeparatedFormula* Integrand::separated() const {
  if (surrogate_) return nullptr;
  separation_known_([&] {
    separated_ = separate_variables(formula_, ids_);
    if (separated_->rest.cost() > 0.8 * tape_.cost()) separated_.reset();
  });
  return separated_ ? &*separated_ : nullptr;
}

const Integrand::Shape& Integrand::shape() const {
  shape_known_([&] {
    const std::vector<Expr> kinks = kinks_of(formula_);
    std::vector<Expr> landmarks = squared_terms(formula_, kMostLandmarkRows);
    if (std::any_of(axes_.begin(), axes_.end(), [](const Axis& axis) { return axis.discrete; })) {
      visit(formula_, [&](const Expr& node) {
        const Op op = node.op();
        const bool compares = (op == Op::Equal || op == Op::Less || op == Op::LessEqual) && node.size() == 1;
        if (compares) landmarks.push_back(node.arg(0) - node.arg(1));
        shape_.is_irregular = shape_.is_irregular || (op == Op::Equal && !is_at_lower_end(node)) ||
                              op == Op::Or || op == Op::Sin || op == Op::Cos || op == Op::Floor ||
                              (compares && variables_of(node).size() > 1);
        return true;
      });
    }
    shape_.kinks = by_axis(kinks, axes_, true);
    shape_.landmarks = by_axis(landmarks, axes_, false);
  });
  return shape_;
}

Estimate noise_of(const Expr& formula) {
  Estimate total;
  visit(formula, [&](const Expr& node) {
    const Estimate& constant = node.node().constant;
    total.dimension = std::max(total.dimension, constant.dimension);
    // A number that came from an earlier integral is taken to matter in proportion to its error. A term of an
    // exponent, such as a log normaliser, matters by that error itself, even if it is 0.
    if (constant.dimension > 0) {
      const double size = std::clamp(std::abs(constant.value), 1e-300, 1.0);
      total.error += constant.error / (size == 1 || is_in_exponent(node, formula) ? 1 : size);
    }
    if (node.op() == Op::Call) {
      const Estimate noise = node.function()->noise();
      total.error += noise.error * static_cast<double>(node.size());
      total.dimension = std::max(total.dimension, noise.dimension);
    }
    return true;
  });
  return total;
}

Estimate noise_of_logarithm(const Expr& formula) { return noise_of(make_node(Op::Exp, {formula})); }

}  // namespace bayes
