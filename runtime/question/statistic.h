#pragma once

// What a posterior will say once some variables are seen, as a function of their values.

#include <mutex>
#include <unordered_map>

#include "runtime/question/question.h"
#include "runtime/question/trend.h"

namespace bayes {

/// Numbers computed from the posterior for each data set, and remembered. Thread-safe.
class Analysis {
 public:
  using Results = std::vector<Estimate>;
  using Method = std::function<Results(const Posterior&, std::span<const double> settings)>;

  /// `data` is in increasing order. Whatever `base` has observed of those variables is forgotten.
  /// `asked` lists the quantities that the method looks at; data that cannot tell of them are left out.
  Analysis(const Posterior& base, std::vector<VarId> data, std::vector<Expr> asked, Method method);

  /// The key holds the values of the data, then any settings. Empty results mean that the data are
  /// impossible.
  [[nodiscard]] std::shared_ptr<const Results> results(std::span<const double> key) const;
  /// The same analysis of other data, with one more variable in its model.
  [[nodiscard]] std::shared_ptr<const Analysis> of(std::vector<VarId> data,
                                                   std::shared_ptr<const Variable> added) const;
  [[nodiscard]] const Model& model() const { return base_.model(); }
  [[nodiscard]] const Indices& data() const { return data_; }
  [[nodiscard]] const std::vector<Expr>& asked() const { return asked_; }

 private:
  struct Remembered {
    std::vector<double> key;
    std::shared_ptr<const Results> results;
  };

  Posterior base_;
  Indices data_;
  std::vector<Expr> asked_;
  Method method_;
  mutable std::mutex lock_;
  mutable std::unordered_map<std::uint64_t, Remembered> memory_;
  mutable std::size_t remembered_numbers_ = 0;
};

/// One number read from an Analysis. Its arguments are the data, the settings, and then the reader's own.
class Statistic final : public Function {
 public:
  struct Reading {
    std::function<Estimate(const Analysis::Results&, std::span<const double> own)> read;
    Bounds range = {};
    /// A quantity whose rise can only raise the statistic, as with its mean or a quantile.
    std::optional<Expr> follows = {};
    /// For a quantile of a continuous quantity, the cdf, which takes a point in place of the probability.
    std::shared_ptr<const Statistic> cdf = {};
  };

  /// The statistic as a formula in the data variables, the settings and the reader's own arguments.
  static Expr of(std::shared_ptr<const Analysis> analysis, Reading reading,
                 const std::vector<Expr>& settings = {}, const std::vector<Expr>& own = {});
  /// The result at this position.
  static Reading result(std::size_t position, Bounds range = {}, std::optional<Expr> follows = {});
  /// Null unless the node calls a Statistic.
  static const Statistic* called_by(const Expr& node);

  Statistic(std::shared_ptr<const Analysis> analysis, Reading reading, std::size_t key_size);

  /// The same reading, with `change` applied to each analysis that it rests on.
  [[nodiscard]] std::shared_ptr<const Statistic> with_analyses(
      const std::function<std::shared_ptr<const Analysis>(const Analysis&)>& change) const;

  [[nodiscard]] Estimate at(std::span<const double> args) const override;
  [[nodiscard]] Bounds range() const override;
  [[nodiscard]] Estimate noise() const override;
  [[nodiscard]] const Analysis& analysis() const { return *analysis_; }
  [[nodiscard]] bool is_probability() const {
    return reading_.follows && reading_.follows->bounds().boolean();
  }
  [[nodiscard]] Trend trend_in(std::size_t argument) const;
  [[nodiscard]] const std::shared_ptr<const Statistic>& cdf() const { return reading_.cdf; }

 private:
  [[nodiscard]] Estimate between_counts(std::span<const double> args, std::size_t count) const;

  std::shared_ptr<const Analysis> analysis_;
  Reading reading_;
  std::size_t key_size_;
  mutable std::mutex lock_;
  mutable Estimate noise_;
};

using Answerer = Estimate (*)(const Posterior&, const Question&, double point);

/// What the answer will be once the variables are seen. The point may be random, and may have many rows.
Expr answer_given(const Posterior& base, const Question& question, std::vector<VarId> given,
                  const Expr& point, Answerer answerer);

}  // namespace bayes
