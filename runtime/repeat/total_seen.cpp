#include "runtime/repeat/total_seen.h"

#include <map>

#include "runtime/question/statistic.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

class TotalSeen {
 public:
  TotalSeen(std::span<const VarId> group, std::shared_ptr<const Variable> total)
      : group_(group), total_(std::move(total)) {}

  Expr in(const Expr& quantity) {
    return rewrite(quantity, [&](const Expr& x) -> std::optional<Expr> {
      const Statistic* statistic = Statistic::called_by(x);
      if (statistic == nullptr || !suits(statistic->analysis(), x.args())) return std::nullopt;
      std::vector<Expr> args;
      const std::size_t data = statistic->analysis().data().size();
      std::ranges::copy_if(x.args().first(data), std::back_inserter(args),
                           [&](const Expr& arg) { return !depends_on_any(arg, group_); });
      args.push_back(total_->expr());
      for (const Expr& arg : x.args().subspan(data)) args.push_back(in(arg));
      return call(statistic->with_analyses([&](const Analysis& old) { return changed(old); }),
                  std::move(args));
    });
  }

 private:
  [[nodiscard]] bool suits(const Analysis& analysis, std::span<const Expr> args) const {
    const auto uses = [&](const Expr& x) { return depends_on_any(x, group_); };
    std::size_t seen = 0;
    for (std::size_t j = 0; j < analysis.data().size(); ++j) {
      if (!uses(args[j])) continue;
      if (args[j].op() != Op::Variable || args[j].ids()[0] != analysis.data()[j]) return false;
      ++seen;
    }
    return seen == group_.size() && analysis.model().next_id() <= total_->first &&
           std::ranges::none_of(analysis.asked(), uses) && !has_dependents(analysis.model(), group_);
  }

  std::shared_ptr<const Analysis> changed(const Analysis& old) {
    auto& known = changed_[&old];
    if (known) return known;
    std::vector<VarId> data;
    for (std::size_t j = 0; j < old.data().size(); ++j) {
      if (!std::ranges::binary_search(group_, old.data()[j])) data.push_back(old.data()[j]);
    }
    data.push_back(total_->first);
    return known = old.of(std::move(data), total_);
  }

  std::span<const VarId> group_;
  std::shared_ptr<const Variable> total_;
  /// So that statistics which shared an analysis still do.
  std::map<const Analysis*, std::shared_ptr<const Analysis>> changed_;
};

}  // namespace

bool has_fixed_trials(const Distribution& law) {
  return law.is("Bernoulli") || (law.is("Binomial") && law.args[0].is_constant());
}

bool has_dependents(const Model& model, std::span<const VarId> ids) {
  const auto uses = [&](const Expr& x) { return depends_on_any(x, ids); };
  return std::ranges::any_of(model.events, uses) || model.prior_has(uses);
}

std::vector<Expr> with_total_seen(std::span<const Expr> quantities, std::span<const VarId> group,
                                  std::shared_ptr<const Variable> total) {
  TotalSeen total_seen(group, std::move(total));
  std::vector<Expr> changed;
  for (const Expr& quantity : quantities) changed.push_back(total_seen.in(quantity));
  return changed;
}

}  // namespace bayes
