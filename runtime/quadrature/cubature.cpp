#include "runtime/quadrature/cubature.h"

#include <fmt/core.h>

#include <numeric>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/node.h"
#include "stdlib/math/gaussian.h"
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

std::vector<double> log_totals(const std::vector<std::vector<double>>& log_parts) {
  std::vector<double> tops = log_parts[0];
  for (const auto& part : log_parts) {
    for (std::size_t i = 0; i < tops.size(); ++i) tops[i] = std::max(tops[i], part[i]);
  }
  std::vector<double> totals(tops.size());
  for (std::vector<double> part : log_parts) {
    for (std::size_t i = 0; i < tops.size(); ++i) part[i] -= tops[i];
    apply_in_place(Op::Exp, part);
    for (std::size_t i = 0; i < tops.size(); ++i) totals[i] += part[i];
  }
  apply_in_place(Op::Log, totals);
  // A point that no part can account for is given no weight.
  for (std::size_t i = 0; i < tops.size(); ++i) totals[i] = tops[i] > -kInf ? totals[i] + tops[i] : kInf;
  return totals;
}

/// Flattens weights that are too uneven to fit to, by the largest power that leaves enough effective points.
std::vector<double> tempered(std::vector<double> log_weights, double wanted) {
  Nodes scratch;
  for (int attempt = 0; attempt < 30; ++attempt) {
    scratch.normalise(log_weights);
    if (effective_size(scratch.weights) >= wanted) break;
    for (double& log_weight : log_weights) log_weight *= 0.75;
  }
  return scratch.weights;
}

}  // namespace

Cubature::Cubature(const Integrand& f, std::span<const Peak> peaks) : f_(f), sobol_(f.dimension() + 1) {
  for (const Peak& peak : peaks) {
    const double share = std::exp(laplace_log_mass(peak) - laplace_log_mass(peaks[0]));
    const auto proposal = Proposal::around(peak);
    if (!proposal || (!peak.converged && !proposals_.empty()) || share < 1e-8) continue;
    proposals_.push_back(*proposal);
    shares_.push_back(std::max(share, 0.02));
  }
  if (proposals_.empty()) refuse(f.dimension());
  const double total = std::reduce(shares_.begin(), shares_.end());
  for (double& share : shares_) share /= total;
  peaks_ = proposals_.size();
  adapt();
}

int Cubature::top_level(double nanoseconds_each, std::size_t dimension) {
  const auto axes = static_cast<double>(dimension);
  const double most = std::min(kMostWork / (nanoseconds_each + 30 * axes), kMostBytes / (8 * (axes + 2)));
  return std::max(0, static_cast<int>(std::log2(most / static_cast<double>(size_at(0)))));
}

void Cubature::adapt() {
  const std::size_t n = f_.dimension();
  std::size_t count = std::bit_ceil(std::max<std::size_t>(512, 2 * n * n) * proposals_.size());
  double best = 0;
  auto kept = std::pair(proposals_, shares_);
  for (int pilot = 0, setbacks = 0;
       pilot < kMostPilots && (setbacks < 3 || (count < kLargestPilot && f_.cost() < 500)); ++pilot) {
    const Batch batch = draw(kScrambles + pilot, 1, 0, count);
    Nodes nodes;
    nodes.normalise(batch.log_weights);
    const double efficiency = effective_size(nodes.weights) / static_cast<double>(count);
    if (efficiency < 1.05 * best && best > 0.6) ++setbacks;
    // A small pilot misses the rare large weights, so a later and larger one is believed over it.
    if (efficiency > 0.7 * best) kept = {proposals_, shares_};
    best = efficiency > 0.7 * best ? efficiency : best;
    if (efficiency == 0 || efficiency > 0.98) break;
    const bool has_outliers = std::ranges::max(nodes.weights) * static_cast<double>(count) > 30;
    if (pilot >= 2 && (efficiency < 0.8 || has_outliers))
      std::for_each(proposals_.begin(), proposals_.end(), std::mem_fn(&Proposal::defend));
    refit(batch, tempered(batch.log_weights,
                          std::min(8.0 * static_cast<double>(n) + 30, static_cast<double>(count) / 4)));
    if (pilot >= 3 && (efficiency < 0.8 || has_outliers) && proposals_.size() < peaks_ + kMostPatches)
      patch(batch);
    // Where points are cheap, a doubtful fit is tried on more of them, which may show a tail that it misses.
    const bool is_proven =
        count >= (efficiency > 0.8 ? 8192 : kLargestPilot) || f_.cost() > 500 || efficiency > 0.9;
    if (is_proven && pilot > 0 && efficiency > 0.8 && !has_outliers) {
      kept = {proposals_, shares_};
      break;
    }
    if (f_.cost() * static_cast<double>(count) < 5e7 && count < kLargestPilot)
      count *= pilot == 0 && efficiency > 0.85 ? 4 : 2;
  }
  std::tie(proposals_, shares_) = std::move(kept);
  if (best < kLeastEfficiency) refuse(n);
  fit_tilt(best);
  const int top = top_level(f_.cost(), n);
  while (effective_size(nodes(first_level_).weights) < kLeastEffectivePoints) {
    const auto size = static_cast<double>(size_at(first_level_));
    if (first_level_ >= top || size * kLeastEfficiency > kLeastEffectivePoints) refuse(n);
    ++first_level_;
  }
}

void Cubature::refit(const Batch& batch, std::span<const double> weights) {
  const std::size_t count = weights.size();
  std::vector<std::vector<double>> own(proposals_.size(), {weights.begin(), weights.end()});
  if (proposals_.size() > 1) {
    auto parts = log_parts(batch.points.data(), count);
    const std::vector<double> totals = log_totals(parts);
    for (std::size_t p = 0; p < proposals_.size(); ++p) {
      for (std::size_t i = 0; i < count; ++i)
        own[p][i] *= weights[i] > 0 ? std::exp(parts[p][i] - totals[i]) : 0;
    }
  }
  for (std::size_t p = 0; p < proposals_.size(); ++p) {
    const double share = std::reduce(own[p].begin(), own[p].end());
    shares_[p] = 0.95 * share + 0.05 / static_cast<double>(proposals_.size());
    for (double& weight : own[p]) weight /= share;
    if (!(effective_size(own[p]) > 20)) continue;

    const bool fits_poorly = effective_size(weights) < 0.85 * static_cast<double>(count);
    if (auto better = p < peaks_ ? proposals_[p].refitted(batch.points, own[p], fits_poorly)
                                 : proposals_[p].straightened(batch.points, own[p]))
      proposals_[p] = std::move(*better);
    if (proposals_.size() == 1) proposals_[p].cover_tails(f_.function());
  }
}

// The variance of an estimate comes from the points in proportion to their squared weights (Raftery and Bao
// 2010).
void Cubature::patch(const Batch& batch) {
  constexpr double kShare = 0.2;
  std::vector<double> log_squares = batch.log_weights;
  for (double& value : log_squares) value *= 2;
  const auto weights = tempered(std::move(log_squares), 6.0 * static_cast<double>(f_.dimension()) + 20);
  auto added = proposals_[0].straightened(batch.points, weights);
  if (!added) return;
  added->defend();
  proposals_.push_back(std::move(*added));
  for (double& share : shares_) share *= 1 - kShare;
  shares_.push_back(kShare);
}

std::vector<std::vector<double>> Cubature::log_parts(const double* points, std::size_t count) const {
  std::vector<std::vector<double>> parts;
  for (std::size_t p = 0; p < proposals_.size(); ++p) {
    const double log_share = std::log(shares_[p]);
    for (double& value : parts.emplace_back(proposals_[p].log_densities(points, count, count)))
      value += log_share;
  }
  return parts;
}

void Cubature::fill_normals(std::uint64_t scramble, std::size_t first, std::span<double> points) const {
  const std::size_t count = points.size() / f_.dimension();
  for (std::size_t j = 0; j < f_.dimension(); ++j) sobol_.fill(j, scramble, first, count, &points[j * count]);
  to_normal_scores(points);
}

std::vector<double> Cubature::transform(std::span<double> points, std::vector<double> choices) const {
  const std::size_t n = f_.dimension();
  const std::size_t count = choices.size();
  std::vector<double> log_densities(count);
  if (proposals_.size() == 1) {
    proposals_[0].transform(points.data(), count, count, choices.data(), log_densities.data());
    return log_densities;
  }
  std::vector<std::vector<std::size_t>> members(proposals_.size());
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t chosen = 0;
    for (; chosen + 1 < shares_.size() && choices[i] > shares_[chosen]; ++chosen)
      choices[i] -= shares_[chosen];
    choices[i] /= shares_[chosen];
    members[chosen].push_back(i);
  }
  for (std::size_t p = 0; p < proposals_.size(); ++p) {
    const std::size_t size = members[p].size();
    std::vector<double> own;
    for (std::size_t j = 0; j <= n; ++j) {
      for (const std::size_t i : members[p]) own.push_back(j < n ? points[j * count + i] : choices[i]);
    }
    proposals_[p].transform(own.data(), size, size, own.data() + n * size, log_densities.data());
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t k = 0; k < size; ++k) points[j * count + members[p][k]] = own[j * size + k];
    }
  }
  return log_totals(log_parts(points.data(), count));
}

Cubature::Batch Cubature::draw(std::size_t first_scramble, std::size_t scrambles, std::size_t first,
                               std::size_t count) const {
  const std::size_t total = scrambles * count;
  const std::size_t run = std::min<std::size_t>(count, total < 4096 ? 128 : 256);
  const std::size_t n = f_.dimension();
  require_memory(total * n * sizeof(double));
  Batch batch{std::vector<double>(n * total), std::vector<double>(total),
              std::vector<double>(tilt_ ? total : 0)};
  const auto task = [&](std::size_t index) {
    const std::size_t start = index * run;
    const std::uint64_t scramble = first_scramble + start / count;
    std::vector<double> points(n * run);
    std::vector<double> choices(run);
    fill_normals(scramble, first + start % count, points);
    sobol_.fill(n, scramble, first + start % count, run, choices.data());
    if (tilt_) tilt_->evaluate(points.data(), run, &batch.tilts[start]);
    const std::vector<double> log_densities = transform(points, std::move(choices));
    f_(points.data(), run, &batch.log_weights[start]);
    for (std::size_t i = 0; i < run; ++i) batch.log_weights[start + i] -= log_densities[i];
    for (std::size_t j = 0; j < n; ++j) std::copy_n(&points[j * run], run, &batch.points[j * total + start]);
  };
  parallel_for(total / run, task, static_cast<double>(run) * (f_.cost() + 5 * static_cast<double>(n)));
  return batch;
}

void Cubature::fit_tilt(double efficiency) {
  constexpr std::size_t kMostAxes = 24;
  const std::size_t n = f_.dimension();
  if (proposal() == nullptr || !proposal()->is_plain() || n > kMostAxes || efficiency < 0.6 ||
      efficiency > 0.998)
    return;
  const std::size_t count = Tilt::points_for(n);
  const std::uint64_t scramble = kScrambles + kMostPilots;
  Nodes pilot;
  pilot.normalise(draw(scramble, 1, 0, count).log_weights);
  for (double& weight : pilot.weights) weight *= static_cast<double>(count);
  std::vector<double> normals(n * count);
  fill_normals(scramble, 0, normals);
  tilt_.emplace(normals, pilot.weights);
}

std::vector<double> Cubature::tilt_along(std::size_t axis, std::span<const double> scores) const {
  return tilt_ ? tilt_->along(proposals_[0].direction(axis), scores) : std::vector<double>(scores.size());
}

const Nodes& Cubature::nodes(int level) const {
  const CooperativeLock lock(lock_);
  if (const auto found = levels_.find(level); found != levels_.end()) return found->second;
  while (static_cast<int>(batches_.size()) <= level) {
    const std::size_t done =
        batches_.empty() ? 0 : size_at(static_cast<int>(batches_.size()) - 1) / kScrambles;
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
  if (tilt_) {
    append(nodes.baseline, [](const Batch& batch) { return batch.tilts.data(); });
    const double total =
        std::reduce(nodes.baseline.begin(), nodes.baseline.end(), static_cast<double>(size_at(level)));
    for (double& weight : nodes.baseline) weight = (1 + weight) / total;
  }
  std::vector<double> log_weights;
  log_weights.reserve(size_at(level));
  append(log_weights, [](const Batch& batch) { return batch.log_weights.data(); });
  for (std::size_t scramble = 1; scramble <= kScrambles; ++scramble)
    nodes.class_ends.push_back(scramble * size_at(level) / kScrambles);
  const double log_total = nodes.normalise(std::move(log_weights));
  nodes.log_integral = {log_total - std::log(static_cast<double>(nodes.size())), scramble_error(nodes),
                        std::max(static_cast<int>(f_.dimension()), 4)};
  return levels_.emplace(level, std::move(nodes)).first->second;
}

double scramble_error(const Nodes& nodes) {
  const std::size_t each = nodes.size() / kScrambles;
  std::vector<double> deviations;
  for (std::size_t start = 0; start < nodes.size(); start += each) {
    deviations.push_back(std::reduce(&nodes.weights[start], &nodes.weights[start] + each) - 1.0 / kScrambles);
  }
  return nodes.class_error(deviations, 1);
}

}  // namespace bayes
