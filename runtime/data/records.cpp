#include "runtime/data/records.h"

#include <csv.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <new>
#include <vector>

#include "runtime/data/cell.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// Gathers the cells that libcsv reports into rows.
class Splitter {
 public:
  Splitter(char separator, Quoting quoting, const std::function<bool(const Record&)>& visitor)
      : visitor_(visitor) {
    csv_init(&parser_, CSV_REPALL_NL | (quoting == Quoting::Strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&parser_, separator);
    csv_set_blk_size(&parser_, 1U << 14U);
  }
  ~Splitter() { csv_free(&parser_); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;

  std::optional<BadQuote> split(std::string_view text) {
    constexpr std::size_t kChunk = 4096;
    bool well_formed = true;
    for (std::size_t at = 0; at < text.size() && well_formed && !stopped_; at += kChunk) {
      const std::string_view chunk = text.substr(at, kChunk);
      well_formed = csv_parse(&parser_, chunk.data(), chunk.size(), on_cell, on_row, this) == chunk.size();
      checkpoint();
    }
    if (well_formed) well_formed = csv_fini(&parser_, on_cell, on_row, this) == 0;
    if (thrown_) std::rethrow_exception(thrown_);
    if (well_formed || stopped_) return std::nullopt;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    return BadQuote{row_, ends_.size() + 1};
  }

 private:
  static void on_cell(void* text, std::size_t size, void* self) {
    guarded(self, [&](Splitter& splitter) { splitter.add_cell({static_cast<const char*>(text), size}); });
  }
  static void on_row(int terminator, void* self) {
    guarded(self, [&](Splitter& splitter) { splitter.end_row(terminator); });
  }

  /// An exception must not unwind through the C library.
  template <typename Step>
  static void guarded(void* self, Step step) {
    Splitter& splitter = *static_cast<Splitter*>(self);
    try {
      if (!splitter.stopped_) step(splitter);
    } catch (...) {
      splitter.thrown_ = std::current_exception();
      splitter.stopped_ = true;
    }
  }

  void add_cell(std::string_view text) {
    text = trim_cell(text);
    if (used_ + text.size() > buffer_.size()) buffer_.resize(2 * (used_ + text.size()));
    std::ranges::copy(text, buffer_.data() + used_);
    used_ += text.size();
    ends_.push_back(used_);
  }

  void end_row(int terminator) {
    const bool second_half_of_crlf = after_return_ && terminator == '\n' && ends_.empty();
    after_return_ = terminator == '\r';
    if (second_half_of_crlf) return;
    if (used_ > 0) {
      cells_.resize(ends_.size());
      std::size_t begin = 0;
      for (std::size_t i = 0; i < ends_.size(); begin = ends_[i++]) {
        cells_[i] = {buffer_.data() + begin, ends_[i] - begin};
      }
      stopped_ = !visitor_({row_, cells_});
    }
    ++row_;
    used_ = 0;
    ends_.clear();
  }

  const std::function<bool(const Record&)>& visitor_;
  csv_parser parser_{};
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> cells_;
  std::size_t row_ = 1;
  bool after_return_ = false;
  bool stopped_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

std::optional<BadQuote> for_each_record(std::string_view text, char separator, Quoting quoting,
                                        const std::function<bool(const Record&)>& visitor) {
  return Splitter(separator, quoting, visitor).split(text);
}

}  // namespace bayes
