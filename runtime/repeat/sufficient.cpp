// Identically distributed replicates of an exponential family affect a posterior only through a statistic
// whose distribution is known. So the statistic is generated instead, and stands for one data set that has
// it.

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "runtime/question/graph.h"
#include "runtime/question/statistic.h"
#include "runtime/repeat/experiment.h"
#include "runtime/repeat/total_seen.h"
#include "stdlib/distributions/total.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Group = std::vector<VarId>;

constexpr int kNoPolynomial = 1000;

/// Finds the highest power of the replicates whose total the quantities use, outside their posteriors.
class PowerSums {
 public:
  explicit PowerSums(const Group& group) : group_(group) {}

  int of(const Expr& x) {
    if (x.node().highest < group_.front() || x.node().lowest > group_.back()) return 0;
    if (x.op() == Op::Variable) return depends_on_any(x, group_) ? kNoPolynomial : 0;
    if (const auto found = known_.find(x.hash()); found != known_.end()) return found->second;
    int highest = 0;
    std::span<const Expr> args = x.args();
    if (x.op() == Op::Sum && !x.grouping() && depends_on_any(x, group_)) {
      const int degree = degree_in_row(x.arg(0), highest);
      return known_[x.hash()] = std::max(highest, degree);
    }
    if (const Statistic* statistic = Statistic::called_by(x)) {
      highest = power_inside(statistic->analysis(), args);
      args = args.subspan(statistic->analysis().data().size());
    }
    for (const Expr& arg : args) highest = std::max(highest, of(arg));
    return known_[x.hash()] = highest;
  }

 private:
  /// An analysis must see all of the replicates or none, and what it asks about those it sees counts too.
  int power_inside(const Analysis& analysis, std::span<const Expr> args) {
    const auto seen = std::ranges::count_if(args.first(analysis.data().size()),
                                            [&](const Expr& x) { return depends_on_any(x, group_); });
    if (seen != std::ssize(group_)) return seen == 0 ? 0 : kNoPolynomial;
    int highest = 0;
    for (const Expr& asked : analysis.asked()) highest = std::max(highest, of(asked));
    return highest;
  }

  int degree_in_row(const Expr& x, int& highest_inside) {
    if (x.size() == 1) {
      highest_inside = std::max(highest_inside, of(x));
      return 0;
    }
    const auto degree = [&](std::size_t j) { return degree_in_row(x.arg(j), highest_inside); };
    if (x.depth() > kDeepestPolynomial) return kNoPolynomial;
    switch (x.op()) {
      case Op::Variable: return is_whole_group(x) ? 1 : kNoPolynomial;
      case Op::Neg: return degree(0);
      case Op::Add:
      case Op::Sub: return std::max(degree(0), degree(1));
      case Op::Square: return std::min(2 * degree(0), kNoPolynomial);
      case Op::Mul: return std::min(degree(0) + degree(1), kNoPolynomial);
      case Op::Div: return degree(1) == 0 ? degree(0) : kNoPolynomial;
      default: return kNoPolynomial;
    }
  }

  /// In order, since a product of two orders is no sum of powers.
  [[nodiscard]] bool is_whole_group(const Expr& leaf) const {
    bool is_whole = leaf.size() == group_.size();
    for (std::size_t i = 0; is_whole && i < group_.size(); ++i) is_whole = leaf.ids()[i] == group_[i];
    return is_whole;
  }

  static constexpr int kDeepestPolynomial = 12;

  const Group& group_;
  std::unordered_map<std::uint64_t, int> known_;
};

/// Marks each variable with the analyses that see it and the other places that use it.
void note_uses(const Expr& x, std::unordered_map<VarId, std::uint64_t>& uses,
               std::unordered_set<std::uint64_t>& done) {
  if (x.is_constant() || !done.insert(x.hash()).second) return;
  const Statistic* statistic = Statistic::called_by(x);
  const std::size_t data = statistic != nullptr ? statistic->analysis().data().size() : 0;
  for (const Expr& seen : x.op() == Op::Variable ? std::span(&x, 1) : x.args().first(data)) {
    for (const VarId id : variables_of(seen)) uses[id] = mix(uses[id], x.hash());
  }
  for (const Expr& arg : x.args().subspan(data)) note_uses(arg, uses, done);
  if (statistic == nullptr) return;
  for (const Expr& asked : statistic->analysis().asked()) note_uses(asked, uses, done);
}

/// Data that have one distribution, or one chance of success, and that are used alike.
std::vector<Group> replicate_groups(const Model& model, const Experiment& experiment) {
  std::unordered_map<VarId, std::uint64_t> uses;
  std::unordered_set<std::uint64_t> done;
  for (const Expr& quantity : experiment.quantities) note_uses(quantity, uses, done);
  std::map<std::array<std::uint64_t, 2>, std::size_t> positions;
  std::vector<Group> groups;
  for (const VarId id : experiment.data) {
    const Distribution law = model.distribution_of(id);
    const std::array key = {uses[id], has_fixed_trials(law) ? kind_of_summand(law).value() : law.hash()};
    const auto [found, fresh] = positions.try_emplace(key, groups.size());
    if (fresh) groups.emplace_back();
    groups[found->second].push_back(id);
  }
  std::erase_if(groups, [](const Group& group) { return group.size() < 2; });
  return groups;
}

/// One data set with the total. Counts are filled in turn, and other rows get even shares.
std::vector<Expr> shares_of(const Expr& total, std::span<const Distribution> laws) {
  const auto n = static_cast<double>(laws.size());
  std::vector<Expr> shares;
  double filled = 0;
  for (const Distribution& law : laws) {
    const double most = law.bounds().upper;
    shares.push_back(!law.discrete()  ? total / n
                     : filled == kInf ? 0.0
                                      : min(max(total - filled, 0.0), most));
    filled += most;
  }
  return shares;
}

}  // namespace

Experiment with_sufficient_statistics(Experiment experiment) {
  Model model = experiment.generator.model();
  std::unordered_map<VarId, Expr> stand_ins;
  const auto generate = [&](const Group& group, Distribution distribution) {
    experiment.data.push_back(model.next_id());
    model.variables.push_back(std::make_shared<const Variable>(
        Variable{model.owner(group.front()).name, model.next_id(), 1, std::move(distribution)}));
    return model.variables.back()->expr();
  };
  for (const Group& group : replicate_groups(model, experiment)) {
    std::vector<Distribution> laws;
    for (const VarId id : group) laws.push_back(model.distribution_of(id));
    const Distribution& declared = laws.front();
    const bool is_logarithm = declared.is("LogNormal");
    const Distribution each = is_logarithm ? make("Normal", declared.args) : declared;
    const auto n = static_cast<double>(group.size());
    const auto distribution = has_fixed_trials(each) ? total_of(laws) : total_of(each, group.size());
    if (!distribution || has_dependents(model, group)) continue;
    PowerSums sums(group);
    int power = 0;
    for (const Expr& quantity : experiment.quantities) power = std::max(power, sums.of(quantity));
    if (power > (is_logarithm ? 0 : each.is("Normal") ? 2 : 1)) continue;
    const Expr total = generate(group, *distribution);
    if (each.discrete())
      experiment.quantities = with_total_seen(experiment.quantities, group, model.variables.back());
    const std::vector<Expr> shares = shares_of(total, laws);
    for (std::size_t i = 0; i < group.size(); ++i) stand_ins[group[i]] = shares[i];
    if (each.is("Normal") && (power == 2 || !each.args[1].is_constant())) {
      const Expr squares = generate(group, make("Gamma", {(n - 1) / 2, 0.5 / square(each.args[1])}));
      stand_ins[group[0]] = total / n + sqrt(squares / 2.0);
      stand_ins[group[1]] = total / n - sqrt(squares / 2.0);
    }
    for (const VarId id : is_logarithm ? group : Group()) stand_ins[id] = exp(stand_ins[id]);
  }
  if (stand_ins.empty()) return experiment;
  std::erase_if(experiment.data, [&](VarId id) { return stand_ins.contains(id); });
  for (Expr& quantity : experiment.quantities) quantity = substitute(quantity, stand_ins);
  experiment.generator = experiment.generator.of(std::move(model));
  return experiment;
}

}  // namespace bayes
