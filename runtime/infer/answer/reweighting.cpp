#include "runtime/infer/answer/reweighting.h"

#include "stdlib/expr/kernels/kernels.h"

namespace bayes {

Pointwise accuracy_on(const Cloud& cloud, std::span<double> logs, bool leave_out) {
  Pointwise row;
  const Nodes& nodes = *cloud.nodes;
  const auto mean_of = [&](std::span<const double> values) {
    Nodes::Average average = nodes.average(values);
    average.mean.error += 2 * cloud.noise * average.spread;
    return average.mean;
  };
  row.mean_log = mean_of(logs);
  const Estimate centre{std::isfinite(row.mean_log.value) ? row.mean_log.value : 0};
  std::vector<double> work(logs.size());
  for (std::size_t i = 0; i < logs.size(); ++i) {
    logs[i] -= centre.value;
    work[i] = logs[i] * logs[i];
  }
  row.variance_log = mean_of(work);
  apply_in_place(Op::Exp, logs);
  const Estimate mean = mean_of(logs);
  row.log_mean = log(mean) + centre;
  if (!leave_out) return row;
  double squares = 0;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    work[i] = 1 / logs[i];
    squares += nodes.weights[i] > 0 ? nodes.weights[i] * work[i] * work[i] : 0;
  }
  const Estimate inverse = mean_of(work);
  // Without its row, the posterior may reach far beyond the nodes.
  const bool is_cut_short = nodes.is_outgrown_by(work, {inverse, inverse.value});
  row.left_out = centre - log(inverse);
  for (std::size_t i = 0; i < logs.size(); ++i) work[i] = logs[i] / mean.value + work[i] / inverse.value;
  row.optimism = row.log_mean - row.left_out;
  const double second_order = std::pow(row.optimism.error, 2);
  row.optimism.error = std::min(row.optimism.error, mean_of(work).error + second_order);
  // Scrambles cannot see a tail that none of them reached, which very uneven new weights warn of.
  if (is_cut_short ||
      (nodes.kind == Nodes::Kind::Scrambled && !(squares < 5 * inverse.value * inverse.value)))
    row.left_out.error = row.optimism.error = kInf;
  return row;
}

Pointwise accuracy_over(std::span<const Scene> cases, std::span<const Pointwise> parts) {
  if (parts.size() == 1) return parts[0];
  const auto mean_of = [&](const auto& value_of) {
    std::vector<Estimate> values;
    for (const Pointwise& part : parts) values.push_back(value_of(part));
    return weighted(cases, values);
  };
  const auto log_mean_of = [&](const auto& log_of) {
    Estimate top{-kInf};
    for (const Pointwise& part : parts) top.value = std::max(top.value, log_of(part).value);
    return top + log(mean_of([&](const Pointwise& part) { return exp(log_of(part) - top); }));
  };
  Pointwise row;
  row.mean_log = mean_of(std::mem_fn(&Pointwise::mean_log));
  row.variance_log = mean_of([&](const Pointwise& part) {
    const Estimate gap = part.mean_log - Estimate{row.mean_log.value};
    return part.variance_log + gap * gap;
  });
  row.log_mean = log_mean_of(std::mem_fn(&Pointwise::log_mean));
  row.set_left_out(-log_mean_of([](const Pointwise& part) { return -part.left_out; }));
  double error = 4 * kEpsilon * (1 + std::abs(row.log_mean.value));
  for (std::size_t c = 0; c < parts.size(); ++c) {
    // How the case's weight grows with one more copy of the row, and with none.
    const double more = std::exp(parts[c].log_mean.value - row.log_mean.value);
    const double none = std::exp(row.left_out.value - parts[c].left_out.value);
    error += cases[c].weight.value *
                 (more * parts[c].optimism.error + std::abs(more - none) * parts[c].left_out.error) +
             cases[c].weight.error * std::abs(more + none - 2);
  }
  row.optimism.error = std::min(row.optimism.error, error);
  return row;
}

}  // namespace bayes
