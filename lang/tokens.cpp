#include "lang/tokens.h"

#include "lang/grammar/lexical.h"

namespace bayes::lang {
namespace {

using namespace grammar;

struct long_symbol
    : sor<arrow, dots, BAYES_TEXT("<="), BAYES_TEXT(">="), BAYES_TEXT("=="), BAYES_TEXT("!=")> {};
struct symbol : sor<long_symbol, utf8::any, any> {};

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  Input in(text.data(), text.size(), "");
  const auto offset = [&] { return static_cast<std::uint32_t>(in.current() - text.data()); };
  const auto read = [&] {
    if (parse<line_end>(in)) return Token::Kind::LineEnd;
    if (parse<comment>(in)) return Token::Kind::Comment;
    if (parse<word>(in)) return Token::Kind::Word;
    if (parse<at<number>>(in) && parse<number>(in)) return Token::Kind::Number;
    if (parse<at<quoted>>(in) && parse<quoted>(in)) return Token::Kind::String;
    parse<symbol>(in);
    return Token::Kind::Symbol;
  };
  std::vector<Token> tokens;
  while (parse<blanks>(in) && !in.empty()) {
    const std::uint32_t begin = offset();
    const Token::Kind kind = read();
    tokens.push_back({kind, {begin, offset()}});
  }
  return tokens;
}

}  // namespace bayes::lang
