#include "runtime/infer/plan/planner.h"

#include <map>

#include "runtime/infer/graph/gather.h"
#include "runtime/infer/plan/change_point.h"
#include "runtime/infer/plan/either_or.h"
#include "stdlib/expr/implied_orders.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// A vector that no rule takes whole is tried element by element, up to this size.
constexpr std::size_t kMostSplitElements = 64;
/// Beyond these, discrete unknowns are summed one at a time and not all together.
constexpr double kMostListedStates = 2e4;
constexpr double kMostCaseStates = 64;

class Planner {
 public:
  Planner(Factors factors, const PlanContext& context, std::vector<Tuner> tuners, double cases_so_far)
      : factors_(std::move(factors)),
        context_(context),
        tuners_(std::move(tuners)),
        cases_so_far_(cases_so_far) {}

  FitPtr run() {
    while (true) {
      checkpoint();
      if (fit_->case_id >= 0) break;
      take_constants();
      if (factors_.empty() || !(fit_->log_constant.value > -kInf)) break;
      leaves_ = leaves_of(factors_);
      if (eliminate_exactly()) continue;
      if (split_into_parts()) break;
      if (eliminate_otherwise()) continue;
      finish();
      break;
    }
    if (std::isnan(fit_->log_constant.value)) fit_->log_constant = {-kInf};
    return fit_;
  }

 private:
  void take_constants() {
    std::erase_if(factors_, [&](Factor& factor) {
      std::erase_if(factor.conditions, [](const Expr& condition) { return condition.is(1); });
      if (std::any_of(factor.conditions.begin(), factor.conditions.end(),
                      [](const Expr& x) { return x.is_constant(); })) {
        fit_->log_constant = {-kInf};
      }
      if (factor.role == Factor::Role::Prior || !factor.log_density.is_constant() ||
          !factor.conditions.empty())
        return false;
      fit_->log_constant = fit_->log_constant + factor.total().estimate();
      return true;
    });
  }

  /// The positions of the priors: larger ones first, and among equals, children before parents.
  [[nodiscard]] std::vector<std::size_t> priors() const {
    std::vector<std::size_t> found;
    for (std::size_t f = factors_.size(); f-- > 0;) {
      if (factors_[f].role == Factor::Role::Prior) found.push_back(f);
    }
    std::stable_sort(found.begin(), found.end(),
                     [&](std::size_t a, std::size_t b) { return size_of(a) > size_of(b); });
    return found;
  }

  [[nodiscard]] const Factor::Source& source_of(std::size_t prior) const {
    return factors_[prior].source.value();
  }
  [[nodiscard]] std::size_t size_of(std::size_t prior) const { return source_of(prior).value.size(); }

  [[nodiscard]] std::size_t continuous_count() const {
    return std::count_if(leaves_.begin(), leaves_.end(),
                         [](const Expr& leaf) { return !leaf.bounds().integer; });
  }

  /// Only its prior tells that an unknown has atoms among other values, so no rule may absorb that prior into
  /// a formula and leave the unknown.
  [[nodiscard]] bool hides_atoms(const Elimination& elimination) const {
    const auto with_atoms = [](const Factors& factors) {
      std::vector<VarId> ids;
      for (const Factor& factor : factors) {
        const bool is_prior = factor.role == Factor::Role::Prior && factor.source && !factor.is_joint();
        if (is_prior && !factor.source->value.bounds().integer && factor.source->law.has_atoms())
          std::ranges::copy(variables_of(factor.source->value), std::back_inserter(ids));
      }
      sort_distinct(ids);
      return ids;
    };
    std::vector<VarId> before = with_atoms(factors_);
    std::erase_if(before, [&](VarId id) { return contains(elimination.step.ids, id); });
    return !before.empty() && !std::ranges::includes(with_atoms(elimination.factors), before);
  }

  bool accept(std::optional<Elimination> elimination) {
    if (!elimination || hides_atoms(*elimination)) return false;
    fit_->steps.push_back(std::move(elimination->step));
    factors_ = std::move(elimination->factors);
    if (elimination->tuner) tuners_.push_back(std::move(*elimination->tuner));
    return true;
  }

  /// A Gaussian block hides its factors from every later rule, so whatever is larger goes before it, and so
  /// do change points, and mixture priors, whose cases may add to it.
  bool eliminate_exactly() {
    const std::vector<std::size_t> order = priors();
    for (const std::size_t prior : order) {
      if (is_used_in_logarithms(factors_, prior)) return accept(take_logarithms(factors_, prior));
    }
    std::vector<VarId> block = gaussian_block(factors_);
    const bool awaits_cases = std::any_of(order.begin(), order.end(),
                                          [&](std::size_t f) { return needs_cases(f) && size_of(f) < 12; });
    for (const std::size_t prior : order) {
      if (!awaits_cases && block.size() >= size_of(prior)) break;
      const bool in_block = contains(block, source_of(prior).value.ids()[0]);
      if (accept(eliminate_childless(factors_, prior))) return true;
      if (!source_of(prior).law.is("Normal") && accept(eliminate_conjugate(factors_, prior))) return true;
      if (accept(eliminate_dirichlet(factors_, prior))) return true;
      if (size_of(prior) == 1 || in_block) continue;
      if (accept(eliminate_discrete(factors_, prior))) return true;
      if (continuous_count() > kMostLatticeAxes && accept(eliminate_bounded(factors_, prior))) return true;
      if (split_into_parts()) return false;
      const bool is_crowded = source_of(prior).law.discrete() || continuous_count() > kMostLatticeAxes;
      const bool has_unknown_spread =
          !source_of(prior).law.args.empty() && !source_of(prior).law.args.back().is_constant();
      if (is_crowded && has_unknown_spread && accept(take_logarithms(factors_, prior))) return true;
      if (is_crowded && accept(eliminate_effects(factors_, prior, context_))) return true;
    }
    if (block.empty() || awaits_cases) return false;
    if (block.size() < leaves_.size() && split_at_change_point()) {
      note_remaining();
      return true;
    }
    const auto whole = std::ranges::find_if(order, [&](std::size_t prior) {
      return size_of(prior) == block.size() && variables_of(source_of(prior).value) == block;
    });
    return (whole != order.end() && accept(eliminate_normal_plate(factors_, *whole))) ||
           accept(eliminate_gaussian(factors_, std::move(block), context_));
  }

  /// Atoms cannot be integrated, and the parts of a mixture may be far apart or differently conjugate.
  [[nodiscard]] bool needs_cases(std::size_t prior) const {
    const Distribution& law = source_of(prior).law;
    if (law.has_atoms() && !law.bounds().integer) return true;
    const double cases = std::pow(static_cast<double>(law.parts.size()), static_cast<double>(size_of(prior)));
    return law.is("Mixture") && !law.discrete() && cases_so_far_ * cases <= kMostMixtureCases;
  }

  bool split_into_parts() {
    if (!fit_->parts.empty()) return true;
    if (leaves_.size() == 1) return false;
    std::vector<Factors> parts = independent_parts(factors_);
    if (parts.size() <= 2) return false;
    fit_->parts.resize(parts.size());
    for (std::size_t p = 0; p < parts.size(); ++p) {
      for (const Expr& leaf : leaves_of(parts[p])) fit_->part_of[leaf.ids()[0]] = p;
      fit_->parts[p] = Planner(std::move(parts[p]), context_, tuners_, cases_so_far_).run();
    }
    note_remaining();
    return true;
  }

  bool eliminate_otherwise() {
    for (const std::size_t prior : priors()) {
      if (factors_[prior].is_joint()) return accept(unfold_vector(factors_, prior));
      if (continuous_count() > 1 && accept(take_size(factors_, prior))) return true;
      if (is_one_more_group(prior) && accept(eliminate_effects(factors_, prior, context_))) return true;
      if (size_of(prior) > 1 && size_of(prior) <= kMostSplitElements &&
          may_yield_singly(source_of(prior).law)) {
        const Factor whole = factors_[prior];
        factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(prior));
        for (std::size_t row = whole.rows; row-- > 0;) {
          factors_.insert(factors_.begin() + static_cast<std::ptrdiff_t>(prior),
                          whole.pick(Indices::range(static_cast<int>(row), 1)));
        }
        return true;
      }
    }
    return accept(eliminate_determined(factors_)) || eliminate_one_discrete();
  }

  /// As a new trial's control arm is, beside earlier ones. In the core it would make a funnel with their
  /// spread.
  [[nodiscard]] bool is_one_more_group(std::size_t prior) const {
    const Factor::Source& source = source_of(prior);
    if (tuners_.empty() || size_of(prior) > 1 || source.law.has_atoms() || source.law.args.empty() ||
        source.law.args.back().is_constant())
      return false;
    return std::ranges::all_of(factors_, [&](const Factor& factor) {
      return &factor == &factors_[prior] || (factor.source && factor.role == Factor::Role::Observation) ||
             !contains(factor.variables(), source.value.ids()[0]);
    });
  }

  static bool may_yield_singly(const Distribution& law) { return !law.is("Normal"); }

  /// Sums the discrete unknown that ties the fewest others together, while there are too many to take
  /// jointly.
  bool eliminate_one_discrete() {
    constexpr double kMostTiedStates = 256;
    const auto states_of = [](const std::vector<Expr>& leaves) {
      double states = 1;
      for (const Expr& leaf : leaves)
        states *= leaf.bounds().integer ? leaf.bounds().upper - leaf.bounds().lower + 1 : 1;
      return states;
    };
    if (states_of(leaves_) <= (continuous_count() > 0 ? kMostCaseStates : kMostListedStates)) return false;
    std::vector<std::vector<VarId>> used;
    for (const Factor& factor : factors_) used.push_back(factor.variables());
    std::multimap<double, std::size_t> by_cost;
    for (const std::size_t prior : priors()) {
      if (size_of(prior) > 1 || !source_of(prior).law.discrete()) continue;
      Factors touching;
      for (std::size_t f = 0; f < factors_.size(); ++f) {
        if (contains(used[f], source_of(prior).value.ids()[0])) touching.push_back(factors_[f]);
      }
      by_cost.emplace(states_of(leaves_of(touching)), prior);
    }
    return std::any_of(by_cost.begin(), by_cost.upper_bound(kMostTiedStates),
                       [&](const auto& entry) { return accept(eliminate_discrete(factors_, entry.second)); });
  }

  void note_remaining() {
    for (const Expr& leaf : leaves_) fit_->remaining.push_back(leaf.ids()[0]);
  }

  [[nodiscard]] CaseFitter case_fitter() const {
    return [this](Factors factors, double cases) {
      return Planner(std::move(factors), context_, tuners_, cases_so_far_ * cases).run();
    };
  }

  bool split_at_change_point() {
    return std::ranges::any_of(priors(), [&](std::size_t prior) {
      return split_at_change_points(*fit_, factors_, prior, cases_so_far_, case_fitter());
    });
  }

  void finish() {
    note_remaining();
    const CaseFitter fit_case = case_fitter();
    for (const std::size_t prior : priors()) {
      if (needs_cases(prior) && size_of(prior) == 1)
        return split_by_parts(*fit_, factors_, prior, cases_so_far_, fit_case);
      if (source_of(prior).law.has_atoms() && !source_of(prior).law.bounds().integer)
        throw BeyondReach{fit_->remaining};
    }
    if (split_at_change_point()) return;
    if (continuous_count() > 1 && split_by_ways(*fit_, factors_, cases_so_far_, fit_case)) return;
    if (leaves_.size() > 1 && leaves_.size() <= kMostLatticeAxes && continuous_count() == leaves_.size()) {
      const auto splits = [&](std::size_t prior) {
        return split_at_corner(*fit_, factors_, prior, cases_so_far_, fit_case);
      };
      if (std::ranges::any_of(priors(), splits)) return;
      factors_ = with_bounds_by_unknown(std::move(factors_));
    }
    if (continuous_count() > kMostCoreDimensions) throw BeyondReach{fit_->remaining};
    Problem problem;
    for (const Expr& leaf : leaves_) problem.unknowns.push_back({leaf, context_.guess(leaf.ids()[0])});
    if (continuous_count() > 0 && continuous_count() < leaves_.size())
      return split_by_values(*fit_, factors_, problem.unknowns, fit_case);
    // The longest run of values goes innermost, where it fills the tape's batches.
    std::stable_sort(problem.unknowns.begin(), problem.unknowns.end(),
                     [](const Unknown& a, const Unknown& b) {
                       return a.discrete() && a.leaf.bounds().upper - a.leaf.bounds().lower <
                                                  b.leaf.bounds().upper - b.leaf.bounds().lower;
                     });
    std::vector<Expr> terms;
    for (const Factor& factor : factors_) {
      terms.push_back(factor.total());
      problem.conditions.insert(problem.conditions.end(), factor.conditions.begin(), factor.conditions.end());
    }
    problem.conditions = without_implied_orders(std::move(problem.conditions));
    problem.log_density = add_all(terms);
    integrate_core(*fit_, problem, context_.accuracy, tuners_);
  }

  Factors factors_;
  const PlanContext& context_;
  std::vector<Tuner> tuners_;
  double cases_so_far_;
  std::vector<Expr> leaves_;
  std::shared_ptr<Fit> fit_ = std::make_shared<Fit>();
};

}  // namespace

FitPtr fit_factors(Factors factors, const PlanContext& context) {
  return Planner(with_groups_gathered(std::move(factors)), context, {}, 1).run();
}

}  // namespace bayes
