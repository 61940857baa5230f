#include "runtime/infer/posterior.h"

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/undefined.h"
#include "runtime/infer/answer/whole_model.h"
#include "runtime/infer/graph/written_likelihood.h"
#include "runtime/infer/marginals/numeric.h"
#include "stdlib/distributions/listed_values.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/quotient.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/once.h"
#include "stdlib/work/refusal.h"

namespace bayes {

struct Posterior::State {
  Model model;
  Accuracy accuracy;
  std::weak_ptr<FitCache> cache;
  Once indexed = {};
  std::shared_ptr<Engine> built = {};

  Engine& engine() {
    indexed([&] {
      const auto build = [&] { return std::make_shared<Engine>(model, accuracy, cache); };
      const std::shared_ptr<FitCache> shared = cache.lock();
      built = shared ? shared->engines.get(key(), build) : build();
    });
    return *built;
  }

  /// The engine holds the model's parts, so their addresses identify them.
  [[nodiscard]] std::uint64_t key() const {
    std::uint64_t key =
        mix(mix(bits(accuracy.requested.value_or(0)), bits(model.likelihood_power)), bits(model.prior_power));
    const auto add = [&](const auto& list, const auto& word_of) {
      key = mix(key, list.size());
      for (const auto& each : list) key = mix(key, word_of(each));
    };
    const auto address = [](const auto& part) { return reinterpret_cast<std::uintptr_t>(part.get()); };
    add(model.variables, address);
    add(model.observations, address);
    add(model.events, std::mem_fn(&Expr::hash));
    add(model.assumptions, std::mem_fn(&Expr::hash));
    return key;
  }
};

namespace {

Estimate log_mass_of(Engine& engine) {
  const Model& model = engine.graph().model();
  for (const auto* conditions : {&model.events, &model.assumptions}) {
    if (std::any_of(conditions->begin(), conditions->end(),
                    [](const Expr& condition) { return condition.is(0); })) {
      throw Impossible("what has been observed or assumed is impossible under this model");
    }
  }
  const std::vector<Engine::Part*> parts = engine.parts();
  std::vector<Estimate> masses(parts.size());
  parallel_for(parts.size(), [&](std::size_t p) { masses[p] = engine.fit(*parts[p]).log_mass(true); });
  Estimate total;
  for (const Estimate& mass : masses) total = total + mass;
  return total;
}

void require_defined(Engine& engine, const Expr& q) {
  if (!may_be_undefined(engine, q)) return;
  throw Refusal(
      "this takes the logarithm or the root of a quantity that may be negative, a quantile at what may be "
      "no probability, or a mean that may not exist",
      "Guard it with `if`, or keep the quantity positive with Truncated.");
}

/// Cases in which the quantity is a constant are merged, since there may be thousands.
MarginalPtr mix_cases(Engine& engine, const std::vector<Scene>& scenes) {
  constexpr double kNegligibleWeight = 1e-18;
  std::vector<MarginalPtr> own(scenes.size());
  parallel_for(scenes.size(), [&](std::size_t s) {
    if (!scenes[s].targets[0].is_constant() && scenes[s].weight.value > kNegligibleWeight)
      own[s] = marginal_in(engine, scenes[s]);
  });
  std::vector<Estimate> weights;
  std::vector<MarginalPtr> parts;
  std::vector<Atom> atoms;
  Estimate atom_weight;
  for (std::size_t s = 0; s < scenes.size(); ++s) {
    if (scenes[s].targets[0].is_constant()) {
      atoms.push_back({scenes[s].targets[0].value(), scenes[s].weight});
      atom_weight = atom_weight + scenes[s].weight;
    } else if (own[s]) {
      weights.push_back(scenes[s].weight + Estimate{0, kNegligibleWeight});
      parts.push_back(own[s]);
    }
  }
  if (parts.empty()) return atomic_marginal(std::move(atoms));
  if (!atoms.empty()) {
    for (Atom& atom : atoms)
      atom.probability = atoms.size() == 1 ? Estimate{1} : atom.probability / Estimate{atom_weight.value};
    weights.push_back(atom_weight);
    parts.push_back(atomic_marginal(std::move(atoms)));
  }
  return mixed_marginal(std::move(weights), std::move(parts));
}

}  // namespace

Posterior::Posterior(Model model, std::optional<double> tolerance, std::weak_ptr<FitCache> cache)
    : state_(new State{std::move(model), {tolerance}, std::move(cache)}) {}

const Model& Posterior::model() const { return state_->model; }

std::optional<double> Posterior::tolerance() const { return state_->accuracy.requested; }

Posterior Posterior::of(Model other) const { return Posterior(std::move(other), tolerance(), state_->cache); }

Estimate Posterior::log_evidence() const {
  const Estimate joint = log_mass_of(state_->engine());
  if (model().assumptions.empty() && model().prior_power == 1) return joint;
  return model().observations.empty() && model().events.empty()
             ? Estimate{}
             : joint - log_mass_of(of(model().prior()).state_->engine());
}

Estimate Posterior::expectation(const Expr& q) const {
  if (q.is_constant()) return q.estimate();
  const auto forced = forced_mean(state_->engine(), q);
  return forced ? Estimate{*forced} : bayes::expectation(state_->engine(), q);
}

Estimate Posterior::variance(const Expr& q) const { return covariance(q, q); }

Estimate Posterior::covariance(const Expr& q, const Expr& r) const {
  Engine& engine = state_->engine();
  const auto forced = forced_mean(engine, q);
  if (same(q, r) && forced) return {std::abs(*forced)};
  return forced || (!same(q, r) && forced_mean(engine, r)) ? Estimate{kNaN} : bayes::covariance(engine, q, r);
}

Estimate Posterior::probability(const Expr& event) const {
  if (!event.is_constant()) require_defined(state_->engine(), event);
  const Expr holds = event.bounds().boolean() ? event : negation(equal(event, 0.0));
  // Terms on both sides of a comparison go before they bring their variables into the scene.
  const std::vector<Expr> plain = holds.depth() > 1 ? conjuncts(holds) : std::vector<Expr>{};
  Estimate result = expectation(plain.size() == 1 ? plain[0] : holds);
  result.value = std::clamp(result.value, 0.0, 1.0);
  return result;
}

MarginalPtr Posterior::marginal(const Expr& q) const {
  Engine& engine = state_->engine();
  require_defined(engine, q);
  if (may_be_zero_over_zero(engine, q)) {
    throw Refusal(
        "this quantity is undefined for some values that the unknowns may take, since it divides 0 by 0",
        "Guard it with `if`, or add a little to each count.");
  }
  const auto listed = [&](VarId id) { return listed_values(model().owner(id).distribution); };
  const std::vector<Scene> scenes = engine.scenes({as_quotient(q, listed)});
  return scenes.size() == 1 ? marginal_in(engine, scenes[0]) : mix_cases(engine, scenes);
}

std::vector<double> Posterior::joint_density(const Expr& x, const Expr& y, std::span<const double> xs,
                                             std::span<const double> ys) const {
  std::vector<double> grid(xs.size() * ys.size());
  for (const Scene& scene : state_->engine().scenes({x, y})) {
    if (scene.weight.value > 1e-4) add_joint_density(scene, xs, ys, grid);
  }
  return grid;
}

std::vector<Pointwise> Posterior::pointwise(bool leave_out) const {
  return pointwise_accuracy(state_->engine().with_written_likelihood(), leave_out);
}

Expr Posterior::log_likelihood() const {
  Engine& engine = state_->engine().with_written_likelihood();
  require_written_likelihood(engine.graph());
  std::vector<Expr> terms;
  for (const Engine::Part* part : engine.parts()) {
    for (const Factor& factor : part->factors) {
      if (factor.role == Factor::Role::Observation)
        terms.push_back(Factor{factor.total(), 1, factor.conditions}.with_conditions());
    }
  }
  return add_all(terms);
}

std::vector<PlanStep> Posterior::plan() const { return describe_plan(state_->engine()); }

}  // namespace bayes
