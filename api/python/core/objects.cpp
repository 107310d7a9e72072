// Opening, describing and closing.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "calls.hpp"

namespace sluice::python {
namespace {

/// Most of these can wait for the GPU or the driver.
template <class Function, class... Arguments>
Handle make(Function function, Arguments... arguments) {
    return get<Handle, Gil::released>(function, arguments...);
}

/// The handle may have gone with its client.
template <auto Close>
void release(Handle handle) {
    Close(handle, nullptr);
}

/// Gives the module, and the compiler's log.
template <class Function, class... Arguments>
std::tuple<Handle, nb::bytes> compile(Function function, Arguments... arguments) {
    std::vector<char> log(std::size_t{1} << 20U);
    const Handle module = make(function, arguments..., log.data(), log.size());
    return {module, nb::bytes(log.data())};
}

/// Each one's size, kind and type.
nb::list parameters_of(Handle kernel) {
    nb::list all;
    for (std::uint32_t index = 0;; ++index) {
        sluice_parameter_info info{};
        info.struct_size = sizeof info;
        sluice_error error;
        const sluice_status status = sluice_parameter_describe(kernel, index, &info, &error);
        if (status == SLUICE_OUT_OF_BOUNDS) return all;
        check(status, error);
        all.append(nb::make_tuple(info.size,
                                  info.is_real != 0      ? "f"
                                  : info.is_integer != 0 ? "n"
                                                         : "?",
                                  nb::str(info.type)));
    }
}

nb::dict as_dict(const sluice_counters& counters) {
    nb::dict all;
#define SLUICE_COUNTER(name) all[#name] = counters.name
    SLUICE_COUNTER(queued), SLUICE_COUNTER(direct), SLUICE_COUNTER(batched), SLUICE_COUNTER(batched_copies);
    SLUICE_COUNTER(chains), SLUICE_COUNTER(stalls), SLUICE_COUNTER(refusals), SLUICE_COUNTER(backlog);
    SLUICE_COUNTER(pool_used), SLUICE_COUNTER(pool_reserved), SLUICE_COUNTER(pinned_used),
        SLUICE_COUNTER(pinned_reserved);
#undef SLUICE_COUNTER
    return all;
}

void bind_clients(nb::module_& module) {
    module.def("version", sluice_version);
    module.def("configure", [](const char* name, const nb::bytes& value) {
        call<Gil::released>(sluice_configure, name, value.c_str());
    });
    module.def("device_count",
               [] { return get<sluice_driver_info, Gil::released>(sluice_driver_describe).device_count; });
    module.def("describe_device", [](std::int32_t device) {
        const auto info = get<sluice_device_info, Gil::released>(sluice_device_describe, device);
        return nb::make_tuple(nb::str(info.name), info.ordinal, info.is_host != 0, info.memory,
                              info.multiprocessors, nb::make_tuple(info.compute_major, info.compute_minor));
    });
    module.def("open_client", [](std::uint64_t device_cap, std::uint64_t pinned_cap) {
        const sluice_client_options options{sizeof options, 0, device_cap, pinned_cap, nullptr};
        return make(sluice_client_open, &options);
    });
    module.def("cancel_client",
               [](Handle client) { sluice_client_cancel(client, SLUICE_CANCEL_ALL, nullptr); });
    module.def("close_client", [](Handle client, double seconds) {
        const std::int64_t timeout = nanoseconds_of(seconds);
        release_gil();
        sluice_client_close(client, timeout, nullptr);
        take_gil();
    });
    module.def("open_stream",
               [](Handle client, std::int32_t device, std::int32_t priority, std::uint32_t capacity,
                  std::int32_t when_full, double seconds, std::uint32_t group_limit) {
                   const sluice_stream_options options{
                       sizeof options,          priority,    capacity, when_full, nanoseconds_of(seconds),
                       SLUICE_BATCHING_DEFAULT, group_limit, on_stall, nullptr};
                   return make(sluice_stream_open, client, device, &options);
               });
    module.def("close_stream", release<sluice_stream_close>);
    module.def("counters", [](Handle stream) {
        return as_dict(get<sluice_counters, Gil::released>(sluice_stream_counters, stream));
    });
    module.def("open_group", [](Handle client) { return make(sluice_group_open, client); });
    module.def("close_group", release<sluice_group_close>);
}

void bind_memory(nb::module_& module) {
    module.def("allocate", [](Handle client, std::int32_t device, std::uint64_t size, bool is_pinned) {
        return make(is_pinned ? sluice_allocate_pinned : sluice_allocate, client, device, size);
    });
    module.def("free", release<sluice_free>);
    module.def("adopt", [](Handle client, std::int32_t device, std::uint64_t address, std::uint64_t size) {
        return make(sluice_adopt, client, device, address, size);
    });
    module.def("try_unregister",
               [](Handle buffer) { return sluice_unregister(buffer, 0, nullptr) != SLUICE_TIMEOUT; });
    module.def("describe_buffer", [](Handle buffer) {
        const auto info = get<sluice_buffer_info>(sluice_buffer_describe, buffer);
        return std::tuple(info.size, info.address, reinterpret_cast<std::uintptr_t>(info.host));
    });
    module.def("open_ring", [](Handle client, std::int32_t device, std::uint32_t slots,
                               const std::vector<std::uint64_t>& sizes) {
        return make(sluice_ring_open, client, device, slots, sizes.data(),
                    static_cast<std::uint32_t>(sizes.size()));
    });
    module.def("close_ring", release<sluice_ring_close>);
    module.def("open_fft", [](Handle client, std::int32_t device, std::int32_t kind, std::int32_t precision,
                              std::uint32_t width, std::uint32_t height, std::uint32_t batch) {
        const sluice_fft_options options{sizeof options, kind, precision, width, height, batch};
        return make(sluice_fft_open, client, device, &options);
    });
    module.def("close_fft", release<sluice_fft_close>);
}

void bind_modules(nb::module_& module) {
    module.def("load", [](Handle client, std::int32_t device, const nb::bytes& image) {
        return make(sluice_module_load, client, device, image.data(), image.size());
    });
    module.def("load_file", [](Handle client, std::int32_t device, const nb::bytes& path) {
        return make(sluice_module_load_file, client, device, path.c_str());
    });
    module.def(
        "compile", [](Handle client, std::int32_t device, const nb::bytes& source, const char* options) {
            return compile(sluice_module_compile, client, device, source.c_str(), source.size(), options);
        });
    module.def("compile_file",
               [](Handle client, std::int32_t device, const nb::bytes& path, const char* options) {
                   return compile(sluice_module_compile_file, client, device, path.c_str(), options);
               });
    module.def("unload", release<sluice_module_unload>);
    module.def("find_kernel",
               [](Handle loaded, const char* name) { return make(sluice_module_kernel, loaded, name); });
    module.def("find_variable",
               [](Handle loaded, const char* name) { return make(sluice_module_variable, loaded, name); });
    module.def("parameters", parameters_of);
}

}  // namespace

void bind_objects(nb::module_& module) {
    bind_clients(module);
    bind_memory(module);
    bind_modules(module);
}

}  // namespace sluice::python
