#include "runtime/report/common_part.h"

namespace bayes {
namespace {

struct Term {
  Estimate factor;
  Expr formula;

  bool operator==(const Term& other) const {
    return factor.value == other.factor.value && same(formula, other.formula);
  }
};

void collect_terms(const Expr& x, Estimate factor, std::vector<Term>& terms) {
  constexpr std::size_t kMaxTerms = 200;
  const Op op = terms.size() < kMaxTerms ? x.op() : Op::Constant;
  if (op == Op::Add || op == Op::Sub) {
    collect_terms(x.arg(0), factor, terms);
    collect_terms(x.arg(1), op == Op::Add ? factor : -factor, terms);
  } else if (op == Op::Neg) {
    collect_terms(x.arg(0), -factor, terms);
  } else if (op == Op::Mul && x.arg(0).is_constant()) {
    collect_terms(x.arg(1), factor * x.arg(0).estimate(), terms);
  } else if (op == Op::Div && x.arg(1).is_constant()) {
    collect_terms(x.arg(0), factor / x.arg(1).estimate(), terms);
  } else {
    terms.push_back({factor, x});
  }
}

Expr total_of(std::span<const Term> terms) {
  std::vector<Expr> parts;
  for (const Term& term : terms) parts.push_back(Expr(term.factor) * term.formula);
  return add_all(parts);
}

}  // namespace

CommonPart split_common_part(std::span<const Expr> formulas) {
  std::vector<std::vector<Term>> lists(formulas.size());
  for (std::size_t i = 0; i < formulas.size(); ++i) collect_terms(formulas[i], {1}, lists[i]);
  std::vector<Term> shared;
  for (const Term& term : std::vector(lists.front())) {
    const auto has_term = [&](const std::vector<Term>& list) { return std::ranges::count(list, term) > 0; };
    if (term.formula.is_constant() || !std::ranges::all_of(lists, has_term)) continue;
    for (std::vector<Term>& list : lists) list.erase(std::ranges::find(list, term));
    shared.push_back(term);
  }
  if (shared.empty()) return {0.0, {formulas.begin(), formulas.end()}};
  CommonPart split{total_of(shared), {}};
  for (const std::vector<Term>& list : lists) split.remainders.push_back(total_of(list));
  return split;
}

}  // namespace bayes
