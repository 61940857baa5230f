#include "lang/format.h"

#include <unordered_set>

#include "lang/tokens.h"

namespace bayes::lang {
namespace {

using Kind = Term::Kind;
using Offsets = std::unordered_set<std::uint32_t>;

bool among(std::string_view text, std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {
    if (text == choice) return true;
  }
  return false;
}

class Formatter {
 public:
  explicit Formatter(const Program& program) : source_(program.source), tokens_(tokenize(source_.text())) {
    for (const Statement& statement : program.statements) {
      mark_statement(statement);
      for (const Term* term : statement.terms()) mark_term(*term);
    }
  }

  std::string write() {
    int line_ends = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (tokens_[i].kind == Token::Kind::LineEnd) {
        ++line_ends;
        continue;
      }
      if (!out_.empty())
        out_ += line_ends > 0 ? std::string(std::min(line_ends, 2), '\n') + indent(i) : space(i);
      line_ends = 0;
      const std::string_view token = text(i);
      out_ += token.substr(0, token.find_last_not_of(" \t") + 1);
      depth_ += static_cast<int>(token == "{") - static_cast<int>(token == "}");
      brackets_ += static_cast<int>(among(token, {"(", "["})) - static_cast<int>(among(token, {")", "]"}));
    }
    return out_.empty() ? out_ : out_ + '\n';
  }

 private:
  [[nodiscard]] std::string_view text(std::size_t i) const { return source_.slice(tokens_[i].span); }

  void mark_statement(const Statement& statement) {
    starts_.insert(statement.span.begin);
    const auto* let = statement.as<Let>();
    if (statement.as<Declare>() != nullptr && statement.as<Declare>()->labels)
      tight_after_.insert(statement.name_span.end);
    if (let != nullptr && let->value.is(Kind::Lambda) &&
        source_.slice({statement.name_span.end, let->value.span.begin}).find('=') == std::string_view::npos) {
      tight_before_.insert(let->value.span.begin);
    }
    if (const auto* rival = statement.as<Rival>()) {
      for (const Statement& inner : rival->body) mark_statement(inner);
    }
  }

  /// Notes the places where the same symbol is spaced differently: a call's `(`, a sign, a named argument.
  void mark_term(const Term& term) {
    if (term.is(Kind::Index)) tight_before_.insert(term.span.begin);
    if (term.is(Kind::Call) || term.is(Kind::Named) || term.is(Kind::Negate) || term.is(Kind::Group)) {
      tight_next_.insert(term.span.begin);
    }
    if (term.is(Kind::Named)) tight_before_.insert(term[0].span.begin);
    for (const Term& child : term.children) {
      if (term.is(Kind::Actions)) starts_.insert(child.span.begin);
      mark_term(child);
    }
  }

  [[nodiscard]] std::string indent(std::size_t i) const {
    const bool closes = among(text(i), {")", "]"}) && brackets_ == 1;
    const bool comment = tokens_[i].kind == Token::Kind::Comment && brackets_ == 0;
    const bool continues =
        !starts_.contains(tokens_[i].span.begin) && !closes && !comment && !among(text(i), {"{", "}"});
    return std::string(2 * static_cast<std::size_t>(depth_ + (continues ? 1 : 0) - (text(i) == "}" ? 1 : 0)),
                       ' ');
  }

  [[nodiscard]] std::string space(std::size_t i) const {
    if (tokens_[i].kind == Token::Kind::Comment) return "  ";
    const Span before = tokens_[i - 1].span;
    // `1. .. 3` and `1 .. .5` would read differently if they were closed up.
    if (text(i - 1).ends_with('.') && text(i).starts_with('.')) return " ";
    const bool tight = among(text(i - 1), {"(", "[", ".", "..", "^"}) ||
                       among(text(i), {")", "]", ",", ";", ":", ".", "..", "^"}) ||
                       tight_before_.contains(tokens_[i].span.begin) || tight_after_.contains(before.end) ||
                       tight_next_.contains(before.begin);
    return tight ? "" : " ";
  }

  const Source& source_;
  std::vector<Token> tokens_;
  /// Where statements and actions start.
  Offsets starts_;
  /// No space comes before a token that starts here, after one that ends here, or after one that starts here.
  Offsets tight_before_;
  Offsets tight_after_;
  Offsets tight_next_;
  std::string out_;
  int depth_ = 0;
  int brackets_ = 0;
};

}  // namespace

std::string format(const Program& program) { return Formatter(program).write(); }

}  // namespace bayes::lang
