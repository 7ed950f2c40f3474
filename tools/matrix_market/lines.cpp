#include "matrix_market/lines.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <isoctx/error.hpp>

namespace isoctx::tools {
namespace {

constexpr std::size_t max_line_bytes = 4096;
constexpr int end_of_text = std::streambuf::traits_type::eof();

/// Fortran writes D for the exponent, or no letter at all before an exponent of three digits.
std::string in_c_form(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string text{word};
  std::ranges::replace_if(
      text, [](char letter) { return letter == 'D' || letter == 'd' || letter == 'E'; }, 'e');
  const std::size_t sign = text.find_last_of("+-");
  if (sign != std::string::npos && sign + 4 == text.size() && text.find('.') < sign &&
      text[sign - 1] != 'e') {
    text.insert(sign, 1, 'e');
  }
  return text;
}

}  // namespace

bool Lines::next(Percent percent) {
  words_.clear();
  while (words_.empty() && text_.sgetc() != end_of_text) {
    ++number_;
    read_line(percent);
    for (std::string_view rest = line_; !rest.empty(); rest.remove_prefix(words_.back().size() + 1)) {
      words_.push_back(rest.substr(0, rest.find(' ')));
    }
  }
  return !words_.empty();
}

void Lines::read_line(Percent percent) {
  const auto end_word = [&] {
    if (!line_.empty() && line_.back() != ' ') line_ += ' ';
  };
  line_.clear();
  bool in_comment = false;
  int byte = text_.sbumpc();
  for (; byte != end_of_text && byte != '\n' && byte != '\r'; byte = text_.sbumpc()) {
    in_comment = in_comment || (byte == '%' && percent == Percent::starts_comment);
    if (in_comment || byte == ' ' || byte == '\t') {
      end_word();
    } else {
      line_ += static_cast<char>(byte);
      if (number_ == 1 && line_ == "\xEF\xBB\xBF") line_.clear();  // A byte-order mark.
      if (line_.ends_with("\xC2\xA0")) {  // A no-break space, from text pasted off a web page.
        line_.resize(line_.size() - 2);
        end_word();
      }
      if (line_.size() > max_line_bytes) fail("the line is far too long for a Matrix Market file");
    }
  }
  if (byte == '\r' && text_.sgetc() == '\n') text_.sbumpc();
  end_word();
}

void Lines::expect(std::size_t count, std::string_view meaning) const {
  if (words_.size() == count) return;
  fail("expected " + std::string{meaning} + ", separated by spaces, but found " +
       std::to_string(words_.size()) + (words_.size() == 1 ? " word" : " words"));
}

double Lines::real(std::size_t word) const {
  const std::string text = in_c_form(words_[word]);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
    fail(quoted(word) + (*end == ','
                             ? " has a comma; write numbers with a decimal point and nothing between digits"
                             : " is not a number"));
  }
  if (error == std::errc::result_out_of_range) value = std::strtod(text.c_str(), nullptr);  // 0 or infinite.
  if (!std::isfinite(value)) fail(quoted(word) + " is not a finite double");
  return value;
}

double Lines::whole(std::size_t word) const {
  const double value = real(word);
  if (value != std::trunc(value)) fail(quoted(word) + " is not a whole number");
  return value;
}

std::string Lines::quoted(std::size_t word) const {
  constexpr std::size_t most = 40;
  std::string text{words_[word].substr(0, most)};
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return "'" + text + (words_[word].size() > most ? "...'" : "'");
}

void Lines::fail(std::int64_t line, std::string_view cause) const {
  throw InvalidArgument{name_ + ", line " + std::to_string(std::max<std::int64_t>(line, 1)) + ": " +
                        std::string{cause}};
}

}  // namespace isoctx::tools
