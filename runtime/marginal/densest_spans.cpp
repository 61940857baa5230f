// A highest-density set is where the density exceeds some height, which is solved for. Only a flat stretch of
// the density can leave no such height, and then part of the stretch is taken.

#include "runtime/marginal/densest.h"
#include "runtime/marginal/profile.h"
#include "stdlib/math/quantile.h"
#include "stdlib/math/roots.h"

namespace bayes {
namespace {

constexpr double kNarrowestSliver = 1e-8;

std::vector<Span> joined(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::lower);
  std::vector<Span> apart;
  for (const Span& span : spans) {
    if (!apart.empty() && span.lower <= apart.back().upper) {
      apart.back().upper = std::max(apart.back().upper, span.upper);
    } else {
      apart.push_back(span);
    }
  }
  return apart;
}

class SpanFinder {
 public:
  SpanFinder(const Marginal& marginal, const std::vector<Atom>& atoms, Estimate wanted)
      : marginal_(marginal), atoms_(atoms), wanted_(wanted), profile_(marginal) {}

  DensestSet find() {
    for (const Estimate& height : flat_heights()) {
      if (std::optional<DensestSet> set = fill_flat(height)) return *set;
    }
    const double height = solve_height();
    return {with_errors(profile_.above(height), height)};
  }

 private:
  [[nodiscard]] Estimate mass(const Span& span) const {
    return diffuse_mass(marginal_, atoms_, span.lower, span.upper);
  }

  [[nodiscard]] Estimate mass(const std::vector<Span>& spans) const {
    Estimate total;
    for (const Span& span : spans) total = total + mass(span);
    return total;
  }

  double solve_height() {
    double spare = 1 - wanted_.value;
    for (const Atom& atom : atoms_) spare -= atom.probability.value;
    // The logarithm of the mass left out is nearly straight in the logarithm of the height.
    const RealFunction surplus = [&](double log_height) {
      const Estimate missing = wanted_ - mass(profile_.above(std::exp(log_height)));
      const bool settled = std::abs(missing.value) <= std::min(0.25 * missing.error, 1e-10) + 2 * kEpsilon;
      return settled ? 0 : std::log1p(std::max(missing.value / spare, -1.0));
    };
    double top = 0;
    for (const auto& [x, height] : profile_.samples())
      top = std::isfinite(height.value) ? std::max(top, height.value) : top;
    const double start = std::log(top * std::sqrt(spare) / 2);
    return std::exp(find_root(surplus, bracket_root(surplus, start, 0.5, -740, 709), 1e-14).root());
  }

  [[nodiscard]] std::vector<Estimate> flat_heights() const {
    std::vector<Estimate> heights;
    const auto& samples = profile_.samples();
    for (std::size_t i = 1; i < samples.size(); ++i) {
      const Estimate height = samples[i].height;
      const auto is_same = [&](Estimate other) { return is_tie(height, other); };
      const double mass = height.value * (samples[i].x - samples[i - 1].x);
      if (is_same(samples[i - 1].height) && mass > 1e-9 && std::ranges::none_of(heights, is_same))
        heights.push_back(height);
    }
    return heights;
  }

  /// The set, if it takes some but not all of the stretches at this height.
  std::optional<DensestSet> fill_flat(Estimate height) {
    const double margin =
        std::min(4 * height.error, kTieTolerance * height.value) + 32 * kEpsilon * height.value;
    const std::vector<Span> higher = profile_.above(height.value + margin);
    const std::vector<Span> level = profile_.above(height.value - margin);
    const double least = mass(higher).value - wanted_.value;
    const Estimate most = mass(level) - wanted_;
    if (!(least < 0 && most.value >= -most.error)) return std::nullopt;
    const auto up_to = [&](double end) {
      std::vector<Span> spans = higher;
      for (const Span& span : level) {
        if (span.lower < end) spans.push_back({span.lower, std::min(span.upper, end)});
      }
      return joined(std::move(spans));
    };
    const Bracket all{level.front().lower, level.back().upper, least, std::max(most.value, 0.0)};
    const double end =
        find_root([&](double x) { return mass(up_to(x)).value - wanted_.value; }, all, 0, kEpsilon).root();
    const Estimate missing = mass(up_to(end)) - wanted_;
    const double doubt = missing.error + std::abs(missing.value);
    DensestSet set{{}, most.value > most.error};
    for (const Span& span : up_to(end)) {
      const auto edge = [&](double x) {
        return Estimate{x, kEpsilon * std::abs(x) + doubt / height.value, missing.dimension};
      };
      set.pieces.push_back({edge(span.lower), edge(span.upper), mass(span) + Estimate{0, doubt}});
    }
    return set;
  }

  /// How an end of a span responds to errors.
  struct Edge {
    /// |dx / d density|, which is 0 at an end of the support.
    double give = 0;
    /// The error of the density there, and how far the solver missed.
    double height_error = 0;
    /// How much further out it may lie, where the density is unknown.
    double unseen = 0;
  };

  [[nodiscard]] Edge edge_at(double x, const Span& span, double height) const {
    const Bounds support = marginal_.support();
    const double room = std::min(x - support.lower, support.upper - x);
    const double step =
        std::max(std::min(1e-4 * (span.upper - span.lower), 0.01 * room), 2 * kEpsilon * std::abs(x));
    if (step >= room) return {};
    const Estimate here = marginal_.density(x);
    const std::array sides = {marginal_.density(x - step), marginal_.density(x + step)};
    const auto is_unknown = [](Estimate side) { return side.value == 0 && side.error > 0; };
    const double change = std::abs(sides[1].value - sides[0].value);
    const double miss = std::abs(here.value - height);
    if (room < 1e-6 * (span.upper - span.lower) && std::ranges::any_of(sides, is_unknown))
      return {0, 0, room};
    // The density jumps here. A numerical one places that only as well as it resolves a sliver.
    if (miss > 1e-6 * height && change >= miss)
      return {0, 0,
              std::max(sides[0].dimension, sides[1].dimension) > 0
                  ? kNarrowestSliver * (span.upper - span.lower)
                  : 0};
    return {2 * step / change, here.error + miss};
  }

  [[nodiscard]] std::vector<CredibleInterval> with_errors(const std::vector<Span>& spans,
                                                          double height) const {
    std::vector<Edge> edges;
    for (const Span& span : spans)
      edges.insert(edges.end(), {edge_at(span.lower, span, height), edge_at(span.upper, span, height)});
    const Estimate missing = wanted_ - mass(spans);
    double give = 0;
    double slack = (missing.error + std::abs(missing.value)) / height;
    for (const Edge& edge : edges) {
      give += edge.give;
      slack += edge.give * edge.height_error;
    }
    const auto end = [&](double x, const Edge& edge) {
      // The height adjusts to keep the mass, which undoes this edge's own share of its error.
      const double moved =
          edge.give == 0 ? 0 : edge.give * (slack / give + edge.height_error * (1 - 2 * edge.give / give));
      return Estimate{x, moved + edge.unseen + kEpsilon * std::abs(x), missing.dimension};
    };
    std::vector<CredibleInterval> pieces;
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const Estimate lower = end(spans[i].lower, edges[2 * i]);
      const Estimate upper = end(spans[i].upper, edges[2 * i + 1]);
      const Estimate own =
          spans.size() == 1
              ? wanted_ + Estimate{0, 0, missing.dimension}
              : mass(spans[i]) + Estimate{0, height * (lower.error + upper.error) + std::abs(missing.value)};
      pieces.push_back({lower, upper, own});
    }
    return pieces;
  }

  const Marginal& marginal_;
  const std::vector<Atom>& atoms_;
  Estimate wanted_;
  DensityProfile profile_;
};

}  // namespace

DensestSet densest_spans(const Marginal& marginal, const std::vector<Atom>& atoms, Estimate mass) {
  return SpanFinder(marginal, atoms, mass).find();
}

}  // namespace bayes
