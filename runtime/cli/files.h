#pragma once

#include <string>
#include <string_view>

#include "bayes/script.h"

namespace bayes::cli {

/// Reading stops here, above the limit on a script's size, which is then reported as it is for a file.
inline constexpr std::size_t kEndlessInput = std::size_t{16} << 20U;

/// The script in a file, or on standard input for "-". Throws Error.
Script load_script(const std::string& path);

enum class Overwrite { No, Yes };
/// A failure, which throws Error, leaves an existing file as it was.
void write_file(const std::string& path, std::string_view text, Overwrite overwrite);

}  // namespace bayes::cli
