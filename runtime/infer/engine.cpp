#include "runtime/infer/engine.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "runtime/infer/plan/planner.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// A small fit in closed form is quicker to repeat than to keep.
bool is_costly(const Factors& factors, const Fit& fit) {
  return !fit.remaining.empty() || fit.steps.size() > 1 || factors.size() > 4 ||
         std::ranges::any_of(factors, [](const Factor& factor) { return factor.rows > 1; });
}

}  // namespace

std::shared_ptr<FitCache> make_fit_cache() { return std::make_shared<FitCache>(); }

std::string names_of(const Model& model, std::span<const VarId> ids) {
  constexpr std::size_t kMostNames = 12;
  std::map<VarId, std::vector<VarId>> by_owner;
  for (const VarId id : ids) by_owner[model.owner(id % kIdBand).first].push_back(id % kIdBand);
  std::string text;
  std::size_t listed = 0;
  for (const auto& [first, elements] : by_owner) {
    if (listed++ == kMostNames) return text + fmt::format(" and {} more", by_owner.size() - kMostNames);
    const Variable& variable = model.owner(first);
    text += text.empty() ? "" : ", ";
    text += elements.size() == 1 ? variable.element_name(elements[0] - first)
                                 : fmt::format("{} ({} elements)", variable.name, elements.size());
  }
  return text;
}

Engine::Engine(Model model, Accuracy accuracy, std::weak_ptr<FitCache> cache)
    : Engine(model, reduced(model), accuracy, std::move(cache)) {}

Engine::Engine(Model& model, std::optional<Reduction> reduction, Accuracy accuracy,
               std::weak_ptr<FitCache> cache)
    : reduction_(std::move(reduction)),
      as_written_(reduction_ ? new Engine(model, std::nullopt, accuracy, cache) : nullptr),
      graph_(reduction_ ? Model(reduction_->model) : std::move(model)),
      accuracy_(accuracy),
      cache_(std::move(cache)),
      clusters_(graph_.model().variables.size()) {}

Engine& Engine::with_written_likelihood() {
  return reduction_ && reduction_->changes_likelihood ? *as_written_ : *this;
}

Engine::Cluster& Engine::cluster(int number) {
  auto& slot = clusters_[number];
  slot.first([&] { slot.second = split(graph_.factors(number)); });
  return *slot.second;
}

std::unique_ptr<Engine::Cluster> Engine::split(Factors factors) {
  std::vector<Factors> sets = independent_parts(std::move(factors));
  if (sets[0].empty()) sets.erase(sets.begin());
  Cluster built{std::vector<Part>(sets.size()), {}};
  for (std::size_t p = 0; p < sets.size(); ++p) {
    for (const Factor& factor : sets[p]) {
      if (factor.role != Factor::Role::Prior) continue;
      for (const VarId id : variables_of(factor.source.value().value)) built.part_of[id] = p;
    }
    built.parts[p].factors = std::move(sets[p]);
  }
  return std::make_unique<Cluster>(std::move(built));
}

Engine::Part* Engine::part_of(VarId id) {
  Cluster& own = cluster(graph_.cluster_of(id));
  const auto found = own.part_of.find(id);
  return found == own.part_of.end() ? nullptr : &own.parts[found->second];
}

std::vector<Engine::Part*> Engine::parts() {
  std::vector<Part*> all;
  for (const int number : graph_.informed_clusters()) {
    for (Part& part : cluster(number).parts) all.push_back(&part);
  }
  return all;
}

Guess Engine::prior_guess(VarId id, std::unordered_map<VarId, Guess>& known) const {
  if (const auto found = known.find(id); found != known.end()) return found->second;
  if (id / kIdBand == kDerivedIds / kIdBand &&
      graph_.model().owner(id - kDerivedIds).distribution.is("LogNormal")) {
    const Guess plain = prior_guess(id - kDerivedIds, known);
    const auto [centre, spread] = on_axis(plain, {0, kInf});
    return {centre - spread, centre, centre + spread};
  }
  if (id >= kIdBand || graph_.model().owner(id).distribution.joint_size() > 0) return {};
  const Distribution typical = graph_.law_of(id).map([&](const Expr& arg) {
    return substitute(arg, [&](VarId parent) {
      const Bounds bounds = graph_.model().owner(parent).distribution.bounds();
      return Expr(Unknown{Expr::variable(parent, bounds), prior_guess(parent, known)}.typical(0));
    });
  });
  return known[id] = guess_for(typical);
}

void Engine::refuse(std::span<const VarId> core) const {
  throw Refusal(
      fmt::format(
          "this model is beyond reach: {} unknowns are left to integrate together ({}), and the limit is {}",
          core.size(), names_of(graph_.model(), core), kMostCoreDimensions),
      "These would shrink it: conjugate priors; normal data with normal effects, which may be crossed; or at "
      "most two "
      "effects for each group of one grouping, with no atoms in their priors.");
}

FitPtr Engine::fit(const Factors& factors, bool remember) {
  const auto compute = [&] {
    std::unordered_map<VarId, Guess> guesses;
    try {
      return fit_factors(factors, {accuracy_, [&](VarId id) { return prior_guess(id, guesses); }});
    } catch (const BeyondReach& beyond) {
      refuse(beyond.core);
    }
  };
  const std::shared_ptr<FitCache> cache = cache_.lock();
  if (!cache || !remember) return compute();
  std::uint64_t key = bits(accuracy_.requested.value_or(0));
  for (const Factor& factor : factors) {
    key = mix(mix(mix(key, factor.log_density.hash()), factor.rows), static_cast<std::uint64_t>(factor.role));
    factor.for_each_part([&](const Expr& part) {
      key = mix(mix(mix(key, part.hash()), bits(part.bounds().lower)), bits(part.bounds().upper));
    });
    if (factor.source) key = mix(key, factor.source->law.hash());
  }
  const auto entry = [&] {
    FitPtr fitted = compute();
    return std::make_shared<const FitCache::Entry>(
        FitCache::Entry{is_costly(factors, *fitted) ? factors : Factors{}, std::move(fitted)});
  };
  return cache->fits.get(key, entry, [](const auto& made) { return !made->factors.empty(); })->fit;
}

const Fit& Engine::fit(Part& part) {
  const CooperativeLock lock(part.lock_);
  if (part.fit_) return *part.fit_;
  const FitPtr fitted = fit(part.factors);
  const double log_mass = fitted->log_mass(false).value;
  if (!(log_mass > -kInf)) {
    throw Impossible("what has been observed or assumed is impossible under this model",
                     "Check the data against the range that each distribution allows.");
  }
  if (log_mass == kInf) {
    throw Refusal("the likelihood is so sharply infinite that the posterior does not exist",
                  "Look for data that fit exactly while a scale can shrink to 0, or that lie where a density "
                  "is infinite.");
  }
  return *(part.fit_ = fitted);
}

/// Variables that no data depend on keep their declared distributions, given their parents.
void Engine::add_declared_links(Scene& scene) {
  std::map<VarId, Expr, std::greater<>> waiting;
  const auto await = [&](std::span<const Expr> formulas) {
    for (const Expr& leaf : leaves_of(formulas)) {
      if (leaf.ids()[0] < kIdBand && part_of(leaf.ids()[0]) == nullptr) waiting.emplace(leaf.ids()[0], leaf);
    }
  };
  await(scene.targets);
  while (!waiting.empty()) {
    const auto [id, leaf] = *waiting.begin();
    const Variable& variable = graph_.model().owner(id);
    const Distribution law = graph_.law_of(id);
    if (law.joint_size() == 0) {
      waiting.erase(id);
      scene.links.push_back({leaf, law});
    } else {
      std::vector<Expr> wanted;
      for (; !waiting.empty() && waiting.begin()->first >= variable.first; waiting.erase(waiting.begin())) {
        wanted.insert(wanted.begin(), waiting.begin()->second);
      }
      add_vector_links(scene, law, variable.first, wanted);
    }
    if (!law.is_constant()) law.for_each_arg([&](const Expr& arg) { await({&arg, 1}); });
  }
}

std::vector<Scene> Engine::scenes_for(const Scene& question) {
  std::vector<Scene> scenes(1, question);
  for (Expr& target : scenes[0].targets) {
    const std::optional<Expr> own = reduction_ ? reduction_->translate(target) : target;
    if (!own) return as_written_->scenes_for(question);
    target = graph_.with_observed(*own);
  }
  add_declared_links(scenes[0]);
  std::set<Part*> seen;
  for (const Expr& leaf : scenes[0].open_leaves()) {
    Part* part = part_of(leaf.ids()[0]);
    if (seen.insert(part).second) scenes = resolve_all(std::move(scenes), fit(*part));
  }
  std::erase_if(scenes, [](const Scene& scene) { return scene.weight.value == 0; });
  return scenes;
}

SpacePtr Engine::space_of(const Scene& scene) {
  return scene.is_one_core() ? scene.cores[0] : space_of(scene.problem());
}

SpacePtr Engine::space_of(Problem problem) {
  SpacePtr space = spaces_.get(problem.hash(),
                               [&] { return std::make_shared<const Space>(std::move(problem), accuracy_); });
  if (!std::isfinite(space->rough_log_integral().value)) throw lost_mass();
  return space;
}

}  // namespace bayes
