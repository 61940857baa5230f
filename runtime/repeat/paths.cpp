// Given an arm's total at one look, its total at an earlier look does not depend on the parameters. So the
// share of the paths to each total that are still going is known, whatever generates the data.

#include <map>
#include <numeric>
#include <utility>

#include "runtime/repeat/batch.h"
#include "runtime/repeat/looks.h"
#include "runtime/repeat/staircase.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr double kMostTotals = 2e6;
constexpr int kMostBranches = 500;
constexpr std::size_t kSetsPerBlock = 256;

/// The paths that have gone one way at every look so far.
struct Branch {
  /// For each arm, the totals that it may have at the look that it has reached.
  Axes axes;
  /// Of all the paths to each set of totals, in the order of locate().
  std::vector<double> shares;
  double relative_error = 0;
};

/// For each later total, the probability of each earlier one.
struct Bridge {
  std::vector<double> chances;
  double relative_error = 0;
};

Bridge bridge(bool is_poisson, const DataAxis& from, double from_size, const DataAxis& to, double to_size) {
  // Any rate would do, and a typical one keeps the logarithms small.
  const double rate = (to.values[to.values.size() / 2] + 0.5) / (to_size + 1);
  const auto log_masses = [&](double size, const std::vector<double>& totals) {
    return (is_poisson ? make("Poisson", {size * rate}) : make("Binomial", {size, rate}))
        .log_pdf(Expr::column(totals));
  };
  const double least = to.values.front() - from.values.back();
  std::vector<double> steps(static_cast<std::size_t>(to.values.back() - from.values.front() - least) + 1);
  std::iota(steps.begin(), steps.end(), least);
  const Expr before = log_masses(from_size, from.values);
  const Expr between = log_masses(to_size - from_size, steps);
  const Expr after = log_masses(to_size, to.values);
  Bridge bridge;
  for (std::size_t j = 0; j < to.values.size(); ++j) {
    double error = 0;
    for (std::size_t i = 0; i < from.values.size(); ++i) {
      const auto step = static_cast<std::size_t>(to.values[j] - from.values[i] - least);
      const Estimate log_chance = before.estimate(i) + between.estimate(step) - after.estimate(j);
      const double chance = bridge.chances.emplace_back(std::exp(log_chance.value));
      if (chance > 0) error += chance * (log_chance.error + 4 * kEpsilon);
    }
    bridge.relative_error = std::max(bridge.relative_error, error);
  }
  return bridge;
}

/// At each set of totals that has a share.
std::vector<Estimate> values_over(const Expr& x, const Branch& branch) {
  if (auto values = staircase_values(x, branch.axes)) return std::move(*values);
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < branch.shares.size(); ++i) {
    if (branch.shares[i] > 0) wanted.push_back(i);
  }
  std::vector<Estimate> values(branch.shares.size());
  parallel_for((wanted.size() + kSetsPerBlock - 1) / kSetsPerBlock, [&](std::size_t b) {
    const auto own = std::span(wanted).subspan(b * kSetsPerBlock,
                                               std::min(kSetsPerBlock, wanted.size() - b * kSetsPerBlock));
    const Expr results = batch_of(branch.axes, own).evaluate(x);
    for (std::size_t i = 0; i < own.size(); ++i) values[own[i]] = results.estimate(i);
  });
  return values;
}

/// The mean of values that count only on the branch.
Total total_over(const Branch& branch, const std::function<Estimate(std::size_t)>& value_at) {
  Total total;
  std::vector<double> totals;
  for (std::size_t i = 0; i < branch.shares.size(); ++i) {
    const double share = branch.shares[i];
    const Estimate value = share > 0 ? value_at(i) : Estimate{};
    if (value.value == 0 && value.error == 0) continue;
    totals.clear();
    const Estimate mass = locate(branch.axes, i, totals) * Estimate{share, share * branch.relative_error};
    total.add({mass * value, std::abs(value.value)});
  }
  return total;
}

class Paths {
 public:
  Paths(const Looks& looks, std::map<VarId, DataAxis> axes) : looks_(looks), axes_(std::move(axes)) {}

  std::optional<Total> mean_of(const Expr& quantity) {
    Branch all;
    for (const Arm& arm : looks_.arms) all.axes.push_back(axes_.at(arm[0].total));
    all.shares.assign(static_cast<std::size_t>(count_sets(all.axes)), 1);
    branches_ = 0;
    return follow(quantity, std::move(all));
  }

 private:
  /// `rest` is the quantity with the decisions so far in their places.
  std::optional<Total> follow(const Expr& rest, Branch branch) {
    checkpoint();
    if (++branches_ > kMostBranches) return std::nullopt;
    if (rest.is_constant()) return total_over(branch, [&](std::size_t) { return rest.estimate(); });
    for (std::size_t a = 0; a < looks_.arms.size(); ++a) {
      const Arm& arm = looks_.arms[a];
      const auto next =
          std::ranges::find_if(arm, [&](const Look& look) { return depends_on(rest, look.total); });
      if (next != arm.end() && next->total != branch.axes[a].id) advance(branch, a, *next);
    }
    const auto is_ready = [&](const Expr& x) {
      return std::ranges::all_of(
          variables_of(x), [&](VarId id) { return std::ranges::count(branch.axes, id, &DataAxis::id) > 0; });
    };
    if (is_ready(rest)) {
      const std::vector<Estimate> values = values_over(rest, branch);
      return total_over(branch, [&](std::size_t i) { return values[i]; });
    }
    std::optional<Expr> decision;
    visit(rest, [&](const Expr& x) {
      if (!decision && !x.is_constant() && x.size() == 1 && x.bounds().boolean() && is_ready(x)) decision = x;
      return !decision && x.size() == 1;
    });
    return decision ? follow_both_ways(rest, *decision, branch) : std::nullopt;
  }

  std::optional<Total> follow_both_ways(const Expr& rest, const Expr& decision, const Branch& branch) {
    const std::vector<Estimate> truths = values_over(decision, branch);
    Total total;
    for (const double truth : {0.0, 1.0}) {
      Branch own = branch;
      for (std::size_t i = 0; i < truths.size(); ++i) own.shares[i] *= truths[i].value == truth ? 1 : 0;
      const auto part = follow(replaced(rest, decision, truth), std::move(own));
      if (!part) return std::nullopt;
      total.add(*part);
    }
    // A decision that is too close to call could have gone the other way.
    const double swing = std::min(rest.bounds().upper - rest.bounds().lower, 2 * total.largest);
    total.sum = total.sum + total_over(branch, [&](std::size_t i) {
                              return Estimate{0, truths[i].error > 0 ? swing : 0, truths[i].dimension};
                            }).sum;
    for (const Estimate& truth : truths) total.sum.dimension = std::max(total.sum.dimension, truth.dimension);
    return total;
  }

  void advance(Branch& branch, std::size_t a, const Look& after) const {
    const Look& before = *std::ranges::find(looks_.arms[a], branch.axes[a].id, &Look::total);
    const DataAxis from = std::exchange(branch.axes[a], axes_.at(after.total));
    const bool is_poisson = looks_.experiment.generator.model().distribution_of(after.total).is("Poisson");
    const auto [chances, error] = bridge(is_poisson, from, before.size, branch.axes[a], after.size);
    const auto run = static_cast<std::size_t>(count_sets(std::span(branch.axes).first(a)));
    const std::size_t old_count = from.values.size();
    const std::size_t count = branch.axes[a].values.size();
    std::vector<double> shares(branch.shares.size() / old_count * count);
    for (std::size_t line = 0; line < shares.size() / run; ++line) {
      for (std::size_t i = 0; i < old_count; ++i) {
        const double chance = chances[line % count * old_count + i];
        const double* old = &branch.shares[(line / count * old_count + i) * run];
        for (std::size_t k = 0; chance > 0 && k < run; ++k) shares[line * run + k] += chance * old[k];
      }
    }
    branch.shares = std::move(shares);
    branch.relative_error += error + kEpsilon * std::sqrt(static_cast<double>(old_count));
  }

  const Looks& looks_;
  std::map<VarId, DataAxis> axes_;
  int branches_ = 0;
};

}  // namespace

std::optional<std::vector<Estimate>> sum_over_paths(const Looks& looks) {
  constexpr std::size_t kLongestAxis = 3000;
  const auto& [generator, data, quantities] = looks.experiment;
  const auto is_of_totals = [&](const Expr& x) {
    return std::ranges::includes(looks.experiment.data, variables_of(x));
  };
  std::vector<VarId> finals;
  for (const Arm& arm : looks.arms) finals.push_back(arm.back().total);
  std::ranges::sort(finals);
  if (!std::ranges::all_of(quantities, is_of_totals) || !are_independent(generator.model(), finals))
    return std::nullopt;
  const auto all = axes_of(generator, data, quantities);
  if (!all) return std::nullopt;
  std::map<VarId, DataAxis> axes;
  for (const DataAxis& axis : *all) axes.emplace(axis.id, axis);
  double most_sets = 1;
  for (const Arm& arm : looks.arms) {
    std::size_t longest = 0;
    for (const Look& look : arm) longest = std::max(longest, axes.at(look.total).values.size());
    most_sets *= longest > kLongestAxis ? kInf : static_cast<double>(longest);
  }
  if (most_sets > kMostTotals) return std::nullopt;
  Paths paths(looks, std::move(axes));
  std::vector<Estimate> means;
  for (const Expr& quantity : quantities) {
    const auto total = paths.mean_of(quantity);
    if (!total) return std::nullopt;
    means.push_back(with_omitted(*total, quantity, *all));
  }
  return means;
}

}  // namespace bayes
