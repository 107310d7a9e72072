#pragma once

#include <sluice/cpp/box.hpp>
#include <sluice/cpp/launch.hpp>
#include <sluice/cpp/libraries.hpp>
#include <sluice/cpp/loan.hpp>
#include <sluice/cpp/module.hpp>
#include <sluice/cpp/ring.hpp>
#include <sluice/cpp/ticket.hpp>

#include <array>

namespace sluice {

/// Owns a kept list of commands, which Stream::submit submits whole. Any operand may be a Parameter. See the
/// groups of <sluice/sluice.h>.
class Group {
public:
    Group() = default;
    explicit Group(sluice_group handle) noexcept : owner_(handle) {}

    /// As Stream::launch.
    template <class... Arguments>
    Group& launch(Kernel kernel, const Shape& shape, const Arguments&... arguments) {
        const sluice_shape flat = detail::flatten(shape);
        const std::array<sluice_argument, sizeof...(Arguments)> list{detail::argument(arguments)...};
        return add(sluice_group_launch, kernel.handle(), &flat, list.data(),
                   std::uint32_t{sizeof...(Arguments)});
    }

    /// Converts arguments to the function's parameters, those of each submit too. Needs <sluice/cuda.hpp>.
    template <class... Parameters, class... Arguments>
    SLUICE_PER_LIBRARY Group& launch(void (*function)(Parameters...), const Shape& shape,
                                     const Arguments&... arguments) {
        static_assert(sizeof...(Parameters) == sizeof...(Arguments), "wrong number of kernel arguments");
        using Library = detail::IncludeSluiceCudaHpp<Parameters...>;
        const auto* const address = reinterpret_cast<const void*>(function);
        const sluice_shape flat = detail::flatten(shape);
        Library::remember(address);
        const auto add_converted = [&](const auto&... converted) -> Group& {
            const std::array<sluice_argument, sizeof...(Arguments)> list{detail::argument(converted)...};
            return add(sluice_group_launch_function, address, Library::resolve, &flat, list.data(),
                       std::uint32_t{sizeof...(Arguments)});
        };
        return add_converted(detail::as_parameter<Parameters>(arguments)...);
    }

    /// See Stream::call. The group keeps the function, and submits to several streams may run it at once.
    template <std::invocable<RawStream> Function>
    Group& call(Function function) {
        using Queued = detail::QueuedFunction<Function>;
        auto owned = std::make_unique<Function>(std::move(function));
        add(sluice_group_call, Queued::run, Queued::destroy, owned.get());
        [[maybe_unused]] const Function* handed_over = owned.release();
        return *this;
    }

    /// Each submit stores the timestamp's ticket there.
    Group& timestamp(Ticket& ticket) {
        const sluice_argument place{&ticket, sizeof ticket, 0, 0};
        return add(sluice_group_timestamp, &place);
    }

    /// The same, where the submit gives a span of one Ticket.
    Group& timestamp(Parameter ticket) {
        const sluice_argument place = detail::argument(ticket);
        return add(sluice_group_timestamp, &place);
    }

    /// Writes all of `source` to the start of `destination`. Either may be host memory, which each submit
    /// then uploads from or downloads to.
    template <class Destination, class Source>
    Group& copy(Destination&& destination, Source&& source) {
        const std::array sides{kept<Destination>(destination), kept<Source>(source)};
        return add(sluice_group_copy, sides.data(), &sides[1], nullptr);
    }

    /// A pitched copy of elements of type T.
    template <class T, class Destination, class Source>
    Group& copy(Destination&& destination, Source&& source, const Box& box) {
        const std::array sides{kept<Destination>(destination), kept<Source>(source)};
        const sluice_box flat = detail::flatten<T>(box);
        return add(sluice_group_copy, sides.data(), &sides[1], &flat);
    }

    /// See Stream::download_counted. The items are of type T, and `items` is a std::uint64_t. A Parameter for
    /// the counter takes a view of one element.
    template <class T, class Destination, class Source, class Counter, class Items>
    Group& download_counted(Destination&& destination, const Source& source, const Counter& counter,
                            Items&& items) {
        const std::array list{kept<Destination>(destination), detail::argument(source),
                              first_element(counter), kept<Items>(items)};
        return add(sluice_group_download_counted, list.data(), &list[1], &list[2], sizeof(T), &list[3]);
    }

    template <class T>
    Group& fill(const BufferView<T>& destination, const std::type_identity_t<T>& value) {
        return add_fill(detail::argument(destination), detail::argument(value));
    }

    template <class Destination, class Value>
    requires std::same_as<Destination, Parameter> || std::same_as<Value, Parameter> Group& fill(
        const Destination& destination, const Value& value) {
        if constexpr (detail::View<Destination>) {
            return add_fill(detail::argument(destination),
                            detail::argument(detail::ParameterOf<typename Destination::element_type>{value}));
        } else {
            return add_fill(detail::argument(destination), detail::argument(value));
        }
    }

    /// See Stream::fft. Each submit needs the plan to be open.
    template <detail::Place Destination, detail::Place Source>
    Group& fft(const Fft& plan, const Destination& destination, const Source& source) {
        const detail::FlatFft flat(plan, destination, source);
        return add(sluice_group_fft, plan.handle(), &flat.destination, &flat.source);
    }

    /// See Stream::gemm. The matrices are of type T.
    template <detail::Real T, detail::Place C, detail::Place A, detail::Place B>
    Group& gemm(const Product& product, const C& c, const A& a, const B& b) {
        const detail::FlatGemm<T> flat(product, c, a, b);
        return add(sluice_group_gemm, &flat.product, &flat.c, &flat.a, &flat.b);
    }

    /// See Stream::publish. The result is shown when the whole group has succeeded.
    template <class... T, class... Sources>
    Group& publish(const Ring<T...>& ring, Sources&&... sources) {
        static_assert((detail::SourceOf<std::remove_cvref_t<Sources>, T> && ...),
                      "each output needs a source of its type");
        const std::array list{kept<Sources>(sources)...};
        return add(sluice_group_publish, ring.handle(), list.data(), std::uint32_t{sizeof...(T)});
    }

    template <class Awaited>
    requires std::same_as<Awaited, Ticket> || std::same_as<Awaited, Parameter> Group& wait_for(
        const Awaited& awaited) {
        const sluice_argument flat = detail::argument(awaited);
        return add(sluice_group_wait_for, &flat);
    }

    [[nodiscard]] sluice_group handle() const noexcept { return owner_.get(); }

private:
    /// An operand whose memory is used at each submit.
    template <class Given>
    static sluice_argument kept(const std::remove_cvref_t<Given>& value) noexcept {
        using Type = std::remove_cvref_t<Given>;
        static_assert(std::is_lvalue_reference_v<Given> || std::ranges::borrowed_range<Type> ||
                          detail::View<Type> || std::same_as<Type, Parameter>,
                      "a temporary would be gone when the group is submitted");
        static_assert(!std::is_pointer_v<Type>, "give host memory as a span, and device memory as a buffer");
        if constexpr (std::is_arithmetic_v<Type>) return {&value, sizeof value, 0, 0};
        return detail::operand(value);
    }

    template <class T>
    static sluice_argument first_element(const BufferView<T>& view) {
        return detail::argument(view.subview(0, 1));
    }
    static sluice_argument first_element(Parameter parameter) { return detail::argument(parameter); }

    template <class Function, class... Arguments>
    Group& add(Function function, Arguments... arguments) {
        detail::call(function, handle(), arguments...);
        return *this;
    }

    Group& add_fill(const sluice_argument& destination, const sluice_argument& pattern) {
        return add(sluice_group_fill, &destination, &pattern);
    }

    detail::Owner<sluice_group_close> owner_;
};

}  // namespace sluice
