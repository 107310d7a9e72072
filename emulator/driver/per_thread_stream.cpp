#include "per_thread_stream.hpp"

#include <pthread.h>

#include <array>

namespace sluice::host {
namespace {

// By device. A reset leaves a stale handle, which names nothing.
using ThreadStreams = std::array<CUstream, limits::devices>;

// They are on the heap, because mingw-w64 frees a thread's thread_local objects before this runs.
void destroy_streams(void* value) {
    const std::unique_ptr<ThreadStreams> handles(static_cast<ThreadStreams*>(value));
    const Lock lock;
    for (CUstream handle : *handles)
        if (is_live(handle)) destroy_stream(handle);
}

// Unlike a thread_local's destructor, a key's does not run at exit(), where a forked child could find the
// lock taken for good.
struct ThreadExit {
    ThreadExit() { require(pthread_key_create(&key, destroy_streams) == 0, CUDA_ERROR_OUT_OF_MEMORY); }

    pthread_key_t key{};
};

ThreadStreams& streams_of_this_thread() {
    const pthread_key_t key = immortal<ThreadExit>().key;
    if (void* value = pthread_getspecific(key)) return *static_cast<ThreadStreams*>(value);
    auto made = std::make_unique<ThreadStreams>();
    require(pthread_setspecific(key, made.get()) == 0, CUDA_ERROR_OUT_OF_MEMORY);
    return *made.release();
}

}  // namespace

std::shared_ptr<Stream> per_thread_stream(Context& context) {
    CUstream& handle = streams_of_this_thread()[static_cast<std::size_t>(context.device())];
    if (!is_live(handle)) handle = add(std::make_shared<Stream>(context, Stream::Kind::blocking, 0));
    return find<Stream>(handle);
}

}  // namespace sluice::host
