#include "runtime/infer/answer/draws.h"

#include <numeric>

#include "runtime/infer/formula_family.h"
#include "runtime/infer/space/tabulated.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr VarId kUniformId = kPlaceholderIds - 1;

/// A column of values for each variable.
struct Columns {
  std::size_t size;
  std::unordered_map<VarId, std::vector<double>> of;

  [[nodiscard]] std::vector<double> evaluate(std::span<const Expr> formulas) const {
    std::vector<VarId> ids;
    std::vector<double> inputs;
    for (const Expr& leaf : leaves_of(formulas)) {
      const std::vector<double>& column = of.at(ids.emplace_back(leaf.ids()[0]));
      inputs.insert(inputs.end(), column.begin(), column.end());
    }
    return Tape(formulas, ids).run(inputs, size);
  }
};

/// A fixed distribution's quantile is smooth in the logit, so a table spares solving for each.
Expr quantile_of(const Distribution& law, const Expr& uniform) {
  Expr exact = law.quantile(uniform);
  const auto is_costly = [](const Expr& x) { return x.op() == Op::Call && x.args().size() > 1; };
  if (!law.is_constant() || law.has_atoms() || !law.parts.empty() || !any_node(exact, is_costly))
    return exact;
  const Expr by_logit = law.quantile(logistic(Expr::variable(kUniformId, Bounds::open(-kInf, kInf))));
  return call(std::make_shared<Tabulated>(by_logit, std::array{kUniformId}, Guess{-1, 0, 1}),
              {logit(uniform)});
}

/// A link's value from a uniform number, and the log of the weight that this brings.
std::array<Expr, 2> drawn(const Link& link) {
  const Expr uniform = Expr::variable(kUniformId, Bounds::open(0, 1));
  const auto mean = has_costly_tails(link.law) && !link.law.discrete() ? link.law.mean() : std::nullopt;
  const auto variance = mean ? link.law.variance() : std::nullopt;
  if (!variance) return {quantile_of(link.law, uniform), 0.0};
  // A logistic has tails heavier than any log-concave density of the same variance, and a cheap quantile.
  const Distribution proposal = make("Logistic", {*mean, 0.62 * sqrt(*variance)});
  const Expr x = proposal.quantile(uniform);
  return {x, link.law.log_pdf(x) - proposal.log_pdf(x)};
}

/// The same pseudo-random order on every run, within each scramble, so that two cores' points do not line up.
std::vector<std::size_t> shuffled_rows(std::size_t size, std::uint64_t seed) {
  std::vector<std::size_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  const std::size_t each = size / kScrambles;
  for (std::size_t i = 0; i < size && seed > 0; ++i)
    std::swap(rows[i], rows[i - mix(seed, i) % (i % each + 1)]);
  return rows;
}

class Drawer {
 public:
  Drawer(std::size_t size, std::size_t first_axis, std::size_t axes)
      : columns_{size, {}}, log_weights_(size), sobol_(axes), next_axis_(first_axis) {}

  void add_core(const Space& core, int level) {
    std::vector<Expr> leaves;
    for (const Unknown& unknown : core.problem().unknowns) leaves.push_back(unknown.leaf);
    const bool is_listed = core.rule() == Space::Rule::Sum;
    const Nodes& nodes = is_listed ? *core.nodes(0) : core.cubature().nodes(level);
    const std::uint64_t number = is_listed ? 0 : cores_++;
    std::vector<std::size_t> rows =
        number > 0 && leaves.size() == 1 ? matched_rows() : shuffled_rows(columns_.size, number);
    if (is_listed) {
      std::vector<double> below(nodes.size());
      std::partial_sum(nodes.weights.begin(), nodes.weights.end(), below.begin());
      const std::vector<double> choices = uniforms();
      for (std::size_t i = 0; i < rows.size(); ++i)
        rows[i] = std::lower_bound(below.begin(), below.end() - 1, choices[i]) - below.begin();
    }
    const std::vector<double> values = core.values(leaves, nodes);
    for (std::size_t j = 0; j < leaves.size(); ++j) {
      std::vector<double>& column = columns_.of[leaves[j].ids()[0]];
      for (const std::size_t row : rows) column.push_back(values[j * nodes.size() + row]);
    }
    for (std::size_t i = 0; i < rows.size() && !is_listed; ++i)
      log_weights_[i] += std::log(nodes.weights[rows[i]]);
    noise_ += core.noise().error;
  }

  void add_link(const Link& link) {
    columns_.of[kUniformId] = uniforms();
    std::vector<double> values = columns_.evaluate(drawn(link));
    for (std::size_t i = 0; i < columns_.size; ++i) {
      const double log_weight = values[columns_.size + i];
      log_weights_[i] = std::isnan(values[i] + log_weight) ? -kInf : log_weights_[i] + log_weight;
    }
    values.resize(columns_.size);
    values.shrink_to_fit();
    columns_.of[link.id()] = std::move(values);
  }

  Cloud finish(int dimension) {
    auto nodes = std::make_shared<Nodes>();
    nodes->kind = Nodes::Kind::Scrambled;
    nodes->weights = weights_from(std::move(log_weights_));
    nodes->log_integral.dimension = dimension;
    for (std::size_t scramble = 1; scramble <= kScrambles; ++scramble)
      nodes->class_ends.push_back(scramble * columns_.size / kScrambles);
    if (effective_size(nodes->weights) < 0.004 * static_cast<double>(columns_.size)) {
      throw Refusal("this question joins too many separately integrated unknowns to be answered reliably",
                    "Ask about fewer of them at once.");
    }
    return {nodes,
            [columns = std::make_shared<Columns>(std::move(columns_))](std::span<const Expr> formulas) {
              return columns->evaluate(formulas);
            },
            noise_};
  }

 private:
  /// Puts a one-dimensional core's points in the order of an axis of their own, which keeps them as evenly
  /// spread against the rest as a shuffle cannot. Each cell of an axis holds one point of each scramble.
  std::vector<std::size_t> matched_rows() {
    const std::size_t each = columns_.size / kScrambles;
    const auto cell = [each](double place) {
      return static_cast<std::size_t>(place * static_cast<double>(each));
    };
    const std::vector<double> own = uniforms_on(0);
    const std::vector<double> wanted = uniforms();
    std::vector<std::size_t> row_in_cell(each);
    std::vector<std::size_t> rows(columns_.size);
    for (std::size_t start = 0; start < rows.size(); start += each) {
      for (std::size_t i = start; i < start + each; ++i) row_in_cell[cell(own[i])] = i;
      for (std::size_t i = start; i < start + each; ++i) rows[i] = row_in_cell[cell(wanted[i])];
    }
    return rows;
  }

  std::vector<double> uniforms() { return uniforms_on(next_axis_++); }

  [[nodiscard]] std::vector<double> uniforms_on(std::size_t axis) const {
    std::vector<double> all(columns_.size);
    const std::size_t each = columns_.size / kScrambles;
    for (std::size_t scramble = 0; scramble < kScrambles; ++scramble)
      sobol_.fill(axis, scramble, 0, each, &all[scramble * each]);
    return all;
  }

  Columns columns_;
  std::vector<double> log_weights_;
  Sobol sobol_;
  std::size_t next_axis_;
  std::uint64_t cores_ = 0;
  double noise_ = 0;
};

}  // namespace

Cloud cloud_of(const SpacePtr& space, int refinement) { return cloud_on(space, space->nodes(refinement)); }

Cloud cloud_on(const SpacePtr& space, const Nodes* nodes) {
  if (nodes == nullptr) return {};
  return {{space, nodes},
          [space, nodes](std::span<const Expr> formulas) { return space->values(formulas, *nodes); },
          space->noise().error};
}

Draws::Draws(Scene scene) : scene_(std::move(scene)) {
  double cost = 300 * static_cast<double>(scene_.links.size());
  std::size_t dimension = scene_.links.size();
  for (const SpacePtr& core : scene_.cores) {
    dimension += core->chart().axes.size();
    if (core->rule() == Space::Rule::Sum) continue;
    cost += core->integrand().cost();
    first_level_ = std::max(first_level_, core->cubature().first_level());
  }
  top_level_ = Cubature::top_level(cost, dimension);
}

bool Draws::can_improve(int refinement, double excess) const {
  const int levels_left = top_level_ - first_level_ - refinement;
  // Even when the tolerance is out of reach, the first few doublings cost little.
  return levels_left > 0 && (excess < std::pow(1.9, levels_left) || (refinement < 4 && levels_left > 3));
}

int Draws::refinement_after(int refinement, double excess) const {
  const int doublings = static_cast<int>(std::clamp(std::log2(excess) + 0.8, 1.0, 3.0));
  return std::min(refinement + doublings, top_level_ - first_level_);
}

const Space* Draws::lone_core() const {
  return scene_.is_one_core() && scene_.cores[0]->rule() == Space::Rule::Cubature ? scene_.cores[0].get()
                                                                                  : nullptr;
}

std::optional<Control> Draws::control(const Expr& formula) const {
  if (lone_core() == nullptr) return std::nullopt;
  const Space& core = *lone_core();
  const Expr on_axes = core.chart().on_axes(formula);
  const VarId id = on_axes.node().lowest;
  const Control* own =
      id == on_axes.node().highest ? core.cubature().control(core.position_of(id).value()) : nullptr;
  if (own == nullptr) return std::nullopt;
  return Control{own->scores, Tape({&on_axes, 1}, {&id, 1}).run(own->values, own->values.size()),
                 own->weights};
}

Cloud Draws::at(int refinement) const {
  const int level = first_level_ + refinement;
  if (lone_core() != nullptr) return cloud_of(scene_.cores[0], refinement);
  std::size_t first_axis = 0;
  for (const SpacePtr& core : scene_.cores) first_axis = std::max(first_axis, core->chart().axes.size() + 1);
  require_memory(Cubature::size_at(level) * scene_.links.size() * sizeof(double));
  Drawer drawer(Cubature::size_at(level), first_axis, first_axis + scene_.cores.size() + scene_.links.size());
  for (const SpacePtr& core : scene_.cores) drawer.add_core(*core, level);
  for (auto link = scene_.links.rbegin(); link != scene_.links.rend(); ++link) drawer.add_link(*link);
  return drawer.finish(std::max(4, static_cast<int>(scene_.continuous_dimension())));
}

}  // namespace bayes
