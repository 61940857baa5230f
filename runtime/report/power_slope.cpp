#include "runtime/report/power_slope.h"

#include "runtime/report/sharpen.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr double kStep = 0.02;

}  // namespace

PowerSlope::PowerSlope(const Posterior& posterior, double Model::*power) {
  const Posterior fine = sharper(posterior, 1);
  for (const double steps : {1, -1, 2, -2, 3, -3}) {
    Model model = posterior.model();
    model.*power *= std::exp(steps * kStep);
    powered_.push_back(fine.of(std::move(model)));
  }
}

std::optional<Estimate> PowerSlope::of(const std::function<Estimate(const Posterior&)>& answer) const {
  std::vector<Estimate> rises;
  try {
    for (std::size_t i = 0; i < powered_.size(); i += 2) {
      rises.push_back(answer(powered_[i]) - answer(powered_[i + 1]));
      if (!std::isfinite(rises.back().value) || is_sampled(rises.back().dimension)) return std::nullopt;
    }
  } catch (const Refusal&) {
    return std::nullopt;
  }
  // Central differences of sixth order, whose error is within their distance from those of fourth order.
  Estimate slope = (Estimate{45} * rises[0] - Estimate{9} * rises[1] + rises[2]) / Estimate{60 * kStep};
  slope.error += std::abs(slope.value - (8 * rises[0].value - rises[1].value) / (12 * kStep));
  return slope;
}

bool is_wide(const Model& model, const Expr& formula) {
  const std::vector<VarId> ids = variables_of(formula);
  return ids.size() > 2 ||
         std::ranges::any_of(ids, [&](VarId id) { return model.owner(id).distribution.joint_size() > 0; });
}

}  // namespace bayes
