/* Lets C, C++ and CUDA files written for CUDA 3.2 compile on today's toolkit. The target isoctx::old_source
 * puts this header before the first line of each file. Define ISOCTX_NO_OLD_SOURCE on the command line for a
 * file that it should leave alone. Like those files, it keeps to C89 and C++98, with GNU extensions. */
#pragma once

#if !defined(ISOCTX_NO_OLD_SOURCE) && !defined(__ASSEMBLER__)
#include <isoctx/old_source/calls.h>
#include <isoctx/old_source/names.h>
#include <isoctx/old_source/properties.h>
#include <isoctx/old_source/removed.h>
#include <isoctx/old_source/sparse.h>
#endif
