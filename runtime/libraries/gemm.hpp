// Matrix products through cuBLAS.
#pragma once

#include "runtime/libraries/product.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/objects/argument.hpp"

namespace sluice::runtime {

/// Checks a product that will be submitted later, and loads cuBLAS for it.
Status prepare_gemm(const Product& product);

Expected<Transfer> draft_gemm(Attempt& attempt, const Product& product, const Argument& c, const Argument& a,
                              const Argument& b);
Expected<Ticket> run_gemm(Handle stream, const Product& product, const Argument& c, const Argument& a,
                          const Argument& b);

}  // namespace sluice::runtime
