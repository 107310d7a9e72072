// Sequences of C calls with any handles, sizes and order, on the host device. Only host memory is always as
// large as a call is told, because nothing could check that. Every call must give a status, with a message,
// and both clients must close in time.
#include <sluice/sluice.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

namespace {

constexpr std::int64_t closing_time = 10'000'000'000;
constexpr std::uint64_t memory_cap = 4 << 20;

/// More than a chunk of staging. Downloads may end after their call, so it is static.
std::array<char, 600'000> host_memory;
std::uint64_t reported_items = 0;

void require(bool holds, const char* complaint) {
    if (holds) return;
    std::fprintf(stderr, "%s\n", complaint);
    std::abort();
}

template <class Function, class... Arguments>
sluice_status checked(Function function, Arguments... arguments) {
    sluice_error error;
    error.message[0] = '\0';
    const sluice_status status = function(arguments..., &error);
    require(status == SLUICE_OK || error.message[0] != '\0', "a failure has no message");
    require(status != SLUICE_INTERNAL_ERROR && status != SLUICE_DEVICE_LOST, error.message);
    return status;
}

class Script {
public:
    explicit Script(std::span<const std::uint8_t> bytes) : bytes_(bytes) {
        const sluice_client_options options{sizeof options, 0, memory_cap, memory_cap, nullptr};
        for (sluice_client& client : clients_) {
            require(checked(sluice_client_open, &options, &client) == SLUICE_OK, "no client opens");
            handles_.push_back(client);
        }
        // A start that gives most inputs something to work on.
        open_stream(clients_[0], 0, 0, 0);
        make(sluice_allocate, clients_[0], 0, host_memory.size());
        make(sluice_allocate_pinned, clients_[0], 0, 4096U);
        make(sluice_group_open, clients_[0]);
        const std::uint64_t output_size = 4;
        make(sluice_ring_open, clients_[0], 0, 3U, &output_size, 1U);
        make(sluice_module_load_file, clients_[0], 0, SLUICE_FUZZ_MODULE);
        make(sluice_module_kernel, handles_.back(), "idle");
    }
    Script(const Script&) = delete;
    Script& operator=(const Script&) = delete;
    ~Script() {
        for (const sluice_client client : clients_)
            require(checked(sluice_client_close, client, closing_time) != SLUICE_TIMEOUT,
                    "a client does not close");
    }

    void run() {
        while (!bytes_.empty()) {
            const unsigned choice = next();
            // Arguments are read in order here, whatever the order of evaluation.
            const Picks picks{handle(), handle(), handle(), number(), number(), number(), next() % 5 - 1};
            choice % 3 == 0   ? manage(choice / 3, picks)
            : choice % 3 == 1 ? transfer(choice / 3, picks)
                              : compute(choice / 3, picks);
        }
    }

private:
    struct Picks {
        std::uint64_t first, second, third;
        std::uint64_t a, b, c;
        std::int32_t device;
    };

    std::uint8_t next() {
        if (bytes_.empty()) return 0;
        const std::uint8_t byte = bytes_.front();
        bytes_ = bytes_.subspan(1);
        return byte;
    }

    /// Small, or near a power of two.
    std::uint64_t number() {
        const unsigned byte = next();
        if (byte < 64) return byte;
        return (byte < 253 ? std::uint64_t{1} << (byte - 61) / 3 : 0) + byte % 3 - 1;
    }

    std::uint64_t handle() {
        const unsigned byte = next();
        const std::uint64_t known = handles_[byte % handles_.size()];
        return byte < 240   ? known
               : byte < 248 ? known ^ number()
               : byte < 254 ? SLUICE_PARAMETER(byte % 3)
                            : 0;
    }

    sluice_ticket ticket() {
        const sluice_ticket known = tickets_[next() % tickets_.size()];
        return next() < 224 ? known : sluice_ticket{handle(), number()};
    }

    static std::uint64_t fitting(std::uint64_t size) { return size % (host_memory.size() + 1); }

    sluice_argument operand() {
        if (next() % 3 == 0) return {host_memory.data(), fitting(number()), 0, 0};
        return {nullptr, number(), handle(), number()};
    }

    /// No large grid that is valid, which would run for hours.
    sluice_shape shape() {
        constexpr std::array<std::uint32_t, 8> sizes{1, 1, 1, 1, 2, 3, 0, UINT32_MAX};
        const auto size = [&] { return sizes.at(next() % sizes.size()); };
        const auto option = [&] { return next() < 224 ? 0 : static_cast<std::uint32_t>(number()); };
        return {{size(), size(), size()},
                {size(), size(), size()},
                option(),
                {option(), option(), option()},
                option()};
    }

    template <class Function, class... Arguments>
    void make(Function function, Arguments... arguments) {
        std::uint64_t made = 0;
        if (checked(function, arguments..., &made) == SLUICE_OK) handles_.push_back(made);
    }

    template <class Function, class... Arguments>
    void submit(Function function, Arguments... arguments) {
        sluice_ticket made{};
        if (checked(function, arguments..., &made) == SLUICE_OK) tickets_.push_back(made);
    }

    void open_stream(sluice_client client, std::int32_t device, std::uint64_t capacity, std::uint64_t mode) {
        const sluice_stream_options options{sizeof options,
                                            0,
                                            static_cast<std::uint32_t>(capacity),
                                            static_cast<std::int32_t>(mode % 4),
                                            1000,
                                            static_cast<std::int32_t>(mode / 4 % 5),
                                            static_cast<std::uint32_t>(mode / 20),
                                            nullptr,
                                            nullptr};
        make(sluice_stream_open, client, device, &options);
    }

    void manage(unsigned choice, const Picks& picks) {
        const auto [first, second, third, a, b, c, device] = picks;
        const std::int64_t timeout = a % 2 == 0 ? 0 : 200'000;
        switch (choice % 20) {
            case 0:
                return open_stream(first, device, a, b);
            case 1:
                return make(sluice_allocate, first, device, a);
            case 2:
                return make(sluice_allocate_on, first, a);
            case 3:
                return make(sluice_allocate_pinned, first, device, a);
            case 4:
                return make(sluice_module_load_file, first, device, SLUICE_FUZZ_MODULE);
            case 5:
                return make(sluice_module_kernel, first, "idle");
            case 6:
                return make(sluice_module_variable, first, "variable");
            case 7:
                return make(sluice_group_open, first);
            case 8:
                return void(checked(sluice_free, first));
            case 9:
                return void(checked(sluice_free_on, first, second));
            case 10:
                return void(checked(sluice_stream_close, first));
            case 11:
                return void(checked(sluice_module_unload, first));
            case 12:
                return void(checked(sluice_group_close, first));
            case 13:
                return void(checked(sluice_client_close, first, closing_time));
            case 14:
                return void(checked(sluice_stream_cancel, first));
            case 15:
                return void(checked(sluice_ticket_cancel, ticket()));
            case 16:
                return void(checked(sluice_ticket_wait, ticket(), timeout));
            case 17:
                return void(checked(sluice_device_trim, first, device, timeout));
            case 18:
                return void(checked(sluice_unregister, first, timeout));
            default:
                return void(checked(sluice_stream_synchronize, first, timeout));
        }
    }

    void transfer(unsigned choice, const Picks& picks) {
        const auto [first, second, third, a, b, c, device] = picks;
        const std::array sides{operand(), operand(), operand()};
        const sluice_box box{a, b, c, number(), number(), number(), number()};
        char* const host = host_memory.data();
        sluice_result result = 0;
        const std::array sizes{a, b, c};
        const std::uint32_t outputs = next() % 4U;
        switch (choice % 17) {
            case 0:
                return submit(sluice_upload, first, second, a, host, fitting(b));
            case 1:
                return submit(sluice_download, first, host, second, a, fitting(b));
            case 2:
                return submit(sluice_copy, first, second, a, third, b, c);
            case 3:
                return submit(sluice_fill, first, second, a, b, &reported_items,
                              static_cast<std::uint32_t>(c));
            case 4:
                return submit(sluice_copy_box, first, sides.data(), &sides[1], &box);
            case 5:
                return submit(sluice_download_counted, first, sides.data(), &sides[1], &sides[2], a,
                              &reported_items);
            case 6:
                return void(
                    checked(sluice_group_copy, first, sides.data(), &sides[1], a % 2 == 0 ? &box : nullptr));
            case 7:
                return void(checked(sluice_group_fill, first, sides.data(), &sides[1]));
            case 8:
                return void(checked(sluice_group_download_counted, first, sides.data(), &sides[1], &sides[2],
                                    a, nullptr));
            case 9:
                return void(checked(sluice_result_fetch, first, host, fitting(a), 200'000));
            case 10:
                return void(checked(sluice_result_discard, first));
            case 11:
                return make(sluice_ring_open, first, device, 2 + outputs, sizes.data(), outputs);
            case 12:
                return submit(sluice_ring_publish, first, second, sides.data(), outputs);
            case 13:
                return void(checked(sluice_group_publish, first, second, sides.data(), outputs));
            case 14:
                return void(checked(sluice_ring_fetch, first, sides.data(), outputs, 200'000, nullptr));
            case 15:
                return void(checked(sluice_ring_close, first));
            default:
                submit(sluice_result_start, first, second, a, b, &result);
                return handles_.push_back(result);
        }
    }

    void compute(unsigned choice, const Picks& picks) {
        const auto [first, second, third, a, b, c, device] = picks;
        const std::array list{operand(), operand(), operand()};
        const auto count = static_cast<std::uint32_t>(a % 4);
        const sluice_shape extents = shape();
        const auto small = [](std::uint64_t value) {
            return static_cast<std::uint32_t>(value < 64 ? value : value | 1U << 30U);
        };
        const sluice_fft_options transform{sizeof transform, device,   next() % 3,
                                           small(a),         small(b), small(c)};
        const sluice_product product{sizeof product, next() % 3,  small(a), small(b),
                                     small(c),       next() % 5U, 1,        1};
        switch (choice % 13) {
            case 0:
                return submit(sluice_launch, first, second, &extents, list.data(), count);
            case 1:
                return submit(sluice_launch_many, first, second, b % 300, &extents, 1U, list.data(), nullptr,
                              count);
            case 2:
                return void(checked(sluice_group_launch, first, second, &extents, list.data(), count));
            case 3:
                return void(checked(sluice_group_wait_for, first, list.data()));
            case 4:
                return submit(sluice_group_submit, first, second, list.data(), count);
            case 5:
                return make(sluice_fft_open, first, 0, &transform);
            case 6:
                return submit(sluice_fft_run, first, second, list.data(), &list[1]);
            case 7:
                return void(checked(sluice_fft_close, first));
            case 8:
                return submit(sluice_gemm, first, &product, list.data(), &list[1], &list[2]);
            case 9:
                return submit(sluice_stream_wait_for, first, ticket());
            case 10:
                return submit(sluice_stream_timestamp, first);
            case 11:
                return submit(sluice_stream_clear, first);
            default:
                return submit(sluice_stream_mark, first);
        }
    }

    std::span<const std::uint8_t> bytes_;
    std::array<sluice_client, 2> clients_{};
    std::vector<std::uint64_t> handles_;
    std::vector<sluice_ticket> tickets_{sluice_ticket{}};
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    [[maybe_unused]] static const sluice_status configured = checked(sluice_configure, "driver", "host");
    Script({data, size}).run();
    return 0;
}
