#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <isoctx/model.hpp>
#include <string_view>

#include "results/document.hpp"
#include "results/measurement.hpp"

namespace isoctx::tools {
namespace {

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>isoctx results</title>
<style>
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d8dee4;
  --good: #1a7f37; --bad: #cf222e; --c0: #0072b2; --c1: #d55e00; --c2: #00875f; --c3: #b0569a; --c4: #6e7781; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14181d; --ink: #e6edf3; --faint: #9aa4af; --rule: #343b44;
    --good: #56d364; --bad: #ff7b72; --c0: #56b4e9; --c1: #f0883e; --c2: #3fcf9f; --c3: #e09ad0; --c4: #9aa4af; }
}
body { background: var(--paper); color: var(--ink); font: 15px/1.45 system-ui, sans-serif;
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; margin-top: 2.5rem; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 1rem; }
dd { margin: 0; }
dt, .faint { color: var(--faint); }
.strong, figcaption { font-weight: 600; }
.good { color: var(--good); }
.bad { color: var(--bad); }
.code { font-family: ui-monospace, monospace; font-size: .92em; }
.labelled td:first-child { width: 5rem; padding-left: 0; }
.labelled { overflow-wrap: anywhere; }
.table { overflow-x: auto; overflow-wrap: normal; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100%; }
th, td { padding: .15rem .6rem; text-align: left; vertical-align: top; white-space: nowrap; }
td:last-child:not(.right) { white-space: normal; }
td.faint:last-child:not(.right) { min-width: 18rem; font-size: .85em; }
th, tr:has(td[colspan]) td { border-bottom: 1px solid var(--rule); }
.right { text-align: right; }
.charts { display: flex; flex-wrap: wrap; gap: 1rem 2rem; margin: 1rem 0; }
.charts:empty { display: none; }
figure { flex: 1 1 24rem; max-width: 40rem; margin: 0; }
figcaption span { font-weight: 400; margin-right: .8rem; white-space: nowrap; }
svg { width: 100%; font-size: 13px; fill: currentColor; }
svg line { stroke: var(--rule); }
polyline { fill: none; stroke: currentColor; stroke-width: 2; }
.c0 { color: var(--c0); } .c1 { color: var(--c1); } .c2 { color: var(--c2); }
.c3 { color: var(--c3); } .c4 { color: var(--c4); }
</style>
<h1>isoctx results</h1>
)";

constexpr double chart_width = 520;

std::string escaped(std::string_view text) {
  constexpr std::string_view markup = "<>&\"'";
  std::string safe;
  for (const char letter : text) {
    safe += markup.find(letter) == std::string_view::npos ? std::string{letter}
                                                          : fmt::format("&#{};", int{letter});
  }
  return safe;
}

const char* class_of(Tone tone) {
  return std::array{"", "faint", "strong", "good", "bad", "code"}.at(static_cast<std::size_t>(tone));
}

/// A model has the same colour in every chart, and anything else the one after theirs.
std::size_t colour_of(std::string_view series) {
  return std::ranges::find(all_models, series, to_string) - all_models.begin();
}

double highest(const Chart& chart) {
  double most = 0;
  for (const auto& series : chart.series) {
    for (const auto& value : series.values) most = std::max(most, value.value_or(0));
  }
  return most;
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y + 4, anchor,
                     escaped(text));
}

std::string picture(const Chart& chart, double height, const std::string& shapes) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", chart_width, height,
                     escaped(chart.title), shapes);
}

std::string bar_chart(const Chart& chart) {
  std::size_t letters = 0;
  for (const auto& series : chart.series) letters = std::max(letters, series.name.size());
  const double left = std::min(7.2 * static_cast<double>(letters) + 10, 0.65 * chart_width);
  const double scale = (chart_width - left - 80) / highest(chart);
  const double pitch = chart.series.size() > 8 ? 20 : 36;
  std::string shapes;
  double y = pitch;
  for (const auto& [name, values] : chart.series) {
    const double length = std::max(values.front().value_or(0), 0.0) * scale;
    shapes += fmt::format(R"(<rect class="c{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                          colour_of(name), left, y - pitch / 3, length, 2 * pitch / 3);
    shapes += label(left - 8, y, "end", name);
    shapes += label(left + length + 6, y, "start",
                    values.front() ? quantity(*values.front(), chart.unit) : "not right");
    y += pitch;
  }
  return picture(chart, y, shapes);
}

std::string line_chart(const Chart& chart) {
  constexpr double left = 76;
  constexpr double top = 14;
  constexpr double bottom = 214;
  // Grid lines at 1, 2 or 5 times a power of ten.
  const double most = highest(chart);
  const double power = std::pow(10, std::floor(std::log10(most / 5)));
  const double step = power * (most <= 10 * power ? 2 : most <= 25 * power ? 5 : 10);
  const double steps = std::ceil(most / step);
  const auto y_of = [&](double value) { return std::lerp(bottom, top, value / (steps * step)); };
  const auto x_of = [&](std::size_t station) {
    return std::lerp(left, chart_width,
                     (static_cast<double>(station) + 0.5) / static_cast<double>(chart.stations.size()));
  };

  std::string shapes;
  for (int i = 0; i <= 5 && i <= steps; ++i) {
    const double y = y_of(i * step);
    shapes += fmt::format(R"(<line x1="{}" x2="{}" y1="{:.1f}" y2="{:.1f}"/>)", left, chart_width, y, y);
    shapes += label(left - 8, y, "end", i == 0 ? "0" : quantity(i * step, chart.unit));
  }
  for (std::size_t i = 0; i < chart.stations.size(); ++i)
    shapes += label(x_of(i), bottom + 16, "middle", chart.stations[i]);
  for (const auto& [name, values] : chart.series) {
    std::string points;
    shapes += fmt::format(R"(<g class="c{}">)", colour_of(name));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!values[i]) continue;
      points += fmt::format("{:.1f},{:.1f} ", x_of(i), y_of(*values[i]));
      shapes +=
          fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}: {}</title></circle>)", x_of(i),
                      y_of(*values[i]), escaped(name), escaped(quantity(*values[i], chart.unit)));
    }
    shapes += fmt::format(R"(<polyline points="{}"/></g>)", points);
  }
  return picture(chart, bottom + 30, shapes);
}

std::string chart_figure(const Chart& chart) {
  if (highest(chart) <= 0) return "";
  if (chart.stations.empty()) {
    return fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", escaped(chart.title),
                       bar_chart(chart));
  }
  std::string legend;
  for (const auto& series : chart.series) {
    legend += fmt::format(R"(<span class="c{}">● {}</span> )", colour_of(series.name), escaped(series.name));
  }
  return fmt::format("<figure><figcaption>{}<br>{}</figcaption>{}</figure>\n", escaped(chart.title), legend,
                     line_chart(chart));
}

std::string html_table(const Section& section) {
  const auto& columns = section.columns;
  std::string html = R"(<div class="table">)";
  if (section.has_header()) {
    html += "<table><tr>";
    for (const Column& column : columns) {
      html += fmt::format(R"(<th class="{}">{}</th>)", column.right_aligned ? "right" : "",
                          escaped(column.title));
    }
  } else {
    html += R"(<table class="labelled">)";
  }
  for (const Line& line : section.lines) {
    html += "\n<tr>";
    for (std::size_t i = 0; i < std::min(line.size(), columns.size()); ++i) {
      const std::size_t span = i + 1 == line.size() ? columns.size() - i : 1;
      html += fmt::format(R"(<td class="{}{}"{}>{}</td>)", class_of(line[i].tone),
                          span == 1 && columns[i].right_aligned ? " right" : "",
                          span > 1 ? fmt::format(R"( colspan="{}")", span) : "", escaped(line[i].text));
    }
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string to_html(const Document& document) {
  std::string html = std::string{page_head} + "<dl>\n";
  for (const auto& [name, value] : document.facts) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escaped(name), escaped(value));
  }
  html += "</dl>\n";
  for (const Section& section : document.sections) {
    if (!section.title.empty()) html += fmt::format("<h2>{}</h2>\n", escaped(section.title));
    html += R"(<div class="charts">)";
    for (const Chart& chart : section.charts) html += chart_figure(chart);
    html += "</div>\n" + html_table(section);
    for (const Text& note : section.notes) {
      html += fmt::format("<p class=\"{}\">{}</p>\n", class_of(note.tone), escaped(note.text));
    }
  }
  return html + "</html>\n";
}

}  // namespace isoctx::tools
