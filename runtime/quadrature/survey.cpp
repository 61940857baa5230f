#include "runtime/quadrature/survey.h"

#include "stdlib/sort_distinct.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr int kMostRounds = 200;
constexpr double kFarthest = 1e300;
/// A maximum is resolved once its neighbours are within this of it, in logarithms.
constexpr double kResolvedDrop = 3;
/// A summit this far below the best, in logarithms, cannot matter.
constexpr double kIrrelevant = 60;
constexpr std::size_t kMostSampledBreaks = 64;
constexpr std::size_t kMostSummits = 2000;
constexpr std::size_t kMostNoisySamples = 1000;

double resolution(double x) { return 16 * kEpsilon * std::abs(x) + 1e-300; }

class Surveyor {
 public:
  Surveyor(const LineFunction& f, std::span<const double> breaks, bool whole, double lower, double upper)
      : f_(f),
        breaks_(breaks),
        whole_(whole),
        lower_(std::max(lower, -kFarthest)),
        upper_(std::min(upper, kFarthest)) {}

  Survey run(std::vector<double> seeds) {
    wanted_ = std::move(seeds);
    std::sort(wanted_.begin(), wanted_.end());
    if (wanted_.size() > 1)
      least_margin_ = 1e-13 * (wanted_[wanted_.size() * 3 / 4] - wanted_[wanted_.size() / 4]) + 1e-300;
    add_breaks(breaks_.size() / kMostSampledBreaks + 1);
    evaluate();
    // Between gaps, a piece that no sample fell in would leave no trace.
    if (breaks_.size() >= kMostSampledBreaks && has_gaps_among_breaks()) {
      add_breaks(1);
      evaluate();
    }
    if (best_ == -kInf) {
      const double centre = samples_.empty() ? 0 : samples_[samples_.size() / 2].x;
      add_fan(wanted_, centre, 1e-3, 1e18, 128);
      evaluate();
    }
    most_deep_samples_ = kMostNoisySamples + 20 * samples_.size();
    for (int round = 0; round < kMostRounds; ++round) {
      for (std::size_t i = 0; i < samples_.size(); ++i) {
        if (is_maximum(i)) close_in(i);
      }
      if (!evaluate()) break;
      if (whole_ && is_lost_in_rounding())
        throw Refusal("this sum runs over whole numbers too large to tell apart");
    }
    Survey result;
    result.margin = least_margin_;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      if (!is_maximum(i)) continue;
      result.summits.push_back({samples_[i].x, samples_[i].log_value, width(i, -1), width(i, 1)});
      result.diverges =
          result.diverges || (std::abs(samples_[i].x) == kFarthest && samples_[i].log_value == best_);
    }
    double most = -kInf;
    for (const Summit& summit : result.summits) most = std::max(most, summit.log_mass());
    std::erase_if(result.summits,
                  [&](const Summit& summit) { return summit.log_mass() < most - kIrrelevant; });
    if (result.summits.size() > kMostSummits) {
      throw Refusal("the density has too many separate peaks to integrate",
                    "Narrow the prior to the range that matters.");
    }
    result.samples = std::move(samples_);
    return result;
  }

 private:
  [[nodiscard]] double margin(double x) const { return Survey::margin_at(x, least_margin_); }

  [[nodiscard]] bool has_gaps_among_breaks() const {
    return std::ranges::any_of(samples_, [&](const Sample& sample) {
      return sample.log_value == -kInf && sample.x > breaks_.front() && sample.x < breaks_.back();
    });
  }

  void add_breaks(std::size_t stride) {
    for (std::size_t i = 0; i < breaks_.size(); i += stride) {
      wanted_.insert(wanted_.end(), {breaks_[i] - margin(breaks_[i]), breaks_[i] + margin(breaks_[i])});
      if (i + 1 < breaks_.size()) wanted_.push_back((breaks_[i] + breaks_[i + 1]) / 2);
    }
  }

  /// Evaluates the wanted points that are new, and says whether there were any.
  bool evaluate() {
    std::erase_if(wanted_, [](double x) { return std::isnan(x); });
    for (double& x : wanted_) x = std::clamp(whole_ ? std::round(x) : x, lower_, upper_);
    sort_distinct(wanted_);
    const auto by_x = [](const Sample& a, const Sample& b) { return a.x < b.x; };
    std::erase_if(wanted_, [&](double x) {
      return std::binary_search(samples_.begin(), samples_.end(), Sample{x, 0}, by_x);
    });
    if (wanted_.empty()) return false;
    std::vector<double> values(2 * wanted_.size());
    f_(wanted_, values.data(), values.data() + wanted_.size());
    const auto known = static_cast<std::ptrdiff_t>(samples_.size());
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      samples_.push_back({wanted_[i], values[i]});
      if (values[i] > best_) std::tie(best_, best_error_) = std::pair(values[i], values[wanted_.size() + i]);
    }
    std::inplace_merge(samples_.begin(), samples_.begin() + known, samples_.end(), by_x);
    wanted_.clear();
    return true;
  }

  /// Rounding makes false maxima, and closing in on each makes more.
  [[nodiscard]] bool is_lost_in_rounding() const {
    return best_error_ >= 1 && samples_.size() > kMostNoisySamples;
  }

  [[nodiscard]] bool is_maximum(std::size_t i) const {
    const double value = samples_[i].log_value;
    return value > -kInf && (i == 0 || samples_[i - 1].log_value < value) &&
           (i + 1 == samples_.size() || samples_[i + 1].log_value <= value);
  }

  [[nodiscard]] bool is_gap_closed(double a, double b) const {
    if (whole_) return b - a <= 1;
    const auto next = std::lower_bound(breaks_.begin(), breaks_.end(), a);
    return b - a <= resolution(a) || (next != breaks_.end() && *next <= b && b - a <= 3 * margin(*next));
  }

  void extend(const Sample& end, double direction) {
    double step =
        std::max({samples_.back().x - samples_.front().x, whole_ ? 1 : 1e-3, resolution(end.x)}) / 4;
    const double growth = step > 1e12 ? 1e4 : 3;
    for (int k = 0; k < 8; ++k, step *= growth) wanted_.push_back(end.x + direction * step);
  }

  void close_in(std::size_t i) {
    const Sample& top = samples_[i];
    // A neighbour at nearly the same height, as across a kink, says nothing about how the function falls.
    const auto shoulder = [&](int direction) {
      std::size_t j = i;
      while (j + direction < samples_.size() &&
             std::abs(top.log_value - samples_[j + direction].log_value) < 0.1)
        j += direction;
      return std::pair(samples_[j], samples_[j + direction < samples_.size() ? j + direction : j]);
    };
    const auto [left_edge, left] = shoulder(-1);
    const auto [right_edge, right] = shoulder(1);
    const double left_drop = top.log_value - left.log_value;
    const double right_drop = top.log_value - right.log_value;
    // Nothing smooth climbs so far above its samples, and at such depths differences are mostly rounding.
    // Where a formula breaks down in patches, each would lead to more.
    const double climb = samples_.size() > most_deep_samples_ ? 0 : 30 * std::max(left_drop, right_drop);
    if (top.log_value + climb < best_ - 10 * kIrrelevant) return;
    if (i == 0) extend(top, -1);
    if (i + 1 == samples_.size()) extend(top, 1);
    const double resolved = kResolvedDrop + 1e-12 * std::abs(top.log_value);
    const bool left_open = left_drop > resolved && !is_gap_closed(left.x, left_edge.x) &&
                           left_edge.x - left.x > 0.2 * (top.x - left.x);
    const bool right_open = right_drop > resolved && !is_gap_closed(right_edge.x, right.x) &&
                            right.x - right_edge.x > 0.2 * (right.x - top.x);
    if (!left_open && !right_open) return;
    for (const double share : {0.5, 0.1}) {
      if (left_open) wanted_.push_back(left_edge.x + share * (left.x - left_edge.x));
      if (right_open) wanted_.push_back(right_edge.x + share * (right.x - right_edge.x));
    }
    const double left_slope = left_drop / (top.x - left.x);
    const double curvature = 2 * (left_slope + right_drop / (right.x - top.x)) / (right.x - left.x);
    const double vertex = (left.x + top.x) / 2 + left_slope / curvature;
    for (const double sds : {-1.2, 0.0, 1.2}) {
      const double x = vertex + sds / std::sqrt(curvature);
      if (x > left.x && x < right.x) wanted_.push_back(x);
    }
  }

  [[nodiscard]] double width(std::size_t i, int direction) const {
    const Sample& top = samples_[i];
    double level_until = 0;
    for (std::size_t j = i + direction; j < samples_.size(); j += direction) {
      const double distance = std::abs(samples_[j].x - top.x);
      const double drop = top.log_value - samples_[j].log_value;
      if (drop > 0.5)
        return std::max({distance / std::sqrt(2 * std::min(drop, 200.0)), level_until, resolution(top.x)});
      level_until = distance;
      if (drop < -0.5) break;
    }
    return std::max(level_until, resolution(top.x));
  }

  const LineFunction& f_;
  std::span<const double> breaks_;
  bool whole_;
  double lower_;
  double upper_;
  std::vector<double> wanted_;
  std::vector<Sample> samples_;
  double best_ = -kInf;
  double best_error_ = 0;
  std::size_t most_deep_samples_ = 0;
  double least_margin_ = 1e-13;
};

}  // namespace

Survey survey(const LineFunction& f, std::vector<double> seeds, std::span<const double> breaks, bool whole,
              double lower, double upper) {
  return Surveyor(f, breaks, whole, lower, upper).run(std::move(seeds));
}

void add_fan(std::vector<double>& points, double centre, double spread, double reach, std::size_t count) {
  const double last = std::asinh(reach / 2);
  const double ratio = std::exp(2 * last / static_cast<double>(count - 1));
  double grown = std::exp(-last);
  for (std::size_t i = 0; i < count; ++i, grown *= ratio)
    points.push_back(centre + spread * (grown - 1 / grown));
}

}  // namespace bayes
