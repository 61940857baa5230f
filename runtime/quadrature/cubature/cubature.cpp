#include "runtime/quadrature/cubature/cubature.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kMostWork = 4e10;
constexpr double kMostBytes = 4e8;
constexpr std::size_t kMostPatches = 6;
constexpr std::size_t kLargestPilot = 32768;
constexpr int kMostPilots = 14;
/// Below this share of effective points, rare huge weights make the scrambles' spread unreliable.
constexpr double kLeastEfficiency = 0.01;
constexpr double kLeastEffectivePoints = 600;

[[noreturn]] void refuse(std::size_t dimension) {
  throw Refusal(
      fmt::format("the posterior over these {} unknowns is too far from bell-shaped to integrate reliably",
                  dimension),
      "Firmer priors or fewer unknowns would help; `report plan` lists what is integrated.");
}

ProposalMixture mixture_around(std::span<const Peak> peaks, std::size_t dimension) {
  auto mixture = ProposalMixture::around(peaks);
  if (!mixture) refuse(dimension);
  return std::move(*mixture);
}

double efficiency_of(std::span<const double> weights) {
  return effective_size(weights) / static_cast<double>(weights.size());
}

/// The error of the log of the total weight, from how the scrambles share it.
double scramble_error(const Nodes& nodes) {
  const std::size_t each = nodes.size() / kScrambles;
  std::vector<double> deviations;
  for (std::size_t start = 0; start < nodes.size(); start += each) {
    const auto share = [&](const std::vector<double>& weights) {
      return weights.empty() ? 1.0 / kScrambles : std::reduce(&weights[start], &weights[start] + each);
    };
    deviations.push_back(share(nodes.weights) - share(nodes.baseline));
  }
  double greatest = 0;
  for (std::size_t i = 0; i < nodes.baseline.size(); ++i)
    greatest = std::max(greatest, std::abs(nodes.weights[i] - nodes.baseline[i]));
  return nodes.class_error(deviations, 1) + greatest;
}

}  // namespace

Cubature::Cubature(const Integrand& f, std::span<const Peak> peaks)
    : f_(f), sobol_(f.dimension() + 1), mixture_(mixture_around(peaks, f.dimension())) {
  fit_baseline(adapt(try_spine(peaks)));
  const int top = top_level(f_.cost(), f_.dimension());
  while (effective_size(nodes(first_level_).weights) < kLeastEffectivePoints) {
    const auto size = static_cast<double>(size_at(first_level_));
    if (first_level_ >= top || size * kLeastEfficiency > kLeastEffectivePoints) refuse(f_.dimension());
    ++first_level_;
  }
}

int Cubature::top_level(double nanoseconds_each, std::size_t dimension) {
  const auto axes = static_cast<double>(dimension);
  const double most = std::min(kMostWork / (nanoseconds_each + 30 * axes), kMostBytes / (8 * (axes + 2)));
  return std::max(0, static_cast<int>(std::log2(most / static_cast<double>(size_at(0)))));
}

Cubature::Batch Cubature::try_spine(std::span<const Peak> peaks) {
  const std::size_t n = f_.dimension();
  const std::size_t count = std::bit_ceil(std::max<std::size_t>(512, 2 * n * n));
  Batch plain = pilot(std::bit_ceil(count * mixture_.size()));
  const double efficiency = efficiency_of(weights_from(plain.log_weights));
  if (efficiency < 0.9) spine_ = Spine::fit(f_.function(), peaks);
  if (!spine_) return plain;
  Peak standard{std::vector<double>(n), 0, Matrix(n * n), true};
  for (std::size_t j = 0; j < n; ++j) standard.covariance[j * n + j] = 1;
  ProposalMixture before = std::exchange(mixture_, mixture_around({&standard, 1}, n));
  Batch mapped = pilot(2 * count);
  if (efficiency_of(weights_from(mapped.log_weights)) > std::pow(efficiency, 0.7)) return mapped;
  spine_.reset();
  mixture_ = std::move(before);
  return plain;
}

Cubature::Batch Cubature::adapt(Batch batch) {
  const BatchFunction density = [this](const double* points, std::size_t count, double* log_values) {
    std::vector<double> own(points, points + count * f_.dimension());
    std::fill_n(log_values, count, 0.0);
    evaluate(own, {log_values, count});
  };
  double best = 0;
  ProposalMixture kept = mixture_;
  for (int round = 0, setbacks = 0;; ++round) {
    const std::vector<double> weights = weights_from(batch.log_weights);
    std::size_t count = weights.size();
    const double efficiency = efficiency_of(weights);
    if (efficiency < 1.05 * best && best > 0.6) ++setbacks;
    // A small pilot misses the rare large weights, so a later and larger one is believed over it.
    if (efficiency > 0.7 * best) std::tie(kept, best) = std::pair(mixture_, efficiency);
    if (efficiency == 0 || efficiency > 0.98) break;
    const bool is_poor = efficiency < 0.8 || std::ranges::max(weights) * static_cast<double>(count) > 30;
    if (round >= 2 && is_poor) mixture_.defend();
    // A baseline takes up what little such a proposal misses.
    const bool is_close = !is_poor && efficiency > 0.93 && (round > 0 || spine_);
    if (!is_close) mixture_.refit(batch.points, batch.log_weights);
    mixture_.cover_tails(density);
    if (round >= 3 && is_poor && mixture_.patches() < kMostPatches)
      mixture_.patch(batch.points, batch.log_weights);
    // Where points are cheap, a doubtful fit is tried on more of them, which may show a tail that it misses.
    const bool is_cheap = f_.cost() < 500;
    if (is_close || (!is_poor && round > 0 && (count >= 8192 || !is_cheap || efficiency > 0.9))) {
      kept = mixture_;
      break;
    }
    if (f_.cost() * static_cast<double>(count) < 5e7 && count < kLargestPilot)
      count *= round == 0 && efficiency > 0.85 ? 4 : 2;
    if (round + 1 == kMostPilots || (setbacks >= 3 && (count >= kLargestPilot || !is_cheap))) break;
    batch = pilot(count);
  }
  if (best < kLeastEfficiency) refuse(f_.dimension());
  mixture_ = std::move(kept);
  return batch;
}

void Cubature::mend(std::size_t drawn) const {
  if (mixture_.patches() >= 2 * kMostPatches) return;
  // The last level tells whether a few points carry much of the variance.
  std::vector<double> log_squares = batches_.back().log_weights;
  for (double& value : log_squares) value *= 2;
  if (efficiency_of(weights_from(log_squares)) > 0.02) return;
  const Batch batch = pilot(std::min(drawn, 8 * kLargestPilot));
  mixture_.patch(batch.points, batch.log_weights);
}

void Cubature::fit_baseline(Batch batch) {
  if (mixture_.size() > mixture_.patches() + 1) return;
  const std::size_t wanted = Tilt::points_for(f_.dimension());
  if (batch.log_weights.size() < wanted && wanted <= kLargestPilot) batch = pilot(wanted);
  const std::vector<double> weights = weights_from(batch.log_weights);
  std::optional<Proposal> reference = mixture_.first();
  if (spine_)
    reference = reference->straightened(batch.points, weights);
  else if (mixture_.size() > 1)
    reference = reference->refitted(batch.points, weights);
  if (!reference) return;
  reference->defend(false);
  baseline_.emplace(*reference, spine_ ? &*spine_ : nullptr, Sampled{batch.points, batch.companions},
                    weights);
  if (!(baseline_->unexplained() < 0.5)) return baseline_.reset();
  // Mass of the baseline that no point reached would bias every answer.
  if (mixture_.size() > 1 || (spine_ && mixture_.first().is_bent())) mixture_.add(std::move(*reference));
  // What a close baseline leaves lies mostly in the tails.
  if (baseline_->unexplained() < 0.05)
    mixture_.widen(1 + 0.35 / std::sqrt(static_cast<double>(f_.dimension())));
}

void Cubature::evaluate(std::span<double> points, std::span<double> log_values) const {
  if (spine_) spine_->apply(points, log_values);
  std::vector<double> heights(log_values.size());
  f_(points.data(), heights.size(), heights.data());
  std::ranges::transform(heights, log_values, log_values.begin(), std::minus<>());
}

Cubature::Batch Cubature::draw(std::size_t first_scramble, std::size_t scrambles, std::size_t first,
                               std::size_t count) const {
  const std::size_t total = scrambles * count;
  const std::size_t run = std::min<std::size_t>(count, total < 4096 ? 128 : 256);
  const std::size_t n = f_.dimension();
  const bool is_pilot = first_scramble >= kScrambles;
  require_memory(total * n * sizeof(double));
  Batch batch{std::vector<double>(n * total), std::vector<double>(total),
              std::vector<double>(is_pilot || baseline_ ? total : 0)};
  const auto task = [&](std::size_t index) {
    const std::size_t start = index * run;
    const std::uint64_t scramble = first_scramble + start / count;
    std::vector<double> points(n * run);
    std::vector<double> choices(run);
    for (std::size_t j = 0; j <= n; ++j)
      sobol_.fill(j, scramble, first + start % count, run, j < n ? &points[j * run] : choices.data());
    to_normal_scores(points);
    const std::vector<double> log_densities = mixture_.transform(points, std::move(choices));
    const auto keep_points = [&] {
      for (std::size_t j = 0; j < n; ++j)
        std::copy_n(&points[j * run], run, &batch.points[j * total + start]);
    };
    if (is_pilot) {
      keep_points();
      std::ranges::copy(log_densities, &batch.companions[start]);
    } else if (baseline_) {
      baseline_->weigh({points, log_densities}, &batch.companions[start]);
    }
    std::ranges::copy(log_densities, &batch.log_weights[start]);
    evaluate(points, {&batch.log_weights[start], run});
    if (!is_pilot) keep_points();
  };
  parallel_for(total / run, task, static_cast<double>(run) * (f_.cost() + 5 * static_cast<double>(n)));
  return batch;
}

const Nodes& Cubature::nodes(int level) const {
  const CooperativeLock lock(lock_);
  if (const auto found = levels_.find(level); found != levels_.end()) return found->second;
  while (static_cast<int>(batches_.size()) <= level) {
    const std::size_t done =
        batches_.empty() ? 0 : size_at(static_cast<int>(batches_.size()) - 1) / kScrambles;
    if (done * kScrambles >= kLargestPilot) mend(done * kScrambles);
    batches_.push_back(draw(0, kScrambles, done, std::max(done, size_at(0) / kScrambles)));
  }
  Nodes nodes;
  nodes.kind = Nodes::Kind::Scrambled;
  const auto append = [&](std::vector<double>& to, const auto& source_of) {
    for (std::size_t scramble = 0; scramble < kScrambles; ++scramble) {
      for (const Batch& batch : std::span(batches_).first(level + 1)) {
        const std::size_t each = batch.log_weights.size() / kScrambles;
        to.insert(to.end(), source_of(batch) + scramble * each, source_of(batch) + (scramble + 1) * each);
      }
    }
  };
  nodes.points.reserve(size_at(level) * f_.dimension());
  for (std::size_t j = 0; j < f_.dimension(); ++j) {
    append(nodes.points, [j](const Batch& batch) { return &batch.points[j * batch.log_weights.size()]; });
  }
  auto total = static_cast<double>(size_at(level));
  if (baseline_) {
    append(nodes.baseline, [](const Batch& batch) { return batch.companions.data(); });
    total = std::reduce(nodes.baseline.begin(), nodes.baseline.end());
    for (double& weight : nodes.baseline) weight /= total;
  }
  nodes.weights.reserve(size_at(level));
  append(nodes.weights, [](const Batch& batch) { return batch.log_weights.data(); });
  for (std::size_t scramble = 1; scramble <= kScrambles; ++scramble)
    nodes.class_ends.push_back(scramble * size_at(level) / kScrambles);
  const double log_total = normalise_logs(nodes.weights);
  nodes.log_integral = {log_total - std::log(total), scramble_error(nodes),
                        std::max(static_cast<int>(f_.dimension()), 4)};
  return levels_.emplace(level, std::move(nodes)).first->second;
}

}  // namespace bayes
