#include "runtime/infer/space/tabulated.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include <utility>
#include "runtime/quadrature/integrand.h"
#include "stdlib/expr/node.h"

namespace bayes {
namespace {

/// Of the formula's change over one piece.
constexpr double kPieceTolerance = 1e-10;
/// In units of about four standard deviations.
constexpr double kFurthest = 64;
constexpr std::size_t kMostPieces = 400'000;

/// Clenshaw's recurrence on the even and the odd terms apart, since one long chain would be slow.
template <std::size_t kCount>
double chebyshev_sum(const std::array<double, kCount>& coefficients, double t) {
  const double twice = 4 * t * t - 2;
  std::array<double, 2> current{};
  std::array<double, 2> later{};
#pragma GCC unroll 8
  for (std::size_t k = kCount - 2; k > 0; k -= 2) {
    for (const std::size_t odd : {0, 1})
      later[odd] = std::exchange(current[odd], twice * current[odd] + (coefficients[k + odd] - later[odd]));
  }
  return coefficients[0] + twice / 2 * current[0] - later[0] +
         t * (coefficients[1] + (twice - 1) * current[1] - later[1]);
}

}  // namespace

Tabulated::Tabulated(const Expr& formula, std::span<const VarId> ids, const Guess& guess)
    : exact_(formula, ids),
      range_(formula.bounds()),
      noise_(noise_of(formula)),
      centre_(guess.middle),
      unit_(2 * (guess.high - guess.low)) {
  noise_.error = 2 * noise_.error + 10 * kPieceTolerance;
}

Tabulated::Piece Tabulated::fit(std::span<const double* const> args, std::size_t point, double middle,
                                double reach) const {
  static const auto cosines = [] {
    std::array<Piece, kTerms> table{};
    for (std::size_t k = 0; k < kTerms; ++k) {
      for (std::size_t i = 0; i < kTerms; ++i)
        table[k][i] = std::cos(std::numbers::pi * static_cast<double>(k * (2 * i + 1)) / (2 * kTerms));
    }
    return table;
  }();
  std::vector<Piece> columns(args.size());
  std::vector<const double*> pointers;
  for (std::size_t j = 0; j < args.size(); ++j) {
    for (std::size_t i = 0; i < kTerms; ++i)
      columns[j][i] = j == 0 ? middle + reach * cosines[1][i] : args[j][point];
    pointers.push_back(columns[j].data());
  }
  Piece values;
  exact_.evaluate(pointers, values);
  Piece piece;
  for (std::size_t k = 0; k < kTerms; ++k)
    piece[k] =
        std::inner_product(values.begin(), values.end(), cosines[k].begin(), 0.0) * (k == 0 ? 1 : 2) / kTerms;
  const auto [least, most] = std::ranges::minmax(values);
  const double noise = (noise_.error - 10 * kPieceTolerance) / 4;
  const double allowed = kPieceTolerance * (most - least) + 16 * kEpsilon * std::abs(piece[0]) + noise;
  const auto size_from = [&](std::size_t k) { return std::hypot(piece[k], piece[k + 1], piece[k + 2]); };
  // Small terms that have stopped falling are the formula's own noise, which computing it directly would
  // keep.
  const bool is_noise =
      size_from(kTerms - 3) > 0.1 * size_from(kTerms - 7) && size_from(kTerms - 7) < 1e-4 && noise > 0;
  if (!(std::abs(piece[kTerms - 1]) + std::abs(piece[kTerms - 2]) <= allowed) && !is_noise) piece[0] = kNaN;
  return piece;
}

void Tabulated::evaluate(std::span<const double* const> args, std::span<double> out) const {
  std::vector<std::size_t> misses;
  std::unique_lock lock(lock_);
  for (std::size_t i = 0; i < out.size(); ++i) {
    // Two pieces make up each doubling of the distance.
    const double distance = 1 + std::abs(args[0][i] - centre_) / unit_;
    if (!(distance < kFurthest)) {
      out[i] = kNaN;
      continue;
    }
    constexpr unsigned kDroppedBits = 51;
    const std::uint64_t number = bits(distance) >> kDroppedBits;
    const auto start = std::bit_cast<double>(number << kDroppedBits);
    const auto end = std::bit_cast<double>((number + 1) << kDroppedBits);
    const double middle = centre_ + std::copysign(unit_, args[0][i] - centre_) * ((start + end) / 2 - 1);
    const double reach = (end - start) * unit_ / 2;
    std::uint64_t key = bits(middle);
    for (const double* other : args.subspan(1)) key = mix(mix(key, 0), bits(other[i]));
    auto found = pieces_.find(key);
    if (found == pieces_.end()) {
      lock.unlock();
      const Piece piece = fit(args, i, middle, reach);
      lock.lock();
      if (pieces_.size() >= kMostPieces) pieces_.clear();
      found = pieces_.emplace(key, piece).first;
    }
    const Piece& piece = found->second;
    const double t = (args[0][i] - middle) / reach;
    out[i] = chebyshev_sum(piece, t);
    if (std::isnan(out[i])) misses.push_back(i);
  }
  lock.unlock();
  if (misses.empty()) return;

  std::vector<std::vector<double>> columns(args.size() + 1, std::vector<double>(misses.size()));
  std::vector<const double*> pointers;
  for (std::size_t j = 0; j < args.size(); ++j) {
    std::ranges::transform(misses, columns[j].begin(), [&](std::size_t i) { return args[j][i]; });
    pointers.push_back(columns[j].data());
  }
  exact_.evaluate(pointers, columns.back());
  for (std::size_t k = 0; k < misses.size(); ++k) out[misses[k]] = columns.back()[k];
}

}  // namespace bayes
