#pragma once

#include <sluice/cpp/group.hpp>
#include <sluice/cpp/loan.hpp>
#include <sluice/cpp/result.hpp>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sluice {

using Counters = sluice_counters;

enum class WhenFull : std::int32_t {
    block = SLUICE_WHEN_FULL_BLOCK,
    time_out = SLUICE_WHEN_FULL_TIME_OUT,
    refuse = SLUICE_WHEN_FULL_REFUSE,
};

enum class Batching : std::int32_t {
    as_configured = SLUICE_BATCHING_DEFAULT,
    off = SLUICE_BATCHING_OFF,
    on = SLUICE_BATCHING_ON,
    force = SLUICE_BATCHING_FORCE,
};

/// See sluice_stream_options.
struct StreamOptions {
    std::int32_t priority = 0;
    std::uint32_t capacity = 0;
    WhenFull when_full = WhenFull::block;
    Timeout timeout = forever;
    Batching batching = Batching::as_configured;
    std::uint32_t group_limit = 0;
};

/// Owns an ordered queue of commands. Any number of threads may submit at once.
class Stream {
public:
    Stream() = default;
    explicit Stream(sluice_stream handle) noexcept : owner_(handle) {}

    /// See sluice_allocate_on.
    template <class T>
    [[nodiscard]] Buffer<T> allocate(std::size_t count) const {
        return Buffer<T>(
            detail::get<sluice_buffer>(sluice_allocate_on, handle(), detail::bytes_of<T>(count)));
    }

    /// See sluice_free_on.
    template <class T>
    void free(Buffer<T>&& buffer) const {
        detail::call(sluice_free_on, handle(), buffer.handle());
        buffer.release();
    }

    /// Writes all of `source` to the start of `destination`. `source` is free again on return.
    template <class T>
    Ticket upload(const BufferView<T>& destination, std::span<const std::type_identity_t<T>> source) const {
        require_room("upload", destination.size(), source.size());
        return send(sluice_upload, destination.handle(), destination.offset_bytes(), source.data(),
                    source.size_bytes());
    }

    /// Writes all of `source` to the start of `destination`, which must live until the ticket ends.
    template <class T>
    Ticket download(std::span<std::type_identity_t<T>> destination, const BufferView<T>& source) const {
        require_room("download", destination.size(), source.size());
        return send(sluice_download, destination.data(), source.handle(), source.offset_bytes(),
                    source.size_bytes());
    }

    /// The same two for pinned memory on the host's side. An upload still captures it, where copy() does not.
    template <class T, std::derived_from<BufferView<T>> Pinned>
    Ticket upload(const BufferView<T>& destination, const Pinned& source) const {
        return upload(destination, on_host("upload: the source", source));
    }

    template <class T, std::derived_from<BufferView<T>> Pinned>
    Ticket download(const Pinned& destination, const BufferView<T>& source) const {
        on_host("download: the destination", destination);
        return copy(destination, source);
    }

    /// Starts a download whose destination is named later.
    template <class T>
    [[nodiscard]] Result<T> download(const BufferView<T>& source) const {
        sluice_result result = 0;
        const Ticket ticket =
            send(sluice_result_start, source.handle(), source.offset_bytes(), source.size_bytes(), &result);
        return Result<T>(result, ticket);
    }

    /// Writes all of `source` to the start of `destination`, with no staging. They may be on two devices.
    /// See sluice_copy.
    template <class T>
    Ticket copy(const BufferView<T>& destination, const BufferView<T>& source) const {
        require_room("copy", destination.size(), source.size());
        return send(sluice_copy, destination.handle(), destination.offset_bytes(), source.handle(),
                    source.offset_bytes(), source.size_bytes());
    }

    /// Pitched forms of the three.
    template <class T>
    Ticket upload(const BufferView<T>& destination, std::span<const std::type_identity_t<T>> source,
                  const Box& box) const {
        return copy_box<T>(destination, source, box);
    }

    template <class T>
    Ticket download(std::span<std::type_identity_t<T>> destination, const BufferView<T>& source,
                    const Box& box) const {
        return copy_box<T>(destination, source, box);
    }

    template <class T>
    Ticket copy(const BufferView<T>& destination, const BufferView<T>& source, const Box& box) const {
        return copy_box<T>(destination, source, box);
    }

    /// Downloads as many elements as the first of `counter` says when the stream gets here, and stores that
    /// number in `items`, which lives as the destination does. See sluice_download_counted.
    template <class T, std::integral Count>
    Ticket download_counted(std::span<std::type_identity_t<T>> destination, const BufferView<T>& source,
                            const BufferView<Count>& counter, std::uint64_t& items) const {
        const std::array list{detail::operand(destination), detail::argument(source),
                              detail::argument(counter.subview(0, 1))};
        return send(sluice_download_counted, list.data(), &list[1], &list[2], sizeof(T), &items);
    }

    template <class T>
    Ticket fill(const BufferView<T>& destination, const std::type_identity_t<T>& value) const {
        return send(sluice_fill, destination.handle(), destination.offset_bytes(), destination.size_bytes(),
                    &value, std::uint32_t{sizeof(T)});
    }

    /// Buffers and views become pointers. Other arguments must have the size of the kernel's parameter, and
    /// where that is known be integers or reals as it is.
    template <class... Arguments>
    Ticket launch(Kernel kernel, const Shape& shape, const Arguments&... arguments) const {
        const sluice_shape extents = detail::flatten(shape);
        const std::array<sluice_argument, sizeof...(Arguments)> list{detail::argument(arguments)...};
        return send(sluice_launch, kernel.handle(), &extents, list.data(),
                    std::uint32_t{sizeof...(Arguments)});
    }

    /// Launches a __global__ function, converting arguments to its parameters. Needs <sluice/cuda.hpp>.
    template <class... Parameters, class... Arguments>
    SLUICE_PER_LIBRARY Ticket launch(void (*function)(Parameters...), const Shape& shape,
                                     const Arguments&... arguments) const {
        static_assert(sizeof...(Parameters) == sizeof...(Arguments), "wrong number of kernel arguments");
        return launch(kernel(function), shape, detail::as_parameter<Parameters>(arguments)...);
    }

    /// Submits `count` independent launches, which may run side by side. An argument made by each() differs
    /// from one to the next. See sluice_launch_many.
    template <class... Arguments>
    Ticket launch_many(Kernel kernel, std::size_t count, const Shape& shape,
                       const Arguments&... arguments) const {
        const sluice_shape flat = detail::flatten(shape);
        return send_many(kernel, count, {&flat, 1}, arguments...);
    }

    /// The same, with a shape for each launch.
    template <class... Arguments>
    Ticket launch_many(Kernel kernel, std::span<const Shape> shapes, const Arguments&... arguments) const {
        std::vector<sluice_shape> flat;
        flat.reserve(shapes.size());
        for (const Shape& shape : shapes) flat.push_back(detail::flatten(shape));
        return send_many(kernel, flat.size(), flat, arguments...);
    }

    /// Both for a __global__ function, converting arguments as launch() does.
    template <class... Parameters, class... Arguments>
    SLUICE_PER_LIBRARY Ticket launch_many(void (*function)(Parameters...), std::size_t count,
                                          const Shape& shape, const Arguments&... arguments) const {
        static_assert(sizeof...(Parameters) == sizeof...(Arguments), "wrong number of kernel arguments");
        return launch_many(kernel(function), count, shape, detail::as_parameter<Parameters>(arguments)...);
    }

    template <class... Parameters, class... Arguments>
    SLUICE_PER_LIBRARY Ticket launch_many(void (*function)(Parameters...), std::span<const Shape> shapes,
                                          const Arguments&... arguments) const {
        static_assert(sizeof...(Parameters) == sizeof...(Arguments), "wrong number of kernel arguments");
        return launch_many(kernel(function), shapes, detail::as_parameter<Parameters>(arguments)...);
    }

    /// A complex number is a std::complex, or a pair of reals. See sluice_fft_run.
    template <class To, class From>
    Ticket fft(const Fft& plan, const BufferView<To>& destination, const BufferView<From>& source) const {
        const detail::FlatFft flat(plan, destination, source);
        return send(sluice_fft_run, plan.handle(), &flat.destination, &flat.source);
    }

    /// c = alpha * a * b + beta * c, for matrices stored row by row. See sluice_gemm.
    template <detail::Real T>
    Ticket gemm(const Product& product, const BufferView<T>& c, const BufferView<T>& a,
                const BufferView<T>& b) const {
        const detail::FlatGemm<T> flat(product, c, a, b);
        return send(sluice_gemm, &flat.product, &flat.c, &flat.a, &flat.b);
    }

    /// Submits the whole group. An argument is a buffer, a value, a ticket or, for a copy, a span of host
    /// memory.
    template <class... Arguments>
    Ticket submit(const Group& group, const Arguments&... arguments) const {
        const std::array<sluice_argument, sizeof...(Arguments)> list{detail::operand(arguments)...};
        return send(sluice_group_submit, group.handle(), list.data(), std::uint32_t{sizeof...(Arguments)});
    }

    /// The same, but nothing if the stream refuses it for being full.
    template <class... Arguments>
    [[nodiscard]] std::optional<Ticket> try_submit(const Group& group, const Arguments&... arguments) const {
        const std::array<sluice_argument, sizeof...(Arguments)> list{detail::operand(arguments)...};
        sluice_ticket ticket{};
        const bool is_accepted =
            detail::call_tolerating(SLUICE_FULL, sluice_group_submit, handle(), group.handle(), list.data(),
                                    std::uint32_t{sizeof...(Arguments)}, &ticket);
        return is_accepted ? std::optional(Ticket(ticket)) : std::nullopt;
    }

    /// Copies one source, a buffer or host memory, to each of the ring's outputs. See sluice_ring_publish.
    template <class... T, class... Sources>
    Ticket publish(const Ring<T...>& ring, const Sources&... sources) const {
        static_assert((detail::SourceOf<Sources, T> && ...), "each output needs a source of its type");
        const std::array list{detail::operand(sources)...};
        return send(sluice_ring_publish, ring.handle(), list.data(), std::uint32_t{sizeof...(T)});
    }

    /// Has a helper thread call `function(raw_stream)` in its turn. An exception fails the ticket. See
    /// sluice_stream_call.
    template <std::invocable<RawStream> Function>
    Ticket call(Function function) const {
        using Queued = detail::QueuedFunction<Function>;
        auto owned = std::make_unique<Function>(std::move(function));
        const Ticket ticket = send(sluice_stream_call, Queued::run, Queued::destroy, owned.get());
        [[maybe_unused]] const Function* handed_over = owned.release();
        return ticket;
    }

    /// Throws SLUICE_TIMEOUT if earlier commands are not issued in time.
    [[nodiscard]] Loan borrow(Timeout timeout = forever) const { return {handle(), timeout}; }

    /// The kernel of a __global__ function on this stream's device, which saves each launch a lookup. Needs
    /// <sluice/cuda.hpp>.
    template <class... Parameters>
    [[nodiscard]] SLUICE_PER_LIBRARY Kernel kernel(void (*function)(Parameters...)) const {
        return Kernel(detail::get<sluice_kernel>(sluice_kernel_resolve, handle(),
                                                 reinterpret_cast<const void*>(function),
                                                 detail::IncludeSluiceCudaHpp<Parameters...>::resolve));
    }

    Ticket mark() const { return send(sluice_stream_mark); }
    Ticket wait_for(Ticket awaited) const { return send(sluice_stream_wait_for, awaited.handle()); }
    /// Takes a CUevent or cudaEvent_t. See sluice_stream_wait_for_event.
    Ticket wait_for(CUevent_st* event) const { return send(sluice_stream_wait_for_event, event); }
    /// With another library's stream. See sluice_stream_order_after.
    void order_after(RawStream other, Timeout timeout = forever) const {
        detail::call(sluice_stream_order_after, handle(), other, timeout.nanoseconds());
    }
    void order_before(RawStream other, Timeout timeout = forever) const {
        detail::call(sluice_stream_order_before, handle(), other, timeout.nanoseconds());
    }
    /// A mark for elapsed().
    Ticket timestamp() const { return send(sluice_stream_timestamp); }
    Ticket clear() const { return send(sluice_stream_clear); }
    void cancel() const { detail::call(sluice_stream_cancel, handle()); }

    /// Waits for all that was submitted before, and throws the stream's failure if it has one.
    void synchronize() const { detail::call(sluice_stream_synchronize, handle(), SLUICE_FOREVER); }

    /// The same, but false if the time ran out.
    [[nodiscard]] bool synchronize(Timeout timeout) const {
        return detail::call_tolerating(SLUICE_TIMEOUT, sluice_stream_synchronize, handle(),
                                       timeout.nanoseconds());
    }

    [[nodiscard]] Counters counters() const {
        return detail::get<Counters>(sluice_stream_counters, handle());
    }
    [[nodiscard]] sluice_stream handle() const noexcept { return owner_.get(); }

private:
    template <class Function, class... Arguments>
    Ticket send(Function function, Arguments... arguments) const {
        return Ticket(detail::get<sluice_ticket>(function, handle(), arguments...));
    }

    template <class T, class Destination, class Source>
    Ticket copy_box(const Destination& destination, const Source& source, const Box& box) const {
        const std::array sides{detail::operand(destination), detail::operand(source)};
        const sluice_box flat = detail::flatten<T>(box);
        return send(sluice_copy_box, sides.data(), &sides[1], &flat);
    }

    template <class... Arguments>
    Ticket send_many(Kernel kernel, std::size_t count, std::span<const sluice_shape> shapes,
                     const Arguments&... arguments) const {
        const std::array<sluice_argument, sizeof...(Arguments)> list{detail::first_of(arguments)...};
        const std::array<std::uint64_t, sizeof...(Arguments)> strides{detail::stride_of(arguments, count)...};
        return send(sluice_launch_many, kernel.handle(), count, shapes.data(), shapes.size(), list.data(),
                    strides.data(), std::uint32_t{sizeof...(Arguments)});
    }

    template <class T>
    static std::span<T> on_host(const char* name, const BufferView<T>& view) {
        if (view.host().size() == view.size()) return view.host();
        throw Error(SLUICE_INVALID_ARGUMENT, (std::string(name) + " is device memory: use copy").c_str());
    }

    static void require_room(const char* command, std::size_t room, std::size_t count) {
        if (count <= room) return;
        const std::string message = std::string(command) + ": " + std::to_string(count) +
                                    " elements do not fit a destination of " + std::to_string(room);
        throw Error(SLUICE_OUT_OF_BOUNDS, message.c_str());
    }

    detail::Owner<sluice_stream_close> owner_;
};

}  // namespace sluice
