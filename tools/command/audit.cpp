#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <isoctx/error.hpp>
#include <memory>
#include <span>
#include <system_error>

#include "audit/call_sites.hpp"
#include "audit/judge.hpp"
#include "cli/outputs.hpp"
#include "command/preload.hpp"
#include "command/subcommands.hpp"
#include "results/terminal.hpp"
#include "system/child.hpp"
#include "system/gpu.hpp"
#include "system/stopwatch.hpp"

namespace isoctx::tools {
namespace {

/// Memory that other processes can map by a path, and that leaves no file behind. It lasts until we exit.
struct SharedJournal {
  SharedJournal() {
    const int file = memfd_create("isoctx audit", MFD_CLOEXEC);
    void* mapped = ftruncate(file, sizeof(audit::Journal)) == 0
                       ? mmap(nullptr, sizeof(audit::Journal), PROT_READ, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED)
      throw std::system_error{errno, std::generic_category(), "shared memory for the audit"};
    journal = static_cast<const audit::Journal*>(mapped);
    path = fmt::format("/proc/{}/fd/{}", getpid(), file);
  }

  const audit::Journal* journal;
  std::string path;
};

std::atomic<pid_t> audited = 0;

/// The program keeps our streams and terminal. Signals that would end us end it, and the report still comes.
int run_audited(const std::vector<std::string>& program, const std::string& journal) {
  const Capture refusal;
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the status would be lost.
  audited = fork();
  if (audited < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (audited == 0) {
    try {
      setenv(audit::journal_variable, journal.c_str(), 1);
      withdraw_preloads();
      preload("isoctx_audit");
      become(program);
    } catch (const std::exception& error) {
      dprintf(refusal.descriptor(), "%s", error.what());
      _exit(exit_bad_input);
    }
  }
  for (const int sent_to_both : {SIGINT, SIGQUIT}) std::signal(sent_to_both, SIG_IGN);
  for (const int sent_to_us : {SIGTERM, SIGHUP})
    std::signal(sent_to_us, [](int number) { kill(audited, number); });
  int status = 0;
  waitpid(audited, &status, 0);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
  if (const std::string reason = refusal.text(); !reason.empty()) throw InvalidArgument{reason};
  return status;
}

Provenance provenance_with_any_gpu() {
  try {
    return provenance(0);
  } catch (const Unavailable&) {
    return provenance();
  }
}

int audit_program(const Outputs& outputs, const std::vector<std::string>& program) {
  if (program.empty())
    throw InvalidArgument{"name the program after --, as in: isoctx audit -- ./my_program"};
  outputs.require_apart_from(files_of(program));
  require_preloadable(program.front());
  const SharedJournal shared;
  const Stopwatch stopwatch;
  const int status = run_audited(program, shared.path);

  const auto& [claimed, table] = *shared.journal;
  auto verdict = judge(std::span{table}.first(std::min(claimed.load(), table.size())), stopwatch.seconds(),
                       audit::describe);
  if (claimed > table.size())
    verdict.unseen.push_back(fmt::format("All but the first {} observations.", table.size()));

  std::vector<std::string> command = program;
  if (verdict.model != "shared") {
    command.insert(command.begin(), "--");
    command.insert(command.begin(), verdict.options.begin(), verdict.options.end());
    command.insert(command.begin(), {"isoctx", "run", "--model", verdict.model});
  }
  const Result result{.provenance = provenance_with_any_gpu(),
                      .audit = Audit{.program = command_line(program),
                                     .ending = describe_ending(WEXITSTATUS(status),
                                                               WIFSIGNALED(status) ? WTERMSIG(status) : 0),
                                     .recommended_model = verdict.model,
                                     .command = command_line(command),
                                     .unseen = verdict.unseen,
                                     .findings = verdict.findings}};
  outputs.write(result, [&] { print(lay_out(result), stderr); });
  return status == 0 ? exit_right : exit_failed;
}

}  // namespace

Command audit_command() {
  const auto outputs = std::make_shared<Outputs>();
  Command command{.name = "audit",
                  .summary = "Say which model a program needs, and why",
                  .examples =
                      "Examples:\n"
                      "  isoctx audit -- ./old_program input.dat\n"
                      "  isoctx audit --html audit.html -- ./old_program > output.txt",
                  .takes_program = true,
                  .action = [outputs](const auto& program) { return audit_program(*outputs, program); }};
  outputs->add_options(command.options);
  return command;
}

}  // namespace isoctx::tools
