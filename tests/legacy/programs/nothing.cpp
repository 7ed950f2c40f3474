// Without the start-up files, a static program takes next to nothing from libc.

#include <unistd.h>

extern "C" void _start() { _exit(0); }
