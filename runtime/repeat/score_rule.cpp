// Averages over up to three independent continuous statistics, each written as a function of a standard
// normal score. The trapezoid rule in the scores converges exponentially for a smooth quantity, and halving
// its step gives the error. A quantity with jumps is first summed exactly along one score, between the roots
// of its inequalities, which leaves a smooth function of the others.

#include "runtime/repeat/score_rule.h"

#include <numbers>
#include <numeric>
#include <utility>

#include "runtime/infer/posterior.h"
#include "runtime/repeat/panels.h"
#include "runtime/repeat/scan.h"
#include "runtime/repeat/switches.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// The scores go this far from the origin, which leaves out less than kBeyondReach in three dimensions.
constexpr double kReach = 7;
constexpr double kBeyondReach = 2e-10;
constexpr double kFirstStep = 0.75;
constexpr double kLeastStep = 0.04;
constexpr double kMostNodes = 30'000;
constexpr double kMostLines = 5'000;
constexpr double kLeastGap = 1e-150;

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }
double normal_pdf(double z) {
  return std::exp(-0.5 * z * z) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// A stretch of one score over which some inequalities stay as they are.
struct Piece {
  double start;
  double middle;
  Estimate mass;
};

std::vector<Piece> pieces_between(const std::vector<Expr>& switches, const Score& score, const Batch& others,
                                  double offset) {
  std::vector<Estimate> cuts = {{-kReach}, {kReach}};
  for (const Expr& inequality : switches) {
    const Expr gap = inequality.arg(1) - inequality.arg(0);
    // The two sides may be equal over a whole stretch, so it is the inequality that gives the sign.
    const auto signed_gap = [&](double z) {
      Batch batch = others;
      batch.set(score.id, score.value(z));
      Estimate value = batch.evaluate(gap).estimate();
      value.value =
          std::copysign(std::max(std::abs(value.value), kLeastGap), batch.evaluate(inequality).value() - 0.5);
      return value;
    };
    std::ranges::copy(roots_of(signed_gap, kReach, offset, score.grain), std::back_inserter(cuts));
  }
  std::ranges::sort(cuts, {}, &Estimate::value);
  std::vector<Piece> pieces;
  for (std::size_t k = 1; k < cuts.size(); ++k) {
    const Estimate& from = cuts[k - 1];
    const Estimate& to = cuts[k];
    const double error = from.error * normal_pdf(from.value) + to.error * normal_pdf(to.value);
    pieces.push_back({from.value,
                      (from.value + to.value) / 2,
                      {normal_cdf(to.value) - normal_cdf(from.value), error,
                       std::max({1, from.dimension, to.dimension})}});
  }
  return pieces;
}

class ScoreRule {
 public:
  ScoreRule(Expr quantity, std::vector<Score> scores)
      : quantity_(std::move(quantity)), outer_(std::move(scores)) {
    // A root that left the range of a confined score would put a kink in the outer rule.
    std::ranges::stable_sort(outer_, std::greater(), &Score::width);
    for (auto score = outer_.begin(); score != outer_.end(); ++score) {
      auto switches = switches_of(quantity_, score->id);
      if (!switches || switches->empty()) continue;
      switches_ = std::move(*switches);
      inner_ = *score;
      outer_.erase(score);
      break;
    }
  }

  /// Whether the quantity has no kink, and no jump but those along the inner score.
  [[nodiscard]] bool is_smooth() const {
    bool smooth = true;
    visit(quantity_, [&](const Expr& node) {
      const Op op = node.op();
      if (op == Op::Call || std::ranges::any_of(switches_, [&](const Expr& x) { return same(x, node); }))
        return false;
      smooth = smooth && !is_corner(node) && op != Op::Floor && op != Op::Round &&
               (op < Op::Less || op > Op::Equal);
      return smooth;
    });
    return smooth;
  }

  [[nodiscard]] std::optional<Estimate> integrate(std::optional<double> wanted) const {
    const auto dimensions = static_cast<double>(outer_.size());
    Estimate total;
    double at_edge = 0;
    double last_error = kInf;
    for (double step = kFirstStep;
         std::pow(1.5 * kReach / step, dimensions) < (inner_ ? kMostLines : kMostNodes) &&
         step > kLeastStep && grain() > kLeastStep;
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
      if (step == kFirstStep || step > grain()) continue;
      const bool converged =
          error <= std::max(result.error, scale * tolerance_for(wanted, result.dimension) / 2);
      if (converged) return Estimate{result.value, result.error + error, result.dimension};
      // Convergence that is not exponential would take too long.
      if (!(error < std::exchange(last_error, error) / 20)) break;
    }
    if (outer_.size() != 1 || inner_) return std::nullopt;
    return integrate_by_panels([&](double z) { return term({z}); }, kReach, grain(),
                               tolerance_for(wanted, 1) / 4);
  }

 private:
  using Node = std::vector<double>;

  /// The sum along an inner score blurs what is narrow along the others.
  [[nodiscard]] double grain() const {
    return inner_ || outer_.empty() ? 1 : std::ranges::min(outer_, {}, &Score::grain).grain;
  }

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
    Estimate total;
    for (const Piece& piece : pieces_between(switches_, *inner_, others, offset)) {
      total = total + piece.mass * inner_->evaluate(quantity_, others, piece.middle);
    }
    return total;
  }

  Expr quantity_;
  std::vector<Score> outer_;
  std::optional<Score> inner_;
  std::vector<Expr> switches_;
};

}  // namespace

double Score::value(double z) const {
  return marginal->quantile(std::min(from + width * normal_cdf(z), 1 - kEpsilon)).value;
}

Estimate Score::evaluate(const Expr& x, Batch others, double z) const {
  others.set(id, value(z));
  return others.evaluate(x).estimate();
}

/// An inequality in one statistic alone, as at an interim look, splits that statistic's range into pieces.
std::optional<Estimate> integrate_pieces(const Expr& quantity, std::vector<Score> scores,
                                         std::optional<double> tolerance) {
  if (quantity.is_constant()) return quantity.estimate();
  std::erase_if(scores, [&](const Score& score) { return !depends_on(quantity, score.id); });
  std::optional<Expr> lone;
  visit(quantity, [&](const Expr& node) {
    const bool inequality = is_order(node) && node.size() == 1;
    if (inequality && !lone && variables_of(node).size() == 1) lone = node;
    return !lone && !inequality && node.op() != Op::Call;
  });
  if (!lone) {
    const ScoreRule rule(quantity, scores);
    if (rule.is_smooth()) return rule.integrate(tolerance);
    // Each side of a corner, as in the better of two arms, may be a step in the other side's statistic.
    const std::vector<Expr> sides = scores.size() <= 2 ? sides_of_corner(quantity) : std::vector<Expr>();
    std::optional<Estimate> total;
    for (const Expr& side : sides) {
      const ScoreRule own(side, scores);
      const auto part = scores.size() == 1 ? integrate_pieces(side, scores, tolerance)
                        : own.is_smooth()  ? own.integrate(tolerance)
                                           : std::nullopt;
      if (!part) return std::nullopt;
      total = total.value_or(Estimate{}) + *part;
    }
    return total;
  }
  Score& score = *std::ranges::find(scores, variables_of(*lone).front(), &Score::id);
  const Score whole = score;
  Estimate total;
  for (const Piece& piece : pieces_between({*lone}, whole, Batch(1), 0.5)) {
    const Estimate truth = whole.evaluate(*lone, Batch(1), piece.middle);
    score.from = whole.from + whole.width * normal_cdf(piece.start);
    score.width = whole.width * piece.mass.value;
    const Expr settled = replaced(quantity, *lone, truth.value);
    const auto part = truth.error == 0 ? integrate_pieces(settled, scores, tolerance) : std::nullopt;
    if (!part) return std::nullopt;
    total = total + piece.mass * *part;
    total.error += kBeyondReach * std::max(1.0, std::abs(part->value));
  }
  return total;
}

}  // namespace bayes
