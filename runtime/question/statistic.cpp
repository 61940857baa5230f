#include "runtime/question/statistic.h"

#include <numeric>

#include "runtime/question/given_parents.h"
#include "runtime/question/graph.h"
#include "runtime/question/independent_terms.h"
#include "runtime/question/linear_normal.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// An analysis forgets everything when its keys and results pass about 64 MB.
constexpr std::size_t kMostRememberedNumbers = std::size_t{8} << 20U;
constexpr std::size_t kNumbersPerEntry = 24;
/// No sum becomes an integral before this.
constexpr double kFarCount = 1000;

Posterior forgetting(const Posterior& base, const std::vector<VarId>& data) {
  // A posterior of its own, since the given one will remember formulas that hold this analysis.
  Model model = base.model();
  model.observations.clear();
  for (const auto& observation : base.model().observations) {
    std::vector<int> rows;
    for (std::size_t i = 0; i < observation->ids.size(); ++i) {
      if (!std::ranges::binary_search(data, observation->ids[i])) rows.push_back(static_cast<int>(i));
    }
    if (rows.empty()) continue;
    const Indices kept(std::move(rows));
    model.observations.push_back(std::make_shared<const Observation>(
        Observation{observation->kind, observation->ids.pick(kept), observation->value.rows(kept),
                    observation->lower.rows(kept), observation->upper.rows(kept)}));
  }
  return base.of(std::move(model));
}

Bounds range_of(const Question& question) {
  using Kind = Question::Kind;
  const Bounds& subject = question.subject.bounds();
  switch (question.kind) {
    case Kind::Probability:
    case Kind::Cdf: return {0, 1};
    case Kind::Mean: return {subject.lower, subject.upper};
    case Kind::Median:
    case Kind::Mode:
    case Kind::Quantile: return {subject.lower, subject.upper, false, false, subject.integer};
    case Kind::Correlation: return {-1, 1};
    case Kind::Covariance: return {};
    default: return {0, kInf};
  }
}

/// An event such as `p[2] == max(p)` as comparisons, whose trends can be told.
Expr as_orders(const Expr& subject) {
  if (subject.op() != Op::Equal) return subject;
  const std::vector<Expr> orders = conjuncts(subject);
  return std::accumulate(orders.begin(), orders.end(), Expr(1.0), both);
}

/// A function of the data and then of a point.
std::shared_ptr<const Statistic> cdf_given(const Posterior& base, const Expr& subject,
                                           std::vector<VarId> given, Answerer answerer) {
  const auto method = [subject, answerer](const Posterior& posterior, std::span<const double> point) {
    return Analysis::Results{
        answerer(posterior, {Question::Kind::Probability, less_equal(subject, point[0])}, 0)};
  };
  const auto analysis =
      std::make_shared<const Analysis>(base, std::move(given), std::vector{subject}, method);
  return std::make_shared<const Statistic>(analysis, Statistic::result(0, {0, 1}, -subject),
                                           analysis->data().size() + 1);
}

}  // namespace

Analysis::Analysis(const Posterior& base, std::vector<VarId> data, std::vector<Expr> asked, Method method)
    : base_(forgetting(base, data)),
      data_(connected(base_.model(), std::move(data), asked)),
      asked_(std::move(asked)),
      method_(std::move(method)) {}

std::shared_ptr<const Analysis::Results> Analysis::results(std::span<const double> key) const {
  std::uint64_t hash = 0;
  for (const double x : key) hash = mix(hash, bits(x));
  {
    const std::lock_guard lock(lock_);
    const auto found = memory_.find(hash);
    if (found != memory_.end() && std::ranges::equal(found->second.key, key)) return found->second.results;
  }
  checkpoint();
  auto results = std::make_shared<Results>();
  try {
    if (std::ranges::none_of(key, [](double x) { return std::isnan(x); })) {
      *results = method_(base_.of(with_values(base_.model(), data_, key)), key.subspan(data_.size()));
    }
  } catch (const Impossible&) {
    // An integral may probe data that cannot occur. They have no weight, so they need no answer.
  }
  const std::lock_guard lock(lock_);
  remembered_numbers_ += key.size() + kNumbersPerEntry;
  if (remembered_numbers_ > kMostRememberedNumbers) {
    memory_.clear();
    remembered_numbers_ = 0;
  }
  memory_[hash] = {{key.begin(), key.end()}, results};
  return results;
}

std::shared_ptr<const Analysis> Analysis::of(std::vector<VarId> data,
                                             std::shared_ptr<const Variable> added) const {
  Model larger = model();
  larger.variables.push_back(std::move(added));
  return std::make_shared<const Analysis>(base_.of(std::move(larger)), std::move(data), asked_, method_);
}

Statistic::Statistic(std::shared_ptr<const Analysis> analysis, Reading reading, std::size_t key_size)
    : analysis_(std::move(analysis)), reading_(std::move(reading)), key_size_(key_size) {}

Expr Statistic::of(std::shared_ptr<const Analysis> analysis, Reading reading,
                   const std::vector<Expr>& settings, const std::vector<Expr>& own) {
  std::vector<Expr> args;
  const Variable* owner = nullptr;
  Bounds bounds;
  for (std::size_t i = 0; i < analysis->data().size(); ++i) {
    const VarId id = analysis->data()[i];
    if (const Variable& next = analysis->model().owner(id); &next != owner) {
      owner = &next;
      bounds = owner->distribution.bounds();
    }
    args.push_back(Expr::variable(id, bounds));
  }
  args.insert(args.end(), settings.begin(), settings.end());
  auto statistic = std::make_shared<const Statistic>(std::move(analysis), std::move(reading), args.size());
  args.insert(args.end(), own.begin(), own.end());
  return call(std::move(statistic), std::move(args));
}

std::shared_ptr<const Statistic> Statistic::with_analyses(
    const std::function<std::shared_ptr<const Analysis>(const Analysis&)>& change) const {
  auto changed = change(*analysis_);
  Reading reading = reading_;
  if (reading.cdf) reading.cdf = reading.cdf->with_analyses(change);
  const std::size_t key_size = key_size_ - analysis_->data().size() + changed->data().size();
  return std::make_shared<const Statistic>(std::move(changed), std::move(reading), key_size);
}

Statistic::Reading Statistic::result(std::size_t position, Bounds range, std::optional<Expr> follows) {
  return {[position](const Analysis::Results& results, std::span<const double>) { return results[position]; },
          range, std::move(follows)};
}

const Statistic* Statistic::called_by(const Expr& node) {
  return dynamic_cast<const Statistic*>(node.function().get());
}

/// The far tail of a sum over a count is taken as an integral, so it asks between the whole numbers.
Estimate Statistic::between_counts(std::span<const double> args, std::size_t count) const {
  constexpr std::array<double, 4> kOffsets = {-1, 0, 1, 2};
  std::vector<double> point(args.begin(), args.end());
  const double whole = std::floor(args[count]);
  Estimate total;
  for (const double offset : kOffsets) {
    double weight = 1;
    for (const double other : kOffsets)
      weight *= other == offset ? 1 : (args[count] - whole - other) / (offset - other);
    point[count] = whole + offset;
    total = total + Estimate{weight} * at(point);
  }
  total.value = std::clamp(total.value, reading_.range.lower, reading_.range.upper);
  return total;
}

Estimate Statistic::at(std::span<const double> args) const {
  for (std::size_t i = 0; i < analysis_->data().size(); ++i) {
    if (args[i] > std::floor(args[i]) && std::abs(args[i]) > kFarCount &&
        analysis_->model().owner(analysis_->data()[i]).distribution.discrete() &&
        analysis_->model().owner(analysis_->data()[i]).distribution.bounds().integer)
      return between_counts(args, i);
  }
  const auto results = analysis_->results(args.first(key_size_));
  if (results->empty()) return {kNaN};
  const Estimate value = reading_.read(*results, args.subspan(key_size_));
  const std::lock_guard lock(lock_);
  noise_.dimension = std::max(noise_.dimension, value.dimension);
  // Searches try data so absurd that rounding swamps an exact answer. Integrals measure it again at their
  // peak.
  const double error = value.error / std::max(1.0, std::abs(value.value));
  if (std::isfinite(value.value) && (value.dimension > 0 || error < 1e-9))
    noise_.error = std::max(noise_.error, error);
  return value;
}

/// It may stay at one value over a stretch of continuous data, as the quantile of a spike does.
Bounds Statistic::range() const {
  Bounds range = reading_.range;
  range.has_atoms = !range.integer;
  return range;
}

Estimate Statistic::noise() const {
  const std::lock_guard lock(lock_);
  return noise_;
}

Trend Statistic::trend_in(std::size_t argument) const {
  if (!reading_.follows || argument >= analysis_->data().size()) return Trend::Unknown;
  return posterior_trend(analysis_->model(), *reading_.follows, analysis_->data()[argument]);
}

Expr answer_given(const Posterior& base, const Question& question, std::vector<VarId> given,
                  const Expr& point, Answerer answerer) {
  using Kind = Question::Kind;
  if (auto formula = answer_given_parents(base.model(), question, given, point)) return *formula;
  if (auto formula = answer_if_linear(base, question, given, point)) return *formula;
  const auto ask_term = [&](const Question& term) {
    return answer_given(base, term, given, point, answerer);
  };
  if (auto formula = from_independent_terms(base.model(), question, ask_term)) return *formula;
  // One event is cheaper than a whole marginal for each data set, and its trend is known.
  if (question.kind == Kind::Cdf && point.op() == Op::Constant) {
    Question event = question;
    event.kind = Kind::Probability;
    event.subject = less_equal(question.subject, point);
    return answer_given(base, event, std::move(given), 0.0, answerer);
  }
  const auto method = [question, answerer](const Posterior& posterior, std::span<const double> settings) {
    return Analysis::Results{answerer(posterior, question, settings.empty() ? 0 : settings[0])};
  };
  const bool follows =
      question.condition.is(1) && (question.kind == Kind::Probability || question.kind == Kind::Mean ||
                                   question.kind == Kind::Median || question.kind == Kind::Quantile);
  Statistic::Reading reading = Statistic::result(
      0, range_of(question), follows ? std::optional(as_orders(question.subject)) : std::nullopt);
  if (follows && question.kind == Kind::Quantile && is_diffuse(question.subject))
    reading.cdf = cdf_given(base, question.subject, given, answerer);
  return Statistic::of(
      std::make_shared<const Analysis>(
          base, std::move(given), std::vector{question.subject, question.other, question.condition}, method),
      std::move(reading), question.has_point() ? std::vector{point} : std::vector<Expr>{});
}

}  // namespace bayes
