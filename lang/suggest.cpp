#include "lang/suggest.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "lang/unicode.h"

namespace bayes::lang {
namespace {

constexpr std::size_t kLongestCompared = 100;
constexpr std::size_t kMostListed = 10;

std::u32string comparable(std::string_view text) {
  std::u32string characters = decode(plain_form(text.substr(0, kLongestCompared)));
  for (char32_t& c : characters) c += c >= 'A' && c <= 'Z' ? 'a' - 'A' : 0;
  return characters;
}

/// The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other.
std::size_t edit_distance(const std::u32string& a, const std::u32string& b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::u32string wanted = comparable(word);
  std::size_t least = (wanted.size() + 1) / 3 + 1;
  std::string best;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(wanted, comparable(candidate));
    if (distance >= least) continue;
    least = distance;
    best = candidate;
  }
  return best;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view lead) {
  if (const std::string best = nearest(word, candidates); !best.empty())
    return fmt::format("did you mean `{}`?", best);
  if (candidates.empty() || lead.empty()) return {};
  std::string list(lead);
  for (std::size_t i = 0; i < std::min(candidates.size(), kMostListed); ++i) {
    list += fmt::format("{} `{}`", i == 0 ? "" : ",", candidates[i]);
  }
  return candidates.size() > kMostListed
             ? fmt::format("{} and {} more", list, candidates.size() - kMostListed)
             : list;
}

}  // namespace bayes::lang
