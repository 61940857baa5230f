#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "runtime/data/table.h"

namespace bayes {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

DataTable parse(const std::string& bytes) { return parse_table(bytes, "t.csv"); }

const DataColumn& column(const DataTable& table, const std::string& name) {
  const DataColumn* found = table.find(name);
  REQUIRE(found != nullptr);
  return *found;
}

Numbers xs(const std::string& bytes) { return *column(parse(bytes), "x").numbers(); }
Texts groups(const std::string& bytes) { return *column(parse(bytes), "g").labels().distinct; }

void check_refusal(const std::string& bytes, const Texts& words) {
  std::string said;
  try {
    xs(bytes);
  } catch (const Refusal& refusal) {
    said = refusal.what();
  }
  for (const std::string& word : words)
    CHECK_MESSAGE(said.find(word) != std::string::npos, bytes, " -> ", said);
}

TEST_CASE("a table reads the same however it was saved") {
  for (const std::string& bytes : {
           "g,x\na,1.5\nb,-2\n"s,
           "\xEF\xBB\xBF\"g\",x\r\na,1.5\r\nb,-2"s,
           "g,x\ra,1.5\rb,-2\r"s,
           "g;x\na;1,5\nb;-2\n"s,
           "g\tx\na\t1,5\nb\t-2\n"s,
           "g|x\na|1.5\nb|-2\n"s,
           "sep=;\ng;x\na;1.5\nb;-2\n"s,
           " g , x \n a ,\" 1.5 \"\n   \nb\u00A0,-2\n,\n"s,
           "g,x,\na,1.5,\nb,-2,\n"s,
           "g,x\na,1.5,\nb,-2,\n"s,
           ",g,x\n0,a,1.5\n1,b,-2\n"s,
           "Trial,\n,\ng,x\na,1.5\nb,-2\n"s,
           "Exported by,Ann\nVersion,2\n\ng,x\na,1.5\nb,-2\n"s,
           "g,x\na,+15e-1\nb,−２\n"s,
           "g,x\na,\"1,5\"\nb,-2\n"s,
           "g,x\na,1.5\nb,-2\nTotal,-0.5\n"s,
           "g,x,\na,1.5,checked\nb,-2,checked\n"s,
           "\xFF\xFEg\0,\0x\0\n\0a\0,\0001\0.\0005\0\n\0b\0,\0-\0002\0\n\0"s,
       }) {
    CAPTURE(bytes);
    CHECK(xs(bytes) == Numbers{1.5, -2});
    CHECK(groups(bytes) == Texts{"a", "b"});
  }
}

TEST_CASE("Windows encodings and decomposed accents") {
  CHECK(groups("g,x\nZ\xFCrich,1\nM\xFCnchen,2\nK\xF6ln,3\n") == Texts{"Zürich", "München", "Köln"});
  CHECK(groups("g,x\n\x93\x8C\x8B\x9E\x82\xCC\x95\x61\x89\x40,"
               "1\n\x91\xE5\x8D\xE3\x82\xCC\x95\x61\x89\x40\x87\x40,2\n") ==
        Texts{"東京の病院", "大阪の病院①"});
  CHECK(groups("g,x\nJos\xE9,1\n") == Texts{"José"});
  CHECK(groups("g,x\nJose\u0301,1\nJosé,2\n") == Texts{"José"});
}

TEST_CASE("a mark separates thousands only when the column shows it") {
  CHECK(xs("x,g\n\"1,234\",a\n\"2,345.5\",b\n") == Numbers{1234, 2345.5});
  CHECK(xs("x;g\n1.001;a\n1.234.567;b\n") == Numbers{1001, 1234567});
  CHECK(xs("x;y\n1,234;0,5\n2;1\n") == Numbers{1.234, 2});
  CHECK(xs("x;g\n1\u202F234,5;a\n") == Numbers{1234.5});
  CHECK(xs("x,g\n1.234,a\n") == Numbers{1.234});
  CHECK(xs("x\n1,5\n2\n2,25\n") == Numbers{1.5, 2, 2.25});
  check_refusal("x,g\n12,a\n\"1,234\",b\n", {"t.csv", "row 3", "`x`", "1,234", "thousands"});
  check_refusal("x;y\n1.234;0,5\n", {"row 2", "thousands"});
  check_refusal("x;g\n1.5;a\n2,5;b\n", {"row 3", "row 2"});
}

TEST_CASE("faults name their place") {
  check_refusal("g,x\r\n\r\na,1\r\n\"b\nc\",2\r\nd,n/a\r\n", {"row 5", "`x`", "n/a"});
  check_refusal("g,x\na,1\nb\nc,3\n", {"row 3", "1 cell"});
  check_refusal("g,x\na,1\nb,2,5\nc,3\n", {"row 3", "3 cells"});
  check_refusal("g,x\na,1\n\"b,2\nc,3\n", {"row 3", "quotation"});
  check_refusal("x,x\n1,2\n", {"two columns"});
  check_refusal("1,2\n3,4\n", {"no header"});
  check_refusal("g,x\n", {"no rows"});
  check_refusal("\n", {"empty"});
  check_refusal("PK\x03\x04", {"workbook"});
}

TEST_CASE("kinds of column") {
  const DataTable table = parse(
      "day,ok,id,x\n2024-01-02,TRUE,9007199254740993,NA\n01.02.2024,false,9007199254740992,\nNA,,1,3\n");
  CHECK(*column(table, "day").labels().codes == std::vector{0, 1, LabelCells::kMissing});
  CHECK(column(table, "ok").kind() == DataColumn::Kind::Booleans);
  CHECK(*column(table, "ok").labels().distinct == Texts{"true", "false"});
  CHECK(column(table, "id").labels().distinct->size() == 3);
  CHECK(std::isnan(column(table, "x").numbers()->at(1)));
  CHECK(groups("g,x\n1,1\n2,1\n2b,1\n") == Texts{"1", "2", "2b"});
}

TEST_CASE("no row goes without a note") {
  CHECK(parse("Trial,\ng,x\na,1\n").notes().size() == 1);
  CHECK(parse("g,x\na,1\nb,2\nTotal,3\n").notes().size() == 1);
  CHECK(parse("x\n1\n\n2\n").notes().size() == 1);
  CHECK(xs("g,x\nPartial,1\nTotal,1\nTotal,2\n") == Numbers{1, 1, 2});
  CHECK(parse("g,x\nyes,1\nyes,2\nYes,2\nyes,1\n").notes().size() == 1);
}

TEST_CASE("selected rows keep their place in the file") {
  const DataTable table = parse("g,x\na,1\n\nb,2\nNA,3\nb,4\n");
  const std::vector<RowGroup> by_g = group_rows(column(table, "g"));
  REQUIRE(by_g.size() == 3);
  CHECK(by_g[2].label == "NA");
  const DataTable part = table.select(by_g[1].rows);
  CHECK(*column(part, "x").numbers() == Numbers{2, 4});
  CHECK(*column(part, "g").labels().distinct == Texts{"b"});
  CHECK(part.place(1) == "row 6 of t.csv");
}

TEST_CASE("any double survives a round trip with either decimal mark") {
  std::mt19937_64 random(1);
  Numbers values;
  std::string bytes = "x;y\n";
  for (int i = 0; i < 2000; ++i) {
    values.push_back(std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 400) - 200));
    bytes += fmt::format("{};0\n", values.back());
  }
  CHECK(xs(bytes) == values);
  std::replace(bytes.begin(), bytes.end(), '.', ',');
  CHECK(xs(bytes) == values);
}

}  // namespace
}  // namespace bayes
