#include "bayes/reference.h"

#include <array>

#include "lang/suggest.h"
#include "runtime/eval/builtins/builtin.h"
#include "runtime/repeat/kinds.h"
#include "runtime/report/registry.h"

namespace bayes {
namespace {

struct StatementHelp {
  std::string_view name;
  std::string_view signature;
  std::string_view summary;
  std::string_view formula;
  std::string_view example;
};

// clang-format off
constexpr std::array kStatements = {
    StatementHelp{"~", "NAME[LABELS] ~ DISTRIBUTION",
        "Declares a random variable. With labels, or with vector arguments, it is a vector of independent elements.", "",
        "mu ~ Normal(0, 5); theta[1..3] ~ Normal(mu, 1); report summary of theta"},
    StatementHelp{"let", "let NAME = VALUE, or let NAME(a, b) = VALUE",
        "Names a number, a vector, a distribution, a random quantity or a function.", "",
        "p ~ Beta(9, 5); let odds(q) = q / (1 - q); report Median(odds(p))"},
    StatementHelp{"input", "input NAME [= DEFAULT]", "Names a value that --set, `at` or the host program may replace.", "",
        "input n = 10; report n^2"},
    StatementHelp{"data", "data NAME [= \"FILE\"] [where MASK]",
        "Reads a CSV or TSV table, found relative to the script, whose columns are d.dose or d[\"Dose (mg)\"]. "
        "--data or the host program may supply it.", "", ""},
    StatementHelp{"observe", "observe [more] EVENT [where MASK]",
        "Conditions on a value, on bounds or on any event. A vector observed for a scalar variable makes it that many "
        "replicates, and `more` adds further ones.", "",
        "rate ~ Gamma(2, 100); t ~ Exponential(rate); observe t = [30, 85]; observe more t > 200; report posterior"},
    StatementHelp{"assume", "assume CONDITION", "Restricts and renormalises the prior. It is no part of the evidence.", "",
        "a ~ Beta(1, 1); b ~ Beta(1, 1); assume a < b; report E(a)"},
    StatementHelp{"model", "model NAME { STATEMENTS }",
        "One of several rival models. A later `observe` applies to them all, and its variables are NAME.theta.", "",
        "model fair { x ~ Bin(10, 0.5) }; model free { p ~ Beta(1, 1); x ~ Bin(10, p) }; observe x = 9; report compare"},
    StatementHelp{"report", "report [KIND] [of TARGET, ...], or report EXPR, ...",
        "Prints one table. Without `of`, the targets are the unobserved variables.", "",
        "p ~ Beta(2, 2); x ~ Bin(10, p); observe x = 7; report credible 0.95"},
    StatementHelp{"plot", "plot TARGET, ... [vs TARGET] [to \"FILE.svg\"]",
        "Draws a posterior with its prior, an overlay, a forest plot of a vector or a joint density. "
        "It also takes `predictive of x`, and any repeated-data report.", "",
        "p ~ Beta(2, 2); x ~ Bin(10, p); observe x = 7; plot p"},
};
// clang-format on

template <typename Entry>
Topic topic(Topic::Kind kind, std::string_view name, std::string signature, const Entry& entry) {
  return {kind,
          std::string(name),
          {},
          std::move(signature),
          std::string(entry.summary),
          std::string(entry.formula),
          std::string(entry.example)};
}

}  // namespace

std::vector<Topic> reference() {
  using Kind = Topic::Kind;
  std::vector<Topic> topics;
  const auto add = [&](Kind kind, std::string_view name, const auto& entry) {
    topics.push_back(topic(kind, name, std::string(entry.signature), entry));
  };
  for (const StatementHelp& statement : kStatements) add(Kind::Statement, statement.name, statement);
  for (const CatalogueEntry* entry : catalogue()) {
    std::string signatures;
    for (const std::string& signature : entry->signatures())
      signatures.append(signatures.empty() ? "" : ", or ").append(signature);
    topics.push_back(topic(Kind::Distribution, entry->name, std::move(signatures), *entry));
    if (!entry->alias.empty()) topics.back().aliases.emplace_back(entry->alias);
  }
  for (const eval::Builtin* builtin : eval::builtins())
    add(builtin->question ? Kind::Question : Kind::Function, builtin->name(), *builtin);
  for (const ReportKind* kind : report_kinds()) {
    if (kind->name != "value") add(Kind::Report, kind->name, *kind);
  }
  for (const RepeatedKind& kind : repeated_kinds()) add(Kind::Report, kind.name, kind);
  return topics;
}

std::string nearest_name(const std::string& word, const std::vector<std::string>& candidates) {
  return lang::nearest(word, candidates);
}

}  // namespace bayes
