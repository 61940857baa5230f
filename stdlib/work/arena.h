#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>

namespace bayes {

/// Memory for a function's short-lived containers, which starts on the stack and is freed all at once.
class Arena : public std::pmr::monotonic_buffer_resource {
 public:
  Arena() : monotonic_buffer_resource(&start_, sizeof start_, std::pmr::new_delete_resource()) {}

 private:
  std::array<std::byte, 2048> start_;
};

}  // namespace bayes
