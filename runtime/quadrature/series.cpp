// Sums over whole numbers: term by term where the range is short, otherwise outwards from each summit.

#include "runtime/quadrature/line.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kTermsBeforeIntegral = 8000;
/// Of a tail that is 200 terms or more from its summit: its third derivative against its first, less the
/// square of its slope.
constexpr double kMostBend = 1e-4;
constexpr double kMostIrregularTerms = 1e6;
/// So many terms are added one by one on the way to a limit or a jump, where they may change quickly.
constexpr double kTermsBeforeEnd = 256;
constexpr double kShortestIntegral = 1000;
/// In logarithms. No number of such terms adds up to anything.
constexpr double kBeyondDoubles = 1500;
constexpr double kFaint = 60;

class Series {
 public:
  Series(const LineFunction& f, std::size_t most_terms) : f_(f), most_terms_(most_terms) {}

  /// Adds `count` terms from `first` on, in the given direction.
  void add(double first, double direction, std::size_t count) {
    if (terms_.size() + count > most_terms_) {
      throw Refusal("this sum has too many terms that matter",
                    "Describe so large a count with a continuous distribution.");
    }
    checkpoint();
    std::vector<double> buffer(3 * count);
    for (std::size_t i = 0; i < count; ++i) buffer[i] = first + direction * static_cast<double>(i);
    f_(std::span(buffer).first(count), &buffer[count], &buffer[2 * count]);
    for (std::size_t i = 0; i < count; ++i) {
      const double log_value = buffer[count + i];
      terms_.push_back({buffer[i], log_value});
      if (log_value == -kInf) continue;
      if (log_value > log_scale_) {
        const double shrink = std::exp(log_scale_ - log_value);
        total_ *= shrink;
        error_ *= shrink;
        log_scale_ = log_value;
      }
      const double term = std::exp(log_value - log_scale_);
      total_ += term;
      error_ += term * (buffer[2 * count + i] + kEpsilon * (8 + 4 * std::abs(log_value)));
    }
  }

  /// Adds terms from `first` towards `limit` until the rest, extrapolated as a power law, is negligible.
  void add_tail(const Summit& top, double first, double direction, double limit, const LineJob& job) {
    // Where terms may be irregular, a tail that could matter is looked at for longer.
    std::size_t batch = job.dense_lower > job.dense_upper || top.log_value < log_scale_ - kFaint ? 16 : 256;
    double done = 0;
    for (;; batch = std::min(2 * batch, std::size_t{65536})) {
      const double left = (limit - first) * direction + 1 - done;
      if (left <= 0) return;
      const auto count = static_cast<std::size_t>(std::min(static_cast<double>(batch), left));
      add(first + direction * done, direction, count);
      done += static_cast<double>(count);
      if (count < batch) return;
      // The largest of several, in case only some terms are positive.
      const auto level = [&](std::size_t back) {
        const auto end = terms_.end() - static_cast<std::ptrdiff_t>(back);
        return std::max_element(
                   end - static_cast<std::ptrdiff_t>(job.dense_lower > job.dense_upper ? 4 : count / 2), end,
                   [](auto a, auto b) { return a.log_value < b.log_value; })
            ->log_value;
      };
      if (level(0) == -kInf || level(0) < log_scale_ - kBeyondDoubles) return;
      const double power =
          (level(count / 2) - level(0)) / -std::log1p(-static_cast<double>(count) / (2 * done));
      const double reach = std::min(power > 1 ? 1 + done / (power - 1) : kInf, left);
      const double rest = std::exp(level(0) - log_scale_) * reach;
      const double allowed = std::max(1e-7 * job.tolerance * static_cast<double>(total_),
                                      std::exp(job.log_negligible - log_scale_) * 1e-3);
      if (allowed == kInf) {
        // The whole sum is too small to matter, however the rest behaves.
        error_ += total_;
        return;
      }
      if (rest <= allowed) {
        omitted_ += 1.5 * rest / static_cast<double>(total_);
        error_ += 1.5 * rest;
        return;
      }
      const double last_fall = terms_.rbegin()[1].log_value - terms_.back().log_value;
      const bool is_smooth = job.dense_lower > job.dense_upper;
      const bool is_level = !job.needs_terms && done > 200 && std::abs(last_fall) < 0.01;
      if (!is_level && !(done > kTermsBeforeIntegral && std::abs(last_fall) < 30 / done)) continue;
      if (!is_smooth && done > kMostIrregularTerms) {
        error_ += 1.5 * rest;
        omitted_ += rest / static_cast<double>(total_);
        return;
      }
      if (!is_smooth) continue;
      if (!steps_) steps_ = job.find_steps();
      const double next = first + direction * done;
      const double length = smooth_length(next, direction, limit, *steps_) - kTermsBeforeEnd;
      if (length < kShortestIntegral) continue;
      add_integral(next - direction / 2, direction, length);
      if (length == kInf) return;
      first = next + direction * length;
      done = 0;
      batch = 8;
    }
  }

  /// How many terms there are from `next` to the limit, or to the first jump or corner.
  static double smooth_length(double next, double direction, double limit, std::span<const double> steps) {
    double length = (limit - next) * direction;
    for (const double place : steps) {
      if (const double ahead = std::floor((place - next) * direction); ahead > -3)
        length = std::min(length, ahead);
    }
    return length;
  }

  /// Terms that change slowly add up to their integral, by the midpoint rule (Euler and Maclaurin).
  void add_integral(double from, double direction, double length) {
    const LineFunction on_log_scale = [&](std::span<const double> u, double* log_values, double* errors) {
      std::vector<double> x(u.size());
      for (std::size_t i = 0; i < u.size(); ++i) x[i] = from + direction * std::min(std::exp(u[i]), length);
      f_(x, log_values, errors);
      for (std::size_t i = 0; i < u.size(); ++i)
        log_values[i] = u[i] < std::log(length) ? log_values[i] + u[i] : -kInf;
    };
    LineJob job{{}, std::isfinite(length) ? std::vector{std::log(length)} : std::vector<double>{}, 1e-13};
    add_fan(job.seeds, 8, 3, 5, 16);
    // Among huge numbers the places round, and no splitting would smooth that.
    job.most_splits = 30;
    const Estimate log_rest = integrate_line(on_log_scale, job).log_integral;
    const double rest = std::exp(log_rest.value - log_scale_);
    total_ += rest;
    error_ += rest * log_rest.error;
    correct_end(from, direction);
    if (std::isfinite(length)) correct_end(from + direction * length, -direction);
    omitted_ += std::isfinite(rest) ? rest / static_cast<double>(total_) : kInf;
  }

  /// The midpoint rule is out by a 24th of the slope at each end.
  void correct_end(double end, double inwards) {
    std::array<double, 4> logs_and_errors{};
    f_(std::array{end - inwards / 2, end + inwards / 2}, logs_and_errors.data(), &logs_and_errors[2]);
    const double outer = logs_and_errors[0];
    const double rise = logs_and_errors[1] - outer;
    if (!std::isfinite(rise)) return;
    const double correction = std::exp(outer - log_scale_) * std::expm1(rise) / 24;
    total_ += correction;
    error_ += std::abs(correction) * (rise * rise + kMostBend);
  }

  Profile finish(std::vector<Summit> summits) {
    if (total_ == 0) return {};
    std::sort(terms_.begin(), terms_.end(), [](const Sample& a, const Sample& b) { return a.x < b.x; });
    const double log_total = omitted_ == kInf ? kInf : log_scale_ + std::log(static_cast<double>(total_));
    return {{log_total, static_cast<double>(error_ / total_)},
            {},
            std::move(terms_),
            std::move(summits),
            omitted_};
  }

 private:
  const LineFunction& f_;
  std::size_t most_terms_;
  std::vector<Sample> terms_;
  std::optional<std::vector<double>> steps_;
  double log_scale_ = -kInf;
  long double total_ = 0;
  long double error_ = 0;
  double omitted_ = 0;
};

/// The lowest sample from one summit up to the next.
double valley_between(std::span<const Sample> samples, double left, double right) {
  return std::ranges::min_element(std::ranges::lower_bound(samples, left, {}, &Sample::x),
                                  std::ranges::lower_bound(samples, right, {}, &Sample::x), {},
                                  &Sample::log_value)
      ->x;
}

}  // namespace

Profile sum_line(const LineFunction& f, const LineJob& job, double lower, double upper) {
  Series series(f, job.most_terms);
  std::vector<Summit> summits;
  bool converges = true;
  const auto add_sparse = [&](double from, double to) {
    if (to < from) return;
    if (to - from < job.longest_full_range)
      return series.add(from, 1, static_cast<std::size_t>(to - from + 1));
    std::vector<double> seeds = job.seeds;
    for (const double end : {from, to}) {
      if (std::isfinite(end)) add_fan(seeds, end, 1, 1e3, 17);
    }
    const Survey found = survey(f, seeds, {}, true, from, to);
    converges = converges && !found.diverges;
    for (std::size_t i = 0; converges && i < found.summits.size(); ++i) {
      const double top = summits.emplace_back(found.summits[i]).x;
      if (std::abs(top) > 0x1p52) throw Refusal("this sum runs over whole numbers too large to tell apart");
      const double limit =
          i + 1 < found.summits.size() ? valley_between(found.samples, top, found.summits[i + 1].x) : to;
      series.add_tail(found.summits[i], top, 1, limit, job);
      series.add_tail(found.summits[i], top - 1, -1, from, job);
      from = limit + 1;
    }
  };
  const double first = std::max(job.dense_lower, lower);
  const double last = std::min(job.dense_upper, upper);
  if (first <= last && upper - lower >= job.longest_full_range) {
    series.add(first, 1, static_cast<std::size_t>(last - first + 1));
    add_sparse(lower, first - 1);
    add_sparse(last + 1, upper);
  } else {
    add_sparse(lower, upper);
  }
  return converges ? series.finish(std::move(summits)) : Profile{{kInf}, {}, {}, {}};
}

}  // namespace bayes
