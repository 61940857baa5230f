#include "lang/syntax_errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lang/suggest.h"
#include "lang/tokens.h"
#include "lang/unicode.h"

namespace bayes::lang {
namespace {

struct Habit {
  std::string_view text;
  std::string_view help;
};

constexpr std::string_view kVectorise =
    "there are no loops: declare a whole vector at once, as in `theta[1..8] ~ Normal(mu, tau)`";
constexpr std::string_view kNoTypes =
    "names need no type: write `input n` for a value, or `theta ~ ...` with a prior that gives its range";
constexpr std::string_view kNoBlocks = "there are no blocks: write the statements one after another";
constexpr std::string_view kNoTruncation =
    "write `Truncated(Normal(0, 1), lower=0)` to truncate a distribution";

/// Spellings from other languages that the error touches. The longer of two that overlap comes first.
constexpr std::array kSymbolHabits = {
    Habit{"<-", "write `name ~ Distribution(...)` for a random variable, or `let name = value` for a value"},
    Habit{":=", "write `let name = value` to name a value"},
    Habit{"//", "a comment starts with `#`"},
    Habit{"/*", "a comment starts with `#`"},
    Habit{"**", "write `^` for a power"},
    Habit{"&", "write `and`"},
    Habit{"||", "write `or`"},
    Habit{"<>", "write `!=`"},
    Habit{"=>", "write `>=` to compare, or `->` for a function"},
    Habit{"=<", "write `<=`"},
    Habit{"%*%", "write `dot(b, d)` for a linear predictor"},
    Habit{"%", "write 0.95 for 95%, or `a - b * floor(a / b)` for a remainder"},
    Habit{"!", "write `not x` to negate, or `exp(lgamma(n + 1))` for a factorial"},
    Habit{"$", "write `d.column` for a table's column"},
    Habit{"?", "write `if condition then a else b`"},
    Habit{"|", "write `or`; a bar conditions only inside a question, as in `P(a > 0 | b > 0)`"},
    Habit{"T(", kNoTruncation},
    Habit{"T[", kNoTruncation},
    Habit{"I(", kNoTruncation},
    Habit{"~", "a new random variable is a statement of its own: `name ~ Distribution(...)`"},
};

/// The first words of statements in other languages.
constexpr std::array kStatementHabits = {
    Habit{"for", kVectorise},
    Habit{"while", kVectorise},
    Habit{"real", kNoTypes},
    Habit{"int", kNoTypes},
    Habit{"vector", kNoTypes},
    Habit{"array", kNoTypes},
    Habit{"parameters", kNoBlocks},
    Habit{"transformed", kNoBlocks},
    Habit{"generated", kNoBlocks},
    Habit{"with", kNoBlocks},
    Habit{"import", "nothing needs importing"},
    Habit{"def", "write `let f(x) = ...` for a function"},
    Habit{"summary", "write `report summary of theta`"},
    Habit{"print", "write `report ...` to print a value"},
    Habit{"target", "write `observe`, or a `Density(t -> ...)` for a density of your own"},
};

/// The tokens from a statement's start to the end of the source.
class Scene {
 public:
  Scene(const Source& source, std::uint32_t begin, std::uint32_t offset, const Vocabulary& vocabulary)
      : source_(source),
        vocabulary_(vocabulary),
        tokens_(tokenize(std::string_view(source.text()).substr(begin))) {
    std::erase_if(tokens_, [](const Token& token) { return token.kind == Token::Kind::Comment; });
    for (Token& token : tokens_) token.span = {token.span.begin + begin, token.span.end + begin};
    while (at_ < tokens_.size() && tokens_[at_].span.end <= offset) ++at_;
  }

  [[nodiscard]] bool ended() const { return at_ == tokens_.size(); }

  [[nodiscard]] Diagnostic describe(std::string_view wanted) const {
    if (auto error = odd_character()) return *error;
    if (auto error = symbol_habit()) return *error;
    if (auto error = unclosed_bracket()) return *error;
    const std::string message = fmt::format("expected {}, but found {}", wanted, found());
    return source_.diagnose(ended() || text(at_).find_first_of("\r\n") == 0 ? last_word() : tokens_[at_].span,
                            message, advice(wanted));
  }

 private:
  [[nodiscard]] std::string_view text(std::size_t i) const {
    return i < tokens_.size() ? source_.slice(tokens_[i].span) : "";
  }
  [[nodiscard]] bool is(std::size_t i, Token::Kind kind) const {
    return i < tokens_.size() && tokens_[i].kind == kind;
  }

  [[nodiscard]] Span last_word() const {
    std::size_t i = at_ - 1;
    while (i > 0 && is(i, Token::Kind::LineEnd)) --i;
    return tokens_[i].span;
  }

  [[nodiscard]] std::string found() const {
    if (ended()) return "the end of the script";
    return is(at_, Token::Kind::LineEnd) ? "the end of the line" : fmt::format("`{}`", text(at_));
  }

  [[nodiscard]] std::optional<Diagnostic> odd_character() const {
    if (!is(at_, Token::Kind::Symbol)) return std::nullopt;
    const std::string_view symbol = text(at_);
    const Span span = tokens_[at_].span;
    const char32_t c = decode(symbol).front();
    if (std::u32string_view(U"\"'“”„‘’").find(c) != std::u32string_view::npos) {
      return source_.diagnose(span, "this string is never closed",
                              "end it with the same quote, on the same line");
    }
    if (c >= ' ' && c < 0x7F) return std::nullopt;
    const auto code = fmt::format("U+{:04X}", static_cast<std::uint32_t>(c));
    if (is_invisible(c)) return source_.diagnose(span, "unexpected invisible character " + code, "delete it");
    std::string plain = c == U'∼' || c == U'〜' ? "~"
                        : c == U'—'             ? "-"
                        : c == U'、'            ? ","
                                                : plain_form(symbol);
    if (c == U'²' || c == U'³') plain = fmt::format("^{}", plain);
    return source_.diagnose(span, fmt::format("unexpected character `{}` ({})", symbol, code),
                            plain == symbol ? "" : fmt::format("write the plain `{}`", plain));
  }

  [[nodiscard]] std::optional<Diagnostic> symbol_habit() const {
    if (ended()) return std::nullopt;
    // The grammar may have taken the habit's first character as an operator, or stopped at the name before
    // it.
    const std::size_t first = is(at_ - 1, Token::Kind::Symbol) ? at_ - 1 : at_;
    const std::size_t last = at_ == 0 && tokens_.size() > 1 ? 1 : at_;
    for (std::size_t i = first; i <= last; ++i) {
      const std::uint32_t begin = tokens_[i].span.begin;
      for (const Habit& habit : kSymbolHabits) {
        const Span span{begin, begin + static_cast<std::uint32_t>(habit.text.size())};
        if (span.end <= tokens_[at_].span.begin || source_.slice(span) != habit.text) continue;
        if (habit.text == "~" && !open_brackets().empty() && starts_line(at_ - 1)) continue;
        return source_.diagnose(span, fmt::format("`{}` has no meaning here", habit.text),
                                std::string(habit.help));
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool starts_line(std::size_t i) const { return is(i - 1, Token::Kind::LineEnd); }

  /// Of the brackets that are open at the error, those that the rest of the source never closes.
  [[nodiscard]] std::vector<std::size_t> open_brackets() const {
    constexpr std::string_view kOpeners = "([{";
    constexpr std::string_view kClosers = ")]}";
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < tokens_.size() && (i < at_ || !open.empty()); ++i) {
      if (!is(i, Token::Kind::Symbol)) continue;
      if (kOpeners.find(text(i)[0]) != std::string_view::npos) open.push_back(i);
      const std::size_t closer = kClosers.find(text(i)[0]);
      if (closer == std::string_view::npos || open.empty()) continue;
      if (text(open.back())[0] != kOpeners[closer]) break;
      open.pop_back();
    }
    std::erase_if(open, [&](std::size_t i) { return i >= at_; });
    return open;
  }

  [[nodiscard]] std::optional<Diagnostic> unclosed_bracket() const {
    const auto open = open_brackets();
    if (open.empty()) return std::nullopt;
    const std::string_view bracket = text(open.back());
    const char closer = bracket == "(" ? ')' : bracket == "[" ? ']' : '}';
    return source_.diagnose(tokens_[open.back()].span, fmt::format("this `{}` is never closed", bracket),
                            fmt::format("add the matching `{}`", closer));
  }

  [[nodiscard]] std::string advice(std::string_view wanted) const {
    if (std::string help = foreign_statement_help(text(0)); !help.empty()) return help;
    if (at_ == 1 && (is(1, Token::Kind::Word) || is(1, Token::Kind::Number)) &&
        vocabulary_.is_report_kind(text(0)))
      return fmt::format("start with `report`, as in `report {}`, and put `of` before any targets", text(0));
    if (text(at_) == "(" && text(0) == "data") return "name the file alone: `data d = \"file.csv\"`";
    if (at_ == 1 && text(1) == ",")
      return "declare one name in each statement, or a vector: `theta[1..2] ~ ...`";
    if (text(at_) == "(" && text(at_ - 2) == ".")
      return fmt::format("a call needs no prefix, and no dot in its name: write `{}(...)`",
                         text(at_ - 1) == "na" ? "missing" : text(at_ - 1));
    if (text(at_) == "{" && at_ == 1)
      return fmt::format("{}; `model NAME {{ ... }}` is for rival models", kNoBlocks);
    if (text(at_) == ":") return "write `1..8` for a range";
    if (wanted == "`then`" || wanted == "`else`") return "write `if condition then a else b`";
    if (text(at_) == "," && wanted.ends_with("`]`"))
      return "a vector takes one index, as in `v[2]` or `v[[1, 3]]`";
    if (text(at_) == "." && text(0) == "let") return "a name cannot hold a dot: use `_`";
    if (text(at_) == "," && is(at_ - 1, Token::Kind::Number))
      return "write 0.5 with a point, or [1, 2] for a vector";
    if (at_ == 1 && is(0, Token::Kind::Word)) {
      const std::string keyword =
          nearest(text(0), {"observe", "report", "plot", "let", "input", "data", "assume", "model"});
      if (!keyword.empty() && keyword != text(0)) return fmt::format("did you mean `{}`?", keyword);
    }
    if (is(at_ - 1, Token::Kind::Number) && (text(at_) == "(" || is(at_, Token::Kind::Word))) {
      return text(0) == "report" && at_ == 3 ? "put `of` before a report's targets, or `*` to multiply"
                                             : "is a `*`, a comma or a `;` missing before it?";
    }
    if (wanted.starts_with("the end") || wanted.starts_with("`,`"))
      return "is an operator, a comma or a `;` missing before it?";
    return wanted == "a statement" ? "write one such as `theta ~ Beta(2, 2)`, `observe x = 7` or `report`"
                                   : "";
  }

  const Source& source_;
  const Vocabulary& vocabulary_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
};

}  // namespace

SyntaxError explain(const Source& source, std::uint32_t begin, std::uint32_t offset, std::string_view wanted,
                    const Vocabulary& vocabulary) {
  const Scene scene(source, begin, offset, vocabulary);
  return {scene.describe(wanted), scene.ended() && offset == source.text().size() && wanted != "a name"};
}

std::string foreign_statement_help(std::string_view first_word) {
  const auto* habit = std::ranges::find(kStatementHabits, first_word, &Habit::text);
  return habit == kStatementHabits.end() ? "" : std::string(habit->help);
}

std::optional<Diagnostic> unreadable(const Source& source) {
  if (source.text().size() > kMaxSourceBytes) {
    return Diagnostic{
        .message = fmt::format("the script is longer than the limit of {} MB", kMaxSourceBytes >> 20U),
        .help = "keep data in a table, and read it with `data d = \"file.csv\"`",
        .file = source.name()};
  }
  const auto valid = static_cast<std::uint32_t>(valid_length(source.text()));
  if (valid == source.text().size()) return std::nullopt;
  Diagnostic error = source.diagnose({valid, valid}, "the script is not UTF-8 text", "save it as UTF-8");
  error.source_line.resize(error.span_begin);
  return error;
}

std::string intended_name(std::string_view statement) {
  const std::vector<Token> tokens = tokenize(statement);
  const auto word = [&](std::size_t i) {
    if (i >= tokens.size() || tokens[i].kind != Token::Kind::Word) return std::string_view();
    return statement.substr(tokens[i].span.begin, tokens[i].span.end - tokens[i].span.begin);
  };
  const std::string_view first = word(0);
  if (first == "let" || first == "input" || first == "data" || first == "model") return composed(word(1));
  const bool keyword = first == "observe" || first == "report" || first == "plot" || first == "assume";
  return keyword ? "" : composed(first);
}

}  // namespace bayes::lang
