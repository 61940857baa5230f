#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lang/source.h"

namespace bayes::lang {

/// `Is` is a single `=`, which compares just as `==` does.
enum class Operator : std::uint8_t {
  // clang-format off
  None, Add, Subtract, Multiply, Divide, Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual, Is
  // clang-format on
};

/// An expression. A run of operators of one precedence is one term, so only nesting makes the tree deep.
struct Term {
  enum class Kind : std::uint8_t {
    Number,      // number
    String,      // text
    Name,        // text
    Group,       // (children[0])
    Vector,      // [children...]
    Labelled,    // children[0]: children[1], in a vector or a decision
    Call,        // text(children...)
    Named,       // text=children[0], in a call
    Condition,   // | children..., last in a call
    Access,      // children[0], followed by each Index or Member
    Index,       // [children[0]]
    Member,      // .text
    Negate,      // -children[0]
    Power,       // children[0] ^ children[1]
    Arithmetic,  // children, each after its op
    Range,       // children[0]..children[1]
    Comparison,  // children, each after its op
    Not,         // not children[0]
    And,         // children...
    Or,          // children...
    If,          // if children[0] then children[1] else children[2]
    Lambda,      // the parameters' Names, then the body
    Actions,     // {children...}
    Part,        // a piece of a statement; none is left once parsing is done
  };

  Kind kind = Kind::Number;
  /// The operator that joins this term to the one on its left.
  Operator op = Operator::None;
  Span span;
  double number = 0;
  std::string text = {};
  std::vector<Term> children = {};

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] const Term& operator[](std::size_t i) const { return children[i]; }
};

struct Statement;

/// `name[labels] ~ distribution`
struct Declare {
  std::optional<Term> labels;
  Term distribution;
};

/// `let name = value`. In `let name(a, b) = body`, the value is a Lambda.
struct Let {
  Term value;
};

struct InputValue {
  std::optional<Term> fallback;
};

struct Data {
  std::optional<Term> path;
  std::optional<Term> mask;
};

struct Observe {
  bool more = false;
  std::vector<Term> events;
  std::optional<Term> mask;
};

struct Assume {
  std::vector<Term> conditions;
};

struct Rival {
  std::vector<Statement> body;
};

/// A word such as `of` or `loss`, and the terms after it.
struct Clause {
  std::string word;
  Span span;
  std::vector<Term> terms;
};

/// `report` or `plot`: `[kind [variant]] [arguments] clauses...`. The kind is the statement's name.
struct Show {
  bool plot = false;
  /// "credible" or "hpd", after `coverage`.
  std::string variant;
  std::vector<Term> arguments;
  std::vector<Clause> clauses;

  [[nodiscard]] const Clause* clause(std::string_view word) const;
};

/// An expression on its own, which only the REPL accepts.
struct Bare {
  Term term;
};

/// Stands for a statement with a syntax error, so that uses of its name raise no more errors.
struct Broken {};

struct Statement {
  Span span;
  /// The name declared or the kind of report; otherwise empty.
  std::string name;
  Span name_span;
  std::variant<Declare, Let, InputValue, Data, Observe, Assume, Rival, Show, Bare, Broken> form;

  template <typename Form>
  [[nodiscard]] const Form* as() const {
    return std::get_if<Form>(&form);
  }
  [[nodiscard]] bool declares() const { return !name.empty() && as<Show>() == nullptr; }
  /// Its outermost terms, those of a model's body included.
  [[nodiscard]] std::vector<const Term*> terms() const;
};

}  // namespace bayes::lang
