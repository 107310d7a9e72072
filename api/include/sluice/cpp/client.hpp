#pragma once

#include <sluice/cpp/stream.hpp>
#include <sluice/cpp/waiting.hpp>

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace sluice {

using DriverInfo = sluice_driver_info;
using DeviceInfo = sluice_device_info;

/// See sluice_configure.
inline void configure(const std::string& name, const std::string& value) {
    detail::call(sluice_configure, name.c_str(), value.c_str());
}

inline DriverInfo driver_info() { return detail::get<DriverInfo>(sluice_driver_describe); }
inline DeviceInfo device_info(int device) { return detail::get<DeviceInfo>(sluice_device_describe, device); }

/// One client's view of a device. It owns nothing; the device's worker starts on first use.
class Device {
public:
    Device(sluice_client client, int index) noexcept : client_(client), index_(index) {}

    [[nodiscard]] Stream stream(const StreamOptions& options = {}) const {
        sluice_stream_options flat{};
        flat.struct_size = sizeof flat;
        flat.priority = options.priority;
        flat.capacity = options.capacity;
        flat.when_full = static_cast<std::int32_t>(options.when_full);
        flat.timeout = options.timeout.nanoseconds();
        flat.batching = static_cast<std::int32_t>(options.batching);
        flat.group_limit = options.group_limit;
        return Stream(get<sluice_stream>(sluice_stream_open, &flat));
    }

    template <class T>
    [[nodiscard]] Buffer<T> allocate(std::size_t count) const {
        return Buffer<T>(get<sluice_buffer>(sluice_allocate, detail::bytes_of<T>(count)));
    }

    template <class T>
    [[nodiscard]] Buffer<T> allocate_pinned(std::size_t count) const {
        return Buffer<T>(get<sluice_buffer>(sluice_allocate_pinned, detail::bytes_of<T>(count)));
    }

    /// Pins memory that must outlive the registration. What is pinned already stays its owner's.
    template <class T>
    [[nodiscard]] Registration<T> pin(std::span<T> memory) const {
        return Registration<T>(get<sluice_buffer>(sluice_register, memory.data(), memory.size_bytes()));
    }

    /// Wraps device or pinned memory that other code owns, and that must outlive the registration.
    template <class T>
    [[nodiscard]] Registration<T> adopt(T* memory, std::size_t count) const {
        return Registration<T>(get<sluice_buffer>(sluice_adopt, reinterpret_cast<std::uintptr_t>(memory),
                                                  detail::bytes_of<T>(count)));
    }

    [[nodiscard]] Module load_module(std::span<const std::byte> image) const {
        return Module(get<sluice_module>(sluice_module_load, image.data(), image.size()));
    }

    [[nodiscard]] Module load_module_file(const std::filesystem::path& path) const {
        const std::u8string text = path.u8string();
        return Module(
            get<sluice_module>(sluice_module_load_file, reinterpret_cast<const char*>(text.c_str())));
    }

    /// Compiles CUDA C source text. `options` are NVRTC's, and `log`, if given, receives the
    /// compiler's, also when this throws. See sluice_module_compile.
    [[nodiscard]] Module compile(std::string_view source, const std::string& options = {},
                                 std::string* log = nullptr) const {
        return compile_with(sluice_module_compile, log, source.data(), source.size(), options.c_str());
    }

    [[nodiscard]] Module compile_file(const std::filesystem::path& path, const std::string& options = {},
                                      std::string* log = nullptr) const {
        const std::u8string text = path.u8string();
        return compile_with(sluice_module_compile_file, log, reinterpret_cast<const char*>(text.c_str()),
                            options.c_str());
    }

    /// Plans a transform, which can wait for the GPU.
    [[nodiscard]] Fft fft(const FftOptions& options) const {
        const sluice_fft_options flat{sizeof flat,
                                      static_cast<std::int32_t>(options.kind),
                                      static_cast<std::int32_t>(options.precision),
                                      options.width,
                                      options.height,
                                      options.batch};
        return {get<sluice_fft>(sluice_fft_open, &flat), options};
    }

    /// A ring whose outputs have so many elements each. See sluice_ring_open.
    template <class... T>
    [[nodiscard]] Ring<T...> ring(std::uint32_t slots, detail::CountOf<T>... counts) const {
        const std::array<std::uint64_t, sizeof...(T)> sizes{detail::bytes_of<T>(counts)...};
        return Ring<T...>(
            get<sluice_ring>(sluice_ring_open, slots, sizes.data(), std::uint32_t{sizeof...(T)}));
    }

    /// Throws SLUICE_DEVICE_LOST, naming the suspect commands, once a fault has killed the context.
    void check_health() const { detail::call(sluice_device_check_health, client_, index_); }

    /// False if the device had no idle moment in time. See sluice_device_trim.
    [[nodiscard]] bool trim(Timeout timeout) const {
        return detail::call_tolerating(SLUICE_TIMEOUT, sluice_device_trim, client_, index_,
                                       timeout.nanoseconds());
    }

    [[nodiscard]] Counters counters() const { return get<Counters>(sluice_device_counters); }
    [[nodiscard]] DeviceInfo info() const { return device_info(index_); }
    [[nodiscard]] int index() const noexcept { return index_; }

private:
    template <class Output, class Function, class... Arguments>
    [[nodiscard]] Output get(Function function, Arguments... arguments) const {
        return detail::get<Output>(function, client_, index_, arguments...);
    }

    template <class Function, class... Arguments>
    [[nodiscard]] Module compile_with(Function function, std::string* log, Arguments... arguments) const {
        constexpr std::size_t log_capacity = std::size_t{1} << 20U;
        std::string written(log != nullptr ? log_capacity : 0, '\0');
        sluice_module handle = 0;
        sluice_error error;
        const sluice_status status =
            function(client_, index_, arguments..., written.data(), written.size(), &handle, &error);
        Module module(handle);
        if (log != nullptr) log->assign(written, 0, written.find('\0'));
        if (status != SLUICE_OK) throw Error(status, error.message);
        return module;
    }

    sluice_client client_;
    int index_;
};

/// See sluice_client_options.
struct ClientOptions {
    std::uint64_t device_memory_cap = 0;
    std::uint64_t pinned_memory_cap = 0;
    std::string name = {};
};

namespace detail {

/// Long enough for ordinary work to leave the GPU; short enough that a hung kernel does not hang the host.
SLUICE_PER_LIBRARY inline constexpr Timeout close_patience = std::chrono::seconds(10);

/// What downloads were to write may have gone out of scope.
inline void close_patiently(sluice_client client, sluice_error* error) {
    sluice_client_cancel(client, SLUICE_CANCEL_DOWNLOADS, error);
    sluice_client_close(client, close_patience.nanoseconds(), error);
}

}  // namespace detail

/// Owns everything made from it. Destroying it lets accepted work finish, within 10 seconds, but delivers no
/// more downloads. While an exception unwinds the stack, it cancels first.
class Client {
public:
    explicit Client(const ClientOptions& options = {}) {
        const sluice_client_options flat{sizeof flat, 0, options.device_memory_cap, options.pinned_memory_cap,
                                         options.name.c_str()};
        owner_ = Owner(detail::get<sluice_client>(sluice_client_open, &flat));
    }

    Client(Client&&) noexcept = default;
    Client& operator=(Client&&) noexcept = default;
    ~Client() {
        if (handle() != 0 && std::uncaught_exceptions() > exceptions_)
            sluice_client_cancel(handle(), SLUICE_CANCEL_ALL, nullptr);
    }

    [[nodiscard]] Device device(int index) const noexcept { return {handle(), index}; }

    [[nodiscard]] Group group() const {
        return Group(detail::get<sluice_group>(sluice_group_open, handle()));
    }

    /// Gives up: see SLUICE_CANCEL_ALL.
    void cancel() const { detail::call(sluice_client_cancel, handle(), SLUICE_CANCEL_ALL); }

    /// False if the time ran out, and work was cut off. See sluice_client_close.
    [[nodiscard]] bool close(Timeout timeout = detail::close_patience) const {
        return detail::call_tolerating(SLUICE_TIMEOUT, sluice_client_close, handle(), timeout.nanoseconds());
    }

    [[nodiscard]] sluice_client handle() const noexcept { return owner_.get(); }

private:
    using Owner = detail::Owner<detail::close_patiently>;
    Owner owner_;
    int exceptions_ = std::uncaught_exceptions();
};

}  // namespace sluice
