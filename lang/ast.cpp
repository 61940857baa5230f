#include "lang/ast.h"

#include <algorithm>

namespace bayes::lang {
namespace {

struct TermCollector {
  std::vector<const Term*> terms;

  void add(const Term& term) { terms.push_back(&term); }
  void add(const Clause& clause) { add(clause.terms); }
  void add(const Statement& statement) { std::visit(*this, statement.form); }
  void add(const std::optional<Term>& term) {
    if (term) add(*term);
  }
  template <typename Item>
  void add(const std::vector<Item>& items) {
    for (const Item& item : items) add(item);
  }
  template <typename... Parts>
  void add_each(const Parts&... parts) {
    (add(parts), ...);
  }

  void operator()(const Declare& form) { add_each(form.labels, form.distribution); }
  void operator()(const Let& form) { add(form.value); }
  void operator()(const InputValue& form) { add(form.fallback); }
  void operator()(const Data& form) { add_each(form.path, form.mask); }
  void operator()(const Observe& form) { add_each(form.events, form.mask); }
  void operator()(const Assume& form) { add(form.conditions); }
  void operator()(const Rival& form) { add(form.body); }
  void operator()(const Show& form) { add_each(form.arguments, form.clauses); }
  void operator()(const Bare& form) { add(form.term); }
  void operator()(const Broken& /*form*/) {}
};

}  // namespace

const Clause* Show::clause(std::string_view word) const {
  const auto found = std::ranges::find(clauses, word, &Clause::word);
  return found == clauses.end() ? nullptr : &*found;
}

std::vector<const Term*> Statement::terms() const {
  TermCollector collector;
  collector.add(*this);
  return std::move(collector.terms);
}

}  // namespace bayes::lang
