#include "runtime/eval/label_order.h"

#include <fmt/core.h>

#include "stdlib/text/unicode.h"

namespace bayes::eval {
namespace {

bool are_equal(const Labels& a, const Labels& b) { return &a == &b || *a.list() == *b.list(); }

/// Where each of the wanted labels is among the others, if the two are the same set in another order.
std::optional<Indices> reordering(const Labels& wanted, const Labels& others) {
  if (are_equal(wanted, others)) return std::nullopt;
  std::vector<int> positions(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    positions[i] = others.find(wanted[i]);
    if (positions[i] < 0) return std::nullopt;
  }
  return Indices(std::move(positions));
}

LabelsPtr names_of(const Shape& shape) {
  if (shape.labels) return shape.labels;
  std::vector<std::string> numbers;
  for (std::size_t i = 0; i < shape.length; ++i) numbers.push_back(shape.label(i));
  return make_labels(std::move(numbers));
}

/// Numbers may be shifted on purpose, as years are for a lag.
bool is_word(std::string_view label) { return label.find_first_not_of("0123456789.-") != std::string::npos; }

/// Labels that differ go by position, unless that would part one from its namesake.
void require_no_stray_word(const Labels& ours, const Labels& theirs) {
  if (are_equal(ours, theirs)) return;
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < theirs.size(); ++i) places.emplace(folded(theirs[i]), i);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const std::string word = folded(ours[i]);
    if (!is_word(word) || !places.contains(word) || word == folded(theirs[i])) continue;
    const auto odd =
        std::ranges::find_if(*theirs.list(), [&](const auto& each) { return ours.find(each) < 0; });
    throw Refusal(fmt::format("these vectors cannot be matched by label, since only one has `{}`", *odd),
                  "spell the labels alike, or pair the elements with an index, as in `v[[\"a\", \"b\"]]`");
  }
}

void require_one_order(const Shape& named, const Shape& plain) {
  if (!named.has_names() || plain.has_names() || plain.length < 2) return;
  if (plain.picked && are_equal(*names_of(named), *plain.picked)) return;
  // Numbers from 1 may as well count rows.
  if (plain.picked && named.labels && reordering(*named.labels, *plain.picked)) {
    throw Refusal("an index has put these labels in another order than the other vector's",
                  "index both in the same way, as in `w[d.group] * u[d.group]`, or neither");
  }
  if (named.has_two_orders) {
    throw Refusal(
        "these labels came in two orders, so it is not clear which one a vector without labels follows",
        "state the order where the variable is declared, as in `y[d.group] ~ ...`, or with an index");
  }
}

}  // namespace

std::optional<Indices> match_labels(Shape& shape, const Shape& other) {
  if (!shape.is_vector) {
    shape = other;
    return std::nullopt;
  }
  require_one_order(shape, other);
  require_one_order(other, shape);
  if (!shape.has_names() || !other.has_names()) {
    const bool agree = !shape.picked || !other.picked || are_equal(*shape.picked, *other.picked);
    if (other.has_names() || (!shape.has_names() && !shape.picked)) shape = other;
    if (!agree) shape.picked = nullptr;
    return std::nullopt;
  }
  auto order = shape.labels || other.labels ? reordering(*names_of(shape), *names_of(other)) : std::nullopt;
  if (!order && shape.labels && other.labels && std::min(shape.source, other.source) > Shape::Source::Mask)
    require_no_stray_word(*shape.labels, *other.labels);
  shape.has_two_orders =
      shape.has_two_orders || other.has_two_orders || (order && other.source >= shape.source);
  if (order) return order;
  shape.source = std::max(shape.source, other.source);
  if (!shape.labels) shape.labels = other.labels;
  shape.is_numbered = !shape.labels;
  return std::nullopt;
}

}  // namespace bayes::eval
