#include "runtime/infer/answer/draws.h"
#include "runtime/infer/answer/whole_model.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// When the two targets are all that the scene has, its density is the answer.
bool add_directly(const Scene& scene, std::span<const double> xs, std::span<const double> ys,
                  std::vector<double>& grid) {
  const auto is_leaf = [](const Expr& x) { return x.op() == Op::Variable; };
  if (scene.continuous_dimension() != 2 ||
      !std::all_of(scene.targets.begin(), scene.targets.end(), is_leaf) ||
      same(scene.targets[0], scene.targets[1]))
    return false;
  const Problem joint = scene.problem();
  if (joint.unknowns.size() != 2) return false;
  const Expr density = exp(Factor{joint.log_density, 1, joint.conditions}.with_conditions());
  std::vector<double> points;
  for (std::size_t j = 0; j < ys.size(); ++j) points.insert(points.end(), xs.begin(), xs.end());
  for (const double y : ys) points.insert(points.end(), xs.size(), y);
  const std::vector<double> values =
      Tape({&density, 1}, std::array{scene.targets[0].ids()[0], scene.targets[1].ids()[0]})
          .run(points, grid.size());
  const auto is_inside = [&](std::size_t target, double x) {
    return x > scene.targets[target].bounds().lower && x < scene.targets[target].bounds().upper;
  };
  for (std::size_t i = 0; i < grid.size(); ++i) {
    if (std::isfinite(values[i]) && is_inside(0, points[i]) && is_inside(1, points[grid.size() + i]))
      grid[i] += scene.weight.value * values[i];
  }
  return true;
}

/// Gaussian weights on the grid lines near x, with the index of the first.
std::pair<std::size_t, std::vector<double>> smear(std::span<const double> lines, double x) {
  const double width = std::max((lines.back() - lines.front()) / 50, 0.6 * (lines[1] - lines[0]));
  const auto first = std::lower_bound(lines.begin(), lines.end(), x - 3 * width);
  std::vector<double> weights;
  for (auto line = first; line != lines.end() && *line < x + 3 * width; ++line) {
    weights.push_back(0.4 / width * std::exp(-0.5 * std::pow((*line - x) / width, 2)));
  }
  return {first - lines.begin(), std::move(weights)};
}

}  // namespace

void add_joint_density(const Scene& scene, std::span<const double> xs, std::span<const double> ys,
                       std::vector<double>& grid) {
  if (xs.size() < 2 || ys.size() < 2 || add_directly(scene, xs, ys, grid)) return;
  const Draws draws(scene);
  int refinement = 0;
  while (refinement < (scene.weight.value > 0.05 ? 4 : 0) && draws.can_improve(refinement, 1)) ++refinement;
  const Cloud cloud = draws.at(refinement);
  const std::vector<double> values = cloud.values(scene.targets);
  const std::size_t count = cloud.nodes->size();
  for (std::size_t n = 0; n < count; ++n) {
    const auto [first_x, along_x] = smear(xs, values[n]);
    const auto [first_y, along_y] = smear(ys, values[count + n]);
    for (std::size_t j = 0; j < along_y.size(); ++j) {
      const double weight = scene.weight.value * cloud.nodes->weights[n] * along_y[j];
      for (std::size_t i = 0; i < along_x.size(); ++i)
        grid[(first_y + j) * xs.size() + first_x + i] += weight * along_x[i];
    }
  }
}

}  // namespace bayes
