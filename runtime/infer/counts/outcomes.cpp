#include "runtime/infer/counts/outcomes.h"

#include <memory_resource>
#include <unordered_map>

#include "runtime/infer/counts/folds.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/distributions/formulas.h"
#include "stdlib/distributions/likely_counts.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/tape.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kFewestCounts = 3;
constexpr std::size_t kMostCounts = 2000;
constexpr std::size_t kMostFolds = 4;
constexpr std::size_t kMostStates = 1'000'000;
/// Pairs of a state and a value of the next count.
constexpr double kMostPairs = 1e8;

/// The value of each fold.
using State = std::array<double, kMostFolds>;

struct Chance {
  double value = 0;
  double error = 0;
};

/// From the likeliest down.
using States = std::vector<std::pair<State, Chance>>;

class Merger {
 public:
  void add(const State& state, Chance chance) {
    Chance& total = chances_[state];
    total.value += chance.value;
    total.error += chance.error + kEpsilon * std::min(total.value, chance.value);
  }
  [[nodiscard]] std::size_t size() const { return chances_.size(); }
  [[nodiscard]] States in_order() const {
    States states(chances_.begin(), chances_.end());
    std::ranges::sort(states, std::greater(), [](const auto& entry) { return entry.second.value; });
    return states;
  }

 private:
  struct Hash {
    std::size_t operator()(const State& state) const noexcept {
      std::uint64_t key = 0;
      for (const double x : state) key = std::rotl(key, 21) * 3 + bits(x);
      return mix(0, key);
    }
  };
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<State, Chance, Hash> chances_{&memory_};
};

class Tabulator {
 public:
  Tabulator(const Folded& folded, double least) : folded_(folded), least_(least) {
    State start{};
    std::ranges::transform(folded.folds, start.begin(), &Fold::start);
    states_ = {{start, {1, 0}}};
  }

  /// False if it and so many more are likely to take too long.
  bool take(const Link& link, std::size_t more) {
    const auto terms = terms_of_count(link);
    return terms && combine(*terms, more);
  }

  [[nodiscard]] std::optional<Outcomes> outcomes() const {
    std::vector<VarId> ids;
    std::vector<double> points;
    for (std::size_t j = 0; j < folded_.folds.size(); ++j) {
      ids.push_back(folded_.folds[j].id);
      for (const auto& [state, chance] : states_) points.push_back(state[j]);
    }
    const std::vector<double> values = Tape({&folded_.formula, 1}, ids).run(points, states_.size());
    const auto is_finite = [](double x) { return std::isfinite(x); };
    const auto is_exact = [&](double x) { return std::abs(x) < folded_.largest_exact; };
    if (!std::ranges::all_of(values, is_finite) || !std::ranges::all_of(points, is_exact))
      return std::nullopt;
    Outcomes outcomes{{}, omitted_};
    for (std::size_t i = 0; i < values.size(); ++i)
      outcomes.atoms.push_back({values[i], {states_[i].second.value, states_[i].second.error}});
    return outcomes;
  }

 private:
  /// What one count adds to each fold.
  std::optional<States> terms_of_count(const Link& link) {
    const auto counts = likely_counts(link.law, guess_for(link.law).middle, std::log(least_));
    if (!counts) return std::nullopt;
    const Bounds range = link.law.bounds();
    omitted_ += (counts->front() > range.lower ? least_ : 0) + (counts->back() < range.upper ? least_ : 0);
    const Expr values = Expr::column(*counts);
    const Expr chances = exp(link.law.log_pdf(values));
    std::vector<Expr> columns;
    for (const Fold& fold : folded_.folds) {
      const auto term = fold.terms.find(link.id());
      columns.push_back(term == fold.terms.end() ? fold.start()
                                                 : substitute(term->second, link.id(), values));
    }
    Merger merger;
    for (std::size_t i = 0; i < counts->size(); ++i) {
      State terms{};
      std::ranges::transform(columns, terms.begin(), [i](const Expr& column) { return column.value(i); });
      const Estimate chance = chances.estimate(i);
      if (chance.dimension > 0 || std::ranges::any_of(terms, [](double x) { return std::isnan(x); }))
        return std::nullopt;
      if (chance.value > 0) merger.add(terms, {chance.value, chance.error});
    }
    return merger.in_order();
  }

  bool combine(const States& terms, std::size_t more) {
    // The chance of each term and of all that are less likely.
    std::vector<double> rest(terms.size() + 1);
    for (std::size_t i = terms.size(); i-- > 0;) rest[i] = rest[i + 1] + terms[i].second.value;
    const auto reach = [&](const Chance& chance) {
      const auto is_followed = [&](double left) { return chance.value * left >= least_; };
      return static_cast<std::size_t>(std::ranges::partition_point(rest, is_followed) - rest.begin());
    };
    double pairs = 0;
    for (const auto& [state, chance] : states_) pairs += static_cast<double>(reach(chance));
    pairs_ += pairs;
    if (pairs_ + pairs * static_cast<double>(more) > kMostPairs) return false;
    Merger merger;
    for (const auto& [state, chance] : states_) {
      checkpoint();
      const std::size_t followed = reach(chance);
      omitted_ += chance.value * rest[followed];
      for (const auto& [term, own] : std::span(terms).first(followed)) {
        const double joint = chance.value * own.value;
        merger.add(combined(state, term),
                   {joint, chance.error * own.value + chance.value * own.error + kEpsilon * joint});
      }
      if (merger.size() > kMostStates) return false;
    }
    states_ = merger.in_order();
    return true;
  }

  [[nodiscard]] State combined(State state, const State& terms) const {
    for (std::size_t j = 0; j < folded_.folds.size(); ++j) {
      switch (folded_.folds[j].op) {
        case Op::Add: state[j] += terms[j]; break;
        case Op::Mul: state[j] *= terms[j]; break;
        case Op::Max: state[j] = std::max(state[j], terms[j]); break;
        default: state[j] = std::min(state[j], terms[j]);
      }
    }
    return state;
  }

  const Folded& folded_;
  double least_;
  States states_;
  double omitted_ = 0;
  double pairs_ = 0;
};

bool is_plain_count(const Link& link) {
  return link.law.is_constant() && link.law.bounds().integer && !has_costly_tails(link.law);
}

/// A bound on the target, while each count stays where a double can hold its chance.
double greatest_size(const Scene& scene) {
  constexpr double kFarCount = 1e9;
  std::unordered_map<VarId, Expr> held;
  for (const Link& link : scene.links) {
    const Bounds& range = link.leaf.bounds();
    if (scene.targets[0].bounds().bounded() || range.bounded()) continue;
    const auto counts = likely_counts(link.law, guess_for(link.law).middle, kLogUnderflow);
    const Bounds likely =
        counts ? Bounds::whole(counts->front(), counts->back()) : Bounds::whole(-kFarCount, kFarCount);
    held.emplace(link.id(), Expr::variable(link.id(), overlap(range, likely)));
  }
  const Expr plain = unrolled(scene.targets[0], [](const Expr& /*total*/) { return true; });
  const Bounds range = substitute(plain, [&](VarId id) {
                         return held.contains(id) ? std::optional(held.at(id)) : std::nullopt;
                       }).bounds();
  return std::max(-range.lower, range.upper);
}

}  // namespace

std::optional<Outcomes> outcomes_of(const Scene& scene, double least) {
  if (!scene.cores.empty() || scene.links.size() < kFewestCounts || scene.links.size() > kMostCounts ||
      !std::ranges::all_of(scene.links, is_plain_count))
    return std::nullopt;
  const auto formula = folded(scene.targets[0], scene.next_id, kMostFolds);
  if (!formula) return std::nullopt;
  // A count with a fold to itself multiplies the states, so it goes last.
  std::vector<Link> links = scene.links;
  std::ranges::stable_partition(links, [&](const Link& link) {
    return std::ranges::none_of(formula->folds, [&](const Fold& fold) {
      return fold.terms.size() == 1 && fold.terms.contains(link.id());
    });
  });
  Tabulator tabulator(*formula, least);
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (!tabulator.take(links[i], links.size() - 1 - i)) return std::nullopt;
  }
  return tabulator.outcomes();
}

std::optional<Estimate> mean_by_outcomes(const Scene& scene) {
  constexpr std::array kLeastChances = {1e-24, 1e-50, 1e-120, 1e-290};
  const Expr& g = scene.targets[0];
  if (!grows_slowly(g)) return std::nullopt;
  for (const double least : kLeastChances) {
    const auto outcomes = outcomes_of(scene, least);
    if (!outcomes) break;
    long double total = 0;
    double error = 0;
    double size = 0;
    for (const auto& [value, chance] : outcomes->atoms) {
      total += static_cast<long double>(value) * chance.value;
      error += std::abs(value) * chance.error;
      size += std::abs(value) * chance.value;
    }
    const double unseen = outcomes->omitted > 0 ? outcomes->omitted * greatest_size(scene) : 0;
    if (outcomes->omitted == 0 || unseen < 1e-14 * size ||
        (least == kLeastChances.back() && g.bounds().bounded()))
      return Estimate{static_cast<double>(total), error + 4 * kEpsilon * size + unseen};
  }
  return std::nullopt;
}

}  // namespace bayes
