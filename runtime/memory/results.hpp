// Downloads that start in one call and are fetched in another.
#pragma once

#include "runtime/memory/transfers.hpp"

namespace sluice::runtime {

struct StartedResult {
    Handle result = 0;
    Ticket ticket;
};

Expected<StartedResult> start_result(Handle stream, Place source, std::uint64_t size);
Status fetch_result(Handle handle, void* destination, std::uint64_t capacity, Time deadline);
Status discard_result(Handle handle);

}  // namespace sluice::runtime
