#include "lang/grammar/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>

#include "lang/unicode.h"

namespace bayes::lang {
namespace {

using Kind = Term::Kind;

double read_number(const Source& source, Span span) {
  std::string digits;
  for (std::string_view rest = source.slice(span); !rest.empty();) {
    const int code = take_character(rest).code;
    digits += code < 0x80 ? static_cast<char>(code) : '-';
  }
  double value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
    throw Error(source.diagnose(span, "this number is too large or too small to represent",
                                "sizes run from about 1e-308 to 1e308; work with its logarithm instead"));
  }
  return value;
}

/// A backslash escapes only a quote or itself, so that Windows paths can be typed as they are.
std::string read_string(std::string_view quoted) {
  const auto quote_size = [](char byte) { return byte == '"' || byte == '\'' ? 1 : 3; };
  quoted.remove_prefix(quote_size(quoted.front()));
  quoted.remove_suffix(quote_size(quoted.back()));
  std::string text;
  for (std::size_t i = 0; i < quoted.size(); ++i) {
    if (quoted[i] == '\\' && quoted.find_first_of("\\\"'", i + 1) == i + 1) ++i;
    text += quoted[i];
  }
  return text;
}

std::optional<Term> take(std::vector<Term>& terms, std::size_t i) {
  return i < terms.size() ? std::optional(std::move(terms[i])) : std::nullopt;
}

/// Removes the clause that starts with the word, and returns its terms.
std::optional<std::vector<Term>> take_clause(std::vector<Term>& terms, std::string_view word) {
  const auto found =
      std::ranges::find_if(terms, [&](const Term& t) { return t.is(Kind::Part) && t.text == word; });
  if (found == terms.end()) return std::nullopt;
  std::vector<Term> children = std::move(found->children);
  terms.erase(found);
  return children;
}

std::optional<Term> take_mask(std::vector<Term>& terms) {
  auto clause = take_clause(terms, "where");
  return clause ? take(*clause, 0) : std::nullopt;
}

void name_after(Statement& statement, const Term& name) {
  statement.name = name.text;
  statement.name_span = name.span;
}

void read_declaration(Statement& statement, std::vector<Term>& terms, const Source& source) {
  Term& left = terms[0];
  const bool indexed =
      left.is(Kind::Access) && left.children.size() == 2 && left[0].is(Kind::Name) && left[1].is(Kind::Index);
  if (!indexed && !left.is(Kind::Name)) {
    throw Error(source.diagnose(
        left.span, "the left of `~` must be a new name, such as `y` or `theta[1..8]`",
        fmt::format("declare `y ~ ...`, then write `observe y = {}`", source.quote(left.span))));
  }
  name_after(statement, indexed ? left[0] : left);
  statement.form = Declare{indexed ? take(left.children[1].children, 0) : std::nullopt, std::move(terms[1])};
}

void read_show(Statement& statement, Term& part, const Source& source) {
  Show show;
  show.plot = part.text == "plot";
  for (Term& term : part.children) {
    if (!term.is(Kind::Part)) {
      show.arguments.push_back(std::move(term));
    } else if (!term.children.empty()) {
      if (show.clause(term.text) != nullptr) {
        throw Error(source.diagnose(term.span, fmt::format("`{}` appears twice in this statement", term.text),
                                    "write it once, with commas between its items"));
      }
      show.clauses.push_back({std::move(term.text), term.span, std::move(term.children)});
    } else if (statement.name.empty()) {
      name_after(statement, term);
    } else {
      show.variant = std::move(term.text);
    }
  }
  statement.form = std::move(show);
}

void read_named_form(Statement& statement, Term& part, const Source& source) {
  std::vector<Term>& terms = part.children;
  name_after(statement, terms[0]);
  if (part.text == "let") {
    statement.form = Let{std::move(terms[1])};
  } else if (part.text == "input") {
    statement.form = InputValue{take(terms, 1)};
  } else if (part.text == "data") {
    auto mask = take_mask(terms);
    statement.form = Data{take(terms, 1), std::move(mask)};
  } else {
    Rival rival;
    for (std::size_t i = 1; i < terms.size(); ++i)
      rival.body.push_back(to_statement(std::move(terms[i]), source));
    statement.form = std::move(rival);
  }
}

}  // namespace

bool Builder::is_declared(std::string_view name) const {
  return declared.contains(std::string(name)) || (vocabulary.is_declared && vocabulary.is_declared(name));
}

void Builder::gather(Kind kind, std::size_t first, Span span) {
  const bool is_named =
      kind == Kind::Call || kind == Kind::Named || kind == Kind::Member || kind == Kind::Part;
  // A term that has a name grows out of it.
  const auto from = stack.begin() + static_cast<std::ptrdiff_t>(first) + (is_named ? 1 : 0);
  std::vector<Term> children(std::make_move_iterator(from), std::make_move_iterator(stack.end()));
  stack.erase(from, stack.end());
  Term& term = is_named ? stack.back() : stack.emplace_back();
  term.kind = kind;
  term.span = span;
  term.children.swap(children);
  switch (kind) {
    case Kind::Number: term.number = read_number(source, span); break;
    case Kind::String: term.text = read_string(source.slice(span)); break;
    case Kind::Name: term.text = composed(source.slice(span)); break;
    default: break;
  }
}

void Builder::enter(const char* place) {
  if (++nesting <= kMaxNesting) return;
  throw Error(source.diagnose({offset(place), offset(place) + 1},
                              fmt::format("this is nested more than {} levels deep", kMaxNesting),
                              "name some of its parts with `let`"));
}

Statement to_statement(Term part, const Source& source) {
  Statement statement{part.span, {}, part.span, Broken{}};
  std::vector<Term>& terms = part.children;
  if (!part.is(Kind::Part)) {
    statement.form = Bare{std::move(part)};
  } else if (part.text.empty()) {
    read_declaration(statement, terms, source);
  } else if (part.text == "observe") {
    const bool more = take_clause(terms, "more").has_value();
    auto mask = take_mask(terms);
    statement.form = Observe{more, std::move(terms), std::move(mask)};
  } else if (part.text == "assume") {
    statement.form = Assume{std::move(terms)};
  } else if (part.text == "report" || part.text == "plot") {
    read_show(statement, part, source);
  } else {
    read_named_form(statement, part, source);
  }
  return statement;
}

}  // namespace bayes::lang
