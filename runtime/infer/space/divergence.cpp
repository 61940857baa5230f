#include "runtime/infer/space/divergence.h"

#include "runtime/infer/space/marginal_tails.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/roots.h"

namespace bayes {
namespace {

/// Along each ray: its base, a point among the mass, and three so far out, in logarithms of the distance,
/// that only the order of a tail is left.
constexpr std::size_t kRayPoints = 5;
constexpr double kFarStep = 32;
constexpr double kNearStep = 1.5;
/// In nanoseconds for each point.
constexpr double kCostlyDensity = 60;

/// A log density less its terms that take long to compute, if those have upper bounds.
std::optional<Expr> cheap_bound(const Expr& log_density) {
  const auto is_costly = [](const Expr& x) { return x.op() == Op::Sum || x.op() == Op::Call; };
  Expr bound = 0.0;
  for (const Expr& term : terms_of(log_density)) {
    if (!any_node(term, is_costly))
      bound = make_node(Op::Add, {bound, term});
    else if (term.bounds().upper == kInf)
      return std::nullopt;
  }
  return bound;
}

/// The far step along a logarithmic axis, or a shorter one if an exponential of the unknown overflows first.
double defined_step(const Integrand& integrand, std::vector<double> point, std::size_t axis,
                    double direction) {
  const double start = point[axis];
  const auto is_defined = [&](double step) {
    std::array<double, 2> value_and_error{};
    point[axis] = start + 3 * direction * step;
    integrand(point.data(), 1, value_and_error.data(), &value_and_error[1]);
    return value_and_error[1] < kInf;
  };
  return is_defined(kFarStep) || is_defined(3) || !is_defined(1.5) ? kFarStep : 1.5;
}

/// The log of a bound on the magnitude, for where the formula itself overflows.
Expr log_envelope(const Expr& x, int depth = 0) {
  if (depth < 12) {
    const auto of = [&](std::size_t j) { return log_envelope(x.arg(j), depth + 1); };
    if (x.op() == Op::Add || x.op() == Op::Sub || x.op() == Op::Max) return max(of(0), of(1));
    if (x.op() == Op::Mul) return of(0) + of(1);
    if (x.op() == Op::Div) return of(0) - log(abs(x.arg(1)));
    if (x.op() == Op::Square) return 2.0 * of(0);
    if (x.op() == Op::Pow && x.arg(1).bounds().lower > 0) return x.arg(1) * of(0);
    if (x.op() == Op::Sqrt) return 0.5 * of(0);
    if (x.op() == Op::Expm1) return max(x.arg(0), 0.0);
    if (x.op() == Op::Neg || x.op() == Op::Abs) return of(0);
  }
  return log(abs(x));
}

void add_vanishing_factors(const Expr& x, std::vector<Expr>& found) {
  const Op op = x.op();
  if (x.is_constant() || x.bounds().positive() || x.bounds().negative()) return;
  if (op == Op::Mul) add_vanishing_factors(x.arg(1), found);
  if (op == Op::Mul || op == Op::Div || op == Op::Square || op == Op::Abs || op == Op::Sqrt ||
      op == Op::Neg || op == Op::Pow) {
    return add_vanishing_factors(x.arg(0), found);
  }
  if (x.size() == 1 && x.bounds().lower < 0 && x.bounds().upper > 0) found.push_back(x);
}

}  // namespace

void DivergenceTest::Signs::add(double value) {
  positive = positive || !(value < 0);
  negative = negative || value < 0 || std::isnan(value);
}

DivergenceTest::DivergenceTest(const Problem& problem, const Chart& chart, const Integrand& integrand,
                               const Peak* peak)
    : chart_(chart), integrand_(integrand) {
  const auto& axes = chart.axes;
  const std::size_t n = axes.size();
  std::vector<double> centre(n);
  std::vector<double> sd(n);
  for (std::size_t j = 0; j < n; ++j) {
    const Guess& guess = problem.unknowns[j].guess;
    centre[j] = peak != nullptr                                   ? peak->point[j]
                : axes[j].discrete && std::isfinite(guess.middle) ? guess.middle
                                                                  : axes[j].centre;
    sd[j] = peak == nullptr ? axes[j].spread : std::sqrt(peak->covariance[j * n + j]);
  }
  std::vector<std::vector<double>> rows(n);
  const auto is_exp = [](const Expr& x) { return x.op() == Op::Exp; };
  const bool has_towers = any_node(chart.log_density, [&](const Expr& x) {
    return is_exp(x) && x.size() == 1 && any_node(x.arg(0), is_exp);
  });
  const auto add_rays = [&](const std::vector<double>& base, std::size_t j) {
    const bool is_plain = is_plain_axis(problem, chart, j);
    for (const double direction : {-1.0, 1.0}) {
      const double step =
          is_plain || base != centre || !has_towers ? kFarStep : defined_step(integrand, base, j, direction);
      for (std::size_t k = 0; k < kRayPoints; ++k) {
        const double far = step * (static_cast<double>(k) - 1);
        const double distance = k == 0 ? 0 : k == 1 ? 8 * sd[j] : is_plain ? sd[j] * std::exp(far) : far;
        for (std::size_t i = 0; i < n; ++i) rows[i].push_back(base[i]);
        double& x = rows[j].back() += direction * distance;
        if (axes[j].discrete) x = std::round(x);
        log_lengths_.push_back(x < axes[j].lower || x > axes[j].upper ? -kInf : is_plain && k > 1 ? far : 0);
      }
    }
  };
  for (std::size_t j = 0; j < n; ++j) add_rays(centre, j);
  // A tail's order may depend on another unknown, as an inverse gamma's does on its shape.
  for (std::size_t other = 0; other < n && n <= 3; ++other) {
    for (const double sds : {-10.0, 10.0}) {
      std::vector<double> base = centre;
      base[other] += sds * sd[other];
      for (std::size_t j = 0; j < n && !axes[other].discrete; ++j) {
        if (j != other) add_rays(base, j);
      }
    }
  }
  count_ = log_lengths_.size();
  for (const auto& row : rows) probes_.insert(probes_.end(), row.begin(), row.end());
  if (const auto bound = integrand.cost() > kCostlyDensity ? cheap_bound(chart.log_density) : std::nullopt) {
    log_bounds_ = at_probes(*bound);
    for (std::size_t i = 0; i < count_; ++i) log_bounds_[i] += log_lengths_[i];
  }
}

const std::vector<double>& DivergenceTest::log_densities() const {
  densities_known_([this] {
    log_densities_.resize(count_);
    integrand_(probes_.data(), count_, log_densities_.data());
    for (std::size_t i = 0; i < count_; ++i) log_densities_[i] += log_lengths_[i];
  });
  return log_densities_;
}

bool DivergenceTest::has_safe_tails(std::span<const double> values) const {
  for (std::size_t last = kRayPoints - 1; last < count_; last += kRayPoints) {
    const bool is_level = std::isfinite(values[last]) && std::abs(values[last]) <= std::abs(values[last - 1]);
    if (is_level && std::isfinite(values[last - 1])) continue;
    const double growth = std::log(std::abs(values[last] / values[last - 1]));
    if (log_bounds_.empty() || !(growth + log_bounds_[last] - log_bounds_[last - 1] < -1)) return false;
  }
  return true;
}

std::vector<double> DivergenceTest::at_probes(const Expr& formula) const {
  return Tape({&formula, 1}, integrand_.ids()).run(probes_, count_);
}

std::array<double, 3> DivergenceTest::nearer_levels(const Expr& formula, std::size_t base) const {
  std::array<double, 3> levels{};
  const bool is_plain = log_lengths_[base + 2] > 0;
  const Tape tape(std::array{integrand_.formula() + log_envelope(formula)}, integrand_.ids());
  std::vector<double> point(integrand_.dimension());
  for (std::size_t k = 0; k < levels.size(); ++k) {
    const double reach = kNearStep * static_cast<double>(k + 2);
    for (std::size_t j = 0; j < point.size(); ++j) {
      const double start = probes_[j * count_ + base];
      const double stride = probes_[j * count_ + base + 1] - start;
      point[j] = start + (stride == 0 ? 0
                          : is_plain  ? stride * std::exp(reach)
                                      : std::copysign(reach, stride));
      if (chart_.axes[j].discrete) point[j] = std::round(point[j]);
    }
    levels[k] = tape.run(point, 1)[0] + (is_plain ? reach : 0);
  }
  return levels;
}

void DivergenceTest::test_tails(const Expr& formula, Signs& signs) const {
  const std::vector<double> values = at_probes(formula);
  if (has_safe_tails(values)) return;
  const std::vector<double>& densities = log_densities();
  std::vector<double> envelopes;
  for (std::size_t far = 2; far < count_; far += kRayPoints) {
    std::array<double, 3> levels{};
    for (std::size_t k = 0; k < levels.size(); ++k) {
      const double value = values[far + k];
      if (std::isinf(value) && densities[far + k] > -kInf && envelopes.empty())
        envelopes = at_probes(log_envelope(formula));
      levels[k] = densities[far + k] +
                  (std::isinf(value) && !envelopes.empty() ? envelopes[far + k] : std::log(std::abs(value)));
    }
    // exp(2 * tau^2) against a prior of exp(-2 * tau^2) leaves only rounding so far out.
    if (std::abs(levels[2]) < 1e-12 * std::abs(densities[far + 2])) levels = nearer_levels(formula, far - 2);
    const double first_rise = levels[1] - levels[0];
    const double second_rise = levels[2] - levels[1];
    const bool is_finite = std::isfinite(first_rise) && std::isfinite(second_rise);
    // A proper density falls. Where it seems not to, the ray follows a narrowing neck or the formula has
    // broken down.
    const double* density = &densities[far];
    const bool falls = density[2] < density[1] - 1e-3 && density[1] < density[0] - 1e-3 &&
                       density[0] < densities[0] + kFarStep;
    // From a base of no weight, another unknown may be so extreme that the tail starts beyond the probes.
    const bool matters = densities[far - 2] > densities[0] - 80;
    if (is_finite && falls && matters && second_rise > -1e-6 && second_rise > first_rise - 0.05)
      signs.add(values[far + 2]);
  }
}

void DivergenceTest::test_pole(const Expr& formula, const Expr& denominator, Signs& signs) const {
  const std::vector<double> sides = at_probes(denominator);
  const std::size_t n = integrand_.dimension();
  const Tape tape(std::array{denominator, formula, integrand_.formula()}, integrand_.ids());
  for (std::size_t i = 0; i + 1 < count_; ++i) {
    if ((i + 1) % kRayPoints == 0 || !(sides[i] * sides[i + 1] <= 0) || sides[i] == sides[i + 1]) continue;
    std::size_t axis = 0;
    while (axis + 1 < n && probes_[axis * count_ + i] == probes_[axis * count_ + i + 1]) ++axis;
    if (chart_.axes[axis].discrete) continue;
    std::vector<double> point(n);
    for (std::size_t j = 0; j < n; ++j) point[j] = probes_[j * count_ + i];
    const auto at = [&](double x) {
      point[axis] = x;
      return tape.run(point, 1);
    };
    const std::size_t low = probes_[axis * count_ + i] < probes_[axis * count_ + i + 1] ? i : i + 1;
    const std::size_t high = 2 * i + 1 - low;
    const double zero =
        find_root([&](double x) { return at(x)[0]; },
                  {probes_[axis * count_ + low], probes_[axis * count_ + high], sides[low], sides[high]})
            .root();
    const double reach = std::abs(probes_[axis * count_ + i / kRayPoints * kRayPoints + 1] -
                                  probes_[axis * count_ + i / kRayPoints * kRayPoints]);
    for (const double direction : {-1.0, 1.0}) {
      const double step = direction * 1e-11 * (std::abs(zero) + reach);
      const auto near = at(zero + step);
      const auto less_near = at(zero + 1e3 * step);
      const double order = std::log(std::abs(near[1] / less_near[1])) / std::log(1e3);
      if (order > 0.98 && near[2] > -kInf && near[2] > less_near[2] - 1 - 1e-6 * std::abs(near[2]))
        signs.add(near[1]);
    }
  }
}

/// A family marks a moment that does not exist with an infinite branch, which matters if it can be taken at
/// all.
void DivergenceTest::test_infinite_branches(const Expr& formula, Signs& signs) const {
  bool marked = false;
  visit(formula, [&](const Expr& node) {
    marked = marked || (node.op() == Op::Constant && !std::isfinite(node.value()));
    return node.op() != Op::Call && !node.bounds().bounded();
  });
  if (!marked) return;
  const auto is_marker = [](const Expr& x) { return x.op() == Op::Constant && !std::isfinite(x.value()); };
  const Expr unmarked = rewrite(formula, [&](const Expr& node) -> std::optional<Expr> {
    if (is_marker(node)) return 1.0;
    return node.op() == Op::Call || node.bounds().bounded() ? std::optional(node) : std::nullopt;
  });
  const std::vector<double> values = at_probes(formula);
  const std::vector<double> without = at_probes(unmarked);
  for (std::size_t i = 0; i < count_; ++i) {
    if (!std::isfinite(values[i]) && std::isfinite(without[i]) && log_densities()[i] > -kInf)
      signs.add(values[i]);
  }
}

std::optional<double> DivergenceTest::verdict(const Expr& formula) const {
  const Expr on_axes = chart_.on_axes(formula);
  if (on_axes.bounds().bounded()) return std::nullopt;
  Signs signs;
  test_tails(on_axes, signs);
  test_infinite_branches(on_axes, signs);
  std::vector<Expr> denominators;
  visit(on_axes, [&](const Expr& node) {
    if (node.op() == Op::Div) add_vanishing_factors(node.arg(1), denominators);
    if (node.op() == Op::Pow && node.arg(1).bounds().lower < 0)
      add_vanishing_factors(node.arg(0), denominators);
    return !node.bounds().bounded() && node.op() != Op::Call;
  });
  for (const Expr& denominator : denominators) test_pole(on_axes, denominator, signs);
  if (!signs.positive && !signs.negative) return std::nullopt;
  return signs.positive && signs.negative ? kNaN : signs.positive ? kInf : -kInf;
}

}  // namespace bayes
