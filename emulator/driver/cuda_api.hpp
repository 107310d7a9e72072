#pragma once

// Defining a function that is declared here exports it, under the versioned name that cuda.h gives it.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

namespace sluice::host {

// A failed check unwinds to the entry point, which returns the result.
struct Error {
    CUresult result;
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
    if (!condition) throw Error{otherwise};
}

// What a pointer parameter points to, which must be something.
template <class Value>
Value& required(Value* pointer) {
    require(pointer != nullptr);
    return *pointer;
}

}  // namespace sluice::host
