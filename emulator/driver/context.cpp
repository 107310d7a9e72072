#include "context.hpp"

#include <cstdint>

#include "allocations.hpp"
#include "capture.hpp"
#include "resources.hpp"
#include "stream.hpp"

namespace sluice::host {
namespace {

using Contexts = std::array<Context, limits::devices>;

// Of fixed size, so that it has no destructor and still works while its thread or the process exits.
struct ContextStack {
    std::array<std::uint8_t, 63> devices;
    std::uint8_t depth;
};

thread_local ContextStack stack;

}  // namespace

CUdevice Context::device() const { return static_cast<CUdevice>(this - immortal<Contexts>().data()); }

void Context::require_usable() const {
    require(active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    require(!lost(), has_failed_assertion ? CUDA_ERROR_ASSERT : CUDA_ERROR_ILLEGAL_ADDRESS);
}

void Context::quiesce(Lock& lock) {
    ++quiescing;
    start_held_work();
    lock.wait([&] { return unfinished == 0; });
    --quiescing;
    wake_waiters();
}

void Context::retain(Lock& lock) {
    lock.wait([&] { return !resetting; });
    if (!active) {
        limit_values = {{CU_LIMIT_STACK_SIZE, 1024},
                        {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20},
                        {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20}};
        legacy_stream = std::make_shared<Stream>(*this, Stream::Kind::legacy, 0);
        static unsigned long long lives = 0;
        id = ++lives;
        active = true;
    }
    ++references;
}

void Context::release(Lock& lock) {
    require(references > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--references == 0) reset(lock);
}

void Context::reset(Lock& lock) {
    if (!active) return;
    active = false;
    resetting = true;
    quiesce(lock);

    abandon_captures_in(*this);
    accessible_peers.clear();
    for (Context& other : immortal<Contexts>()) other.accessible_peers.erase(this);
    auto resources = take_resources_of(*this);
    auto allocations = take_allocations_of(*this);
    legacy_stream.reset();
    queues = {};
    flags = 0;
    memory_used = 0;
    faulted = false;
    has_failed_assertion = false;
    resetting = false;
    wake_waiters();
    lock.outside([&] {
        resources.clear();
        allocations.clear();
    });
}

Context& context_of(CUdevice device) {
    require(device >= 0 && device < limits::devices, CUDA_ERROR_INVALID_DEVICE);
    return immortal<Contexts>()[static_cast<std::size_t>(device)];
}

Context& context_of(CUcontext handle) {
    for (Context& context : immortal<Contexts>())
        if (context.handle() == handle) return context;
    throw Error{CUDA_ERROR_INVALID_CONTEXT};
}

void push_context(Context& context) {
    require(stack.depth < stack.devices.size(), CUDA_ERROR_OUT_OF_MEMORY);
    stack.devices[stack.depth++] = static_cast<std::uint8_t>(context.device());
}

Context* pop_context() {
    Context* top = top_context();
    if (top) --stack.depth;
    return top;
}

Context* top_context() { return stack.depth == 0 ? nullptr : &context_of(stack.devices[stack.depth - 1]); }

Context& current_context() {
    Context* context = top_context();
    require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    context->require_usable();
    return *context;
}

Context& current_context_for_work(Lock& lock) {
    const Context& context = current_context();
    lock.wait([&] { return context.quiescing == 0; });
    return current_context();
}

}  // namespace sluice::host
