// A handle that is not what a call needs is a named error.

#include <random>

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

// One handle of each kind, all of one client.
struct Handles {
    std::uint64_t client, stream, buffer, registration, module, kernel, result;
};

using Kind = std::uint64_t Handles::*;

struct Owners {
    [[nodiscard]] Handles handles() const {
        return {rig.client.handle(),   rig.stream.handle(), buffer.handle(),
                registration.handle(), rig.module.handle(), rig.module.kernel("count_up").handle(),
                result.handle()};
    }

    Words own = Words(2048);
    Rig rig;
    Buffer<Word> buffer = rig.words(2);
    Registration<Word> registration = rig.device.pin(std::span(own));
    Result<Word> result = rig.stream.download(buffer);
};

struct Use {
    const char* name;
    Kind kind;
    std::function<Outcome(std::uint64_t)> with;
};

template <class Output>
Output* sized() {
    static Output output;
    output.struct_size = sizeof output;
    return &output;
}

Outcome launch(sluice_stream stream, sluice_kernel kernel, sluice_buffer buffer) {
    const sluice_shape shape{{1, 1, 1}, {1, 1, 1}, 0, {}, 0};
    const sluice_argument argument{nullptr, 0, buffer, 0};
    return call(sluice_launch, stream, kernel, &shape, &argument, 1, nullptr);
}

// Every place where the C interface takes a handle. All else in each call is valid.
std::vector<Use> uses_beside(const Handles& good, sluice_ticket ticket) {
    static std::uint64_t made = 0;
    static std::array<Word, 2> host{};
    static const std::string image = read_file(module_path());
    static const std::string path = module_path();
    const sluice_resolver resolve = [](void**, const void*) { return 1; };

#define SLUICE_USE(kind, function, ...)                                                          \
    Use {                                                                                        \
#function, &Handles::kind, [=](std::uint64_t it) { return call(function, __VA_ARGS__); } \
    }

    return {
        SLUICE_USE(client, sluice_client_close, it, 0),
        SLUICE_USE(client, sluice_device_check_health, it, 0),
        SLUICE_USE(client, sluice_device_trim, it, 0, 0),
        SLUICE_USE(client, sluice_device_counters, it, 0, sized<Counters>()),
        SLUICE_USE(client, sluice_stream_open, it, 0, nullptr, &made),
        SLUICE_USE(client, sluice_allocate, it, 0, 4, &made),
        SLUICE_USE(client, sluice_allocate_pinned, it, 0, 4, &made),
        SLUICE_USE(client, sluice_register, it, 0, host.data(), 4, &made),
        SLUICE_USE(client, sluice_module_load, it, 0, image.data(), image.size(), &made),
        SLUICE_USE(client, sluice_module_load_file, it, 0, path.c_str(), &made),
        SLUICE_USE(stream, sluice_stream_close, it),
        SLUICE_USE(stream, sluice_stream_mark, it, nullptr),
        SLUICE_USE(stream, sluice_stream_wait_for, it, ticket, nullptr),
        SLUICE_USE(stream, sluice_stream_clear, it, nullptr),
        SLUICE_USE(stream, sluice_stream_cancel, it),
        SLUICE_USE(stream, sluice_stream_synchronize, it, 0),
        SLUICE_USE(stream, sluice_stream_counters, it, sized<Counters>()),
        SLUICE_USE(stream, sluice_allocate_on, it, 4, &made),
        SLUICE_USE(stream, sluice_free_on, it, good.buffer),
        SLUICE_USE(stream, sluice_upload, it, good.buffer, 0, host.data(), 4, nullptr),
        SLUICE_USE(stream, sluice_download, it, host.data(), good.buffer, 0, 4, nullptr),
        SLUICE_USE(stream, sluice_copy, it, good.buffer, 0, good.buffer, 4, 4, nullptr),
        SLUICE_USE(stream, sluice_fill, it, good.buffer, 0, 4, host.data(), 4, nullptr),
        SLUICE_USE(stream, sluice_result_start, it, good.buffer, 0, 4, &made, nullptr),
        SLUICE_USE(stream, sluice_kernel_resolve, it, host.data(), resolve, &made),
        SLUICE_USE(buffer, sluice_free, it),
        SLUICE_USE(buffer, sluice_buffer_describe, it, sized<sluice_buffer_info>()),
        SLUICE_USE(buffer, sluice_free_on, good.stream, it),
        SLUICE_USE(buffer, sluice_upload, good.stream, it, 0, host.data(), 4, nullptr),
        SLUICE_USE(buffer, sluice_download, good.stream, host.data(), it, 0, 4, nullptr),
        SLUICE_USE(buffer, sluice_copy, good.stream, it, 0, good.buffer, 4, 4, nullptr),
        SLUICE_USE(buffer, sluice_copy, good.stream, good.buffer, 0, it, 4, 4, nullptr),
        SLUICE_USE(buffer, sluice_fill, good.stream, it, 0, 4, host.data(), 4, nullptr),
        SLUICE_USE(buffer, sluice_result_start, good.stream, it, 0, 4, &made, nullptr),
        SLUICE_USE(registration, sluice_unregister, it, 0),
        SLUICE_USE(module, sluice_module_unload, it),
        SLUICE_USE(module, sluice_module_kernel, it, "step", &made),
        SLUICE_USE(module, sluice_module_variable, it, "tally", &made),
        SLUICE_USE(result, sluice_result_fetch, it, host.data(), sizeof host, 0),
        SLUICE_USE(result, sluice_result_discard, it),
        {"launch on", &Handles::stream,
         [=](std::uint64_t it) { return launch(it, good.kernel, good.buffer); }},
        {"launch of", &Handles::kernel,
         [=](std::uint64_t it) { return launch(good.stream, it, good.buffer); }},
    };
}

// A buffer and a registration are one kind of handle.
bool are_alike(Kind left, Kind right) {
    const auto is_memory = [](Kind kind) {
        return kind == &Handles::buffer || kind == &Handles::registration;
    };
    return left == right || (is_memory(left) && is_memory(right));
}

TEST_CASE("a zero, random, stale or wrong kind of handle is a named error in every call", "[handles]") {
    const Handles released = Owners().handles();
    const Owners orphans;
    const Handles of_closed_client = orphans.handles();
    REQUIRE(orphans.rig.client.close(patience()));
    // Made last, so that these take the places of the stale ones.
    const Owners owners;
    const Handles good = owners.handles();
    std::mt19937_64 random(1);
    const Expectation invalid = named(SLUICE_INVALID_HANDLE);

    for (const Use& use : uses_beside(good, owners.result.ticket().handle())) {
        CAPTURE(use.name);
        CHECK(use.with(0) == invalid);
        CHECK(use.with(UINT64_MAX) == invalid);
        CHECK(use.with(released.*use.kind) == invalid);
        CHECK(use.with(of_closed_client.*use.kind) == invalid);
        for (int i = 0; i != 20; ++i) CHECK(use.with(random()) == invalid);
        for (const Kind kind : {&Handles::client, &Handles::stream, &Handles::buffer, &Handles::module,
                                &Handles::kernel, &Handles::result}) {
            if (!are_alike(kind, use.kind)) CHECK(use.with(good.*kind) == invalid);
        }
    }
    CHECK(launch(good.stream, good.kernel, released.buffer) == named(SLUICE_INVALID_HANDLE, "buffer"));
    CHECK(launch(good.stream, good.kernel, good.buffer) == ok);
    CHECK(owners.rig.read(owners.buffer) == Words{1, 0});
}

TEST_CASE("a stale handle stays stale however often its place is reused", "[handles]") {
    const Rig rig;
    const BufferView<Word> stale = rig.device.allocate<Word>(1);
    int revived = 0;
    for (std::size_t i = 0; i != scaled(70'000, 2000); ++i) {
        const auto fresh = rig.device.allocate<Word>(1);
        revived += fresh.handle() == stale.handle() ? 1 : 0;
    }
    CHECK(revived == 0);
    CHECK(attempt([&] { rig.stream.fill(stale, 1); }) == named(SLUICE_INVALID_HANDLE, "buffer"));
}

TEST_CASE("another client's buffer or kernel is a named error", "[handles]") {
    const Rig rig;
    const Rig other;
    const auto own = rig.words(1);
    const auto foreign = other.words(1);
    const Expectation invalid = named(SLUICE_INVALID_HANDLE, "client");
    Words host(1);

    CHECK(attempt([&] { rig.stream.fill(foreign, 1); }) == invalid);
    CHECK(attempt([&] { rig.stream.copy(own, foreign); }) == invalid);
    CHECK(attempt([&] { rig.stream.upload(foreign, host); }) == invalid);
    CHECK(attempt([&] { rig.stream.download(host, foreign); }) == invalid);
    CHECK(attempt([&] { rig.stir(rig.stream, foreign, 1); }) == invalid);
    CHECK(attempt([&] { other.stir(rig.stream, own, 1); }) == invalid);
    CHECK(call(sluice_free_on, rig.stream.handle(), foreign.handle()) == invalid);
    CHECK(rig.runs(rig.stream));
    CHECK(other.read(foreign) == Words{0});
}

TEST_CASE("another device's buffer or kernel is a named error", "[handles]") {
    const Rig rig(0);
    const Stream elsewhere = rig.client.device(1).stream();
    const auto here = rig.words(1);
    const auto there = rig.client.device(1).allocate<Word>(1);
    const Expectation wrong = named(SLUICE_WRONG_DEVICE, "device");

    CHECK(attempt([&] { elsewhere.fill(here, 1); }) == wrong);
    CHECK(attempt([&] { rig.stream.copy(there, there); }) == wrong);
    CHECK(attempt([&] { rig.stir(rig.stream, there, 1); }) == wrong);
    CHECK(attempt([&] { rig.stir(elsewhere, there, 1); }) == wrong);
    CHECK(outcome(elsewhere.fill(there, 1)) == ok);
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("a ticket that no submit returned is a named error, never a wait", "[handles]") {
    const Rig rig;
    const auto words = rig.words(1);
    const sluice_ticket real = rig.stream.mark().handle();
    const sluice_callback never = [](void*, sluice_status, const char*) { std::abort(); };
    const Expectation invalid = named(SLUICE_INVALID_HANDLE);

    for (const sluice_ticket forged :
         {sluice_ticket{}, sluice_ticket{real.stream, 0}, sluice_ticket{real.stream, real.number + 1000},
          sluice_ticket{words.handle(), 1}, sluice_ticket{0x123456789abcdef0, 1}}) {
        CAPTURE(forged.stream, forged.number);
        CHECK(call(sluice_ticket_wait, forged, patience_ns()) == invalid);
        CHECK(call(sluice_ticket_cancel, forged) == invalid);
        CHECK(call(sluice_ticket_then, forged, never, nullptr) == invalid);
        CHECK(call(sluice_stream_wait_for, rig.stream.handle(), forged, nullptr) == invalid);
    }
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("each kind of memory is released by its own call only", "[handles]") {
    const Owners owners;
    const Rig& rig = owners.rig;
    const BufferView<Word> tally = rig.module.variable<Word>("tally");
    const auto is_refused = [](const Outcome& outcome) {
        return outcome == named(SLUICE_INVALID_HANDLE) || outcome == named(SLUICE_INVALID_ARGUMENT);
    };

    CHECK(is_refused(call(sluice_free, tally.handle())));
    CHECK(is_refused(call(sluice_free_on, rig.stream.handle(), tally.handle())));
    CHECK(is_refused(call(sluice_free, owners.registration.handle())));
    CHECK(is_refused(call(sluice_unregister, owners.buffer.handle(), 0)));
    CHECK(rig.read(tally) == Words{7});
    CHECK(outcome(rig.stream.copy(owners.registration, owners.buffer)) == ok);
}

}  // namespace
}  // namespace sluice::test
