#include "runtime/render/cells.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "bayes/render.h"

namespace bayes {
namespace {

constexpr int kMostDigits = 17;
/// The accuracy of a closed form, relative to its size.
constexpr double kRounding = 1e-12;

std::string spelled(double value, std::chars_format format, int precision) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), value, format, precision).ptr};
}

/// Like %g, but keeping trailing zeros, which show how many digits are known.
std::string with_digits(double value, int digits) {
  std::string scientific = spelled(value, std::chars_format::scientific, digits - 1);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  if (exponent < -4 || exponent >= digits) return scientific;
  return spelled(value, std::chars_format::fixed, digits - 1 - exponent);
}

/// Rounded up, so that it still covers the true error.
std::string error_text(double error) {
  if (!std::isfinite(error) || error < 1e-300) return fmt::format("{:.1g}", error);
  const double unit = std::pow(10.0, std::floor(std::log10(error)));
  return fmt::format("{:.6g}", std::ceil(error / unit - 1e-9) * unit);
}

/// For a value that its error does not tell from zero.
std::string zero_text(const Number& number, double last_place, int digits) {
  if (number.error <= kRounding) return "0";
  if (last_place >= 0) return "0 ± " + error_text(number.error + std::abs(number.value));
  return fmt::format("{:.{}f}", 0.0, static_cast<int>(std::min<double>(-last_place, digits)));
}

/// The last digit shown is one whose unit is at least twice the error, so it is off by at most one.
std::string supported_text(const Number& number, int digits) {
  const double size = std::abs(number.value);
  if (number.error == 0 && size < 1e15 && size == std::floor(size))
    return fmt::format("{:.0f}", number.value + 0.0);
  const double last_place = std::ceil(std::log10(2 * number.error));
  const double first_place = std::floor(std::log10(size));
  const double supported = first_place - last_place + 1;
  if (supported < 1) {
    const double unit = std::pow(10.0, last_place);
    return size > unit / 2 ? with_digits(std::copysign(unit, number.value), 1)
                           : zero_text(number, last_place, digits);
  }
  const int shown = static_cast<int>(std::min<double>(supported, digits));
  // Most values are plainly too far from a brief one to be worth spelling twice more.
  const double in_last_places = size / std::pow(10.0, first_place + 1 - shown);
  if (number.error <= kRounding * size &&
      !(std::abs(std::remainder(in_last_places, 1.0)) > 1e-10 * in_last_places)) {
    std::string brief = spelled(number.value, std::chars_format::general, shown);
    if (brief == spelled(number.value, std::chars_format::general, 12)) return brief;
  }
  return with_digits(number.value, shown);
}

/// Whether some interval is too narrow for its ends to differ in the digits shown.
bool hides_a_width(const Report& report, int digits) {
  const auto lower = std::ranges::find(report.columns, "lower");
  if (lower == report.columns.end() || lower + 1 == report.columns.end()) return false;
  const std::size_t column = lower - report.columns.begin();
  return std::ranges::any_of(report.rows, [&](const Row& row) {
    const auto* left = std::get_if<Number>(&row.cells[column]);
    const auto* right = std::get_if<Number>(&row.cells[column + 1]);
    if (left == nullptr || right == nullptr) return false;
    const double width = right->value - left->value;
    return width > 10 * (left->error + right->error) &&
           width < std::abs(left->value) * std::pow(10.0, 1 - digits);
  });
}

}  // namespace

std::string to_text(const Number& number, int digits) {
  if (!std::isfinite(number.value)) return render::exact_text(number.value);
  digits = std::clamp(digits, 1, kMostDigits);
  if (number.accurate && std::isfinite(number.error)) return supported_text(number, digits);
  // Beside its error, a number is shown to the error's first digit.
  const double reach =
      std::floor(std::log10(std::abs(number.value))) - std::floor(std::log10(number.error)) + 1;
  const int shown = reach >= 1 ? static_cast<int>(std::min<double>(reach, digits)) : 1;
  return fmt::format("{} ± {}", with_digits(number.value, shown), error_text(number.error));
}

namespace render {

std::string exact_text(double value) {
  return std::isnan(value) ? "undefined" : fmt::format(FMT_COMPILE("{}"), value + 0.0);
}

std::string shown_text(const Cell& cell, int digits) {
  if (const auto* number = std::get_if<Number>(&cell)) return to_text(*number, digits);
  if (const auto* text = std::get_if<std::string>(&cell)) return printable(*text);
  if (const auto* truth = std::get_if<bool>(&cell)) return *truth ? "true" : "false";
  return "-";
}

bool holds_numbers(const Report& report, std::size_t column) {
  return std::ranges::any_of(
      report.rows, [&](const Row& row) { return std::holds_alternative<Number>(row.cells[column]); });
}

std::string heading_of(const Report& report) {
  return printable(report.title.empty() ? report.kind : report.title);
}

std::vector<std::string> notes_of(const Report& report, int digits) {
  std::vector<std::string> notes = report.notes;
  if (hides_a_width(report, digits))
    notes.emplace_back("an interval is narrower than the digits shown; --digits shows more");
  return notes;
}

}  // namespace render
}  // namespace bayes
