// An eliminated variable's density is the weighted average of its conditional densities at the nodes.

#include <numeric>

#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/space/inner_integral.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr VarId kLogWeightId = kPlaceholderIds;

class MixtureDensity {
 public:
  MixtureDensity(const Cloud& cloud, const Abstraction& conditional, VarId axis, double least_weight,
                 double noise)
      : nodes_(*cloud.nodes), tape_(compile(conditional, axis)), noise_(noise) {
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
    copies_ = std::clamp<std::size_t>(4096 / std::max<std::size_t>(size_, 1), 1, 8);
    const std::vector<double> arguments = cloud.values(conditional.arguments);
    inputs_.resize((2 + conditional.arguments.size()) * copies_ * size_);
    for (std::size_t k = 0; k < size_; ++k) {
      inputs_[copies_ * size_ + k] = std::log(nodes_.weights[kept[k]]);
      doubts_.push_back(nodes_.doubts.empty() ? 0 : nodes_.doubts[kept[k]] / nodes_.weights[kept[k]]);
      for (std::size_t j = 0; j < conditional.arguments.size(); ++j)
        inputs_[(j + 2) * copies_ * size_ + k] = arguments[j * nodes_.size() + kept[k]];
    }
    for (double* row = inputs_.data(); row != inputs_.data() + inputs_.size(); row += copies_ * size_) {
      for (std::size_t copy = 1; copy < copies_; ++copy) std::copy_n(row, size_, row + copy * size_);
    }
    terms_.resize(copies_ * size_);
  }

  void operator()(std::span<const double> u, double* log_values, double* errors) {
    for (std::size_t first = 0; first < u.size(); first += copies_) {
      const std::size_t count = std::min(copies_, u.size() - first);
      for (std::size_t i = 0; i < count; ++i) std::fill_n(&inputs_[i * size_], size_, u[first + i]);
      tape_.run(inputs_.data(), copies_ * size_, count * size_, terms_.data());
      for (std::size_t i = 0; i < count; ++i)
        std::tie(log_values[first + i], errors[first + i]) = total(&terms_[i * size_]);
    }
  }

  [[nodiscard]] double dropped() const { return dropped_; }

 private:
  static Tape compile(const Abstraction& conditional, VarId axis) {
    std::vector<VarId> inputs = {axis, kLogWeightId};
    inputs.insert(inputs.end(), conditional.placeholders.begin(), conditional.placeholders.end());
    // The max turns an undefined term into 0.
    const Expr term = make_node(Op::Max, {0.0, exp(Expr::variable(kLogWeightId, {}) + conditional.body)});
    return {{&term, 1}, inputs};
  }

  std::pair<double, double> total(const double* terms) {
    std::array<double, kScrambles> classes{};
    for (std::size_t c = 0, start = 0; c < class_ends_.size(); start = class_ends_[c++])
      classes[c] = std::reduce(terms + start, terms + class_ends_[c]);
    const double sum = std::reduce(classes.begin(), classes.end());
    if (!(sum > 0 && sum < kInf)) return {-kInf, 0};
    for (std::size_t c = 0; c < class_ends_.size(); ++c) classes[c] = classes[c] / sum - class_weights_[c];
    const double doubt = std::transform_reduce(terms, terms + size_, doubts_.begin(), 0.0) / sum;
    return {
        std::log(sum),
        std::min(nodes_.class_error(std::span(classes).first(class_ends_.size()), 1) + doubt + noise_, 2.0)};
  }

  const Nodes& nodes_;
  Tape tape_;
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
      dimension == 0 ? 1e-13 : std::min(5e-3 * tolerance, 1e-4)};
  MixtureDensity density(cloud, Abstraction(conditional, {&axis, 1}), point.id(),
                         0.1 * job.tolerance / static_cast<double>(cloud.nodes->size()),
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
