#pragma once

// Users' text, made safe for a terminal or for markup, and measured in a terminal's columns.

#include <functional>
#include <string>
#include <string_view>

#include "bayes/render.h"

namespace bayes::render {

/// Calls visit(bytes, columns) for each character of printable text.
void for_each_character(std::string_view text, const std::function<void(std::string_view, int)>& visit);
int width_of(std::string_view text);
/// The text, ending in an ellipsis if it is wider than `width`.
std::string shortened(std::string_view text, int width);
std::string spaces(int count);
std::string repeated(std::string_view text, int count);
std::string padded_right(std::string_view text, int width);
std::string padded_left(std::string_view text, int width);

/// For HTML and SVG, in content or in an attribute.
std::string markup_escaped(std::string_view text);

/// Select Graphic Rendition codes.
inline constexpr std::string_view kPlain;
inline constexpr std::string_view kBold = "1";
inline constexpr std::string_view kFaint = "2";
inline constexpr std::string_view kRed = "1;31";
inline constexpr std::string_view kYellow = "1;33";
inline constexpr std::string_view kCyan = "36";
std::string painted(std::string_view text, std::string_view code, const TextStyle& style);

}  // namespace bayes::render
