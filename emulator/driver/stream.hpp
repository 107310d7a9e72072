#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "context.hpp"
#include "resources.hpp"

namespace sluice::host {

struct Capture;

// The moment at which a stream has completed its first `count` operations.
struct Point {
    std::shared_ptr<Stream> stream;
    std::uint64_t count;
};

using Points = std::vector<Point>;

struct Operation {
    std::function<bool()> action{};  // runs without the lock, and returns false for a fault; may be empty
    Points after{};
    std::size_t cost = limits::entry_cost;
    bool on_device = true;          // a fault is reported without waiting for a host function
    std::uint64_t released_by = 0;  // which flush
};

struct Stream : Resource {
    using Handle = CUstream;
    enum class Kind { legacy, blocking, non_blocking };

    Stream(Context& owner, Kind stream_kind, int stream_priority);

    const Kind kind;
    const int priority;  // reported, but every stream runs at once
    HardwareQueue& queue;
    std::deque<Operation> waiting;
    std::uint64_t submitted = 0;
    std::uint64_t completed = 0;
    Capture* capture = nullptr;
    std::vector<std::size_t> last_nodes;  // of the capture's graph, which the next one follows
};

// A stream of this context to put work on, where 0 and CU_STREAM_LEGACY name its legacy stream, and
// CU_STREAM_PER_THREAD the calling thread's own.
std::shared_ptr<Stream> stream_in(Context& context, CUstream handle);

// As in CUDA, asking about a stream goes by the stream's context, and not by the current one.
std::shared_ptr<Stream> any_stream(CUstream handle);

// Its work still finishes.
void destroy_stream(CUstream handle);

// Blocks while the stream's hardware queue is full. Returns the point at which the operation is complete.
Point submit(Lock& lock, const std::shared_ptr<Stream>& stream, Operation operation);

// The work on other streams that an operation submitted now would follow, by the legacy stream's rules.
Points implicit_predecessors(const Stream& stream);

bool reached(const Points& points);

// CUDA_SUCCESS or CUDA_ERROR_NOT_READY, in a context that is not yet lost.
CUresult query(const Context& context, const Points& points);

// Waits for the points, or throws the context's fault.
void synchronize(Lock& lock, const Context& context, const Points& points);

// With SLUICE_HOST_MODEL=wddm the device is as on Windows and WSL2: it lacks concurrent managed access, and
// holds work back until a query, a wait or a full queue.
bool is_like_wddm();
void start_held_work();
bool is_held_back(const Operation& operation);

}  // namespace sluice::host
