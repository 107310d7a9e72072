// Submits of one copy or fill.
#pragma once

#include "runtime/memory/operands.hpp"

namespace sluice::runtime {

Expected<Ticket> upload(Handle stream, const Place& destination, const ir::Region& source);
Expected<Ticket> download(Handle stream, const ir::Region& destination, const Place& source);
Expected<Ticket> download_counted(Handle stream, const Counted& counted);
Expected<Ticket> copy(Handle stream, const Place& destination, const Place& source, std::uint64_t size);
Expected<Ticket> copy(Handle stream, const Route& route);
Expected<Ticket> fill(Handle stream, const Place& destination, std::uint64_t size, const void* pattern,
                      std::uint32_t pattern_size);

}  // namespace sluice::runtime
