#include "runtime/infer/plan/cases.h"

#include <fmt/core.h>

#include <map>

#include "stdlib/distributions/built/mixture.h"
#include "stdlib/distributions/family.h"
#include "stdlib/distributions/formulas.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kMostValueCases = 50'000;

Factors replaced(const Factors& factors, VarId id, const Expr& value) {
  Factors result;
  for (const Factor& factor : factors) {
    const bool uses = contains(factor.variables(), id);
    result.push_back(uses ? factor.map([&](const Expr& x) { return substitute(x, id, value); }) : factor);
  }
  return result;
}

Fit::Case case_of(FitPtr fit, VarId id, const Expr& value) {
  const Estimate log_mass = fit->log_mass(false);
  return {log_mass, [id, value](Scene& scene) { scene.replace(id, value); }, std::move(fit)};
}

[[noreturn]] void refuse_cases(double count, double limit) {
  throw Refusal(fmt::format("this model has about {:.2g} combinations of discrete cases, each with an "
                            "integral, and the limit is {}",
                            count, limit),
                "Use fewer discrete unknowns or mixture priors with atoms, or give each data of its own.");
}

}  // namespace

void prune_cases(Fit& fit) {
  double top = -kInf;
  for (const Fit::Case& one : fit.cases) top = std::max(top, one.log_mass.value);
  std::erase_if(fit.cases, [&](const Fit::Case& one) { return !(one.log_mass.value > top - 745); });
  if (fit.cases.empty()) fit.log_constant = {-kInf};
}

std::vector<std::pair<Expr, Distribution>> alternatives_of(const Distribution& law) {
  std::vector<std::pair<Expr, Distribution>> all;
  if (law.is("Mixture")) {
    for (std::size_t i = 0; i < law.parts.size(); ++i)
      all.emplace_back(law.args[i] / total_weight(law), law.parts[i]);
  } else if (law.is("Truncated") && law.parts[0].is("Mixture")) {
    const auto kept = [&](const Distribution& part) {
      return exp(part.log_between(part.has_atoms() ? just_below(law.args[0]) : law.args[0], law.args[1]));
    };
    for (const auto& [weight, part] : alternatives_of(law.parts[0])) {
      all.emplace_back(weight * kept(part) / kept(law.parts[0]),
                       part.is("Point") ? part : make("Truncated", law.args, {part}));
    }
  } else {
    for (const Expr& point : law.family->points(law))
      all.emplace_back(law.is("Point") ? Expr(1.0) : exp(law.log_pdf(point)), make("Point", {point}));
  }
  std::erase_if(all, [](const auto& alternative) { return alternative.first.is(0); });
  return all;
}

void split_by_parts(Fit& fit, const Factors& factors, std::size_t prior, double cases_so_far,
                    const CaseFitter& fit_case) {
  const Factor::Source& source = factors[prior].source.value();
  const VarId id = fit.case_id = source.value.ids()[0];
  const auto alternatives = alternatives_of(source.law);
  double expected = cases_so_far;
  for (const Factor& factor : factors) {
    if (factor.role == Factor::Role::Prior && factor.source->law.is("Mixture") &&
        factor.source->law.has_atoms()) {
      expected *= static_cast<double>(factor.source->law.parts.size());
    }
  }
  if (expected > kMostMixtureCases) refuse_cases(expected, kMostMixtureCases);
  Factors others = factors;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(prior));
  for (const auto& [weight, part] : alternatives) {
    const Expr value = part.is("Point") ? part.args[0] : Expr::variable(id, part.bounds());
    Factors own = replaced(others, id, value);
    if (!part.is("Point"))
      own.insert(own.begin() + static_cast<std::ptrdiff_t>(prior),
                 Factor::of({part, value}, 1, Factor::Role::Prior));
    own.push_back(Factor::of(log(weight), 1));
    fit.cases.push_back(
        case_of(fit_case(std::move(own), static_cast<double>(alternatives.size())), id, value));
  }
  prune_cases(fit);
}

bool split_at_corner(Fit& fit, const Factors& factors, std::size_t prior, double cases_so_far,
                     const CaseFitter& fit_case) {
  const Factor::Source& source = factors[prior].source.value();
  const Distribution& law = source.law;
  if (!law.is("Laplace") || source.value.size() > 1 || !law.args[0].is_constant()) return false;
  const Expr& corner = law.args[0];
  Factors halved = factors;
  halved[prior].source.value().law =
      make("Mixture", {1.0, 1.0},
           {make("Truncated", {-kInf, corner}, {law}), make("Truncated", {corner, kInf}, {law})});
  split_by_parts(fit, halved, prior, cases_so_far, fit_case);
  return true;
}

void split_by_values(Fit& fit, const Factors& factors, std::span<const Unknown> unknowns,
                     const CaseFitter& fit_case) {
  double states = 1;
  for (const Unknown& unknown : unknowns) {
    const double range = unknown.leaf.bounds().upper - unknown.leaf.bounds().lower + 1;
    if (unknown.discrete()) states *= std::min(range, 200.0);
  }
  if (states > kMostValueCases) refuse_cases(states, kMostValueCases);
  const Unknown& chosen =
      *std::find_if(unknowns.begin(), unknowns.end(), [](const Unknown& u) { return u.discrete(); });
  const Bounds& bounds = chosen.leaf.bounds();
  fit.case_id = chosen.id();
  std::map<double, Fit::Case> tried;
  const LineFunction log_mass = [&](std::span<const double> values, double* log_masses, double* errors) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (static_cast<double>(tried.size()) > kMostValueCases)
        refuse_cases(2 * kMostValueCases, kMostValueCases);
      auto found = tried.find(values[i]);
      if (found == tried.end()) {
        found = tried
                    .emplace(values[i], case_of(fit_case(replaced(factors, chosen.id(), values[i]), 1),
                                                chosen.id(), values[i]))
                    .first;
      }
      log_masses[i] = found->second.log_mass.value;
      errors[i] = 0;
    }
  };
  LineJob job;
  add_fan(job.seeds, std::isfinite(chosen.guess.middle) ? chosen.guess.middle : 0,
          std::fmax(chosen.guess.high - chosen.guess.low, 2) / 2, 30, 16);
  job.tolerance = 1e-7;
  Window window{bounds.lower - 1, bounds.upper};
  for (const Factor& factor : factors) {
    for (const Expr& condition : factor.conditions) {
      const auto solved =
          depends_on(condition, chosen.id()) ? solve_comparison(condition, chosen.leaf) : Window{};
      if (solved && solved->lower.is_constant() && solved->upper.is_constant()) window.intersect(*solved);
      if (solved) continue;
      // A condition that cannot be solved may leave gaps between the possible values.
      job.dense_lower = chosen.typical(-14) - 30;
      job.dense_upper = chosen.typical(14) + 30;
    }
  }
  job.longest_full_range = 2000;
  const Profile profile =
      sum_line(log_mass, job, std::floor(window.lower.value()) + 1, std::floor(window.upper.value()));
  for (const Sample& term : profile.terms) fit.cases.push_back(tried.at(term.x));
  fit.omitted = profile.omitted;
  prune_cases(fit);
}

}  // namespace bayes
