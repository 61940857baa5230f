#pragma once

#include "runtime/infer/graph/graph.h"
#include "runtime/infer/graph/reduction.h"
#include "runtime/infer/memo.h"
#include "runtime/infer/plan/fit.h"
#include "runtime/infer/posterior.h"
#include "stdlib/work/once.h"

namespace bayes {

class Engine;

class FitCache {
 public:
  struct Entry {
    /// What the key was made from.
    Factors factors;
    FitPtr fit;
  };
  Memo<std::shared_ptr<const Entry>> fits{256};
  /// Questions in a row are mostly put to the same model.
  Memo<std::shared_ptr<Engine>> engines{1};
};

/// Fits a model's independent parts as questions come to need them. Thread-safe.
class Engine {
 public:
  /// Rows of the joint density that share no unknown with any others.
  class Part {
   public:
    Factors factors;

   private:
    friend Engine;
    std::mutex lock_;
    FitPtr fit_;
  };

  Engine(Model model, Accuracy accuracy, std::weak_ptr<FitCache> cache);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] Accuracy accuracy() const { return accuracy_; }

  /// An engine for integrating scenes that are already made, which a result may own without owning a model.
  [[nodiscard]] static std::shared_ptr<Engine> for_scenes(Accuracy accuracy) {
    return std::make_shared<Engine>(Model{}, accuracy, std::weak_ptr<FitCache>());
  }

  /// One in which each observation has the likelihood that the model gave it.
  [[nodiscard]] Engine& with_written_likelihood();

  /// Those of every cluster with data or assumptions.
  [[nodiscard]] std::vector<Part*> parts();
  /// Throws Impossible if the part has no mass.
  const Fit& fit(Part& part);
  FitPtr fit(const Factors& factors, bool remember = true);

  /// The posterior as the targets see it: one scene, or one for each case, with weights that sum to 1.
  std::vector<Scene> scenes(std::vector<Expr> targets) { return scenes_for(Scene{std::move(targets)}); }
  /// The same for a question that has only its targets so far.
  std::vector<Scene> scenes_for(const Scene& question);
  /// The scene's core if that is all it has, or else its joint density.
  SpacePtr space_of(const Scene& scene);
  SpacePtr space_of(Problem problem);

  struct Answer {
    Scene question;
    Estimate value;
  };
  Memo<std::shared_ptr<const Answer>> means{8192};
  /// Groups with the same data have the same marginal.
  Memo<std::shared_ptr<const std::pair<Scene, MarginalPtr>>> marginals{8192};

  /// What groups share when an unknown of their core is integrated around each: the rest of it, and its
  /// tables.
  Memo<SpacePtr> reduced_cores{32};
  Memo<Expr> tables{64};

 private:
  struct Cluster {
    std::vector<Part> parts;
    std::unordered_map<VarId, std::size_t> part_of;
  };
  /// Takes over the model, if the graph is not of a simpler one.
  Engine(Model& model, std::optional<Reduction> reduction, Accuracy accuracy, std::weak_ptr<FitCache> cache);

  static std::unique_ptr<Cluster> split(Factors factors);
  Cluster& cluster(int number);
  Part* part_of(VarId id);
  void add_declared_links(Scene& scene);
  [[nodiscard]] Guess prior_guess(VarId id, std::unordered_map<VarId, Guess>& known) const;
  [[noreturn]] void refuse(std::span<const VarId> core) const;

  /// Both are empty if the graph is of the model as it was written.
  std::optional<Reduction> reduction_;
  std::unique_ptr<Engine> as_written_;
  Graph graph_;
  Accuracy accuracy_;
  std::weak_ptr<FitCache> cache_;
  /// By number.
  std::vector<std::pair<Once, std::unique_ptr<Cluster>>> clusters_;
  Memo<SpacePtr> spaces_{32};
};

/// Names such as "mu, theta (8 elements)", for messages.
std::string names_of(const Model& model, std::span<const VarId> ids);

}  // namespace bayes
