#include <doctest/doctest.h>

#include <limits>

#include "bayes/render.h"

namespace bayes {
namespace {

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

Report two_rows(const std::string& name = "東京") {
  return {"posterior",
          3,
          "exact",
          "Posterior",
          {"distribution", "mean"},
          {{name, {std::string("Beta(a=9, b=5)"), Number{0.25, 1e-17}}}, {"b", {Cell(), Number{-12.5, 0}}}}};
}

Result result_of(Report report) { return {{std::move(report)}, {}, {}}; }

TEST_CASE("a text table aligns decimal points and wide characters") {
  CHECK(to_text(two_rows()) ==
        "Posterior (exact)\n"
        "        distribution      mean\n"
        "  東京  Beta(a=9, b=5)    0.25\n"
        "  b     -               -12.5\n");
}

TEST_CASE("a long table keeps its ends and says what it left out") {
  Report report{"value", 1, "", "", {"value"}};
  for (int i = 1; i <= 100; ++i) report.rows.push_back({"x" + std::to_string(i), {Number{1.0 * i}}});
  const std::string text = to_text(report, {.most_rows = 6});
  CHECK(has(text, "x4 "));
  CHECK(!has(text, "x5 "));
  CHECK(has(text, "94 more rows"));
  CHECK(has(text, "x100 "));
}

TEST_CASE("carets stand under the span") {
  const Diagnostic diagnostic{
      Severity::Error, "unknown name", "did you mean θ?", "a.bayes", 12, 7, "\t成功率 ~ 東京(1)", 13, 19};
  CHECK(to_text(diagnostic) ==
        "a.bayes:12:7: error: unknown name\n"
        " 12 |  成功率 ~ 東京(1)\n"
        "    |           ^^^^\n"
        " help: did you mean θ?\n");
}

TEST_CASE("a long source line is cut down to the span") {
  const std::string line = std::string(5000, '(') + "x" + std::string(5000, ')');
  const std::string text = to_text(Diagnostic{Severity::Error, "m", "", "f", 1, 5001, line, 5000, 5001});
  CHECK(text.size() < 400);
  CHECK(has(text, "(x)"));
}

TEST_CASE("JSON round-trips numbers and names the ones that are not finite") {
  Report report{"value", 2, "exact", "", {"value"}};
  report.rows = {{"a\"\xFF", {Number{0.1 + 0.2, 1e-17}}},
                 {"b", {Number{std::numeric_limits<double>::infinity()}}}};
  const std::string json = to_json(result_of(report));
  CHECK(has(json, R"("name":"a\"�","value":0.30000000000000004,"error":{"value":1e-17})"));
  CHECK(has(json, R"("value":"inf","error":{"value":0})"));
  CHECK(to_json({}) == "{\"reports\": [],\n \"diagnostics\": []}\n");
}

TEST_CASE("CSV is one rectangle with the columns of every report") {
  Result result = result_of(two_rows("a"));
  result.outputs.emplace_back(Report{"value", 4, "exact", "", {"value"}, {{"P(a > b)", {Number{0.5, 0}}}}});
  CHECK(to_csv(result) ==
        "report,line,name,distribution,mean,value,mean_error,value_error\n"
        "posterior,3,a,\"Beta(a=9, b=5)\",0.25,,1e-17,\n"
        "posterior,3,b,,-12.5,,0,\n"
        "value,4,P(a > b),,,0.5,,0\n");
}

TEST_CASE("labels stay text in every format") {
  CHECK(has(to_csv(result_of(two_rows("=1+1"))), ",'=1+1,"));
  CHECK(has(to_csv(result_of(two_rows("-3"))), ",-3,"));
  CHECK(has(to_text(two_rows("\x1b[2J\u202E\n")), R"(\x1b[2J\u202e\n)"));
  CHECK(has(to_html(two_rows("<b>&")), "&lt;b&gt;&amp;"));
  const std::vector<Passage> passages = {{Passage::Kind::Prose, "Is `a < b`?\n\n<i>", 1, 3}};
  CHECK(has(to_html_page("<x>", passages, {}), "<p>Is <code>a &lt; b</code>?</p>\n<p>&lt;i&gt;</p>"));
}

}  // namespace
}  // namespace bayes
