#include <doctest/doctest.h>

#include <atomic>
#include <cmath>
#include <numeric>
#include <thread>

#include "bayes/bayes.h"

namespace bayes {
namespace {

constexpr const char* kCoin = "input heads = 7; theta ~ Beta(2, 2); x ~ Bin(10, theta); observe x = heads";

double value(const Result& result) { return std::get<Number>(result.report(0).cell(0, "value")).value; }

doctest::Approx near(double x) { return doctest::Approx(x).epsilon(1e-11); }

bool fails_with(const Result& result, std::string_view words) {
  return !result.ok() && (result.diagnostics.back().message + result.diagnostics.back().help).find(words) !=
                             std::string::npos;
}

Inputs trial() {
  return {{"d", std::make_shared<const Frame>(Frame{{{"arm", std::vector<std::string>{"b", "a", "b", "c"}},
                                                     {"wins", std::vector<double>{1, 2, 3, 11}}}})}};
}

TEST_CASE("a script runs from many threads with different inputs") {
  const Script script(std::string(kCoin) + "; report E(theta)");
  std::vector<double> means(11);
  {
    std::vector<std::jthread> threads;
    for (int k = 0; k <= 10; ++k)
      threads.emplace_back([&, k] { means[k] = value(script.run({{"heads", 1.0 * k}})); });
  }
  for (int k = 0; k <= 10; ++k) CHECK(means[k] == near((2.0 + k) / 14));
  CHECK(value(script.run({{"heads", Formula{"2 + 3"}}})) == near(0.5));
  CHECK(fails_with(script.run({{"haeds", 1.0}}), "`heads`"));
}

TEST_CASE("a failed statement leaves a session as it was") {
  Session session;
  REQUIRE(session.run("theta ~ Beta(2, 2); x ~ Bin(10, theta)").ok());
  CHECK(!session.run("observe x = [3, 11]").ok());
  CHECK(!session.run("model m { y ~ Bin(3, theta); z ~ Oops(1) }").ok());
  CHECK(session.names() == std::vector<std::string>{"theta", "x"});
  CHECK(value(session.run("observe x = 7; report E(theta)")) == near(9.0 / 14));
}

TEST_CASE("a copy of a session is independent") {
  Session session;
  session.run(kCoin);
  Session copy = session;
  CHECK(value(session.run("observe more x = 10; report E(theta)")) == near(19.0 / 24));
  CHECK(value(copy.run("report E(theta)")) == near(9.0 / 14));
}

TEST_CASE("declaring a name again recomputes what depends on it") {
  Session session({}, Session::Mode::Interactive);
  session.run(std::string(kCoin) + "; let mean = E(theta)");
  CHECK(value(session.run("theta ~ Beta(1, 1); mean")) == near(8.0 / 12));
  CHECK(value(session.run("let a = 5; theta ~ Beta(a, a); mean")) == near(12.0 / 20));
  CHECK(value(session.run("let a = 3; mean")) == near(10.0 / 16));
  CHECK(fails_with(session.run("x ~ Bin(5, theta)"), "nothing has changed"));
  CHECK(fails_with(session.run("let a = mean"), "depends on it"));
  CHECK(value(Script(session.source(false) + "report mean").run()) == near(10.0 / 16));
  CHECK(fails_with(Session().run("let a = 1; let a = 2"), "already declared"));
}

TEST_CASE("a session's source holds the inputs that were supplied") {
  Session session;
  session.run(kCoin, {{"heads", 2.0}});
  CHECK(value(Script(session.source() + "report E(theta)").run()) == near(4.0 / 14));
}

TEST_CASE("a quantity answers for its marginal") {
  Session session;
  session.run("p ~ Beta(2, 1)");
  const Quantity p = session.quantity("p");
  CHECK(p.pdf(0.3).value == near(0.6));
  CHECK(p.cdf(0.3).value == near(0.09));
  CHECK(p.quantile(0.25).value == near(0.5));
  CHECK(p.sd().value == near(std::sqrt(1.0 / 18)));
  CHECK_THROWS_AS(static_cast<void>(p.quantile(95)), Error);
  CHECK_THROWS_AS(static_cast<void>(session.quantity("q")), Error);
}

TEST_CASE("groups come in the table's order, and one failure stops no other") {
  const Script script("data d; p ~ Beta(1, 1); x ~ Bin(10, p); observe x = d.wins; report E(p)");
  Options options;
  options.threads = 2;
  std::vector<Result> results;
  script.run_by("arm", trial(), options, [&](Result result) { results.push_back(std::move(result)); });
  REQUIRE(results.size() == 3);
  CHECK(results[0].group == "b");
  CHECK(value(results[0]) == near(5.0 / 22));
  CHECK(value(results[1]) == near(3.0 / 12));
  CHECK(fails_with(results[2], "11"));
  script.run_by("arms", trial(), options, [&](const Result& result) { CHECK(fails_with(result, "`arm`")); });
}

TEST_CASE("many groups arrive in order on the host's thread, until it throws") {
  constexpr int kGroups = 1500;
  std::vector<double> counts(kGroups);
  std::iota(counts.begin(), counts.end(), 0.0);
  const Script script("data d; r ~ Gamma(1, 1); x ~ Poisson(r); observe x = d.k; report E(r)");
  const Inputs inputs = {{"d", std::make_shared<const Frame>(Frame{{{"k", counts}}})}};
  Options options;
  options.threads = 2;
  int seen = 0;
  const auto each = [&, host = std::this_thread::get_id()](const Result& result) {
    if (seen == kGroups - 600) throw std::length_error("enough");
    CHECK(std::this_thread::get_id() == host);
    CHECK(value(result) == near(++seen / 2.0));
  };
  CHECK_THROWS_AS(script.run_by("k", inputs, options, each), std::length_error);
  CHECK(seen == kGroups - 600);
}

TEST_CASE("the host decides on files, functions and time") {
  CHECK(fails_with(Script("data d = \"trial.csv\"").run(), "read files"));
  CHECK(fails_with(Script("p ~ Beta(2, 2); plot p to \"p.svg\"").run(), "write files"));
  Options options;
  options.functions = {
      {"cube", 1, [](std::span<const double> x) { return x[0] * x[0] * x[0]; }},
      {"broken", 1, [](std::span<const double>) -> double { throw std::runtime_error("no"); }}};
  CHECK(value(Script("p ~ Uniform(0, 2); report E(cube(p))").run({}, options)) ==
        doctest::Approx(2).epsilon(1e-6));
  CHECK(fails_with(Script("report broken(1)").run({}, options), "`broken` failed"));
  options.memory_bytes = 1000;
  CHECK(Script("report sum(1..1000)").run({}, options).diagnostics.at(0).interrupted);
  std::atomic<int> polls = 0;
  options.cancelled = [&] { return ++polls > 2; };
  CHECK(Script(kCoin).run({}, options).diagnostics.at(0).interrupted);
}

TEST_CASE("checking finds every independent error, and no echo of one") {
  const auto errors = Script(
                          "a ~ Betta(1, 1)\nb ~ Bin(10, a)\nlet c = (1\nreport c\nn ~ Poisson(4)\n"
                          "let v = 1..Median(n)\nreport sum(v)\nreport E(n), E(m)\nobserve n = -1")
                          .check();
  std::vector<int> lines;
  for (const Diagnostic& error : errors) lines.push_back(error.line);
  CHECK(lines == std::vector{1, 3, 8, 9});
}

TEST_CASE("a long run of reports gives the same on any number of threads, up to its first failure") {
  constexpr int kReports = 1500;
  for (const int failing : {100, 1400, kReports}) {
    std::string source;
    for (int i = 0; i < kReports; ++i) {
      const std::string name = "p" + std::to_string(i);
      source += name + " ~ Beta(" + std::to_string(i + 1) + ", 1)\n";
      source += "report E(" + (i == failing ? "absent" : name) + ")\n";
    }
    for (const int threads : {1, 2, 4}) {
      std::vector<double> heard;
      Options options{.threads = threads};
      options.on_output = [&, caller = std::this_thread::get_id()](const Output& output) {
        REQUIRE(std::this_thread::get_id() == caller);
        heard.push_back(std::get<Number>(std::get<Report>(output).cell(0, "value")).value);
      };
      const Result result = Script(source).run({}, options);
      CHECK(result.diagnostics.size() == (failing < kReports ? 1 : 0));
      CHECK(std::ssize(result.outputs) == failing);
      REQUIRE(std::ssize(heard) == failing);
      for (int i = 0; i < failing; ++i) CHECK(heard[i] == near((i + 1.0) / (i + 2)));
    }
  }
}

TEST_CASE("a REPL knows when to read another line") {
  for (const char* open : {"let a = 1 +", "x ~ Beta(2,", "model m {", "report a,", "let a = if b then 1"})
    CHECK(is_incomplete(open));
  for (const char* closed : {"", "let a = 1", "let a = )", "let", "report \"a"})
    CHECK(!is_incomplete(closed));
}

TEST_CASE("comments become prose between the statements") {
  const auto passages =
      Script("#!/usr/bin/env bayes\n# One.\n# Two.\nlet a = 1\n\nreport a\n#= a value 1 0\n# End.")
          .passages();
  REQUIRE(passages.size() == 3);
  CHECK(passages[0].text == "One.\nTwo.");
  CHECK(passages[1].text == "let a = 1\n\nreport a");
  CHECK(passages[2].kind == Passage::Kind::Prose);
}

}  // namespace
}  // namespace bayes
