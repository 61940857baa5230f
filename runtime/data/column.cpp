#include <fmt/core.h>

#include <cmath>
#include <unordered_map>
#include <utility>

#include "runtime/data/label_builder.h"
#include "runtime/data/table.h"

namespace bayes {
namespace {

/// Numbers the distinct keys by first appearance. `key_at` gives nothing for a missing cell.
template <typename Key, typename KeyAt, typename Spell>
LabelCells encode(std::size_t rows, KeyAt key_at, Spell spell) {
  std::vector<int> codes(rows, LabelCells::kMissing);
  std::vector<std::string> distinct;
  std::unordered_map<Key, int> code_of;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::optional<Key> key = key_at(row);
    if (!key) continue;
    const auto [entry, is_new] = code_of.try_emplace(*key, static_cast<int>(distinct.size()));
    if (is_new) distinct.push_back(spell(*key));
    codes[row] = entry->second;
  }
  return {std::make_shared<const std::vector<int>>(std::move(codes)),
          std::make_shared<const std::vector<std::string>>(std::move(distinct))};
}

template <typename Cell>
std::shared_ptr<const std::vector<Cell>> selected(const std::vector<Cell>& all, std::span<const int> rows) {
  std::vector<Cell> cells(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) cells[i] = all[rows[i]];
  return std::make_shared<const std::vector<Cell>>(std::move(cells));
}

}  // namespace

DataColumn DataColumn::of_numbers(std::string name, Cells cells, Padding padding) {
  DataColumn column;
  column.name_ = std::move(name);
  column.numbers_ = std::move(cells);
  column.padding_ = std::move(padding);
  return column;
}

DataColumn DataColumn::of_booleans(std::string name, Cells cells) {
  DataColumn column = of_numbers(std::move(name), std::move(cells));
  column.kind_ = Kind::Booleans;
  return column;
}

DataColumn DataColumn::of_labels(std::string name, LabelCells cells, std::optional<Refusal> why_not_numbers) {
  DataColumn column;
  column.name_ = std::move(name);
  column.kind_ = Kind::Labels;
  column.labels_ = std::move(cells);
  if (why_not_numbers) column.why_not_numbers_ = std::make_shared<const Refusal>(*why_not_numbers);
  return column;
}

DataColumn DataColumn::of_texts(std::string name, std::span<const std::string> texts) {
  LabelBuilder builder;
  builder.reserve(texts.size());
  for (const std::string& text : texts) text.empty() ? builder.add_missing() : builder.add(text);
  return of_labels(std::move(name), std::move(builder).finish());
}

std::size_t DataColumn::size() const {
  return kind_ == Kind::Labels ? labels_.codes->size() : numbers_->size();
}

const DataColumn::Cells& DataColumn::numbers() const {
  if (kind_ != Kind::Labels) return numbers_;
  if (why_not_numbers_) throw Refusal(*why_not_numbers_);
  throw Refusal(fmt::format("column `{}` holds labels, not numbers", name_),
                "compare it with a label, or use it as an index");
}

LabelCells DataColumn::labels() const {
  if (kind_ == Kind::Labels) return labels_;
  const auto number_at = [&](std::size_t row) {
    const double x = (*numbers_)[row];
    return std::isnan(x) ? std::nullopt : std::optional(x + 0.0);  // -0 is 0
  };
  return encode<double>(size(), number_at, [&](double x) {
    return kind_ == Kind::Booleans ? fmt::format("{}", x != 0) : fmt::format("{}", x);
  });
}

std::optional<std::pair<std::size_t, std::size_t>> DataColumn::respelt() const {
  std::unordered_map<double, std::size_t> firsts;
  for (std::size_t row = 0; padding_ && row < size(); ++row) {
    if (std::isnan((*numbers_)[row])) continue;
    const std::size_t first = firsts.try_emplace((*numbers_)[row], row).first->second;
    if ((*padding_)[first] != (*padding_)[row]) return std::pair(first, row);
  }
  return std::nullopt;
}

DataColumn DataColumn::select(std::span<const int> rows) const {
  DataColumn picked = *this;
  if (kind_ == Kind::Labels) {
    const auto code_at = [&](std::size_t i) {
      const int code = (*labels_.codes)[rows[i]];
      return code == LabelCells::kMissing ? std::nullopt : std::optional(code);
    };
    picked.labels_ = encode<int>(rows.size(), code_at, [&](int code) { return (*labels_.distinct)[code]; });
  } else {
    picked.numbers_ = selected(*numbers_, rows);
    if (padding_) picked.padding_ = selected(*padding_, rows);
  }
  return picked;
}

}  // namespace bayes
