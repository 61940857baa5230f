#include "runtime/data/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "runtime/data/cell.h"
#include "runtime/data/records.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kSampleRows = 60;
constexpr std::size_t kSampleBytes = std::size_t{1} << 20U;
constexpr std::size_t kMostColumns = 100'000;

struct SampleRow {
  std::size_t row = 0;
  std::size_t width = 0;
  std::size_t filled = 0;
  std::size_t numbers = 0;
  std::size_t missing = 0;
  /// R and pandas leave the name of their column of row names blank.
  bool starts_blank = false;
};

/// The first rows, as one separator splits them.
struct Sample {
  char separator = ',';
  std::vector<SampleRow> rows = {};
  std::size_t usual_width = 1;
  /// How many rows have that width, if it is above 1.
  std::size_t agreeing = 0;
};

SampleRow describe(const Record& record) {
  SampleRow row{record.row, record.cells.size()};
  row.starts_blank = record.cells.front().empty();
  for (const std::string_view cell : record.cells) {
    if (!cell.empty()) ++row.filled;
    if (cell == "NA") ++row.missing;
    if (!cell.empty() && read_number_cell(cell)) ++row.numbers;
  }
  return row;
}

Sample take_sample(std::string_view text, char separator) {
  Sample sample{separator};
  std::map<std::size_t, std::size_t> rows_of_width;
  for_each_record(text, separator, Quoting::Lenient, [&](const Record& record) {
    sample.rows.push_back(describe(record));
    const std::size_t width = record.cells.size();
    if (width > 1 && ++rows_of_width[width] > sample.agreeing) {
      sample.usual_width = width;
      sample.agreeing = rows_of_width[width];
    }
    return sample.rows.size() < kSampleRows;
  });
  return sample;
}

/// The header is the first row that is as full as the data. Titles and export details are sparser, or else
/// they end with a blank row.
const SampleRow& find_header(const Sample& sample) {
  const std::vector<SampleRow>& rows = sample.rows;
  std::vector<std::size_t> filled(rows.size());
  std::ranges::transform(rows, filled.begin(), &SampleRow::filled);
  std::ranges::sort(filled);
  const std::size_t usual = std::max<std::size_t>(filled[filled.size() / 2], 2);
  const auto is_full = [&](const SampleRow& row) { return row.filled + (row.starts_blank ? 1 : 0) >= usual; };

  for (std::size_t i = 1; i + 1 < rows.size() && i < kSampleRows / 4; ++i) {
    const SampleRow& row = rows[i];
    const bool after_gap = row.row > rows[i - 1].row + 1;
    const bool only_words = row.numbers + row.missing == 0 && row.filled == filled.back();
    if (after_gap && only_words && rows[i + 1].numbers > 0) return row;
  }
  const auto full = std::ranges::find_if(rows, is_full);
  if (full == rows.end()) return rows.front();
  // Numbers under two or more words are data under a header that lacks some names.
  if (full != rows.begin() && full->numbers > 0) {
    const SampleRow& above = *std::prev(full);
    if (above.filled > 1 && above.numbers == 0 && above.row + 1 == full->row) return above;
  }
  return *full;
}

bool lacks_names(const SampleRow& header) { return header.numbers == header.filled; }

/// The separator on whose number of cells most rows agree. A comma is the last choice, as it may be decimal.
Sample best_sample(std::string_view text) {
  Sample best;
  for (const char separator : {'\t', ';', ',', '|'}) {
    if (text.substr(0, kSampleBytes).find(separator) == std::string_view::npos) continue;
    Sample sample = take_sample(text, separator);
    if (sample.agreeing > best.agreeing) best = std::move(sample);
  }
  const bool one_column_with_decimal_commas = best.separator == ',' && best.usual_width == 2 &&
                                              best.rows.front().width == 1 && lacks_names(find_header(best));
  return best.agreeing == 0 || one_column_with_decimal_commas ? take_sample(text, '\t') : best;
}

}  // namespace

Layout find_layout(std::string_view text, const std::string& source) {
  const Sample sample = best_sample(text);
  if (sample.rows.empty()) throw Refusal(fmt::format("{} is empty", source));
  const SampleRow& header = find_header(sample);
  if (lacks_names(header)) {
    throw Refusal(fmt::format("{} has no header: row {} holds only numbers", source, header.row),
                  "add a first row that names the columns");
  }
  if (header.width > kMostColumns) {
    throw Refusal(fmt::format("{} has more than the limit of {} columns", source, kMostColumns));
  }
  Layout layout{sample.separator, header.row, {}, sample.usual_width, {}};
  for_each_record(text, layout.separator, Quoting::Lenient, [&](const Record& record) {
    if (record.row == header.row) {
      for (const std::string_view cell : record.cells) layout.names.push_back(composed(cell));
    } else if (layout.title.empty() && !record.cells.front().starts_with("sep=")) {
      layout.title = *std::ranges::find_if_not(record.cells, &std::string_view::empty);
    }
    return record.row < header.row;
  });
  return layout;
}

}  // namespace bayes
