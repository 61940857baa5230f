// The built-in losses have their minimum at a known feature of the posterior. A custom loss is scanned over
// the target's own range and over many scales, and each promising dip is then polished.

#include "runtime/report/bayes_estimate.h"

#include <fmt/core.h>

#include "runtime/marginal/intervals.h"
#include "runtime/report/linear_loss.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/minimum.h"
#include "stdlib/math/quantile.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

Estimate finite_or_refuse(Estimate x) {
  if (std::isfinite(x.value)) return x;
  throw Refusal(
      "this loss has no finite expectation, so no action is best",
      "use a loss that grows more slowly or is bounded, such as `zero_one`, or a prior with lighter tails");
}

struct Trial {
  double action;
  Estimate loss;
};

/// The first of the least, with an error that reaches any other that might be lower and is not simply a tie.
Estimate best_of(std::span<const Trial> trials) {
  const Estimate least =
      finite_or_refuse(std::ranges::min(trials, {}, [](const Trial& t) { return t.loss.value; }).loss);
  const auto may_be_least = [&](const Trial& t) {
    return t.loss.value - t.loss.error <= least.value + least.error;
  };
  const auto is_tie = [&](const Trial& t) {
    return may_be_least(t) && t.loss.value - least.value <=
                                  0.01 * kTieTolerance * std::max(std::abs(least.value), kTieTolerance);
  };
  Estimate best{std::ranges::find_if(trials, is_tie)->action, 0, least.dimension};
  for (const Trial& trial : trials) {
    if (may_be_least(trial) && !is_tie(trial))
      best.error = std::max(best.error, std::abs(trial.action - best.value));
  }
  return best;
}

/// The largest finite loss at a trial and its neighbours, in size.
double size_around(std::span<const Trial> scan, std::size_t middle) {
  double size = 0;
  for (const Trial& trial : scan.subspan(middle - 1, 3)) {
    if (std::isfinite(trial.loss.value)) size = std::max(size, std::abs(trial.loss.value));
  }
  return size;
}

class ActionSearch {
 public:
  ActionSearch(const Posterior& posterior, const Expr& target, const Loss& loss)
      : posterior_(posterior),
        target_(target),
        loss_(loss),
        typical_(loss.actions.empty() ? posterior.marginal(target)->quantile(0.5).value : target) {}

  [[nodiscard]] Estimate among(const std::vector<double>& actions) const { return best_of(trials(actions)); }

  [[nodiscard]] Estimate anywhere() const {
    constexpr std::size_t kMaxDips = 4;
    constexpr double kDeepestDip = 1e8;
    const std::vector<Trial> scan = trials(scanned_actions());
    const Trial& lowest = *std::ranges::min_element(scan, {}, [](const Trial& t) { return t.loss.value; });
    finite_or_refuse(lowest.loss);
    for (const Trial& end : {scan.front(), scan.back()}) {
      if (end.loss.value - end.loss.error > lowest.loss.value) continue;
      throw Refusal(
          "the expected loss has no minimum: it keeps falling, or stays level, as the action goes to "
          "infinity",
          "list the possible actions with `over`, as in `over seq(0, 10, 0.1)`");
    }
    std::vector<std::size_t> dips;
    for (std::size_t i = 1; i + 1 < scan.size(); ++i) {
      if (scan[i].loss.value < scan[i - 1].loss.value && scan[i].loss.value <= scan[i + 1].loss.value)
        dips.push_back(i);
    }
    std::ranges::stable_sort(dips, {}, [&](std::size_t i) { return scan[i].loss.value; });
    dips.resize(std::min(dips.size(), kMaxDips));
    std::ranges::sort(dips);
    std::vector<Trial> minima;
    std::vector<Estimate> places;
    for (const std::size_t i : dips) {
      places.push_back(polish(scan, i));
      minima.push_back({places.back().value, expected_loss(places.back().value)});
      if (minima.back().loss.value < -kDeepestDip * size_around(scan, i)) {
        throw Refusal("the expected loss has no minimum: it falls without limit near some action",
                      "list the possible actions with `over`, as in `over seq(0.1, 10, 0.1)`");
      }
    }
    Estimate best = best_of(minima);
    best.error += std::ranges::find(places, best.value, &Estimate::value)->error;
    return best;
  }

 private:
  /// An action for which the loss is undefined is no candidate.
  [[nodiscard]] Estimate expected_loss(double action) const {
    const Expr probed = loss_of(loss_, typical_, action);
    if (probed.is_constant() && std::isnan(probed.value())) return {kInf};
    const Estimate expected = posterior_.expectation(loss_of(loss_, target_, action));
    return std::isnan(expected.value) ? Estimate{kInf} : expected;
  }

  [[nodiscard]] std::vector<Trial> trials(const std::vector<double>& actions) const {
    std::vector<Trial> all(actions.size());
    parallel_for(actions.size(), [&](std::size_t i) { all[i] = {actions[i], expected_loss(actions[i])}; });
    return all;
  }

  [[nodiscard]] std::vector<double> scanned_actions() const {
    const MarginalPtr marginal = posterior_.marginal(target_);
    if (!marginal->has_density()) {
      throw Refusal("a custom loss on a discrete target needs a list of actions",
                    "add one, as in `over 0..100`");
    }
    std::vector<double> actions = {0};
    for (const double p : {0.001, 0.02, 0.08, 0.16, 0.25, 0.33, 0.42}) {
      actions.insert(actions.end(), {marginal->quantile(p).value, marginal->quantile(1 - p).value});
    }
    const double median = marginal->quantile(0.5).value;
    const double spread = quartile_spread(*marginal);
    for (const double reach : {0.0, 4.0, 16.0, 100.0, 1e4, 1e8, 1e12}) {
      actions.insert(actions.end(), {median - reach * spread, median + reach * spread});
    }
    for (const double size : {0.01, 0.5, 1.0, 10.0, 1e3}) actions.insert(actions.end(), {-size, size});
    std::ranges::sort(actions);
    const auto is_close = [&](double a, double b) { return b - a <= 1e-3 * std::min(spread, std::abs(b)); };
    actions.erase(std::unique(actions.begin(), actions.end(), is_close), actions.end());
    return actions;
  }

  [[nodiscard]] Estimate polish(const std::vector<Trial>& scan, std::size_t dip) const {
    // Wider brackets give the extrapolation longer, less noisy steps.
    const auto rises = [&](std::size_t from, std::size_t to) {
      return to < scan.size() && scan[to].loss.value > scan[from].loss.value &&
             std::isfinite(scan[to].loss.value);
    };
    std::size_t left = dip - 1;
    std::size_t right = dip + 1;
    while (dip - left < 4 && rises(left, left - 1)) --left;
    while (right - dip < 4 && rises(right, right + 1)) ++right;
    const double x = scan[dip].action;
    return polish_minimum([&](double action) { return expected_loss(action); }, scan[left].action, x,
                          scan[right].action, 2 * std::min(x - scan[left].action, scan[right].action - x));
  }

  const Posterior& posterior_;
  const Expr& target_;
  const Loss& loss_;
  /// A value of the target at which to see cheaply whether an action is allowed at all.
  Expr typical_;
};

bool is_continuous(const Marginal& marginal) { return marginal.has_density() && marginal.atoms().empty(); }

void check_parameter(const Loss& loss) {
  if (loss.kind == Loss::Kind::Pinball && !(loss.parameter > 0 && loss.parameter < 1)) {
    throw Refusal(
        fmt::format("the q of pinball(q) must be above 0 and below 1, but it is {}", loss.parameter));
  }
  if (loss.kind == Loss::Kind::Linex && !std::isnormal(loss.parameter)) {
    throw Refusal("the c of linex(c) must be a finite number other than 0",
                  "for a symmetric loss, use `squared`");
  }
}

/// -log(E[exp(-c theta)]) / c, taken about the median so that nothing overflows.
Estimate linex_estimate(const Posterior& posterior, const Expr& target, double c) {
  const double median = posterior.marginal(target)->quantile(0.5).value;
  return Estimate{median} -
         log(finite_or_refuse(posterior.expectation(exp(c * (median - target))))) / Estimate{c};
}

}  // namespace

Expr loss_of(const Loss& loss, const Expr& truth, const Expr& action) {
  const double c = loss.parameter;
  switch (loss.kind) {
    case Loss::Kind::Squared: return square(action - truth);
    case Loss::Kind::Absolute: return abs(action - truth);
    case Loss::Kind::ZeroOne: return negation(equal(action, truth));
    case Loss::Kind::Pinball: return max(c * (truth - action), (1 - Expr(c)) * (action - truth));
    case Loss::Kind::Linex: return expm1(c * (action - truth)) - c * (action - truth);
    default:
      return with_ties_kept(substitute(substitute(loss.formula, loss.action, action), loss.truth, truth));
  }
}

Estimate bayes_estimate(const Posterior& posterior, const Expr& target, const Loss& loss) {
  check_parameter(loss);
  if (!loss.actions.empty()) {
    if (loss.kind == Loss::Kind::ZeroOne && is_continuous(*posterior.marginal(target))) {
      throw Refusal("under zero-one loss, every listed action is surely wrong about a continuous target",
                    "leave out `over` to get the mode");
    }
    return ActionSearch(posterior, target, loss).among(loss.actions);
  }
  switch (loss.kind) {
    case Loss::Kind::Squared: return finite_or_refuse(posterior.expectation(target));
    case Loss::Kind::Absolute: return posterior.marginal(target)->quantile(0.5);
    case Loss::Kind::ZeroOne: return mode(*posterior.marginal(target));
    case Loss::Kind::Pinball: return posterior.marginal(target)->quantile(loss.parameter);
    case Loss::Kind::Linex: return linex_estimate(posterior, target, loss.parameter);
    default: break;
  }
  if (const auto share = critical_share(loss)) {
    if (const MarginalPtr marginal = posterior.marginal(target); is_continuous(*marginal))
      return marginal->quantile(*share);
  }
  return ActionSearch(posterior, target, loss).anywhere();
}

Estimate least_expected_loss(const Posterior& posterior, const Expr& target, const Loss& loss,
                             Estimate best) {
  const bool anywhere = loss.actions.empty();
  if (anywhere && loss.kind == Loss::Kind::Squared) return finite_or_refuse(posterior.variance(target));
  if (anywhere && loss.kind == Loss::Kind::Linex) {
    return finite_or_refuse(Estimate{loss.parameter} * (posterior.expectation(target) - best));
  }
  if (loss.kind == Loss::Kind::ZeroOne)
    return Estimate{1} - posterior.marginal(target)->probability(best.value);
  const auto at = [&](double action) { return posterior.expectation(loss_of(loss, target, action)); };
  Estimate least = finite_or_refuse(at(best.value));
  least.dimension = std::max(least.dimension, best.dimension);
  if (anywhere && best.error > 1e-12 * std::abs(best.value)) {
    // The true minimum is lower by no more than the loss changes within the action's error.
    const double change =
        std::max(at(best.value - best.error).value, at(best.value + best.error).value) - least.value;
    if (std::isfinite(change)) least.error += std::abs(change);
  }
  return least;
}

}  // namespace bayes
