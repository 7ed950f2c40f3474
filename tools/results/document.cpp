#include "results/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/measurement.hpp"

namespace isoctx::tools {
namespace {

std::string figure(std::optional<double> value, std::optional<double> spread, const std::string& unit) {
  return value ? quantity(*value, spread, unit) : "-";
}

bool short_of_target(const Score& row) { return row.ratio && *row.ratio < row.target; }

/// A line for each text that is not empty, with the label before the first.
void add_labelled(Section& section, std::string label, const std::vector<std::string>& texts,
                  Tone tone = Tone::plain) {
  for (const std::string& text : texts) {
    if (!text.empty()) section.lines.push_back({{std::exchange(label, {}), Tone::faint}, {text, tone}});
  }
}

Section finding_section(const Finding& finding) {
  Section section{.title = finding.name(), .columns = {{}, {}}};
  add_labelled(section, "threads", {fmt::to_string(fmt::join(finding.threads, ", "))});
  add_labelled(section, "seen", {finding.detail});
  add_labelled(section, "at", finding.call_sites, Tone::code);
  add_labelled(section, "change", {finding.advice}, Tone::strong);
  return section;
}

std::vector<Section> audit_sections(const Audit& audit) {
  std::vector<Section> sections(audit.findings.size());
  std::ranges::transform(audit.findings, sections.begin(), finding_section);
  Section& last = sections.emplace_back(Section{.title = "Recommendation", .columns = {{}, {}}});
  add_labelled(last, "findings", {audit.findings.empty() ? "none" : std::to_string(audit.findings.size())});
  add_labelled(last, "model", {audit.recommended_model}, Tone::good);
  add_labelled(last, "run", {audit.command}, Tone::code);
  add_labelled(last, "not seen", audit.unseen);
  return sections;
}

Line score_line(const Score& row) {
  const char* separator = row.baseline_label.empty() || row.note.empty() ? "" : "; ";
  return {{row.id},
          {figure(row.ours, row.ours_spread, row.unit)},
          {figure(row.baseline, row.baseline_spread, row.unit)},
          {row.ratio ? rounded(*row.ratio) : "-", short_of_target(row) ? Tone::bad : Tone::strong},
          {fmt::format("{}{:g}", short_of_target(row) ? "< " : "", row.target)},
          check_mark(row.correct, row.ours.has_value()),
          {row.limit_share ? fmt::format("{:.0f}% {}", 100 * *row.limit_share, row.limit) : "-"},
          {row.baseline_label + separator + row.note, Tone::faint}};
}

}  // namespace

Facts facts_of(const Result& result) {
  const Provenance& from = result.provenance;
  Facts facts{{"isoctx", from.version}, {"date", from.date}, {"GPU", from.device}, {"driver", from.driver}};
  if (from.mps) facts.emplace_back("MPS", "active, so the GPU is not time-sliced among isolated contexts");
  if (const auto& input = result.input) {
    facts.emplace_back("input", fmt::format("{}: {} x {}, {} entries, norm {:.12g}", input->file, input->rows,
                                            input->cols, input->entries, input->norm));
  }
  if (const auto& audit = result.audit) {
    facts.insert(facts.end(), {{"program", audit->program}, {"ended with", audit->ending}});
  }
  facts.insert(facts.end(), from.settings.begin(), from.settings.end());
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

Text check_mark(std::optional<bool> correct, bool measured) {
  if (!correct) return {"skipped", Tone::faint};
  return *correct ? Text{"✓", Tone::good} : Text{measured ? "✗ wrong" : "✗ failed", Tone::bad};
}

Section score_section(std::span<const Score> rows) {
  Section section{.columns = {{"row"},
                              {"ours", true, 18},
                              {"baseline", true, 18},
                              {"ratio", true, 5},
                              {"target", true},
                              {"check", false, 8},
                              {"of limit", true, 10},
                              {"notes"}}};
  Chart ratios{.title = "Ratio to the baseline (above 1 is better)", .unit = "x"};
  for (const Score& row : rows) {
    section.lines.push_back(score_line(row));
    if (row.correct == true) ratios.series.push_back({row.id, {row.ratio}});
  }
  const auto count = [&](auto test) { return std::ranges::count_if(rows, test); };
  section.notes.push_back(
      {fmt::format("{} at or above target, {} below, {} wrong or failed, {} skipped.",
                   count([](const Score& row) { return row.correct == true && !short_of_target(row); }),
                   count([](const Score& row) { return row.correct == true && short_of_target(row); }),
                   count([](const Score& row) { return row.correct == false; }),
                   count([](const Score& row) { return !row.correct; }))});
  section.charts.push_back(std::move(ratios));
  return section;
}

Document lay_out(const Result& result) {
  Document document{facts_of(result),
                    result.audit ? audit_sections(*result.audit) : cell_sections(result.cells)};
  if (!result.rows.empty()) document.sections.push_back(score_section(result.rows));
  return document;
}

}  // namespace isoctx::tools
