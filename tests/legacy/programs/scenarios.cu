// Built in every form: with either runtime, with separate compilation, per-thread streams, and as a plug-in.

// clang-format off
#include "globals.cuh"
#include "streams.cuh"
#include "lifetimes.cuh"  // Last of the duets: run plainly, its reset would wreck the others.
#include "several_gpus.cuh"
#include "main.cuh"
// clang-format on
