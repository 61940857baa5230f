#include "lang/parse.h"

#include <doctest/doctest.h>

#include <random>
#include <tao/pegtl/contrib/analyze.hpp>

#include "lang/format.h"
#include "lang/grammar/statements.h"
#include "lang/suggest.h"

namespace bayes::lang {
namespace {

Program read(const std::string& text) {
  const auto is_kind = [](std::string_view word) {
    return word == "risk" || word == "average" || word == "decision";
  };
  return parse({text, "test"}, {is_kind});
}

/// The tree with every bracket written out.
std::string shape(const Term& term) {
  if (term.is(Term::Kind::Name)) return term.text;
  std::string text =
      "(" + std::to_string(static_cast<int>(term.kind)) + term.text + std::to_string(term.number);
  for (const Term& child : term.children)
    text += " " + std::to_string(static_cast<int>(child.op)) + shape(child);
  return term.is(Term::Kind::Group) ? shape(term[0]) : text + ")";
}

std::string shape(const Program& program) {
  REQUIRE(program.errors.empty());
  std::string text;
  for (const Statement& statement : program.statements) {
    text += statement.name + std::to_string(statement.form.index());
    for (const Term* term : statement.terms()) text += shape(*term);
  }
  return text;
}

std::string random_expression(std::mt19937& random, int depth) {
  const std::vector<std::string> leaves = {"a", "θ", "1", "2.", ".5", "1e-3", "\"s\"", "d.x"};
  const std::vector<std::string> forms = {
      "(@)",        "(-@)",     "@ + @",   "@-@",    "@*\n@",
      "@ ^ @",      "(@ .. @)", "(@<@)",   "[@,@]",  "f(@,k=@)",
      "P(@ = @|@)", "v [ @ ]",  "(not @)", "(t->@)", "(if @ then @\nelse @)",
      "(@ and @)"};
  if (depth == 0) return leaves[random() % leaves.size()];
  std::string text;
  for (const char c : forms[random() % forms.size()])
    text += c == '@' ? random_expression(random, depth - 1) : std::string(1, c);
  return text;
}

TEST_CASE("the grammar has no rule that can loop without reading") {
  CHECK(tao::pegtl::analyze<grammar::statement>() == 0);
}

TEST_CASE("operators bind as the manual says") {
  const std::vector<std::pair<std::string, std::string>> pairs = {
      {"-a^b^c", "-(a^(b^c))"},
      {"a..b + c", "a..(b + c)"},
      {"not a < b and c or d", "((not (a < b)) and c) or d"},
      {"a * -b[c]", "a * (-(b[c]))"},
      {"if a then b else c + d", "if a then b else (c + d)"},
      {"t -> a or b", "t -> (a or b)"}};
  for (const auto& [plain, bracketed] : pairs) CHECK(shape(read(plain)) == shape(read(bracketed)));
  CHECK(shape(read("a * b + c")) != shape(read("a * (b + c)")));
}

TEST_CASE("a statement carries on only where it must") {
  for (const char* text : {"let a = 1 +\n2", "let a = [1\n,2]", "report a,\nb", "observe x = 1\n where a",
                           "let a = if b\nthen 1\nelse 2", "report risk\n# why\n given x\n at a = 1",
                           "report decision {\na: 1\nb: 2\n}"}) {
    CAPTURE(text);
    CHECK(read(text).statements.size() == 1);
    CHECK(read(text).errors.empty());
  }
  CHECK(read("let a = 1\n-2").statements.size() == 2);
  CHECK(read("report a\nat ~ D()").statements.size() == 2);
}

TEST_CASE("a declared name is a variable before an operator, and a kind before a clause") {
  const Program program =
      read("report average -a; let average = 1; report average - a; report average a given b");
  CHECK(program.statements[0].name == "average");
  CHECK(program.statements[2].name.empty());
  CHECK(program.statements[3].name == "average");
}

TEST_CASE("typographic characters and line ends read as their plain forms") {
  CHECK(shape(read("\xEF\xBB\xBFlet\u00A0a =\u3000“x” ≠ ‘y’\r\nlet e\u0301 = 2 × 1e−3\rlet c = −1")) ==
        shape(read("let a = \"x\" != \"y\"\nlet \u00E9 = 2 * 1e-3\nlet c = -1")));
}

TEST_CASE("columns count characters, and each faulty statement has one error") {
  const Program program = read("let 成功率 = $\nlet b = (1\nlet c = 2\nlet d = 1 2");
  REQUIRE(program.errors.size() == 3);
  CHECK(program.errors[0].column == 11);
  CHECK(program.errors[1].line == 2);
  CHECK(program.errors[2].line == 4);
}

TEST_CASE("input past a limit is refused") {
  for (const char* opening : {"(", "[", "-", "not ", "f(", "t->", "if ", "2^", "model m {"}) {
    std::string text;
    for (int i = 0; i < 100'000; ++i) text += opening;
    CHECK(read(text).errors.at(0).message.find("nested") != std::string::npos);
  }
  CHECK(read(std::string(kMaxSourceBytes + 1, ' ')).errors.at(0).message.find("limit") != std::string::npos);
  CHECK(read("let a = \"\xFF\"").errors.at(0).message.find("UTF-8") != std::string::npos);
}

TEST_CASE("formatting keeps the meaning and the comments, and is stable") {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const std::string text = "let  z=" + random_expression(random, 1 + i % 3) + "# why\n";
    CAPTURE(text);
    const std::string formatted = format(read(text));
    CHECK(shape(read(formatted)) == shape(read(text)));
    CHECK(format(read(formatted)) == formatted);
    CHECK(formatted.ends_with("  # why\n"));
  }
  CHECK(format(read("u [1 .. 3]~N( -x,var = 2 )\n\n\n\nmodel m{\nlet f (a)=a- -1\n}")) ==
        "u[1..3] ~ N(-x, var=2)\n\nmodel m {\n  let f(a) = a - -1\n}\n");
}

TEST_CASE("a suggestion is close, or there is none") {
  CHECK(nearest("thtea", {"beta", "theta"}) == "theta");
  CHECK(nearest("SIGMA", {"sigma"}) == "sigma");
  CHECK(nearest("y", {"x"}).empty());
}

}  // namespace
}  // namespace bayes::lang
