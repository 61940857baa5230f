#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// A model's ids lie below this. Variables that inference derives from them take the same id in a higher
/// band.
inline constexpr VarId kIdBand = 1 << 28;
inline constexpr VarId kDerivedIds = kIdBand;
inline constexpr VarId kDeviationIds = 2 * kIdBand;
inline constexpr VarId kPlaceholderIds = 3 * kIdBand;
inline constexpr VarId kQuestionIds = 4 * kIdBand;

/// Rows of the joint density.
struct Factor {
  /// What the factor is the density of, for the rules that match on families.
  struct Source {
    Distribution law;
    /// The point or, for a censored row, the lower end.
    Expr value;
    std::optional<Expr> upper = {};
    /// A constant: the power on each row.
    Expr weight = 1.0;
  };
  enum class Role { Other, Prior, Observation };

  Expr log_density = 0.0;
  std::size_t rows = 1;
  /// Of size 1. The density is 0 unless they all hold. One may stand for the most extreme of the rows.
  std::vector<Expr> conditions = {};
  std::optional<Source> source = {};
  /// A prior's source has the unknowns as its value, with a weight of 1.
  Role role = Role::Other;
  /// False while only the source says what the density is, as it waits to be gathered with others.
  bool is_written = true;

  static Factor of(Source source, std::size_t rows, Role role);
  /// Moves the formula's conditions out of it where it can.
  static Factor of(const Expr& log_density, std::size_t rows);
  static Factor requiring(const Expr& condition);

  [[nodiscard]] bool is_joint() const { return source && source->law.joint_size() > 0; }
  [[nodiscard]] Expr total() const { return sum(log_density, rows); }
  [[nodiscard]] Expr with_conditions() const;
  /// The same with each row under its own conditions alone, for rows that go into different totals.
  [[nodiscard]] Expr by_row() const { return source ? source->weight * unweighted() : with_conditions(); }
  /// That with a weight of 1 on every row.
  [[nodiscard]] Expr unweighted() const;
  [[nodiscard]] Factor map(const std::function<Expr(const Expr&)>& f) const;
  [[nodiscard]] Factor pick(const Indices& picked) const;
  /// Calls the visitor on every formula that the factor is built from.
  void for_each_part(const std::function<void(const Expr&)>& visitor) const;
  [[nodiscard]] std::vector<VarId> variables() const;
};

using Factors = std::vector<Factor>;

/// Merges equal rows of a source into one with their total weight, if that saves enough, and returns the
/// count.
std::size_t merge_equal_rows(Factor::Source& source, std::size_t rows);

/// The same for a factor that has only a formula.
Factor with_equal_rows_merged(const Expr& log_density, std::size_t rows);

/// The rows where the mask holds, then the others. Either may be missing.
Factors split_rows(const Factor& factor, const std::function<bool(std::size_t)>& mask);

/// Where the support of each row depends on one of a few unknowns, the rows of each get a factor of their
/// own, whose conditions can become that unknown's bounds.
Factors with_bounds_by_unknown(Factors factors);

/// Takes out of each vector's prior the elements that nothing else uses. The effect of a group that has lost
/// its only row would keep the others from the rules for groups.
void drop_idle_rows(Factors& factors);

/// Splits factors into sets that share no variable, row by row. Those without variables form the first set.
std::vector<Factors> independent_parts(Factors factors);

/// Each variable of the formulas as a leaf of size 1, in order of id.
std::vector<Expr> leaves_of(std::span<const Expr> formulas);
std::vector<Expr> leaves_of(const Factors& factors);

bool contains(std::span<const VarId> sorted, VarId id);

}  // namespace bayes
