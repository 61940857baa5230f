#include <fmt/core.h>

#include "runtime/infer/plan/elimination.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr double kMostValues = 64;

std::vector<Expr> values_of(const Distribution& law) {
  std::vector<Expr> values = law.is("Categorical") ? law.family->points(law) : std::vector<Expr>{};
  const Bounds bounds = law.bounds();
  if (values.empty() && bounds.integer && bounds.upper - bounds.lower < kMostValues) {
    for (auto k = static_cast<long long>(bounds.lower); k <= static_cast<long long>(bounds.upper); ++k)
      values.emplace_back(static_cast<double>(k));
  }
  return values;
}

Expr is_possible(const Expr& log_prior) {
  return log_prior.op() == Op::Select && log_prior.arg(2).is(-kInf) ? log_prior.arg(0)
                                                                    : negation(equal(log_prior, -kInf));
}

}  // namespace

std::optional<Elimination> eliminate_discrete(const Factors& factors, std::size_t prior) {
  const Factor::Source& source = factors[prior].source.value();
  const std::vector<Expr> values = factors[prior].is_joint() ? std::vector<Expr>{} : values_of(source.law);
  auto plate = values.empty() ? std::nullopt : plate_of(factors, prior);
  if (!plate) return std::nullopt;
  std::vector<Expr> log_weights;
  Expr log_mass = -kInf;
  for (const Expr& value : values) {
    const Expr log_prior = source.law.log_pdf(value);
    Expr log_weight = log_prior;
    for (const Plate::Child& child : plate->children) {
      const auto fixed = [&](const Expr& x) { return replaced(x, child.leaf.value(), value); };
      // Mapping a bare formula would let the bound of one row stand for all.
      const Factor& factor = child.factor;
      log_weight = log_weight +
                   Plate::total(child, factor.source ? factor.map(fixed).by_row() : fixed(factor.by_row()));
    }
    // At a value that its own prior rules out, a child's arguments may be invalid.
    if (!log_prior.bounds().finite()) log_weight = select(is_possible(log_prior), log_weight, -kInf);
    log_mass = log_add_exp(log_mass, log_weight);
    log_weights.push_back(std::move(log_weight));
  }
  std::vector<Expr> args;
  for (const Expr& log_weight : log_weights) args.push_back(exp(log_weight - log_mass));
  args.insert(args.end(), values.begin(), values.end());
  plate->others.push_back(with_equal_rows_merged(log_mass, plate->ids.size()));
  const std::string reason = fmt::format("it is discrete, so {} {} values are summed exactly",
                                         plate->ids.size() > 1 ? "each element's" : "its", values.size());
  return Elimination{
      step_with_law(std::move(plate->ids), make("Categorical", std::move(args)), "sum", reason),
      std::move(plate->others)};
}

}  // namespace bayes
