#pragma once

#include <cstddef>
#include <cstdint>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

namespace isoctx::tools {

/// Splits Matrix Market text into lines of words, reads the words as numbers, and blames the current line.
/// Memory stays bounded whatever the text is.
class Lines {
 public:
  Lines(std::streambuf& text, std::string name) : text_{text}, name_{std::move(name)} {}

  enum class Percent : std::uint8_t { is_text, starts_comment };

  /// Moves to the next line that has a word. At the end it returns false and stays on the last line.
  bool next(Percent percent = Percent::starts_comment);

  [[nodiscard]] std::int64_t number() const noexcept { return number_; }
  [[nodiscard]] const std::vector<std::string_view>& words() const noexcept { return words_; }

  /// Fails unless the line has `count` words, which `meaning` names.
  void expect(std::size_t count, std::string_view meaning) const;
  /// A finite number as C or Fortran prints it.
  [[nodiscard]] double real(std::size_t word) const;
  /// The same with no fraction. It stays a double, so that a huge one can be refused by its size.
  [[nodiscard]] double whole(std::size_t word) const;
  /// The word as a message may show it.
  [[nodiscard]] std::string quoted(std::size_t word) const;

  [[noreturn]] void fail(std::string_view cause) const { fail(number_, cause); }
  [[noreturn]] void fail(std::int64_t line, std::string_view cause) const;

 private:
  void read_line(Percent percent);

  std::streambuf& text_;
  std::string name_;
  std::int64_t number_ = 0;
  std::string line_;  ///< Its words, with one space after each.
  std::vector<std::string_view> words_;
};

}  // namespace isoctx::tools
