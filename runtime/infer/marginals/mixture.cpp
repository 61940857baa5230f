// An eliminated variable's density is the weighted average of its conditional densities at the nodes.

#include <numeric>

#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/space/inner_integral.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kMostUnrolledRows = 40;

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
        of_point[0] = of_point[0] + term;
      } else if (x.op() == Op::Add || x.op() == Op::Sub) {
        sort(x.arg(0), negated);
        sort(x.arg(1), negated != (x.op() == Op::Sub));
      } else if (x.op() == Op::Sum && x.arg(0).size() <= kMostUnrolledRows) {
        for (std::size_t row = 0; row < x.arg(0).size(); ++row) sort(x.arg(0).row(row), negated);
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
    inputs = {kPlaceholderIds};
    inputs.insert(inputs.end(), abstraction.placeholders.begin(), abstraction.placeholders.end());
    VarId next = std::max(inputs.back(), kPlaceholderIds + 1);
    inputs.push_back(++next);
    const Expr shared = Expr::variable(kPlaceholderIds, {}) + Expr::variable(next, {});
    const Expr body = rewrite(abstraction.body, [&](const Expr& x) -> std::optional<Expr> {
      if (x.size() > 1 || x.node().lowest != id || x.node().highest != id) return std::nullopt;
      const auto known = std::find_if(of_point.begin() + 1, of_point.end(),
                                      [&](const Expr& other) { return same(other, x); });
      const std::size_t position = known - of_point.begin();
      if (known == of_point.end()) {
        of_point.push_back(x);
        inputs.push_back(++next);
      }
      return Expr::variable(inputs[of_node.size() + position], x.bounds());
    });
    // The max turns an undefined term into 0.
    term = make_node(Op::Max, {0.0, exp(shared + body)});
  }

  /// The first of each is added to the log density, and the rest are used in it.
  std::vector<Expr> of_node = {0.0};
  std::vector<Expr> of_point = {0.0};
  std::vector<VarId> inputs;
  Expr term;
};

class MixtureDensity {
 public:
  MixtureDensity(const Cloud& cloud, const Parts& parts, VarId axis, double least_weight, double noise)
      : nodes_(*cloud.nodes),
        tape_({&parts.term, 1}, parts.inputs),
        point_tape_(parts.of_point, {&axis, 1}),
        node_rows_(parts.of_node.size()),
        noise_(noise) {
    std::vector<std::size_t> kept;
    for (std::size_t c = 0, i = 0; c < nodes_.class_ends.size(); ++c) {
      class_weights_.push_back(0);
      for (; i < nodes_.class_ends[c]; ++i) {
        (nodes_.weights[i] > least_weight ? class_weights_.back() : dropped_) += nodes_.weights[i];
        if (nodes_.weights[i] > least_weight) kept.push_back(i);
      }
      class_ends_.push_back(kept.size());
    }
    size_ = kept.size();
    // A few copies side by side let one run of the tape serve several points.
    copies_ = std::clamp<std::size_t>(1024 / std::max<std::size_t>(size_, 1), 1, 8);
    std::vector<double> arguments = cloud.values(parts.of_node);
    std::vector<double> log_weights = nodes_.weights;
    apply_in_place(Op::Log, log_weights);
    std::transform(log_weights.begin(), log_weights.end(), arguments.begin(), arguments.begin(),
                   std::plus<>());
    inputs_.resize(parts.inputs.size() * copies_ * size_);
    for (const std::size_t i : kept)
      doubts_.push_back(nodes_.doubts.empty() ? 0 : nodes_.doubts[i] / nodes_.weights[i]);
    for (std::size_t j = 0; j < node_rows_; ++j) {
      double* row = &inputs_[j * copies_ * size_];
      for (std::size_t k = 0; k < size_; ++k) row[k] = arguments[j * nodes_.size() + kept[k]];
      for (std::size_t copy = 1; copy < copies_; ++copy) std::copy_n(row, size_, row + copy * size_);
    }
    terms_.resize(copies_ * size_);
  }

  void operator()(std::span<const double> u, double* log_values, double* errors) {
    const std::vector<double> of_points = point_tape_.run(u, u.size());
    for (std::size_t first = 0; first < u.size(); first += copies_) {
      const std::size_t count = std::min(copies_, u.size() - first);
      for (std::size_t j = 0; j < point_tape_.output_rows(); ++j) {
        for (std::size_t i = 0; i < count; ++i)
          std::fill_n(&inputs_[((node_rows_ + j) * copies_ + i) * size_], size_,
                      of_points[j * u.size() + first + i]);
      }
      tape_.run(inputs_.data(), copies_ * size_, count * size_, terms_.data());
      for (std::size_t i = 0; i < count; ++i)
        std::tie(log_values[first + i], errors[first + i]) = total(&terms_[i * size_]);
    }
  }

  [[nodiscard]] double dropped() const { return dropped_; }

 private:
  std::pair<double, double> total(const double* terms) {
    std::array<double, kScrambles> classes{};
    double doubt = 0;
    for (std::size_t c = 0, start = 0; c < class_ends_.size(); start = class_ends_[c++]) {
      double own = 0;
#pragma omp simd reduction(+ : own, doubt) simdlen(8)
      for (std::size_t k = start; k < class_ends_[c]; ++k) {
        own += terms[k];
        doubt += terms[k] * doubts_[k];
      }
      classes[c] = own;
    }
    const double sum = std::reduce(classes.begin(), classes.end());
    if (!(sum > 0 && sum < kInf)) return {-kInf, 0};
    for (std::size_t c = 0; c < class_ends_.size(); ++c) classes[c] = classes[c] / sum - class_weights_[c];

    return {std::log(sum), std::min(nodes_.class_error(std::span(classes).first(class_ends_.size()), 1) +
                                        doubt / sum + noise_,
                                    2.0)};
  }

  const Nodes& nodes_;
  Tape tape_;
  Tape point_tape_;
  std::size_t node_rows_;
  double noise_;
  double dropped_ = 0;
  std::size_t size_ = 0;
  std::size_t copies_ = 1;
  std::vector<std::size_t> class_ends_;
  std::vector<double> class_weights_;
  std::vector<double> doubts_;
  std::vector<double> inputs_;
  std::vector<double> terms_;
};

}  // namespace

MarginalPtr mixture_marginal(const Cloud& cloud, const Expr& log_density, const Unknown& point,
                             double tolerance) {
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
    return nullptr;
  std::erase_if(kinks, moves);

  const Estimate noise = noise_of(conditional);
  const int dimension = std::max(cloud.nodes->log_integral.dimension, noise.dimension);
  LineJob job{
      {},
      kinks.empty() ? std::vector<double>{} : Crossings(kinks, std::array{point.id()}, false).find({}),
      dimension == 0 ? 1e-13 : std::min(2e-2 * tolerance, 1e-4)};
  MixtureDensity density(cloud, Parts(conditional, axis), point.id(),
                         0.2 * job.tolerance / static_cast<double>(cloud.nodes->size()),
                         noise.error + cloud.noise);
  const auto [centre, spread] = on_axis(point.guess, scale);
  job.most_splits = 200;
  // The density integrates to 1, which shows whether the scan has missed a peak.
  for (const std::size_t seeds : {9, 400}) {
    add_fan(job.seeds, centre, spread, seeds < 100 ? 5 : 1e4, seeds);
    Profile profile = integrate_line(std::ref(density), job);
    const double unexplained =
        std::abs(profile.log_integral.value) - profile.log_integral.error - density.dropped();
    if (unexplained > job.tolerance && seeds < 100) continue;
    return profile_marginal(std::move(profile), scale, density.dropped() + std::max(unexplained, 0.0),
                            dimension);
  }
  return nullptr;
}

}  // namespace bayes
