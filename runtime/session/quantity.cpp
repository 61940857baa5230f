#include "runtime/session/quantity.h"

#include "runtime/marginal/intervals.h"
#include "runtime/question/question.h"
#include "runtime/report/table.h"
#include "runtime/session/run.h"

namespace bayes {
namespace {

enum class Scale { Absolute, Relative, Spread };

Number ask(const Quantity::State& state, Scale scale, const std::function<Estimate()>& question) {
  try {
    Cells cells(state.posterior.tolerance());
    const Estimate answer = question();
    if (scale == Scale::Spread) return cells.location(answer, quartile_spread(*state.marginal));
    return scale == Scale::Absolute ? cells.absolute(answer) : cells.value(answer);
  } catch (const std::exception&) {
    throw Error(session::current_failure(state.program->source, state.program->source.line_span(1)));
  }
}

double defined(double x) {
  if (std::isnan(x)) throw Refusal("the point must be a number");
  return x;
}

}  // namespace

Number Quantity::pdf(double x) const {
  return ask(*state_, Scale::Relative, [&] { return density_or_mass(*state_->marginal, defined(x)); });
}

Number Quantity::cdf(double x) const {
  return ask(*state_, Scale::Absolute, [&] { return state_->marginal->tails(defined(x)).lower; });
}

Number Quantity::quantile(double p) const {
  return ask(*state_, Scale::Spread, [&] {
    if (!(p >= 0 && p <= 1))
      throw Refusal("a quantile's probability must be from 0 to 1", "write 0.95 for 95%");
    return state_->marginal->quantile(p);
  });
}

Number Quantity::mean() const {
  return ask(*state_, Scale::Spread, [&] { return state_->posterior.expectation(state_->value); });
}

Number Quantity::sd() const {
  return ask(*state_, Scale::Spread, [&] { return sqrt(state_->posterior.variance(state_->value)); });
}

}  // namespace bayes
