#include <future>
#include <utility>

#include "runtime/infer/plan/elimination.h"
#include "stdlib/conjugate/rule.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// With huge counts the rule's terms cancel. Prior times likelihood over posterior, at any one point, is the
/// same number from densities that each keep their digits (Chib 1995).
Estimate log_mass_at_a_point(const Factor::Source& prior, const Plate& plate, const Distribution& posterior) {
  const auto mean = posterior.mean();
  if (!mean || posterior.has_atoms() || !std::isfinite(mean->value())) return {0, kInf};
  const Expr point = mean->value();
  Expr total = prior.law.log_pdf(point) - posterior.log_pdf(point);
  for (const Plate::Child& child : plate.children) {
    total =
        total + child.factor.map([&](const Expr& x) { return substitute(x, plate.ids[0], point); }).total();
  }
  return std::isfinite(total.value()) ? total.estimate() : Estimate{0, kInf};
}

/// Takes a condition on the unknown as a lower bound, which is the only kind that a rule accepts.
bool take_condition(const Expr& condition, const Plate& plate, const Expr& leaf, Kernel& kernel,
                    Factors& rest) {
  const std::vector<VarId> used = variables_of(condition);
  if (std::none_of(used.begin(), used.end(), [&](VarId id) { return contains(plate.ids, id); })) {
    rest.push_back(Factor::requiring(condition));
    return true;
  }
  const auto window = plate.ids.size() == 1 ? solve_comparison(condition, leaf) : std::nullopt;
  if (!window || !window->upper.is(kInf)) return false;
  kernel.lower = max(kernel.lower, window->lower);
  return true;
}

}  // namespace

std::optional<Elimination> eliminate_conjugate(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  auto plate = has_conjugate_rule(source.law) ? plate_of(factors, prior) : std::nullopt;
  if (!plate) return std::nullopt;
  std::vector<Kernel> kernels;
  Kernel total;
  Factors rest = std::move(plate->others);
  for (const Plate::Child& child : plate->children) {
    for (const Expr& condition : child.factor.conditions) {
      if (!take_condition(condition, *plate, source.value, total, rest)) return std::nullopt;
    }
    const auto kernel = match_kernel(child.factor.log_density, child.leaf.value());
    if (!kernel) return std::nullopt;
    kernels.push_back(*kernel);
    for (const Kernel::Term term : std::span(Kernel::kTerms).subspan(1)) {
      if (!((*kernel).*term).is(0)) total.*term = total.*term + Plate::total(child, (*kernel).*term);
    }
  }
  const auto update = conjugate_update(source.law, total);
  if (!update) return std::nullopt;

  Expr constant = 0.0;
  const auto leave = [&](const Expr& log_density, std::size_t rows) {
    if (log_density.is_constant()) {
      constant = constant + sum(log_density, rows);
    } else {
      rest.push_back(Factor::of(log_density, rows));
    }
  };
  for (std::size_t c = 0; c < kernels.size(); ++c) leave(kernels[c].constant, plate->children[c].factor.rows);
  const std::size_t random_so_far = rest.size();
  leave(update->log_mass, plate->ids.size());
  std::string reason = "its prior is conjugate, so its posterior is ";
  reason.append(update->posterior.family->name()).append(" in closed form");
  if (!update->posterior.is_constant()) reason += ", given the other unknowns";
  Step step = step_with_law(plate->ids, update->posterior, "conjugate", std::move(reason));
  const Estimate direct = constant.estimate();
  const auto is_settled = [](const Kernel& kernel) { return kernel.constant.is_constant(); };
  if (direct.error > 1e-12 * std::max(1.0, std::abs(direct.value)) && plate->ids.size() == 1 &&
      rest.size() == random_so_far && update->posterior.is_constant() &&
      std::all_of(kernels.begin(), kernels.end(), is_settled)) {
    // Few questions need those digits, and the planner needs only the first of them.
    const std::shared_future<Estimate> steadier =
        std::async(std::launch::deferred, log_mass_at_a_point, source, std::move(*plate), update->posterior);
    if (direct.error < 1e-6) {
      step.log_constant = std::exchange(constant, 0.0).estimate();
      step.steadier_constant = [steadier] { return steadier.get(); };
    } else if (steadier.get().error < direct.error) {
      constant = steadier.get();
    }
  }
  rest.push_back(Factor::of(constant, 1));
  return Elimination{std::move(step), std::move(rest)};
}

}  // namespace bayes
