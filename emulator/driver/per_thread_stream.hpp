#pragma once

#include <memory>

#include "stream.hpp"

namespace sluice::host {

// What CU_STREAM_PER_THREAD names for the calling thread: a blocking stream that is created on first use, and
// destroyed with the thread or the context.
std::shared_ptr<Stream> per_thread_stream(Context& context);

}  // namespace sluice::host
