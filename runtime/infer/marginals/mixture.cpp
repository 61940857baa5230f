// An eliminated variable's density is the weighted average of its conditional densities at the nodes.

#include <numeric>

#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/space/inner_integral.h"
#include "runtime/quadrature/log_interpolant.h"
#include "stdlib/expr/compiled_function.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kMostUnrolledRows = 40;
/// In nanoseconds for each value. A cheaper density is quicker to compute than to interpolate.
constexpr double kLeastInterpolatedCost = 40;

/// A term as a factor that is free of the variable times one that uses nothing else.
std::optional<std::array<Expr, 2>> as_product(const Expr& x, VarId id) {
  if (!depends_on(x, id)) return std::array{x, Expr(1.0)};
  if (x.op() == Op::Neg || x.op() == Op::Mul) {
    const auto a = x.op() == Op::Neg ? std::array{Expr(-1.0), Expr(1.0)} : as_product(x.arg(0), id);
    const auto b = a ? as_product(x.args().back(), id) : std::nullopt;
    return b ? std::optional(std::array{(*a)[0] * (*b)[0], (*a)[1] * (*b)[1]}) : std::nullopt;
  }
  if (x.node().lowest == x.node().highest) return std::array{Expr(1.0), x};
  const auto exponent = x.op() == Op::Exp ? affine_in(x.arg(0), id) : std::nullopt;
  if (!exponent || !exponent->slope.is_constant()) return std::nullopt;
  return std::array{exp(exponent->offset),
                    exp(exponent->slope * Expr::variable(id, Bounds::open(-kInf, kInf)))};
}

/// A conditional log density taken apart, so that only what involves both the node and the point is computed
/// for each pair.
struct Parts {
  Parts(const Expr& log_density, const Expr& axis) {
    const VarId id = axis.ids()[0];
    std::vector<Expr> mixed;
    std::vector<std::array<Expr, 2>> products;
    const std::function<void(const Expr&, bool)> sort = [&](const Expr& x, bool negated) {
      const Expr term = negated ? -x : x;
      if (!depends_on(x, id)) {
        of_node[0] = of_node[0] + term;
      } else if (x.node().lowest == x.node().highest) {
        of_point = of_point + term;
      } else if (x.op() == Op::Add || x.op() == Op::Sub) {
        sort(x.arg(0), negated);
        sort(x.arg(1), negated != (x.op() == Op::Sub));
      } else if (x.op() == Op::Sum && x.arg(0).size() <= kMostUnrolledRows) {
        for (const Expr& row : rows_of_sum(x)) sort(row, negated);
      } else if (const auto factors = as_product(term, id)) {
        const auto known = std::find_if(products.begin(), products.end(),
                                        [&](const auto& other) { return same(other[1], (*factors)[1]); });
        if (known == products.end())
          products.push_back(*factors);
        else
          (*known)[0] = (*known)[0] + (*factors)[0];
      } else {
        mixed.push_back(term);
      }
    };
    sort(log_density, false);
    for (const auto& [by_node, by_point] : products) mixed.push_back(make_node(Op::Mul, {by_node, by_point}));
    const Abstraction abstraction(add_all(mixed), {&axis, 1});
    of_node.insert(of_node.end(), abstraction.arguments.begin(), abstraction.arguments.end());
    placeholders = abstraction.placeholders;
    body = abstraction.body;
  }

  /// The log density with a row for each node, given the columns of of_node.
  [[nodiscard]] Expr by_rows(std::span<const Expr> columns, const Expr& axis) const {
    const Expr shared = make_node(Op::Add, {columns[0], of_point});
    const auto is_sum = [](const Expr& x) { return x.op() == Op::Sum; };
    if (!any_node(body, is_sum)) return make_node(Op::Add, {shared, with_columns(body, columns.subspan(1))});
    // The rows of a sum cannot share a loop with those of the nodes.
    std::vector<VarId> ids = {axis.ids()[0]};
    ids.insert(ids.end(), placeholders.begin(), placeholders.end());
    std::vector<Expr> args(columns.begin(), columns.end());
    args[0] = axis;
    return make_node(Op::Add, {shared, call(std::make_shared<CompiledFunction>(body, ids), std::move(args))});
  }

  /// Nothing is simplified, since the columns' bounds are not the formulas'.
  [[nodiscard]] Expr with_columns(const Expr& root, std::span<const Expr> columns) const {
    NodeMemo<Expr> done;
    const std::function<Expr(const Expr&)> rebuild = [&](const Expr& x) -> Expr {
      if (x.op() == Op::Variable && contains(placeholders, x.ids()[0]))
        return columns[x.ids()[0] - placeholders[0]];
      if (x.args().empty()) return x;
      return done.get(x, [&] {
        std::vector<Expr> args;
        std::ranges::transform(x.args(), std::back_inserter(args), rebuild);
        return with_args_as_given(x, args);
      });
    };
    return rebuild(root);
  }

  /// The first is added to the log density, and the rest stand for the body's placeholders.
  std::vector<Expr> of_node = {0.0};
  Expr of_point = 0.0;
  std::vector<VarId> placeholders;
  Expr body;
};

class MixtureDensity {
 public:
  MixtureDensity(const Cloud& cloud, const Parts& parts, const Expr& axis, double least_weight, double noise)
      : nodes_(*cloud.nodes), noise_(noise), class_weights_(nodes_.class_ends.size()) {
    std::vector<int> kept;
    std::vector<int> classes;
    for (std::size_t c = 0, i = 0; c < nodes_.class_ends.size(); ++c) {
      for (; i < nodes_.class_ends[c]; ++i) {
        (nodes_.weights[i] > least_weight ? class_weights_[c] : dropped_) += nodes_.weights[i];
        if (nodes_.weights[i] <= least_weight) continue;
        kept.push_back(static_cast<int>(i));
        classes.push_back(static_cast<int>(c));
      }
    }
    const auto column = [&](const auto& value_at) {
      std::vector<double> values(kept.size());
      std::ranges::transform(kept, values.begin(), value_at);
      return Expr::column(std::move(values));
    };
    const std::vector<double> arguments = cloud.values(parts.of_node);
    std::vector<double> log_weights = nodes_.weights;
    apply_in_place(Op::Log, log_weights);
    std::vector<Expr> columns = {column([&](int i) { return arguments[i] + log_weights[i]; })};
    for (std::size_t j = 1; j < parts.of_node.size(); ++j)
      columns.push_back(column([&](int i) { return arguments[j * nodes_.size() + i]; }));
    // The max turns an undefined term into 0.
    const Expr terms = make_node(Op::Max, {0.0, make_node(Op::Exp, {parts.by_rows(columns, axis)})});
    std::vector<Expr> totals = {
        make_sum(terms, std::make_shared<const Grouping>(std::move(classes), class_weights_.size()))};
    if (!nodes_.doubts.empty()) {
      const Expr doubts = column([&](int i) { return nodes_.doubts[i] / nodes_.weights[i]; });
      totals.push_back(make_sum(make_node(Op::Mul, {doubts, terms})));
    }
    tape_.emplace(totals, std::array{axis.ids()[0]});
  }

  void operator()(std::span<const double> u, double* log_values, double* errors) {
    const std::vector<double> totals = tape_.value().run(u, u.size());
    const std::size_t count = class_weights_.size();
    for (std::size_t i = 0; i < u.size(); ++i) {
      std::array<double, kScrambles> classes{};
      for (std::size_t c = 0; c < count; ++c) classes[c] = totals[c * u.size() + i];
      const double sum = std::reduce(classes.begin(), classes.end());
      const bool has_value = sum > 0 && sum < kInf;
      for (std::size_t c = 0; c < count; ++c) classes[c] = classes[c] / sum - class_weights_[c];
      const double error = nodes_.class_error(std::span(classes).first(count), 1) +
                           (nodes_.doubts.empty() ? 0 : totals[count * u.size() + i] / sum) + noise_;
      if (has_value && nodes_.kind == Nodes::Kind::Lattice) blame(std::span(classes).first(count), sum);
      log_values[i] = has_value ? std::log(sum) : -kInf;
      errors[i] = has_value ? std::min(error, 2.0) : 0;
    }
  }

  [[nodiscard]] double cost() const { return tape_.value().cost(); }
  [[nodiscard]] double dropped() const { return dropped_; }
  [[nodiscard]] std::size_t coarsest_axis() const {
    return std::ranges::max_element(blames_) - blames_.begin();
  }

 private:
  void blame(std::span<const double> deviations, double density) {
    for (std::size_t bit = deviations.size() / 2, axis = 0; bit > 0; bit /= 2, ++axis) {
      double alternating = 0;
      for (std::size_t c = 0; c < deviations.size(); ++c)
        alternating += (c & bit) == 0 ? deviations[c] : -deviations[c];
      blames_[axis] += density * alternating * alternating;
    }
  }

  std::array<double, kMostLatticeAxes> blames_ = {};
  const Nodes& nodes_;
  double noise_;
  double dropped_ = 0;
  std::vector<double> class_weights_;
  std::optional<Tape> tape_;
};

/// Puts the mean of two opinions in place of the first, and adds their difference to its error.
void average_with(MixtureDensity& twin, std::span<const double> u, double* log_values, double* errors) {
  std::vector<double> other(2 * u.size());
  twin(u, other.data(), &other[u.size()]);
  for (std::size_t i = 0; i < u.size(); ++i) {
    const double top = std::max(log_values[i], other[i]);
    if (top == -kInf) continue;
    const double ratio = std::exp(std::min(log_values[i], other[i]) - top);
    log_values[i] = top + std::log((1 + ratio) / 2);
    errors[i] += (1 - ratio) / (1 + ratio);
  }
}

LatticeMixture mixture_of(const Cloud& cloud, const Cloud& shifted, const Expr& log_density,
                          const Unknown& point, double tolerance) {
  const Scale scale = point.scale();
  const Expr axis = Expr::variable(point.id(), Bounds::open(-kInf, kInf));
  const Stretched stretched = stretch_between(axis, scale.lower, scale.upper);
  const Expr conditional = substitute(log_density, point.id(), stretched.x) + stretched.log_slope;
  std::vector<Expr> kinks = kinks_of(conditional);
  const auto moves = [&](const Expr& kink) {
    return kink.node().lowest != point.id() || kink.node().highest != point.id();
  };
  const bool is_rule = cloud.nodes->kind == Nodes::Kind::Lattice || cloud.nodes->kind == Nodes::Kind::Paired;
  if (is_rule && std::any_of(kinks.begin(), kinks.end(),
                             [&](const Expr& kink) { return moves(kink) && depends_on(kink, point.id()); }))
    return {};
  std::erase_if(kinks, moves);

  const Estimate noise = noise_of(conditional);
  const int dimension = std::max(cloud.nodes->log_integral.dimension, noise.dimension);
  LineJob job{
      {},
      kinks.empty() ? std::vector<double>{} : Crossings(kinks, std::array{point.id()}, false).find({}),
      dimension == 0 ? 1e-13 : std::min(2e-2 * tolerance, 1e-4)};
  const Parts parts(conditional, axis);
  const double least_weight =
      (shifted.nodes ? 2 : 0.2) * job.tolerance / static_cast<double>(cloud.nodes->size());
  MixtureDensity density(cloud, parts, axis, least_weight, noise.error + cloud.noise);
  std::optional<MixtureDensity> twin;
  if (shifted.nodes) twin.emplace(shifted, parts, axis, least_weight, 0);
  const LineFunction values = [&](std::span<const double> u, double* log_values, double* errors) {
    density(u, log_values, errors);
    if (twin) average_with(*twin, u, log_values, errors);
  };
  const auto [centre, spread] = on_axis(point.guess, scale);
  job.most_splits = 100;
  // The density integrates to 1, which shows whether a peak has been missed.
  const auto marginal_from = [&](Profile profile, double most_unexplained) -> MarginalPtr {
    const double unexplained =
        std::abs(profile.log_integral.value) - profile.log_integral.error - density.dropped();
    if (unexplained > most_unexplained) return nullptr;
    return profile_marginal(std::move(profile), scale, density.dropped() + std::max(unexplained, 0.0),
                            dimension);
  };
  MarginalPtr marginal;
  if (job.breaks.empty() && dimension > 0 && density.cost() > kLeastInterpolatedCost) {
    if (const auto interpolant = LogInterpolant::of_density(values, centre, spread, job.tolerance))
      marginal = marginal_from(interpolant->integral(job.tolerance / 4), 0.1 * job.tolerance);
  }
  for (const std::size_t seeds : {9, 400}) {
    if (marginal) break;
    add_fan(job.seeds, centre, spread, seeds < 100 ? 5 : 1e4, seeds);
    marginal = marginal_from(integrate_line(values, job), seeds < 100 ? job.tolerance : kInf);
  }
  return {std::move(marginal), density.coarsest_axis()};
}

}  // namespace

MarginalPtr mixture_marginal(const Cloud& cloud, const Expr& log_density, const Unknown& point,
                             double tolerance) {
  return mixture_of(cloud, {}, log_density, point, tolerance).marginal;
}

LatticeMixture mixture_on_lattice(const SpacePtr& space, const Lattice& lattice, const Expr& log_density,
                                  const Unknown& point, double tolerance) {
  return mixture_of(cloud_on(space, &lattice.nodes()),
                    cloud_on(space, &lattice.shifted(space->integrand())->nodes()), log_density, point,
                    tolerance);
}

}  // namespace bayes
