#include "runtime/infer/space/groups/group_density.h"

#include <unordered_map>

#include "runtime/infer/graph/factor.h"
#include "runtime/infer/space/groups/shape.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr VarId kHoistedIds = kPlaceholderIds + kIdBand / 2;

Expr on_axes(Expr log_density, std::span<const Unknown> effects) {
  Expr log_slopes = 0.0;
  for (const Unknown& effect : effects) {
    const Indices& ids = effect.leaf.ids();
    const Stretched all = stretch_between(Expr::variables(ids, Bounds::open(-kInf, kInf)),
                                          effect.scale().lower, effect.scale().upper);
    log_slopes = log_slopes + all.log_slope;
    if (all.x.op() != Op::Variable) log_density = substitute(log_density, by_row(effect.leaf, all.x));
  }
  return log_density + log_slopes;
}

}  // namespace

GroupDensity::GroupDensity(const Expr& log_density, std::span<const Unknown> effects,
                           std::span<const VarId> outer)
    : groups_(effects[0].leaf.size()), effects_(effects.size()), scale_(effects[0].scale()) {
  std::vector<VarId> own;
  for (const Unknown& effect : effects) {
    for (std::size_t g = 0; g < groups_; ++g) own.push_back(effect.leaf.ids()[g]);
  }
  std::vector<VarId> sorted = own;
  std::sort(sorted.begin(), sorted.end());
  std::vector<Expr> shared;
  std::vector<VarId> inputs;
  std::unordered_map<std::uint64_t, Expr> hoisted;
  const auto hoist = [&](const Expr& x) -> std::optional<Expr> {
    if (x.is_constant()) return x;
    // A short formula in data columns is quicker to repeat than to fetch.
    if (x.size() > groups_ && x.depth() < 4 && x.op() != Op::Variable) return std::nullopt;
    if (hoisted.contains(x.hash())) return hoisted[x.hash()];
    const std::vector<VarId> used = variables_of(x);
    if (std::any_of(used.begin(), used.end(), [&](VarId id) { return contains(sorted, id); }))
      return std::nullopt;
    const Indices ids = Indices::range(kHoistedIds + static_cast<VarId>(inputs.size()), x.size());
    for (std::size_t i = 0; i < ids.size(); ++i) inputs.push_back(ids[i]);
    shared.push_back(x);
    return hoisted[x.hash()] = Expr::variables(ids, x.bounds());
  };
  const std::optional<Rescaled> rescaled = rescaled_by_prior(log_density, effects);
  std::vector<Expr> formulas = {rescaled ? rescaled->log_density : on_axes(log_density, effects)};
  const std::optional<Spike> spike = spike_of(formulas[0], effects);
  if (spike) formulas.insert(formulas.end(), {spike->rest, spike->centre, spike->width});
  if (rescaled) formulas.insert(formulas.end(), {rescaled->location, rescaled->scale});
  for (Expr& formula : formulas) formula = rewrite(formula, hoist);
  inputs.insert(inputs.end(), own.begin(), own.end());
  const auto tape = [&](std::size_t first, std::size_t count) {
    return Tape(std::span(formulas).subspan(first, count), inputs);
  };
  shared_.emplace(shared, outer);
  total_ = tape(0, 1);
  if (spike) with_rest_ = tape(0, 2);
  if (spike) spike_ = {tape(2, 1), tape(3, 1)};
  if (rescaled) prior_ = {tape(formulas.size() - 2, 1), tape(formulas.size() - 1, 1)};
}

GroupStart GroupDensity::start_from(std::span<const Unknown> effects) const {
  GroupStart start;
  for (std::size_t j = 0; j < effects.size(); ++j) {
    const auto [centre, spread] = on_axis(effects[j].guess, effects[j].scale());
    start.frame.centre[j] = centre;
    start.frame.factor[2 * j] = spread;
  }
  constexpr double kVague = 1e3;
  return prior_
             ? GroupStart{{{}, {1 / kVague, 0, 1}}, {start.frame.centre[0], kVague * start.frame.factor[0]}}
             : start;
}

double GroupDensity::cost(double evaluations) const {
  return shared_->cost() + evaluations * (total_->cost() + static_cast<double>(groups_));
}

GroupDensity::At::At(const GroupDensity& density, std::span<const double* const> outer,
                     std::span<const std::size_t> points)
    : density_(density), count_(points.size()) {
  for (const double* values : outer) {
    for (const std::size_t i : points) inputs_.push_back(values[i]);
  }
  inputs_ = density.shared_->run(inputs_, count_);
  inputs_.resize(inputs_.size() + density.effects_ * cells());
}

void GroupDensity::At::evaluate(double* log_values) const {
  density_.total_->run(inputs_.data(), count_, count_, log_values);
}

void GroupDensity::At::evaluate(double* log_values, double* rests) {
  both_.resize(2 * cells());
  density_.with_rest_.value().run(inputs_.data(), count_, count_, both_.data());
  std::copy_n(both_.data(), cells(), log_values);
  std::copy_n(&both_[cells()], cells(), rests);
}

std::vector<Feature> GroupDensity::At::features(const std::array<Tape, 2>& tapes) {
  std::fill_n(places(), cells(), 0.0);
  const std::vector<double> centres = tapes[0].run(inputs_, count_);
  const std::vector<double> widths = tapes[1].run(inputs_, count_);
  std::vector<Feature> found(cells());
  for (std::size_t first = 0; first < cells(); first += count_) {
    // What all groups share has one row.
    const double* centre = &centres[first % centres.size()];
    const double* width = &widths[first % widths.size()];
    for (std::size_t i = 0; i < count_; ++i) found[first + i] = {centre[i], width[i]};
  }
  return found;
}

std::vector<Feature> GroupDensity::At::priors() {
  return density_.prior_ ? features(*density_.prior_) : std::vector<Feature>(cells(), {0, 1});
}

HermiteFrames GroupDensity::At::frames_from(std::span<const GroupStart> starts) {
  HermiteFrames frames(starts, count_, effects());
  if (const auto& prior = density_.prior_)
    frames.follow_priors(starts, (*prior)[0].run(inputs_, count_), (*prior)[1].run(inputs_, count_));
  return frames;
}

std::vector<double> GroupDensity::At::moments(InnerResult result, std::span<const double> places,
                                              std::span<const double> terms) {
  std::vector<double> values(places.size());
  std::ranges::transform(places, values.begin(), [&](double u) { return density_.scale_.from_axis(u); });
  std::vector<double> moments;
  for (const auto& [zero, unit] : priors()) {
    const auto total = [&](const auto& f) {
      double sum = 0;
      for (std::size_t i = moments.size(); i < values.size(); i += cells())
        sum += terms[i] > 1e-290 ? terms[i] * f(values[i]) : 0;
      return sum;
    };
    const double mass = total([](double) { return 1.0; });
    const double mean = total([](double x) { return x; }) / mass;
    const auto squared_gap = [mean](double x) { return (x - mean) * (x - mean); };
    moments.push_back(result == InnerResult::Mean ? zero + unit * mean
                                                  : unit * unit * total(squared_gap) / mass);
  }
  return moments;
}

}  // namespace bayes
