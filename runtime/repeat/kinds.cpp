#include "runtime/repeat/kinds.h"

#include "runtime/infer/graph/factor.h"
#include "runtime/marginal/atom_width.h"
#include "runtime/marginal/intervals.h"
#include "runtime/question/statistic.h"
#include "runtime/report/bayes_estimate.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Results = Analysis::Results;

std::shared_ptr<const Analysis> analyse(const Study& study, std::function<Results(const Posterior&)> method) {
  // A custom loss may bring in other variables, and with them other data.
  std::vector<Expr> asked = leaves_of({&study.loss.formula, 1});
  std::erase_if(asked, [&](const Expr& x) {
    return x.ids()[0] == study.loss.truth || x.ids()[0] == study.loss.action;
  });
  asked.push_back(study.target);
  return std::make_shared<const Analysis>(
      study.prior, study.data, std::move(asked),
      [method = std::move(method)](const Posterior& posterior, std::span<const double>) {
        return method(posterior);
      });
}

std::vector<Expr> risk(const Study& study) {
  if (study.estimator) return {loss_of(study.loss, study.target, *study.estimator)};
  // Under the analysis prior, the loss averaged over the truth is the posterior expected loss.
  const bool bayes_risk = !study.has_truths;
  const auto analysis =
      analyse(study, [target = study.target, loss = study.loss, bayes_risk](const Posterior& posterior) {
        const Estimate best = bayes_estimate(posterior, target, loss);
        return Results{bayes_risk ? least_expected_loss(posterior, target, loss, best) : best};
      });
  const Expr result = Statistic::of(analysis, Statistic::result(0));
  return {bayes_risk ? result : loss_of(study.loss, study.target, result)};
}

/// The results are a credible set's mass, its total width, and then the two ends of each piece.
constexpr std::size_t kMass = 0;
constexpr std::size_t kWidth = 1;
constexpr std::size_t kFirstEnd = 2;

/// How far the truth lies inside the set; negative outside it.
Estimate margin(const Results& results, std::span<const double> truth) {
  Estimate deepest{-kInf};
  for (std::size_t i = kFirstEnd; i < results.size(); i += 2) {
    // A discrete set ends on an atom, which another route may have rounded differently.
    const auto past = [&](const Estimate& end) {
      return is_same_atom(end.value, truth[0],
                          kEpsilon * (std::abs(results[i].value) + std::abs(results[i + 1].value)))
                 ? Estimate{0, end.dimension > 0 ? end.error : 0, end.dimension}
                 : Estimate{truth[0]} - end;
    };
    const Estimate above = past(results[i]);
    const Estimate below = -past(results[i + 1]);
    const Estimate depth = above.value < below.value ? above : below;
    if (depth.value > deepest.value) deepest = depth;
  }
  return deepest;
}

std::vector<Expr> coverage(const Study& study) {
  const auto analysis = analyse(study, [target = study.target, level = study.level,
                                        densest = study.highest_density](const Posterior& posterior) {
    const MarginalPtr marginal = posterior.marginal(target);
    Results results(kFirstEnd);
    for (const CredibleInterval& piece :
         densest ? highest_density(*marginal, level).pieces : std::vector{equal_tailed(*marginal, level)}) {
      results[kMass] = results[kMass] + piece.mass;
      results[kWidth] = results[kWidth] + (piece.upper - piece.lower);
      results.insert(results.end(), {piece.lower, piece.upper});
    }
    return results;
  });
  const Expr covered = study.has_truths
                           ? less_equal(0.0, Statistic::of(analysis, {margin}, {}, {study.target}))
                           : Statistic::of(analysis, Statistic::result(kMass, {0, 1}));
  const Bounds& range = study.target.bounds();
  return {covered, Statistic::of(analysis, Statistic::result(kWidth, {0, range.upper - range.lower}))};
}

std::vector<Expr> power(const Study& study) {
  if (!study.target.bounds().boolean()) {
    throw Refusal("power is the chance of an event, but this is a number",
                  "write a rule such as `P(b > a) > 0.975`, or use `report average`");
  }
  return {study.target};
}

std::vector<Expr> average(const Study& study) { return {study.target}; }

constexpr std::array kKinds = {
    RepeatedKind{
        "risk",
        true,
        "Risk",
        {"risk"},
        "report risk [of TARGET] loss LOSS [over ACTIONS] [using ESTIMATOR] [given x, y] [at theta = V]",
        "The loss of the Bayes estimate, or of another estimator, averaged over repeated data. Without `at` "
        "it is the Bayes risk.",
        "E[loss(theta, estimate(x))]",
        "p ~ Beta(2, 2); x ~ Bin(10, p); report risk of p loss squared given x at p = [0.1, 0.5]",
        risk},
    RepeatedKind{"coverage",
                 true,
                 "Coverage",
                 {"coverage", "mean_width"},
                 "report coverage credible|hpd [LEVEL] [of TARGET] [given x, y] [at theta = V]",
                 "How often the credible set holds the truth over repeated data, and its average width.",
                 "P(theta is in set(x))",
                 "p ~ Beta(1, 1); x ~ Bin(20, p); report coverage credible 0.95 of p given x at p = 0.3",
                 coverage},
    RepeatedKind{"power",
                 false,
                 "Power",
                 {"power"},
                 "report power EVENT [given x, y] [at theta = V, n = V]",
                 "How often a rule fires over repeated data: the type I error or the power with `at`, and "
                 "the assurance without.",
                 "P(rule(x))",
                 "p ~ Beta(1, 1); x ~ Bin(40, p); report power P(p > 0.2) > 0.95 given x at p = [0.2, 0.4]",
                 power},
    RepeatedKind{
        "average",
        false,
        "Average over repeated data",
        {"value"},
        "report average EXPR, ... [given x, y] [at theta = V, n = V]",
        "Any expression averaged over repeated data. Questions in it condition on the generated data.",
        "E[expression(x, theta)]",
        "p ~ Beta(1, 1); x ~ Bin(20, p); report average SD(p), E(p) - p given x at p = 0.3",
        average},
};

}  // namespace

std::span<const RepeatedKind> repeated_kinds() { return kKinds; }

const RepeatedKind* find_repeated_kind(std::string_view name) {
  const auto* found = std::ranges::find(kKinds, name, &RepeatedKind::name);
  return found == kKinds.end() ? nullptr : found;
}

}  // namespace bayes
