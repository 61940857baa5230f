#include "runtime/quadrature/cubature/mixture.h"

#include <numeric>

#include "stdlib/expr/kernels/kernels.h"

namespace bayes {
namespace {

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
  std::vector<double> weights;
  for (int attempt = 0; attempt < 30; ++attempt) {
    weights = weights_from(log_weights);
    if (effective_size(weights) >= wanted) break;
    for (double& log_weight : log_weights) log_weight *= 0.75;
  }
  return weights;
}

}  // namespace

std::optional<ProposalMixture> ProposalMixture::around(std::span<const Peak> peaks) {
  ProposalMixture mixture;
  for (const Peak& peak : peaks) {
    const double share = std::exp(laplace_log_mass(peak) - laplace_log_mass(peaks[0]));
    const auto proposal = Proposal::around(peak);
    if (!proposal || (!peak.converged && mixture.size() > 0) || share < 1e-8) continue;
    mixture.proposals_.push_back(*proposal);
    mixture.shares_.push_back(std::max(share, 0.02));
  }
  if (mixture.size() == 0) return std::nullopt;
  const double total = std::reduce(mixture.shares_.begin(), mixture.shares_.end());
  for (double& share : mixture.shares_) share /= total;
  mixture.peaks_ = mixture.size();
  return mixture;
}

void ProposalMixture::defend() {
  for (Proposal& proposal : proposals_) proposal.defend(true);
}

void ProposalMixture::widen(double factor) {
  for (Proposal& proposal : proposals_) proposal.widen(factor);
}

void ProposalMixture::cover_tails(const BatchFunction& f) {
  if (size() == 1) proposals_[0].cover_tails(f);
}

void ProposalMixture::refit(std::span<const double> points, const std::vector<double>& log_weights) {
  const std::size_t count = log_weights.size();
  const double axes = static_cast<double>(points.size()) / static_cast<double>(count);
  const std::vector<double> weights =
      tempered(log_weights, std::min(8 * axes + 30, static_cast<double>(count) / 4));
  std::vector<std::vector<double>> own(size(), weights);
  if (size() > 1) {
    const auto parts = log_parts(points);
    const std::vector<double> totals = log_totals(parts);
    for (std::size_t p = 0; p < size(); ++p) {
      for (std::size_t i = 0; i < count; ++i)
        own[p][i] *= weights[i] > 0 ? std::exp(parts[p][i] - totals[i]) : 0;
    }
  }
  for (std::size_t p = 0; p < size(); ++p) {
    const double share = std::reduce(own[p].begin(), own[p].end());
    shares_[p] = 0.95 * share + 0.05 / static_cast<double>(size());
    for (double& weight : own[p]) weight /= share;
    if (!(effective_size(own[p]) > 20)) continue;
    if (auto better =
            p < peaks_ ? proposals_[p].refitted(points, own[p]) : proposals_[p].straightened(points, own[p]))
      proposals_[p] = std::move(*better);
  }
}

// The variance of an estimate comes from the points in proportion to their squared weights (Raftery and Bao
// 2010).
void ProposalMixture::patch(std::span<const double> points, std::vector<double> log_weights) {
  const double axes = static_cast<double>(points.size()) / static_cast<double>(log_weights.size());
  for (double& value : log_weights) value *= 2;
  auto added = first().straightened(points, tempered(std::move(log_weights), 6 * axes + 20));
  if (added) add(std::move(*added));
}

void ProposalMixture::add(Proposal patch) {
  constexpr double kShare = 0.2;
  patch.defend(true);
  proposals_.push_back(std::move(patch));
  for (double& share : shares_) share *= 1 - kShare;
  shares_.push_back(kShare);
}

std::vector<std::vector<double>> ProposalMixture::log_parts(std::span<const double> points) const {
  std::vector<std::vector<double>> parts;
  for (std::size_t p = 0; p < size(); ++p) {
    const double log_share = std::log(shares_[p]);
    for (double& value : parts.emplace_back(proposals_[p].standardised(points).densities)) value += log_share;
  }
  return parts;
}

std::vector<double> ProposalMixture::transform(std::span<double> points, std::vector<double> choices) const {
  const std::size_t count = choices.size();
  const std::size_t n = points.size() / count;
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
  return log_totals(log_parts(points));
}

}  // namespace bayes
