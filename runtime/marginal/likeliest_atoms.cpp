// Highest-probability sets and modes of discrete quantities: by listing, or by bisection when a quantity with
// one peak spreads over too many integers.

#include <numeric>

#include "runtime/marginal/densest.h"
#include "runtime/marginal/profile.h"
#include "stdlib/math/quantile.h"
#include "stdlib/math/roots.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kShortList = 2e4;
constexpr double kLongList = 2e6;

bool may_exceed(Estimate a, Estimate b) { return a.value + a.error >= b.value - b.error; }

bool looks_unimodal(const Marginal& marginal) {
  bool fallen = false;
  Estimate before;
  for (const double k : marginal.Marginal::landmarks()) {
    const Estimate here = marginal.probability(k);
    if (fallen && !may_exceed(before, here)) return false;
    fallen = fallen || !may_exceed(here, before);
    before = here;
  }
  return true;
}

/// Every value that could be as likely as `least`. Nothing if bisection is the better way.
std::optional<std::vector<Atom>> candidates(const Marginal& marginal, double least) {
  if (auto atoms = list_atoms(marginal, least, kShortList)) return atoms;
  if (looks_unimodal(marginal)) return std::nullopt;
  if (auto atoms = list_atoms(marginal, least, kLongList)) return atoms;
  throw Refusal("this quantity has several peaks and too many values to rank",
                "ask for `report credible` instead");
}

DensestSet likeliest_run(const Marginal& marginal, double level) {
  const auto end_from = [&](double start) {
    const double reach = marginal.tails(start - 1).lower.value + level;
    return reach < 1 ? marginal.quantile(reach).value : kInf;
  };
  const auto height = [&](double k) { return std::isinf(k) ? Estimate{} : marginal.probability(k); };
  const auto first_kept = [&](double errors) {
    const auto keeps = [&](double k) {
      const Estimate lead = height(k) - height(end_from(k + 1));
      return lead.value + errors * lead.error >= 0;
    };
    return first_integer(keeps, marginal.quantile((1 - level) / 2).value, marginal.support().lower,
                         marginal.quantile(1 - level).value);
  };
  const double lower = first_kept(1);
  double upper = end_from(lower);
  if (!may_exceed(height(lower), height(upper + 1))) ++upper;
  const bool tied = is_tie(height(lower), height(upper + 1));
  const double doubt = tied ? 0 : first_kept(-1) - lower;
  const Estimate mass = mass_between(marginal.tails(lower - 1), marginal.tails(upper));
  const Estimate shift{0, doubt, mass.dimension};
  return {{{Estimate{lower} + shift, Estimate{upper} + shift,
            mass + Estimate{0, doubt > 0 ? height(lower).value : 0}}},
          tied};
}

Estimate top_of_run(const Marginal& marginal) {
  const Bounds support = marginal.support();
  const auto first_fall = [&](double errors) {
    const auto falls = [&](double k) {
      const Estimate drop = marginal.probability(k) - marginal.probability(k + 1);
      return drop.value + errors * drop.error >= 0;
    };
    return first_integer(falls, marginal.quantile(0.5).value, support.lower, support.upper);
  };
  const double least = first_fall(1);
  const double most = first_fall(-1);
  const Estimate height = marginal.probability(least);
  const bool tied =
      is_tie(height, marginal.probability(most)) && (most - least <= 1 || least == support.lower);
  return {least, tied ? 0 : most - least, height.dimension};
}

/// The positions of the atoms by falling probability, with ties from left to right.
std::vector<std::size_t> ranking(const std::vector<Atom>& atoms) {
  std::vector<std::size_t> order(atoms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return atoms[i].probability.value; });
  for (auto first = order.begin(); first != order.end();) {
    const auto last = std::find_if_not(first + 1, order.end(), [&](std::size_t i) {
      return is_tie(atoms[i].probability, atoms[*first].probability);
    });
    std::sort(first, last);
    first = last;
  }
  return order;
}

}  // namespace

DensestSet likeliest_atoms(const std::vector<Atom>& atoms, double level, bool join_runs) {
  std::vector<std::size_t> order = ranking(atoms);
  Estimate total;
  std::size_t taken = 0;
  while (taken < order.size() && atoms[order[taken]].probability.value > 0 &&
         total.value + std::min(total.error, kTieTolerance) + 2 * kEpsilon < level) {
    total = total + atoms[order[taken++]].probability;
  }
  if (taken == 0) return {};
  const Estimate last = atoms[order[taken - 1]].probability;
  DensestSet set{{}, taken < order.size() && is_tie(last, atoms[order[taken]].probability)};
  // Large errors leave in doubt both which atoms come next and how many are needed.
  const auto rivals =
      std::count_if(order.begin() + static_cast<std::ptrdiff_t>(taken), order.end(), [&](std::size_t i) {
        return may_exceed(atoms[i].probability, last) && !is_tie(atoms[i].probability, last);
      });
  const double margin = std::min(std::abs(total.value - level), level - (total.value - last.value));
  const double doubtful =
      static_cast<double>(rivals) +
      (total.error > std::max(margin, kTieTolerance) ? std::ceil(total.error / last.value) : 0);
  const Estimate shift{0, join_runs ? doubtful : 0, total.dimension};
  order.resize(taken);
  std::ranges::sort(order);
  for (const std::size_t i : order) {
    const Estimate place = Estimate{atoms[i].value} + shift;
    if (!join_runs || set.pieces.empty() || set.pieces.back().upper.value + 1 != place.value) {
      set.pieces.push_back({place, place, {0, doubtful * last.value}});
    }
    set.pieces.back().upper = place;
    set.pieces.back().mass = set.pieces.back().mass + atoms[i].probability;
  }
  return set;
}

DensestSet likeliest_values(const Marginal& marginal, double level) {
  // An atom in the set is likelier than any left out, so it exceeds this unless the list is very long.
  const std::optional<std::vector<Atom>> atoms = candidates(marginal, std::max(1e-15, 1e-6 * (1 - level)));
  return atoms ? likeliest_atoms(*atoms, level, marginal.support().integer) : likeliest_run(marginal, level);
}

Estimate likeliest_value(const Marginal& marginal) {
  const std::optional<std::vector<Atom>> atoms = candidates(marginal, 1e-7);
  if (!atoms) return top_of_run(marginal);
  const Atom& best = (*atoms)[ranking(*atoms).front()];
  Estimate place{best.value, 0, best.probability.dimension};
  for (const Atom& other : *atoms) {
    if (may_exceed(other.probability, best.probability) && !is_tie(other.probability, best.probability)) {
      place.error = std::max(place.error, std::abs(other.value - best.value));
    }
  }
  return place;
}

}  // namespace bayes
