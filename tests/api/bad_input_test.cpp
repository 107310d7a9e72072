// Bad input gets a status and a message that names the cause, and the stream stays usable.

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

TEST_CASE("a range that leaves its buffer is refused, even if it wraps around", "[bad-input]") {
    const auto [offset, size] = GENERATE(table<std::uint64_t, std::uint64_t>(
        {{0, 1004}, {4, 1000}, {1004, 0}, {UINT64_MAX - 3, 8}, {8, UINT64_MAX - 3}}));
    CAPTURE(offset, size);
    const Rig rig;
    const auto words = rig.words(250, 7);
    const auto roomy = rig.words(1000);
    const sluice_stream stream = rig.stream.handle();
    const sluice_buffer buffer = words.handle();
    Words host(1000);
    sluice_result result = 0;
    const auto beyond = [](const char* command) { return named(SLUICE_OUT_OF_BOUNDS, command, "1000"); };

    CHECK(call(sluice_upload, stream, buffer, offset, host.data(), size, nullptr) == beyond("upload"));
    CHECK(call(sluice_download, stream, host.data(), buffer, offset, size, nullptr) == beyond("download"));
    CHECK(call(sluice_fill, stream, buffer, offset, size, host.data(), 4, nullptr) == beyond("fill"));
    CHECK(call(sluice_copy, stream, buffer, offset, roomy.handle(), 0, size, nullptr) ==
          named(SLUICE_OUT_OF_BOUNDS, "copy"));
    CHECK(call(sluice_copy, stream, roomy.handle(), 0, buffer, offset, size, nullptr) ==
          named(SLUICE_OUT_OF_BOUNDS, "copy"));
    CHECK(call(sluice_result_start, stream, buffer, offset, size, &result, nullptr) ==
          named(SLUICE_OUT_OF_BOUNDS, "1000"));
    CHECK(rig.read(words) == Words(250, 7));
}

TEST_CASE("the C++ layer checks counts of elements", "[bad-input]") {
    const Rig rig;
    const auto words = rig.words(10);
    const BufferView<Word> part = words.subview(0, 4);
    Words host(5);
    CHECK(attempt([&] { std::ignore = words.subview(8, 3); }) ==
          named(SLUICE_OUT_OF_BOUNDS, "subview", "10"));
    CHECK(attempt([&] { rig.stream.upload(part, host); }) == named(SLUICE_OUT_OF_BOUNDS, "upload", "5"));
    CHECK(attempt([&] { rig.stream.download(host, words); }) == named(SLUICE_OUT_OF_BOUNDS, "download", "5"));
    CHECK(attempt([&] { rig.stream.copy(part, words); }) == named(SLUICE_OUT_OF_BOUNDS, "copy", "4"));
    CHECK(attempt([&] { std::ignore = rig.device.allocate<Word>(SIZE_MAX); }) == named(SLUICE_NO_MEMORY));
}

TEST_CASE("a copy whose ranges overlap is refused, and one whose ranges touch is not", "[bad-input]") {
    const Rig rig;
    const auto words = rig.words(8);
    rig.stream.upload(words, Words{1, 2, 3, 4, 5, 6, 7, 8});
    const auto copy = [&](std::size_t to, std::size_t from) {
        return attempt([&] { rig.stream.copy(words.subview(to, 4), words.subview(from, 4)); });
    };
    CHECK(copy(0, 0) == named(SLUICE_OVERLAP, "overlap"));
    CHECK(copy(0, 3) == named(SLUICE_OVERLAP, "overlap"));
    CHECK(copy(3, 0) == named(SLUICE_OVERLAP, "overlap"));
    CHECK(copy(4, 0) == ok);
    CHECK(rig.read(words) == Words{1, 2, 3, 4, 1, 2, 3, 4});
}

TEST_CASE("a fill needs a pattern of 1, 2, 4 or 8 bytes that divides its range", "[bad-input]") {
    const auto [offset, size, pattern_size] = GENERATE(table<std::uint64_t, std::uint64_t, std::uint32_t>(
        {{0, 24, 0}, {0, 24, 3}, {0, 32, 16}, {0, 28, 8}, {2, 8, 4}, {0, 7, 2}}));
    const Rig rig;
    const auto words = rig.words(8, 7);
    const std::uint64_t pattern = 0;
    CHECK(call(sluice_fill, rig.stream.handle(), words.handle(), offset, size, &pattern, pattern_size,
               nullptr) == named(SLUICE_INVALID_ARGUMENT, "fill", std::to_string(pattern_size)));
    CHECK(rig.read(words) == Words(8, 7));
}

TEST_CASE("a launch's arguments are checked against the kernel's layout", "[bad-input]") {
    const Rig rig;
    const auto words = rig.words(1);
    const Kernel step = rig.module.kernel("step");
    const auto launch = [&](const auto&... arguments) {
        return attempt([&] { rig.stream.launch(step, one_thread, arguments...); });
    };
    const auto refused = [](const auto&... causes) {
        return named(SLUICE_INVALID_ARGUMENT, "step", causes...);
    };
    const Word value = 1;

    CHECK(launch() == refused("2"));
    CHECK(launch(words) == refused("1", "2"));
    CHECK(launch(words, value, value) == refused("3", "2"));
    CHECK(launch(words, 1.0) == refused("8", "4"));
    CHECK(launch(value, value) == refused("4", "8"));
    CHECK(launch(words, words) == refused("4"));

    const sluice_shape shape{{1, 1, 1}, {1, 1, 1}, 0, {}, 0};
    const auto launch_with_first = [&](sluice_argument first) {
        const std::array<sluice_argument, 2> arguments{first, {&value, sizeof value, 0, 0}};
        return call(sluice_launch, rig.stream.handle(), step.handle(), &shape, arguments.data(), 2, nullptr);
    };
    CHECK(launch_with_first({nullptr, 8, 0, 0}) == refused());
    CHECK(launch_with_first({nullptr, 0, words.handle(), 8}) == named(SLUICE_OUT_OF_BOUNDS, "step"));
    CHECK(launch_with_first({nullptr, 0, words.handle(), 0}) == ok);
    CHECK(rig.read(words) == Words{mix(0, value)});
}

TEST_CASE("an impossible launch shape is refused at submit, with the value named", "[bad-input]") {
    const Rig rig;
    const auto counter = rig.words(1);
    const auto launch = [&](const Shape& shape) {
        return attempt([&] { rig.stream.launch(rig.module.kernel("count_up"), shape, counter); });
    };
    const auto refused = [](const auto&... causes) {
        return named(SLUICE_INVALID_SHAPE, "count_up", causes...);
    };

    CHECK(launch({0, 1}) == refused("grid"));
    CHECK(launch({{1, 1, 0}, 1}) == refused("grid"));
    CHECK(launch({{1, 65'536}, 1}) == refused("grid", "65536"));
    CHECK(launch({1U << 31U, 1}) == refused("grid", "2147483648"));
    CHECK(launch({-1, 1}) == refused("grid"));
    CHECK(launch({1, {1, 0}}) == refused("block"));
    CHECK(launch({1, 2048}) == refused("block", "2048", "1024"));
    CHECK(launch({1, {32, 33}}) == refused("block", "1024"));
    CHECK(launch({1, {1, 1, 65}}) == refused("block", "65"));
    CHECK(launch({1, {65'536, 65'536}}) == refused("block"));
    CHECK(launch({1, 1, 1'000'000}) == refused("shared", "1000000"));
    CHECK(launch({{1, 2}, {16, 1, 64}, 48 * 1024}) == ok);
    CHECK(rig.read(counter) == Words{2048});
}

TEST_CASE("a null pointer where one is needed is a named error", "[bad-input]") {
    const Rig rig;
    const auto words = rig.words(1);
    const Result<Word> result = rig.stream.download(words);
    const sluice_client client = rig.client.handle();
    const sluice_stream stream = rig.stream.handle();
    const sluice_buffer buffer = words.handle();
    const sluice_module module = rig.module.handle();
    const sluice_kernel kernel = rig.module.kernel("count_up").handle();
    const sluice_shape shape{{1, 1, 1}, {1, 1, 1}, 0, {}, 0};
    const sluice_argument argument{nullptr, 0, buffer, 0};
    const std::string path = module_path();
    std::uint64_t made = 0;
    const Expectation null = named(SLUICE_INVALID_ARGUMENT, "null");

    CHECK(call(sluice_configure, nullptr, "on") == null);
    CHECK(call(sluice_configure, "batching", nullptr) == null);
    CHECK(call(sluice_driver_describe, nullptr) == null);
    CHECK(call(sluice_device_describe, 0, nullptr) == null);
    CHECK(call(sluice_client_open, nullptr, nullptr) == null);
    CHECK(call(sluice_stream_open, client, 0, nullptr, nullptr) == null);
    CHECK(call(sluice_ticket_then, result.ticket().handle(), nullptr, nullptr) == null);
    CHECK(call(sluice_allocate, client, 0, 4, nullptr) == null);
    CHECK(call(sluice_allocate_on, stream, 4, nullptr) == null);
    CHECK(call(sluice_allocate_pinned, client, 0, 4, nullptr) == null);
    CHECK(call(sluice_register, client, 0, nullptr, 4, &made) == null);
    CHECK(call(sluice_register, client, 0, &made, 4, nullptr) == null);
    CHECK(call(sluice_buffer_describe, buffer, nullptr) == null);
    CHECK(call(sluice_upload, stream, buffer, 0, nullptr, 4, nullptr) == null);
    CHECK(call(sluice_download, stream, nullptr, buffer, 0, 4, nullptr) == null);
    CHECK(call(sluice_fill, stream, buffer, 0, 4, nullptr, 4, nullptr) == null);
    CHECK(call(sluice_result_start, stream, buffer, 0, 4, nullptr, nullptr) == null);
    CHECK(call(sluice_result_fetch, result.handle(), nullptr, 4, patience_ns()) == null);
    CHECK(call(sluice_module_load, client, 0, nullptr, 4, &made) == null);
    CHECK(call(sluice_module_load_file, client, 0, nullptr, &made) == null);
    CHECK(call(sluice_module_load_file, client, 0, path.c_str(), nullptr) == null);
    CHECK(call(sluice_module_kernel, module, nullptr, &made) == null);
    CHECK(call(sluice_module_kernel, module, "step", nullptr) == null);
    CHECK(call(sluice_module_variable, module, nullptr, &made) == null);
    CHECK(call(sluice_module_variable, module, "tally", nullptr) == null);
    CHECK(call(sluice_kernel_resolve, stream, &made, nullptr, &made) == null);
    CHECK(call(sluice_launch, stream, kernel, nullptr, &argument, 1, nullptr) == null);
    CHECK(call(sluice_launch, stream, kernel, &shape, nullptr, 1, nullptr) == null);
    CHECK(call(sluice_stream_counters, stream, nullptr) == null);
    CHECK(call(sluice_device_counters, client, 0, nullptr) == null);
    CHECK(rig.read(words) == Words{0});
}

TEST_CASE("options, tickets and messages are optional", "[bad-input]") {
    sluice_client client = 0;
    sluice_stream stream = 0;
    REQUIRE(sluice_client_open(nullptr, &client, nullptr) == SLUICE_OK);
    CHECK(sluice_stream_open(client, 0, nullptr, &stream, nullptr) == SLUICE_OK);
    CHECK(sluice_stream_mark(stream, nullptr, nullptr) == SLUICE_OK);
    CHECK(sluice_stream_synchronize(stream, SLUICE_FOREVER, nullptr) == SLUICE_OK);
    CHECK(sluice_client_close(client, SLUICE_FOREVER, nullptr) == SLUICE_OK);
    CHECK(sluice_stream_mark(stream, nullptr, nullptr) == SLUICE_INVALID_HANDLE);
}

TEST_CASE("a struct with no size, or an option with no meaning, is a named error", "[bad-input]") {
    const Rig rig;
    std::uint64_t made = 0;
    const sluice_client_options unsized{};
    Counters counters{};
    CHECK(call(sluice_client_open, &unsized, &made) == named(SLUICE_INVALID_ARGUMENT, "struct_size"));
    CHECK(call(sluice_stream_counters, rig.stream.handle(), &counters) ==
          named(SLUICE_INVALID_ARGUMENT, "struct_size"));

    const auto open = [&](const StreamOptions& options) {
        return attempt([&] { std::ignore = rig.device.stream(options); });
    };
    CHECK(open({.when_full = static_cast<WhenFull>(77)}) ==
          named(SLUICE_INVALID_ARGUMENT, "when_full", "77"));
    CHECK(open({.batching = static_cast<Batching>(-5)}) == named(SLUICE_INVALID_ARGUMENT, "batching", "-5"));
}

TEST_CASE("a shorter struct from an older caller is not written beyond its size", "[bad-input]") {
    const Rig rig;
    finish(rig.stream.mark());
    Counters counters{};
    counters.struct_size = offsetof(Counters, direct);
    counters.direct = counters.pinned_reserved = 12345;
    REQUIRE(call(sluice_stream_counters, rig.stream.handle(), &counters) == ok);
    CHECK(counters.queued == 1);
    CHECK(counters.direct == 12345);
    CHECK(counters.pinned_reserved == 12345);
}

TEST_CASE("a device that does not exist is a named error", "[bad-input]") {
    const int index = GENERATE(-1, 99);
    const Client client;
    const Device device = client.device(index);
    const Expectation missing = named(SLUICE_NO_DEVICE, std::to_string(index));
    CHECK(attempt([&] { std::ignore = device.info(); }) == missing);
    CHECK(attempt([&] { std::ignore = device.stream(); }) == missing);
    CHECK(attempt([&] { std::ignore = device.allocate<Byte>(1); }) == missing);
    CHECK(attempt([&] { std::ignore = device.load_module_file(module_path()); }) == missing);
    CHECK(attempt([&] { device.check_health(); }) == missing);
}

TEST_CASE("running out of memory is a named error, and the client goes on", "[bad-input]") {
    const Rig rig;
    const Expectation no_memory = named(SLUICE_NO_MEMORY, "memory");
    for (const std::size_t size : {2 * rig.device.info().memory, SIZE_MAX}) {
        CHECK(attempt([&] { std::ignore = rig.device.allocate<Byte>(size); }) == no_memory);
    }
    {
        const tap::Failure failure("cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY, 1, tap::Failure::always);
        CHECK(attempt([&] { std::ignore = rig.device.allocate_pinned<Byte>(megabyte); }) == no_memory);
    }
    CHECK(rig.device.counters().pool_used + rig.device.counters().pinned_used == 0);
    CHECK(rig.read(rig.words(4, 7)) == Words(4, 7));
}

TEST_CASE("a driver that refuses a stream or a registration is named", "[bad-input]") {
    const Rig rig;
    Words own(2048);
    const auto pin = [&] { return attempt([&] { std::ignore = rig.device.pin(std::span(own)); }); };
    {
        const tap::Failure no_pin("cuMemHostRegister", CUDA_ERROR_NOT_SUPPORTED);
        CHECK(pin() == named(SLUICE_DRIVER_ERROR, "CUDA_ERROR_NOT_SUPPORTED"));
        const tap::Failure no_stream("cuStreamCreateWithPriority", CUDA_ERROR_NOT_SUPPORTED);
        CHECK(attempt([&] { finish(rig.device.stream().mark()); }) ==
              named(SLUICE_DRIVER_ERROR, "CUDA_ERROR_NOT_SUPPORTED"));
    }
    CHECK(pin() == ok);
    CHECK(rig.runs(rig.device.stream()));
}

}  // namespace
}  // namespace sluice::test
