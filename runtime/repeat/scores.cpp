// Averages over two or three independent continuous statistics, each written as a function of a standard
// normal score. The trapezoid rule in the scores converges exponentially for a smooth quantity, and halving
// its step gives the error. A quantity with jumps is first summed exactly along one score, between the roots
// of its inequalities, which leaves a smooth function of the others.

#include <numbers>
#include <numeric>

#include "runtime/question/graph.h"
#include "runtime/repeat/axis.h"
#include "runtime/repeat/batch.h"
#include "runtime/repeat/experiment.h"
#include "runtime/repeat/switches.h"
#include "stdlib/math/roots.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// The scores go this far from the origin, which leaves out less than kBeyondReach in three dimensions.
constexpr double kReach = 7;
constexpr double kBeyondReach = 2e-10;
constexpr double kFirstStep = 0.75;
constexpr double kMostNodes = 30'000;
constexpr double kMostLines = 5'000;
constexpr double kRootWidth = 1e-9;

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }
double normal_pdf(double z) {
  return std::exp(-0.5 * z * z) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

struct Score {
  VarId id;
  MarginalPtr marginal;

  [[nodiscard]] double value(double z) const { return marginal->quantile(normal_cdf(z)).value; }
};

using Along = std::function<Estimate(double z)>;

/// Where a smooth function changes sign. A scan brackets the roots; where it comes near zero without
/// crossing, the turning point is found too, since a pair of roots may lie between two steps.
std::vector<Estimate> roots_of(const Along& f, double offset) {
  std::vector<Extremum> scan;
  for (double z = offset - kReach - 1; z < kReach + 1; ++z) {
    const double inside = std::clamp(z, -kReach, kReach);
    scan.push_back({inside, f(inside).value});
  }
  for (std::size_t i = 1, scanned = scan.size(); i + 1 < scanned; ++i) {
    const double sign = scan[i].value > 0 ? 1 : -1;
    const auto [near, far] = std::minmax({sign * scan[i - 1].value, sign * scan[i + 1].value});
    if (sign * scan[i].value >= near || sign * scan[i].value > far / 2) continue;
    const Extremum turn =
        find_minimum([&](double z) { return sign * f(z).value; }, scan[i - 1].x, scan[i + 1].x, 1e-4);
    scan.push_back({turn.x, sign * turn.value});
  }
  std::ranges::sort(scan, {}, &Extremum::x);
  std::vector<Estimate> roots;
  for (std::size_t i = 1; i < scan.size(); ++i) {
    if ((scan[i - 1].value > 0) == (scan[i].value > 0)) continue;
    const Bracket bracket =
        find_root([&](double z) { return f(z).value; },
                  {scan[i - 1].x, scan[i].x, scan[i - 1].value, scan[i].value}, kRootWidth);
    constexpr double kProbe = 1e-3;
    const Estimate here = f(bracket.lower);
    const double slope = std::abs(f(bracket.lower + kProbe).value - here.value) / kProbe;
    roots.push_back({bracket.root(), kRootWidth + (here.error > 0 ? here.error / slope : 0), here.dimension});
  }
  return roots;
}

class ScoreRule {
 public:
  ScoreRule(Expr quantity, std::vector<Score> scores)
      : quantity_(std::move(quantity)), outer_(std::move(scores)) {
    for (auto score = outer_.begin(); score != outer_.end(); ++score) {
      auto switches = switches_of(quantity_, score->id);
      if (!switches || switches->empty()) continue;
      switches_ = std::move(*switches);
      inner_ = *score;
      outer_.erase(score);
      break;
    }
  }

  [[nodiscard]] std::optional<Estimate> integrate(std::optional<double> wanted) const {
    const auto dimensions = static_cast<double>(outer_.size());
    Estimate total;
    double at_edge = 0;
    for (double step = kFirstStep;
         std::pow(1.5 * kReach / step, dimensions) < (inner_ ? kMostLines : kMostNodes) && step > 0.04;
         step /= 2) {
      const auto nodes = new_nodes(step);
      std::vector<Estimate> terms(nodes.size());
      parallel_for(nodes.size(), [&](std::size_t i) { terms[i] = term(nodes[i]); });
      const double before = total.value * std::pow(2 * step, dimensions);
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        total = total + terms[i];
        if (radius(nodes[i]) > kReach - kFirstStep) at_edge += std::abs(terms[i].value);
      }
      Estimate result = total * Estimate{std::pow(step, dimensions)};
      result.dimension = std::max(result.dimension, static_cast<int>(outer_.size()) + (inner_ ? 1 : 0));
      const double scale = std::max(1.0, std::abs(result.value));
      const double error =
          std::abs(result.value - before) + at_edge * std::pow(step, dimensions) + kBeyondReach * scale;
      if (!std::isfinite(error)) break;
      if (step == kFirstStep ||
          error > std::max(result.error, scale * wanted.value_or(default_tolerance(result.dimension)) / 2))
        continue;
      result.error += error;
      return result;
    }
    return std::nullopt;
  }

 private:
  using Node = std::vector<double>;

  static double radius(const Node& node) {
    return std::sqrt(std::inner_product(node.begin(), node.end(), node.begin(), 0.0));
  }

  /// The nodes of this step that twice the step does not have.
  [[nodiscard]] std::vector<Node> new_nodes(double step) const {
    std::vector<Node> nodes = {{}};
    for (std::size_t j = 0; j < outer_.size(); ++j) {
      std::vector<Node> longer;
      for (const Node& node : nodes) {
        for (double k = -std::floor(kReach / step); k * step <= kReach; ++k) {
          longer.push_back(node);
          longer.back().push_back(k * step);
        }
      }
      nodes = std::move(longer);
    }
    const auto is_old = [&](double z) { return std::fmod(z, 2 * step) == 0; };
    std::erase_if(nodes, [&](const Node& node) {
      return radius(node) > kReach || (step < kFirstStep && std::ranges::all_of(node, is_old));
    });
    return nodes;
  }

  [[nodiscard]] Estimate term(const Node& node) const {
    Batch batch(1);
    double weight = 1;
    for (std::size_t j = 0; j < node.size(); ++j) {
      batch.set(outer_[j].id, outer_[j].value(node[j]));
      weight *= normal_pdf(node[j]);
    }
    // Each line is scanned at other places, so that anything missed makes the outer rule rough.
    const double offset = std::fmod(radius(node) * std::numbers::pi + node[0] + kReach, 1);
    return Estimate{weight} * (inner_ ? sum_line(batch, offset) : batch.evaluate(quantity_).estimate());
  }

  [[nodiscard]] Estimate sum_line(const Batch& others, double offset) const {
    const auto at = [&](const Expr& x, double z) {
      Batch batch = others;
      batch.set(inner_->id, inner_->value(z));
      return batch.evaluate(x).estimate();
    };
    std::vector<Estimate> cuts = {{-kReach}, {kReach}};
    for (const Expr& inequality : switches_) {
      const Expr gap = inequality.arg(1) - inequality.arg(0);
      std::ranges::copy(roots_of([&](double z) { return at(gap, z); }, offset), std::back_inserter(cuts));
    }
    std::ranges::sort(cuts, {}, &Estimate::value);
    Estimate total;
    for (std::size_t k = 1; k < cuts.size(); ++k) {
      const Estimate& from = cuts[k - 1];
      const Estimate& to = cuts[k];
      const Estimate mass{normal_cdf(to.value) - normal_cdf(from.value),
                          from.error * normal_pdf(from.value) + to.error * normal_pdf(to.value)};
      total = total + mass * at(quantity_, (from.value + to.value) / 2);
    }
    return total;
  }

  Expr quantity_;
  std::vector<Score> outer_;
  std::optional<Score> inner_;
  std::vector<Expr> switches_;
};

}  // namespace

std::optional<Estimate> integrate_scores(const Experiment& experiment, const Expr& quantity) {
  const Model& model = experiment.generator.model();
  if (experiment.data.size() < 2 || experiment.data.size() > 3 || !are_independent(model, experiment.data))
    return std::nullopt;
  std::vector<Score> scores;
  for (const VarId id : experiment.data) {
    const auto closed = experiment.generator.marginal(leaf_of(model, id))->closed_form();
    if (!closed || closed->has_atoms()) return std::nullopt;
    scores.push_back({id, closed_marginal(*closed)});
  }
  return ScoreRule(quantity, std::move(scores)).integrate(experiment.generator.tolerance());
}

}  // namespace bayes
