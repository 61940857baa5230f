#include "runtime/eval/unknown_names.h"

#include <fmt/core.h>

#include <array>

#include "lang/suggest.h"
#include "runtime/eval/builtins/builtin.h"

namespace bayes::eval {
namespace {

struct Spelling {
  std::string_view theirs;
  std::string_view ours;
};

constexpr std::string_view kNoMultinormal =
    "correlated normals one at a time, as in `y ~ Normal(rho * x, sqrt(1 - rho^2))`: there is no "
    "multivariate one";

// clang-format off
/// Calls from R, JAGS, Stan, PyMC and NumPy, in lower case and without underscores.
constexpr std::array kCalls = {
    Spelling{"c", "[1, 2, 3]"}, Spelling{"ifelse", "if c then a else b"}, Spelling{"where", "if c then a else b"},
    Spelling{"switch", "if c then a else b"}, Spelling{"step", "x >= 0"}, Spelling{"pow", "x^y"},
    Spelling{"square", "x^2"}, Spelling{"ln", "log(x)"}, Spelling{"len", "length(v)"}, Spelling{"nrow", "length(d)"},
    Spelling{"std", "sd(v)"}, Spelling{"range", "1..n"}, Spelling{"isna", "missing(x)"}, Spelling{"pmax", "max(a, b)"},
    Spelling{"pmin", "min(a, b)"}, Spelling{"invlogit", "logistic(x)"}, Spelling{"ilogit", "logistic(x)"},
    Spelling{"plogis", "logistic(x)"}, Spelling{"expit", "logistic(x)"}, Spelling{"sigmoid", "logistic(x)"},
    Spelling{"qlogis", "logit(p)"}, Spelling{"qnorm", "probit(p)"}, Spelling{"pnorm", "cdf(Normal(0, 1), x)"},
    Spelling{"phi", "cdf(Normal(0, 1), x)"}, Spelling{"inprod", "dot(b, d)"}, Spelling{"pr", "P(event)"},
    Spelling{"prob", "P(event)"}, Spelling{"print", "report x"}, Spelling{"gaussian", "Normal(mean, sd)"},
    Spelling{"dnorm", "Normal(mean, sd), or Normal(mean, precision=tau) for the dnorm of JAGS"},
    Spelling{"bernoullilogit", "Bernoulli(logistic(x))"}, Spelling{"binomiallogit", "Binomial(n, logistic(x))"},
    Spelling{"poissonlog", "Poisson(exp(x))"}, Spelling{"negbinomial2", "NegBinomial(size=phi, mean=mu)"},
    Spelling{"truncatednormal", "Truncated(Normal(mean, sd), lower=0)"}, Spelling{"stdnormal", "Normal(0, 1)"},
    Spelling{"multinormal", kNoMultinormal}, Spelling{"mvnormal", kNoMultinormal}, Spelling{"dmnorm", kNoMultinormal},
    Spelling{"summary", "report summary of theta"}, Spelling{"readcsv", "data d = \"file.csv\""},
    Spelling{"flat", "a proper prior, such as Normal(0, 100)"}, Spelling{"deterministic", "let name = value"}};

/// The stems of distributions' names elsewhere, after R's d, p, q or r.
constexpr std::array kStems = {
    Spelling{"norm", "Normal"}, Spelling{"binom", "Binomial"}, Spelling{"bern", "Bernoulli"},
    Spelling{"unif", "Uniform"}, Spelling{"exp", "Exponential"}, Spelling{"expon", "Exponential"},
    Spelling{"t", "StudentT"}, Spelling{"student", "StudentT"}, Spelling{"lnorm", "LogNormal"},
    Spelling{"cat", "Categorical"}, Spelling{"dirch", "Dirichlet"}, Spelling{"multi", "Multinomial"},
    Spelling{"multinom", "Multinomial"}, Spelling{"negbin", "NegBinomial"}, Spelling{"nbinom", "NegBinomial"},
    Spelling{"negativebinomial", "NegBinomial"}, Spelling{"geom", "Geometric"}, Spelling{"hyper", "Hypergeometric"},
    Spelling{"chisq", "ChiSquared"}, Spelling{"chisqr", "ChiSquared"}, Spelling{"weib", "Weibull"},
    Spelling{"logis", "Logistic"}, Spelling{"dexp", "Laplace"}, Spelling{"doubleexponential", "Laplace"},
    Spelling{"inversegamma", "InvGamma"}, Spelling{"u", "Uniform"}};

constexpr std::array kConstants = {
    Spelling{"TRUE", "true"}, Spelling{"True", "true"}, Spelling{"FALSE", "false"}, Spelling{"False", "false"},
    Spelling{"Inf", "inf"}, Spelling{"Infinity", "inf"}, Spelling{"NaN", "NA"}, Spelling{"nan", "NA"},
    Spelling{"None", "NA"}, Spelling{"NULL", "NA"}, Spelling{"e", "exp(1)"}};
// clang-format on

std::string_view translate(std::span<const Spelling> table, std::string_view word) {
  const auto found = std::ranges::find(table, word, &Spelling::theirs);
  return found == table.end() ? std::string_view() : found->ours;
}

std::string plain(std::string_view name) {
  std::string word;
  for (const char c : name) {
    if (c != '_') word += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return word;
}

const CatalogueEntry* family_spelt(std::string_view word) {
  for (const CatalogueEntry* entry : catalogue()) {
    if (word == plain(entry->name) || (!word.empty() && word == plain(entry->alias))) return entry;
  }
  return find_distribution(translate(kStems, word));
}

std::string foreign_call(const std::string& name) {
  const std::string word = plain(name);
  if (const auto ours = translate(kCalls, word); !ours.empty()) return std::string(ours);
  if (const CatalogueEntry* family = family_spelt(word)) return family->signatures().front();
  const CatalogueEntry* family = word.empty() ? nullptr : family_spelt(std::string_view(word).substr(1));
  if (family == nullptr) return {};
  const std::string signature = family->signatures().front();
  if (word[0] == 'p') return fmt::format("cdf({}, x)", signature);
  if (word[0] == 'q') return fmt::format("quantile({}, p)", signature);
  return word[0] == 'd' || word[0] == 'r' ? signature : "";
}

}  // namespace

std::vector<std::string> visible_names(const World& world, RivalId scope) {
  std::vector<std::string> names;
  for (const Binding& binding : world.bindings()) {
    if (binding.scope == kTopLevel || binding.scope == scope) names.push_back(binding.name);
  }
  return names;
}

std::string help_for_name(const World& world, RivalId scope, const Locals* locals, const std::string& name) {
  for (const Binding& binding : world.bindings()) {
    const auto* table = std::get_if<Table>(&binding.value);
    if (table != nullptr && std::ranges::count(table->column_names(), name) > 0) {
      return fmt::format("write `{}.{}` for the table's column", binding.name, name);
    }
    if (binding.name != name) continue;
    if (scope != kTopLevel) return fmt::format("the model `{}` does not have it", world.rivals()[scope]);
    return fmt::format("write `{}.{}` for the one in that model", world.rivals()[binding.scope], name);
  }
  if (const auto ours = translate(kConstants, name); !ours.empty()) return fmt::format("write `{}`", ours);
  std::vector<std::string> candidates = visible_names(world, scope);
  for (; locals != nullptr; locals = locals->outer.get()) candidates.emplace_back(locals->name);
  if (std::string help = lang::suggestion(name, candidates, ""); !help.empty()) return help;
  if (const Builtin* builtin = find_builtin(name))
    return fmt::format("to use the function, call it: {}", builtin->signature);
  if (name == "pm" || name == "np" || name == "stats")
    return "names need no prefix: write `Normal(0, 1)` or `exp(x)`";
  return fmt::format("declare it above this line, with `{0} ~ ...` or `let {0} = ...`; text goes in quotes",
                     name);
}

std::string help_for_call(const World& world, RivalId scope, std::vector<std::string> others,
                          const std::string& name) {
  if (world.find(name, scope) != nullptr) {
    return fmt::format("it is a value: write `{0}[i]` for an element, or `{0} * (...)` to multiply", name);
  }
  if (const std::string ours = foreign_call(name); !ours.empty()) return fmt::format("write {}", ours);
  for (const Binding& binding : world.bindings()) {
    if (std::holds_alternative<Closure>(binding.value)) others.push_back(binding.name);
  }
  for (const CatalogueEntry* entry : catalogue()) others.emplace_back(entry->name);
  for (const Builtin* builtin : builtins()) others.emplace_back(builtin->name());
  const std::string help = lang::suggestion(name, others, "");
  return help.empty() ? "`bayes help` lists the distributions and functions" : help;
}

}  // namespace bayes::eval
