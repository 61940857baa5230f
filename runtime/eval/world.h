#pragma once

// All that the statements so far have declared and observed. Rival models share one numbering of variables,
// and each part says which model it belongs to.

#include <set>

#include "runtime/eval/trace.h"
#include "runtime/infer/posterior.h"

namespace bayes::eval {

struct Binding {
  std::string name;
  RivalId scope = kTopLevel;
  Value value;
  Trace trace = {};
  /// The entry of the variable that it declares, or -1.
  int entry = -1;
  /// Why it has no value, if its statement failed in a run that carried on.
  std::shared_ptr<const Diagnostic> failure = {};
};

/// What has been observed of a variable.
struct Seen {
  std::size_t count = 0;
  std::size_t missing = 0;
  bool masked = false;
  bool censored = false;
  /// For each element; null when none or all are observed.
  std::shared_ptr<const std::vector<bool>> elements = {};
  /// A vector was observed for this scalar, so its name now means its batches of replicates.
  bool replaced = false;
  /// Some value lies on an end of the support, which comparisons otherwise take to be out of reach.
  bool touches_end = false;

  [[nodiscard]] bool has(std::size_t i) const { return elements ? (*elements)[i] : count > 0; }
};

struct Entry {
  /// The variable's own, at hand for searches.
  VarId first = 0;
  std::shared_ptr<const Variable> variable;
  /// The variable as an expression sees it.
  Array value;
  RivalId rival = kTopLevel;
  Seen seen = {};
  /// Positions among the entries, and among the facts.
  std::vector<int> parents = {};
  std::vector<int> children = {};
  std::vector<int> batches = {};
  std::vector<int> facts = {};
};

struct Fact {
  enum class Kind { Observation, Event, Assumption };
  Kind kind;
  RivalId rival;
  std::shared_ptr<const Observation> observation = {};
  Expr condition = 1.0;
  std::vector<int> entries = {};
};

/// Every change is recorded until commit(), so that a failed statement can be taken back.
class World {
 public:
  void commit() { undo_.clear(); }
  [[nodiscard]] std::size_t mark() const { return undo_.size(); }
  void roll_back(std::size_t mark);

  /// Looks in the model's own names, then the top level's. Functions have names of their own.
  [[nodiscard]] const Binding* find(const std::string& name, RivalId scope, bool function = false) const;
  [[nodiscard]] const std::vector<Binding>& bindings() const { return bindings_; }
  void bind(Binding binding);

  [[nodiscard]] const std::vector<std::string>& rivals() const { return rivals_; }
  RivalId add_rival(std::string name);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry& entry(int position) const { return entries_[position]; }
  [[nodiscard]] int entry_of(VarId id) const;
  /// The entries that a formula uses, in order.
  [[nodiscard]] std::vector<int> entries_in(const Expr& x) const;
  /// Adds a variable with the sampling's shape. `original` is the entry that it replicates, if any.
  int add_variable(std::string name, const Sampling& sampling, RivalId rival, int original = -1);
  /// Records that the replicates are data, as opposed to draws that `new` made.
  void add_batch(int original, int replicates);
  void set_seen(int position, Seen seen);
  /// The entries that are vectors of data with unobserved elements, and those that replicates have replaced.
  [[nodiscard]] const std::set<int>& irregular() const { return irregular_; }
  /// A variable in no model, for a function's parameter.
  Expr placeholder(const Bounds& bounds);
  static bool is_placeholder(VarId id) { return id >= kFirstPlaceholder; }

  [[nodiscard]] const std::vector<Fact>& facts() const { return facts_; }
  void add_fact(Fact fact);

  /// One rival's model, or the top level's.
  [[nodiscard]] Model model(RivalId rival) const;
  /// The same, but a large model is cut down to what is connected to the quantities.
  [[nodiscard]] Model model(RivalId rival, std::span<const Expr> quantities) const;
  /// Refuses a question at the top level about quantities on which the rival models may differ.
  void require_one_answer(RivalId rival, std::span<const Expr> quantities) const;

 private:
  struct Reach {
    std::vector<int> entries;
    std::vector<int> facts;
  };
  /// All that is connected to the quantities, in any model.
  [[nodiscard]] Reach reach_of(std::span<const Expr> quantities) const;

  static constexpr VarId kFirstPlaceholder = 1'500'000'000;

  [[nodiscard]] Model assemble(RivalId rival, const std::vector<int>& entries,
                               const std::vector<int>& facts) const;

  std::vector<Binding> bindings_;
  std::unordered_map<std::string, int> positions_;
  std::vector<std::string> rivals_;
  std::vector<Entry> entries_;
  std::vector<Fact> facts_;
  std::set<int> irregular_;
  VarId next_placeholder_ = kFirstPlaceholder;
  std::vector<std::function<void(World&)>> undo_;
};

}  // namespace bayes::eval
