#include "runtime/quadrature/integrand.h"

#include <stdexcept>

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// With more rows than this, no single one makes a peak of its own.
constexpr std::size_t kMostLandmarkRows = 32;

std::vector<VarId> ids_of(const std::vector<Axis>& axes) {
  std::vector<VarId> ids;
  for (const Axis& axis : axes) ids.push_back(axis.id);
  return ids;
}

/// As k == 0 is in a zero-inflated mass. Every sum looks there.
bool is_at_lower_end(const Expr& equality) {
  return equality.size() == 1 && equality.arg(0).op() == Op::Variable &&
         equality.arg(1).is(equality.arg(0).bounds().lower);
}

bool is_count(const Expr& x) { return x.op() == Op::Variable && x.bounds().integer; }

bool is_in_exponent(const Expr& constant, const Expr& formula) {
  const auto is_it = [&](const Expr& term) {
    return same(term.op() == Op::Neg ? term.arg(0) : term, constant);
  };
  return any_node(formula, [&](const Expr& x) {
    return x.op() == Op::Exp && std::ranges::any_of(terms_of(x.arg(0)), is_it);
  });
}

/// The total of their magnitudes. A mixture has those of its larger part.
Expr size_of_terms(const Expr& formula, bool opens_mixtures = true) {
  Expr total = 0.0;
  for (const Expr& term : terms_of(formula)) {
    if (term.is_constant()) continue;
    total = make_node(Op::Add, {total, make_node(Op::Abs, {term})});
    if (term.op() == Op::LogAddExp && opens_mixtures)
      total = total + select(less(term.arg(0), term.arg(1)), size_of_terms(term.arg(1), false),
                             size_of_terms(term.arg(0), false));
  }
  return total;
}

enum class Sought : std::uint8_t { Landmarks, ContinuousKinks, DiscreteKinks };

/// Gives each formula to the last axis that it uses.
std::vector<Crossings> by_axis(std::vector<Expr> formulas, const std::vector<Axis>& axes, Sought sought) {
  const bool must_find = sought != Sought::Landmarks;
  const std::vector<VarId> ids = ids_of(axes);
  std::vector<Crossings> crossings(axes.size());
  for (std::size_t j = axes.size(); j-- > 0;) {
    const auto own = std::stable_partition(formulas.begin(), formulas.end(),
                                           [&](const Expr& formula) { return !depends_on(formula, ids[j]); });
    if (!must_find || axes[j].discrete == (sought == Sought::DiscreteKinks))
      crossings[j] = Crossings({own, formulas.end()}, std::span(ids).first(j + 1), must_find);
    formulas.erase(own, formulas.end());
  }
  return crossings;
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
  sizes_compiled_([&] { with_sizes_.emplace(std::array{formula_, size_of_terms(formula_)}, ids_); });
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
    std::vector<Expr> landmarks = squared_terms(formula_, kMostLandmarkRows);
    if (std::any_of(axes_.begin(), axes_.end(), [](const Axis& axis) { return axis.discrete; })) {
      visit(formula_, [&](const Expr& node) {
        const Op op = node.op();
        const bool compares = (op == Op::Equal || op == Op::Less || op == Op::LessEqual) && node.size() == 1;
        if (compares) landmarks.push_back(node.arg(0) - node.arg(1));
        if (op == Op::Abs && node.size() == 1 && any_node(node, is_count)) landmarks.push_back(node.arg(0));
        shape_.is_irregular = shape_.is_irregular || (op == Op::Equal && !is_at_lower_end(node)) ||
                              op == Op::Or || op == Op::Sin || op == Op::Cos || op == Op::Floor ||
                              (compares && variables_of(node).size() > 1);
        return true;
      });
    }
    shape_.kinks = by_axis(kinks_of(formula_), axes_, Sought::ContinuousKinks);
    shape_.landmarks = by_axis(landmarks, axes_, Sought::Landmarks);
  });
  return shape_;
}

const Crossings& Integrand::kinks(std::size_t axis) const {
  if (!axes_[axis].discrete) return shape().kinks[axis];
  steps_known_([&] { steps_ = by_axis(kinks_of(formula_), axes_, Sought::DiscreteKinks); });
  return steps_[axis];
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
