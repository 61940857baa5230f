#include "runtime/infer/space/groups/sinh_passes.h"

#include <utility>

#include "runtime/infer/space/groups/hermite_batch.h"

namespace bayes {
namespace {

constexpr int kPasses = 6;
constexpr int kNewtonSteps = 6;

/// Far from the mass, a log density is so large that no rule can be better than this.
double rounding_of(double height) { return std::min(16 * kEpsilon * std::abs(height), 0.01); }

}  // namespace

/// A spike may have a second peak anywhere, so a first pass only scouts.
int SinhPasses::first_pass() const { return density.has_spike() ? 0 : 1; }

std::size_t SinhPasses::nodes_in(int pass) const {
  const double extra = density.has_spike() ? 1.4 : 1;
  const double nodes = pass == 0 ? 16 : (10 - 1.8 * std::log(allowed_error)) * std::pow(1.5, pass - 1);
  return 4 * static_cast<std::size_t>(std::ceil(extra * nodes / 4));
}

double SinhPasses::evaluations() const {
  return 2 * static_cast<double>(kNewtonSteps + (first_pass() == 0 ? nodes_in(0) : 0) + nodes_in(1));
}

std::vector<SinhFrame> SinhPasses::first_frames(GroupDensity::At at) const {
  const std::size_t cells = at.cells();
  const std::vector<Feature> spikes = density.has_spike() ? at.spikes() : std::vector<Feature>{};
  HermiteBatch newton(std::move(at), starts);
  const HermiteFrames guesses = newton.frames();
  newton.settle(kNewtonSteps);
  std::vector<SinhFrame> frames;
  frames.reserve(cells);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const HermiteFrame found = newton.frames().at(cell);
    const HermiteFrame own = std::isnan(found.centre[0]) ? guesses.at(cell) : found;
    const Feature peak = {own.centre[0], 2 * own.factor[0]};
    const Feature anchor = spikes.empty() ? peak : spikes[cell];
    const double span =
        peak.width + std::abs(peak.centre - anchor.centre) + std::min(anchor.width, 10 * peak.width);
    const double reach = (spikes.empty() ? 5 : 30) * span;
    frames.push_back({anchor, peak, peak.centre - reach, peak.centre + reach});
  }
  return frames;
}

std::vector<double> SinhPasses::weigh(GroupDensity::At& at, SinhRules& rules) const {
  const std::size_t cells = at.cells();
  const std::size_t size = rules.places().size();
  std::vector<double> log_values(size);
  std::vector<double> rests(density.has_spike() ? size : 0);
  for (std::size_t row = 0; row < size; row += cells) {
    std::copy_n(&rules.places()[row], cells, at.places());
    if (rests.empty())
      at.evaluate(&log_values[row]);
    else
      at.evaluate(&log_values[row], &rests[row]);
  }
  rules.weigh(std::move(log_values), std::move(rests));
  if (result == InnerResult::LogIntegral) {
    std::vector<double> results(cells);
    for (std::size_t cell = 0; cell < cells; ++cell)
      results[cell] = rules.heights()[cell] + std::log(rules.totals()[cell]);
    return results;
  }
  const std::vector<double> means = at.moments(InnerResult::Mean, rules.places(), rules.terms());
  std::vector<double> variances = at.moments(InnerResult::Variance, rules.places(), rules.terms());
  const std::vector<Feature> priors = at.priors();
  std::vector<double> factors(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t cell = i % cells;
    const double gap =
        priors[cell].centre - means[cell] + priors[cell].width * scale.from_axis(rules.places()[i]);
    const double square = gap * gap / variances[cell];
    factors[i] = square < 1e100 ? 1 + square : 1;
  }
  rules.emphasise(factors);
  return result == InnerResult::Mean ? means : variances;
}

std::vector<std::size_t> SinhPasses::run(std::span<const double* const> outer,
                                         std::span<const std::size_t> points, std::span<double> out) const {
  std::vector<std::size_t> waiting(points.begin(), points.end());
  std::vector<SinhFrame> frames = first_frames({density, outer, waiting});
  const double negligible = 0.03 * allowed_error / static_cast<double>(density.groups());
  for (int pass = first_pass(); pass < kPasses && !waiting.empty(); ++pass) {
    GroupDensity::At at(density, outer, waiting);
    SinhRules rules(std::exchange(frames, {}), nodes_in(pass));
    const std::vector<double> results = weigh(at, rules);
    std::vector<std::size_t> failed;
    for (std::size_t i = 0; i < at.count(); ++i) {
      double total = 0;
      double error = pass == 0 ? kInf : 0;
      for (std::size_t cell = i; cell < at.cells() && pass > 0; cell += at.count()) {
        total += results[cell];
        error += rules.error(cell) - rounding_of(rules.heights()[cell]);
      }
      out[waiting[i]] = total;
      // A rule that is far off may have missed the mass, so its total says nothing.
      if (total < important && error < 0.1) error *= std::exp(total - important);
      if (!(error <= allowed_error)) failed.push_back(i);
    }
    for (std::size_t first = 0; first < at.cells(); first += at.count()) {
      for (const std::size_t i : failed) frames.push_back(rules.improved(first + i, negligible));
    }
    for (std::size_t& i : failed) i = waiting[i];
    waiting = std::move(failed);
  }
  return waiting;
}

}  // namespace bayes
