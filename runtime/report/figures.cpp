#include "runtime/report/figures.h"

#include <fmt/core.h>

#include "runtime/report/rivals.h"
#include "runtime/report/series.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Series = Figure::Series;

void append(Figure& figure, std::vector<Series> series) {
  std::ranges::move(series, std::back_inserter(figure.series));
}

std::string height_label(const Marginal& marginal) {
  return marginal.has_density() ? "density" : "probability";
}

bool has_data(const Request& request) { return count_observations(request.posterior.model()) > 0; }

std::string heading(const Request& request, const std::string& names) {
  return (has_data(request) ? "Posterior of " : "Prior of ") + names;
}

/// Drawn behind the posterior, unless it is the same thing or is out of reach.
void add_prior(Figure& figure, const Request& request, PlotRange& window) {
  if (!has_data(request)) return;
  try {
    const Posterior before = request.posterior.of(request.posterior.model().prior());
    const MarginalPtr prior = Portrait(before, request.targets.front()).marginal();
    const PlotRange both = spanning(window, window_of(*prior));
    if (both.upper - both.lower <= 4 * (window.upper - window.lower)) window = both;
    append(figure, series_of(*prior, window, {.label = "prior", .role = Series::Role::Reference}));
  } catch (const Refusal& refusal) {
    figure.notes.push_back(fmt::format("The prior is not drawn: {}.", refusal.what()));
  }
}

Figure plot_one(const Request& request) {
  const Target& target = request.targets.front();
  const MarginalPtr marginal = Portrait(request.posterior, target).marginal();
  Figure figure;
  figure.title = heading(request, target.name);
  figure.x_label = target.name;
  figure.y_label = height_label(*marginal);
  PlotRange window = window_of(*marginal);
  Series style{.label = has_data(request) ? "posterior" : "prior",
               .shaded_label = percent(request.level) + " highest-density set"};
  for (const CredibleInterval& piece : highest_density(*marginal, request.level).pieces) {
    style.shaded.push_back({piece.lower.value, piece.upper.value});
    window = spanning(window, style.shaded.back());
  }
  add_prior(figure, request, window);
  append(figure, series_of(*marginal, window, std::move(style)));
  name_categories(figure, target);
  return figure;
}

Figure plot_overlay(const Request& request) {
  std::vector<MarginalPtr> marginals(request.targets.size());
  parallel_for(marginals.size(), [&](std::size_t i) {
    marginals[i] = Portrait(request.posterior, request.targets[i]).marginal();
  });
  PlotRange window{kInf, -kInf};
  Figure figure;
  for (std::size_t i = 0; i < marginals.size(); ++i) {
    window = spanning(window, window_of(*marginals[i]));
    figure.x_label += (i == 0 ? "" : ", ") + request.targets[i].name;
    const std::string label = height_label(*marginals[i]);
    figure.y_label = i == 0 || label == figure.y_label ? label : "density or probability";
  }
  figure.title = heading(request, figure.x_label);
  for (std::size_t i = 0; i < marginals.size(); ++i)
    append(figure, series_of(*marginals[i], window, {request.targets[i].name}));
  return figure;
}

Figure plot_forest(const Request& request) {
  Figure figure;
  std::string last;
  for (const Target& target : request.targets) {
    const std::string& name = target.vector.empty() ? target.name : target.vector;
    if (name != last) figure.x_label += (last.empty() ? "" : ", ") + name;
    last = name;
  }
  figure.title = heading(request, figure.x_label);
  figure.forest.resize(request.targets.size());
  parallel_for(figure.forest.size(), [&](std::size_t i) {
    const MarginalPtr marginal = Portrait(request.posterior, request.targets[i]).marginal();
    const auto at = [&](double p) { return marginal->quantile(p).value; };
    figure.forest[i] = {request.targets[i].name, at(0.5), {at(0.25), at(0.75)}, {at(0.025), at(0.975)}};
  });
  return figure;
}

std::vector<double> grid_axis(const Request& request, const Target& target) {
  constexpr int kCells = 48;
  const MarginalPtr marginal = Portrait(request.posterior, target).marginal();
  if (!marginal->has_density()) {
    throw Refusal(fmt::format("{} is not continuous, so it has no joint density", target.name),
                  "plot the two side by side, as in `plot a, b`");
  }
  const PlotRange window = window_of(*marginal);
  std::vector<double> centres;
  for (int i = 0; i < kCells; ++i)
    centres.push_back(std::lerp(window.lower, window.upper, (i + 0.5) / kCells));
  return centres;
}

/// The observed values of the variable that `fresh` replicates, and of its other replicates.
std::vector<double> data_of(const Model& model, const Expr& fresh) {
  const auto original = [&](VarId id) {
    const Variable& owner = model.owner(id);
    return owner.replicates >= 0 ? owner.replicates : owner.first;
  };
  std::vector<double> values;
  if (fresh.op() != Op::Variable) return values;
  for (const auto& seen : model.observations) {
    if (seen->kind != Observation::Kind::Value || seen->ids.empty() ||
        original(seen->ids[0]) != original(fresh.ids()[0]))
      continue;
    for (std::size_t row = 0; row < seen->ids.size(); ++row) values.push_back(seen->value.value(row));
  }
  return values;
}

/// One forecast, or the elements of a vector pooled as the histogram of its data pools them.
MarginalPtr pooled(const Forecasts& forecasts, Figure& figure) {
  constexpr std::size_t kMaxPooled = 60;
  const std::size_t count = std::min(forecasts.size(), kMaxPooled);
  if (count < forecasts.size()) {
    figure.notes.push_back(
        fmt::format("The predictive pools {} evenly spaced elements of the {}.", count, forecasts.size()));
  }
  std::vector<MarginalPtr> parts(count);
  parallel_for(count, [&](std::size_t i) { parts[i] = forecasts[i * forecasts.size() / count].marginal(); });
  if (count == 1) return parts.front();
  return mixed_marginal(std::vector(count, Estimate{1} / Estimate{static_cast<double>(count)}),
                        std::move(parts));
}

}  // namespace

Figure plot_targets(const Request& request) {
  if (request.targets.empty())
    throw Refusal("there is nothing to plot", "name a variable, as in `plot theta`");
  if (request.targets.size() == 1) return plot_one(request);
  const bool has_vector =
      std::ranges::any_of(request.targets, [](const Target& target) { return !target.vector.empty(); });
  return has_vector ? plot_forest(request) : plot_overlay(request);
}

Figure plot_joint(const Request& request) {
  if (request.targets.size() != 2)
    throw Refusal("a joint plot takes two scalar quantities", "write it as in `plot a vs b`");
  const Target& x = request.targets[0];
  const Target& y = request.targets[1];
  Figure figure;
  figure.title = heading(request, x.name + " and " + y.name);
  figure.x_label = x.name;
  figure.y_label = y.name;
  Figure::Grid grid{grid_axis(request, x), grid_axis(request, y), {}};
  grid.density = request.posterior.joint_density(x.value, y.value, grid.x, grid.y);
  figure.grid = std::move(grid);
  return figure;
}

Figure plot_predictive(const Request& request) {
  const Forecasts forecasts(request);
  if (forecasts.size() == 0)
    throw Refusal("there is no observed variable to predict", "name one, as in `plot predictive of x`");
  const Target& target =
      forecasts.averaged() ? request.rivals.front().targets.front() : request.targets.front();
  const Posterior& posterior = forecasts.averaged() ? request.rivals.front().posterior : request.posterior;
  Figure figure;
  const MarginalPtr marginal = pooled(forecasts, figure);
  figure.x_label = target.vector.empty() ? target.name : target.vector;
  figure.y_label = height_label(*marginal);
  figure.title = "Predictive distribution of " + figure.x_label;
  PlotRange window = window_of(*marginal);
  if (std::vector<double> data = data_of(posterior.model(), target.value); !data.empty()) {
    const auto [least, most] = std::ranges::minmax(data);
    window = spanning(window, {least, most});
    figure.series.push_back(data_series(std::move(data), !marginal->has_density()));
  }
  append(figure, series_of(*marginal, window, {"predictive"}));
  name_categories(figure, target);
  return figure;
}

}  // namespace bayes
