// For the assembler too.
#pragma once

#define SLUICE_THUNK_BYTES 16
/// The driver of CUDA 13.0 exports about 700 functions, and cuGetProcAddress hands out about as many.
#define SLUICE_THUNK_COUNT 6144
