// Sums over whole numbers: term by term where the range is short, otherwise outwards from each summit.

#include "runtime/quadrature/line.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kLongestFullRange = 20000;
constexpr std::size_t kMostTerms = 20'000'000;
constexpr std::size_t kMostTailTerms = 1'000'000;

class Series {
 public:
  explicit Series(const LineFunction& f) : f_(f) {}

  /// Adds `count` terms from `first` on, in the given direction.
  void add(double first, double direction, std::size_t count) {
    if (terms_.size() + count > kMostTerms) {
      throw Refusal("this sum has more than 20 million terms that matter",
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
  void add_tail(double first, double direction, double limit, const LineJob& job) {
    double done = 0;
    for (std::size_t batch = 16;; batch = std::min(2 * batch, std::size_t{65536})) {
      const double left = (limit - first) * direction + 1 - done;
      if (left <= 0) return;
      const auto count = static_cast<std::size_t>(std::min(static_cast<double>(batch), left));
      add(first + direction * done, direction, count);
      done += static_cast<double>(count);
      if (count < batch) return;
      // The largest of a few, in case only every second or third term is positive.
      const auto level = [&](std::size_t back) {
        const auto end = terms_.end() - static_cast<std::ptrdiff_t>(back);
        return std::max_element(end - 4, end, [](auto a, auto b) { return a.log_value < b.log_value; })
            ->log_value;
      };
      if (level(0) == -kInf) return;
      const double power =
          (level(count / 2) - level(0)) / -std::log1p(-static_cast<double>(count) / (2 * done));
      const double reach = std::min(power > 1 ? 1 + done / (power - 1) : kInf, left);
      const double rest = std::exp(level(0) - log_scale_) * reach;
      const double allowed = std::max(1e-7 * job.tolerance * static_cast<double>(total_),
                                      std::exp(job.log_negligible - log_scale_) * 1e-3);
      if (rest <= allowed || (done > kMostTailTerms && rest < 1e-4 * total_) ||
          (done > kMostTailTerms && power > 0.1 && power < 5)) {
        omitted_ += rest / static_cast<double>(total_);
        return;
      }
    }
  }

  Profile finish(std::vector<Summit> summits) {
    if (total_ == 0) return {};
    std::sort(terms_.begin(), terms_.end(), [](const Sample& a, const Sample& b) { return a.x < b.x; });
    const double log_total = omitted_ == kInf ? kInf : log_scale_ + std::log(static_cast<double>(total_));
    return {{log_total, static_cast<double>(error_ / total_) + omitted_},
            {},
            std::move(terms_),
            std::move(summits),
            omitted_};
  }

 private:
  const LineFunction& f_;
  std::vector<Sample> terms_;
  double log_scale_ = -kInf;
  long double total_ = 0;
  long double error_ = 0;
  double omitted_ = 0;
};

}  // namespace

Profile sum_line(const LineFunction& f, const LineJob& job, double lower, double upper) {
  Series series(f);
  if (upper < lower) return {};
  if (upper - lower < kLongestFullRange) {
    series.add(lower, 1, static_cast<std::size_t>(upper - lower + 1));
    return series.finish({});
  }
  std::vector<double> seeds = job.seeds;
  if (std::isfinite(lower)) add_fan(seeds, lower, 1, 1e3, 32);
  if (std::isfinite(upper)) add_fan(seeds, upper, 1, 1e3, 32);
  Survey found = survey(f, seeds, {}, true, lower, upper);
  if (found.diverges) return {{kInf}, {}, {}, {}};
  for (std::size_t i = 0; i < found.summits.size(); ++i) {
    const double top = found.summits[i].x;
    if (std::abs(top) > 0x1p52) throw Refusal("this sum runs over whole numbers too large to tell apart");
    const double limit =
        i + 1 < found.summits.size() ? std::floor((top + found.summits[i + 1].x) / 2) : upper;
    series.add_tail(top, 1, limit, job);
    series.add_tail(top - 1, -1, lower, job);
    lower = limit + 1;
  }
  return series.finish(std::move(found.summits));
}

}  // namespace bayes
