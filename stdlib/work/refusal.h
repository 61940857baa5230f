#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace bayes {

/// Why there is no answer, in the user's words. The session adds the place in the script.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& message, std::string help = {})
      : std::runtime_error(message), help_(std::move(help)) {}
  [[nodiscard]] const std::string& help() const { return help_; }

 private:
  std::string help_;
};

/// The data have probability zero under the model.
class Impossible : public Refusal {
 public:
  using Refusal::Refusal;
};

/// The host cancelled, or a budget ran out. Not a Refusal, so that no fallback swallows it.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace bayes
