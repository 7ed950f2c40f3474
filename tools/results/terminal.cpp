#include "results/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

namespace isoctx::tools {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool takes_escapes(std::FILE* stream) { return isatty(fileno(stream)) != 0 && variable("TERM") != "dumb"; }

std::string painted(const Text& text, std::FILE* stream) {
  const bool colour = takes_escapes(stream) && variable("NO_COLOR").empty();
  constexpr std::array codes{0, 2, 1, 32, 31, 36};  // By Tone.
  if (!colour || text.tone == Tone::plain || text.text.empty()) return printable(text.text);
  return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(text.tone)),
                     printable(text.text));
}

std::size_t code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

void put_line(std::string line, std::FILE* stream) {
  line.erase(line.find_last_not_of(' ') + 1);
  line += '\n';
  // A failure stays in the stream for the end of the command: it must not cost the result files.
  std::fwrite(line.data(), 1, line.size(), stream);
  std::fflush(stream);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe{text};
  std::ranges::replace_if(safe, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  return safe;
}

void print(const Text& text, std::FILE* stream) { put_line(painted(text, stream), stream); }

void print(const Document& document, std::FILE* stream) {
  std::size_t width = 0;
  for (const auto& [name, value] : document.facts) width = std::max(width, code_points(name));
  for (const auto& [name, value] : document.facts) {
    put_line(painted({fmt::format("{:{}}", name, width + 2), Tone::faint}, stream) + printable(value),
             stream);
  }
  for (const Section& section : document.sections) {
    const TablePrinter table{section, stream};
    for (const Line& line : section.lines) table.print(line);
    for (const Text& note : section.notes) print(note, stream);
  }
}

TablePrinter::TablePrinter(const Section& section, std::FILE* stream)
    : columns_{section.columns}, stream_{stream} {
  Line header;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    header.push_back({column.title, Tone::strong});
    column.width = std::max(column.width, code_points(column.title));
    for (const Line& line : section.lines) {
      if (line.size() == columns_.size()) column.width = std::max(column.width, code_points(line[i].text));
    }
  }
  put_line("", stream);
  if (!section.title.empty()) tools::print({section.title, Tone::strong}, stream);
  if (section.has_header()) print(header);
}

void TablePrinter::print(const Line& line) const {
  std::string text;
  for (std::size_t i = 0; i < std::min(line.size(), columns_.size()); ++i) {
    const Column& column = columns_[i];
    const bool runs_on = i + 1 == line.size() && line.size() < columns_.size();
    const std::string padding(column.width - std::min(column.width, code_points(line[i].text)), ' ');
    text += column.right_aligned && !runs_on ? padding + painted(line[i], stream_)
                                             : painted(line[i], stream_) + padding;
    text += "  ";
  }
  put_line(std::move(text), stream_);
}

Progress::Progress(std::size_t done, std::size_t steps, std::string_view what) {
  if (takes_escapes(stderr))
    std::fputs(fmt::format("[{}/{}] {:.60}\r", done + 1, steps, printable(what)).c_str(), stderr);
}

Progress::~Progress() {
  if (takes_escapes(stderr)) std::fputs("\r\033[K", stderr);
}

}  // namespace isoctx::tools
