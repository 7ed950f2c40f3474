#include "command/subcommands.hpp"

int main(int argc, char** argv) {
  return isoctx::tools::run_command(
      {.name = "isoctx",
       .summary = "Chooses how a program's threads share a GPU, and measures what each choice costs.",
       .examples = "Examples:\n"
                   "  isoctx info\n"
                   "  isoctx compare\n"
                   "  isoctx compare -- ./my_program input.dat\n"
                   "  isoctx compare --help",
       .subcommands = isoctx::tools::subcommands()},
      {argv, argv + argc});
}
