#include "runtime/eval/sighting.h"

#include <fmt/core.h>

#include <array>

#include "lang/suggest.h"
#include "runtime/eval/support.h"
#include "runtime/eval/variables.h"

namespace bayes::eval {
namespace {

/// From this many observations, one discrete latent for them all is suspect.
constexpr std::size_t kManyObservations = 3;

/// Puts observed text in the variable's own codes.
void match_type(const Array& subject, Array& x) {
  if (subject.type != Type::Text) return require_numbers(x);
  if (x.type != Type::Text && !(x.expr.op() == Op::Constant && has_missing(x.expr))) {
    throw Refusal("this variable takes text, but the value is a number",
                  lang::suggestion("", *subject.words->list(), "its values are"));
  }
  std::array pair = {subject, x};
  share_words(pair);
  x = pair[1];
}

std::vector<Array*> columns_of(Sighting& sighting) {
  std::vector<Array*> columns;
  if (sighting.value) columns.push_back(&*sighting.value);
  if (sighting.lower) columns.push_back(&sighting.lower->value);
  if (sighting.upper) columns.push_back(&sighting.upper->value);
  return columns;
}

/// The end of `lower < x <= upper` that includes or excludes an atom as the bound says.
Expr end_of(const std::optional<Sighting::Bound>& bound, const Indices& rows, bool is_lower, bool has_atoms) {
  if (!bound) return is_lower ? -kInf : kInf;
  const Expr end = bound->value.expr.rows(rows);
  if (!has_atoms || bound->inclusive != is_lower) return end;
  std::vector<double> values(end.values().begin(), end.values().end());
  for (double& x : values) x = std::isinf(x) ? x : std::nextafter(x, -kInf);
  return Expr::column(std::move(values));
}

/// Adds the elements to those seen, and refuses any that is there already.
Seen with_elements(const Entry& entry, const Indices& ids) {
  const Variable& variable = *entry.variable;
  Seen seen = entry.seen;
  seen.count += ids.size();
  if (ids.empty() || (entry.seen.count == 0 && ids.is_range() && ids.size() == variable.size)) return seen;
  auto elements = seen.elements ? *seen.elements : std::vector<bool>(variable.size, entry.seen.count > 0);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::size_t element = ids[i] - variable.first;
    if (elements[element]) {
      throw Refusal(
          fmt::format("`{}` is observed twice", variable.element_name(element)),
          fmt::format("write `observe more {} = ...` for further replicates, or `a < {} <= b` for two bounds",
                      variable.name, variable.name));
    }
    elements[element] = true;
  }
  seen.elements =
      seen.count == variable.size ? nullptr : std::make_shared<const std::vector<bool>>(std::move(elements));
  return seen;
}

/// As far as the first and the last show.
bool is_in_every_row(const Variable& parent, const Variable& child) {
  return std::ranges::all_of(std::array{std::size_t{0}, child.size - 1}, [&](std::size_t row) {
    bool is_used = false;
    child.distribution.for_each_arg(
        [&](const Expr& arg) { is_used = is_used || parent.is_in(arg.row(row)); });
    return is_used;
  });
}

void warn_of_shared_latent(Evaluator& evaluator, lang::Span span, const Entry& entry) {
  for (const int position : entry.parents) {
    const Entry& parent = evaluator.world().entry(position);
    const Variable& latent = *parent.variable;
    if (latent.is_vector || parent.seen.count > 0 || parent.parents.empty() ||
        !latent.distribution.discrete() || !is_in_every_row(latent, *entry.variable))
      continue;
    evaluator.warn(
        span,
        fmt::format("all {} values of `{}` share the one discrete variable `{}`", entry.seen.count,
                    entry.variable->name, latent.name),
        fmt::format("for one in each row, declare `{}[1..{}] ~ ...`", latent.name, entry.variable->size));
  }
}

void require_fit(const World& world, const Array& subject, const Shape& data) {
  const Entry& entry = world.entry(world.entry_of(subject.expr.ids().min()));
  const std::string& name = entry.variable->name;
  if (subject.expr.size() != subject.length()) throw Refusal(fmt::format("`{}` is observed twice", name));
  if (!data.is_vector || data.length == subject.length()) return;
  throw Refusal(fmt::format("`{}` has {} element{}, but {} values are given", name, subject.length(),
                            subject.length() == 1 ? "" : "s", data.length),
                entry.seen.count > 0
                    ? fmt::format("write `observe more {} = ...` for further replicates", name)
                    : "give one value for each element, with NA for any that is missing");
}

bool has_more(const Entry& declared) { return declared.batches.size() > (declared.seen.replaced ? 1 : 0); }

/// Further replicates of a child keep the parent's first values, so they cannot be paired with the parent's.
void require_unpaired(const World& world, int original) {
  const auto check = [&](int parent, int child) {
    const Entry& above = world.entry(original_of(world, parent));
    const Entry& below = world.entry(original_of(world, child));
    if (world.entry(parent).seen.count == 0 || !has_more(above) || !has_more(below)) return;
    throw Refusal(
        fmt::format("further values of `{0}` would depend on the first of `{1}`, and not on its further ones",
                    below.variable->name, above.variable->name),
        fmt::format("observe all of `{1}` as one vector, before `{0}` is declared", below.variable->name,
                    above.variable->name));
  };
  for (const int parent : world.entry(original).parents) check(parent, original);
  for (const int own : {original, world.entry(original).batches.front()}) {
    for (const int child : world.entry(own).children) check(own, child);
  }
}

Indices rows_present(const Trace& trace, const Expr& values, const Indices& rows) {
  if (!has_missing(values)) return rows;
  std::vector<int> present;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (std::isnan(values.value(rows[i]))) {
      trace.require_defined(values, rows[i]);
    } else {
      present.push_back(rows[i]);
    }
  }
  return Indices(std::move(present));
}

/// Records the given rows, which all belong to one variable.
std::optional<Refusal> record_rows(Evaluator& evaluator, lang::Span span, const Sighting& sighting,
                                   int position, Indices rows, bool masked) {
  World& world = evaluator.world();
  const Entry& entry = world.entry(position);
  const Variable& variable = *entry.variable;
  if (entry.rival == kTopLevel && evaluator.trace.rival != kTopLevel) {
    throw Refusal(
        fmt::format("all the models share `{}`, so one of them alone cannot observe it", variable.name),
        "observe it outside the model blocks, or declare it inside each");
  }
  const std::size_t offered = rows.size();
  if (sighting.value) rows = rows_present(evaluator.trace, sighting.value->expr, rows);
  Observation observation{sighting.value ? Observation::Kind::Value : Observation::Kind::Interval,
                          sighting.subject.expr.ids().pick(rows)};
  Seen seen = with_elements(entry, observation.ids);
  seen.missing += offered - rows.size();
  seen.masked = seen.masked || masked;
  seen.censored = seen.censored || !sighting.value;
  if (sighting.value && !rows.empty()) {
    const Bounds values = sighting.value->expr.rows(rows).bounds();
    const Bounds& ends = entry.value.expr.bounds();
    seen.touches_end = seen.touches_end || (ends.lower_open && values.lower == ends.lower) ||
                       (ends.upper_open && values.upper == ends.upper);
  }
  world.set_seen(position, seen);
  if (rows.empty()) return std::nullopt;
  if (variable.distribution.joint_size() > 0 &&
      !(observation.ids.is_range() && rows.size() == variable.size)) {
    throw Refusal(
        fmt::format("the elements of `{}` depend on each other, so all {} must be observed together",
                    variable.name, variable.size));
  }
  if (sighting.value) observation.value = sighting.value->expr.rows(rows);
  observation.lower = end_of(sighting.lower, rows, true, variable.distribution.has_atoms());
  observation.upper = end_of(sighting.upper, rows, false, variable.distribution.has_atoms());
  auto impossible = outside_support(entry, observation, sighting.value.value_or(Array{}));
  world.add_fact(
      {Fact::Kind::Observation, entry.rival, std::make_shared<const Observation>(std::move(observation))});
  if (rows.size() >= kManyObservations) warn_of_shared_latent(evaluator, span, entry);
  return impossible;
}

}  // namespace

Array add_replicates(World& world, const Array& subject, const Shape& data, bool more) {
  const int entry = world.entry_of(subject.expr.ids().min());
  const int original = more ? original_of(world, entry) : entry;
  const Entry& declared = world.entry(original);
  const std::string name = declared.variable->name;
  const bool scalar = !declared.value.is_vector();
  if (!more && (!scalar || declared.seen.count > 0)) return subject;
  if (!more) {
    const bool constrained = !declared.facts.empty();
    if (constrained || !declared.children.empty()) {
      throw Refusal(
          fmt::format("{} values are observed for `{}`, but {} uses it as one value", data.length, name,
                      constrained ? "a condition"
                                  : fmt::format("`{}`", world.entry(declared.children[0]).variable->name)),
          fmt::format("declare it as a vector: `{}[1..{}] ~ ...`", name, data.length));
    }
    world.set_seen(original, {.replaced = true});
  }
  const int batch =
      replicate(world, original, name, scalar && data.is_vector ? std::optional(data.length) : std::nullopt);
  world.add_batch(original, batch);
  if (more) require_unpaired(world, original);
  return world.entry(batch).value;
}

std::optional<Refusal> record(Evaluator& evaluator, lang::Span span, Sighting sighting,
                              std::optional<Array> mask, bool more) {
  World& world = evaluator.world();
  std::vector<Array*> columns = columns_of(sighting);
  for (Array* column : columns) match_type(sighting.subject, *column);
  if (mask) columns.push_back(&*mask);
  Shape shape;
  for (Array* column : columns) conform(shape, *column);
  if (shape.length == 0 && (more || !sighting.subject.is_vector())) {
    evaluator.warn(span, "there are no values here, so nothing is observed", "");
    return std::nullopt;
  }
  if (more || (shape.is_vector && !sighting.subject.is_vector()))
    sighting.subject = add_replicates(world, sighting.subject, shape, more);
  const Array& subject = sighting.subject;
  require_fit(world, subject, shape);
  if (sighting.value && !shape.is_vector && subject.length() > 1) {
    evaluator.warn(span, fmt::format("this one value is observed for all {} elements", subject.length()),
                   fmt::format("write `rep(value, {})` if that is meant", subject.length()));
  }
  shape = subject.shape;
  for (Array* column : columns) conform(shape, *column);
  if (mask) mask->shape = shape;
  const Indices rows = mask ? rows_where(*mask) : Indices::range(0, shape.length);
  for (const auto* bound : {&sighting.lower, &sighting.upper}) {
    if (*bound) evaluator.trace.require_present((*bound)->value.expr, rows, "a bound");
  }
  const Indices& ids = subject.expr.ids();
  if (const int only = world.entry_of(ids.min()); only == world.entry_of(ids.max())) {
    return record_rows(evaluator, span, sighting, only, rows, mask.has_value());
  }
  std::map<int, std::vector<int>> rows_by_entry;
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows_by_entry[world.entry_of(ids[rows[i]])].push_back(rows[i]);
  std::optional<Refusal> impossible;
  for (auto& [entry, own] : rows_by_entry) {
    auto refusal = record_rows(evaluator, span, sighting, entry, Indices(std::move(own)), mask.has_value());
    if (!impossible) impossible = std::move(refusal);
  }
  return impossible;
}

}  // namespace bayes::eval
