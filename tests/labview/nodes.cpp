// Each kind of node, and what it does with bad input.
#include <sluice/sluice.h>

#include <cmath>
#include <random>

#include "session.hpp"

namespace stand_in {
namespace {

bool says(Vi& vi, Handle subject, std::int32_t code, std::int32_t status, const char* words) {
    return code == code_of(status) && vi.message(subject, code).find(words) != std::string::npos;
}

template <class T>
void round_trip(const Session& session, const std::string& suffix, std::size_t count) {
    Vi& vi = session.vi;
    std::vector<T> sent(count);
    for (std::size_t index = 0; index < count; ++index) sent[index] = static_cast<T>(index * 7 % 251);
    const Handle buffer = session.allocate(count * sizeof(T) + 8);
    using Upload =
        std::int32_t (*)(std::uint64_t*, Handle, Handle, std::uint64_t, const T*, std::int32_t, std::int32_t);
    using Fetch = std::int32_t (*)(std::uint64_t*, Handle, T*, std::int32_t, std::int32_t);
    CHECK(vi.call<Upload>(("sluice_lv_upload_" + suffix).c_str(), instance, session.stream, buffer, 8U,
                          in(sent), size_of(sent), patience) == 0);
    Handle result = 0;
    RUN(vi, download, instance, session.stream, buffer, 8U, count * sizeof(T), patience, &result);
    std::vector<T> received(count);
    CHECK(vi.call<Fetch>(("sluice_lv_fetch_" + suffix).c_str(), instance, result, out(received),
                         size_of(received), patience) == 0);
    CHECK(received == sent);
    RUN(vi, close, buffer);
}

void arrays_of_every_type_arrive_whole() {
    Vi vi;
    const Session session(vi);
    for (const std::size_t count : {1U, 1000U, 100'001U}) {
        round_trip<std::uint8_t>(session, "u8", count);
        round_trip<std::int16_t>(session, "i16", count);
        round_trip<std::uint16_t>(session, "u16", count);
        round_trip<std::int32_t>(session, "i32", count);
        round_trip<std::uint32_t>(session, "u32", count);
        round_trip<float>(session, "f32", count);
    }
    // More than a stream can stage at once.
    round_trip<double>(session, "f64", 2'000'000);
    vi.stop();
}

void arguments_of_every_type_arrive() {
    Vi vi;
    const Session session(vi);
    const Handle kernel = session.kernel(session.load("labview_kernels"), "every_type");
    std::vector<double> values(10);
    const Handle buffer = session.allocate(88);
    Arguments arguments = room_for(11);
    const std::int32_t length = size_of(arguments);
    RUN(vi, put_buffer, out(arguments), length, 0, buffer, 8U);
    RUN(vi, put_i8, out(arguments), length, 1, std::int8_t{-1});
    RUN(vi, put_u8, out(arguments), length, 2, std::uint8_t{200});
    RUN(vi, put_i16, out(arguments), length, 3, std::int16_t{-300});
    RUN(vi, put_u16, out(arguments), length, 4, std::uint16_t{60'000});
    RUN(vi, put_i32, out(arguments), length, 5, -70'000);
    RUN(vi, put_u32, out(arguments), length, 6, 4'000'000'000U);
    RUN(vi, put_i64, out(arguments), length, 7, std::int64_t{-5'000'000'000});
    RUN(vi, put_u64, out(arguments), length, 8, std::uint64_t{1} << 63U);
    RUN(vi, put_f32, out(arguments), length, 9, 0.5F);
    RUN(vi, put_f64, out(arguments), length, 10, 1e-300);
    RUN(vi, launch, instance, session.stream, kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, in(arguments), length,
        patience);
    Handle result = 0;
    RUN(vi, download, instance, session.stream, buffer, 8U, 80U, patience, &result);
    RUN(vi, fetch_f64, instance, result, out(values), size_of(values), patience);
    CHECK((values == std::vector<double>{-1, 200, -300, 60'000, -70'000, 4e9, -5e9, 0x1p63, 0.5, 1e-300}));
    vi.stop();
}

void parallel_loops_launch_one_kernel_with_their_own_arguments() {
    Vi vi;
    const Session session(vi);
    const Handle module = session.load("labview_kernels");
    const Handle stir = session.kernel(module, "stir");
    Handle multiplier = 0;
    RUN(vi, variable, module, in("multiplier"), &multiplier);
    RUN(vi, upload_u32, instance, session.stream, multiplier, at_start, in(Words{31}), 1, patience);
    in_parallel(4, [&](int loop) {
        const Handle buffer = session.words(Words(8, 1));
        std::uint32_t expected = 1;
        for (std::uint32_t step = 0; step < 200; ++step) {
            const std::uint32_t value = step * 4 + static_cast<std::uint32_t>(loop);
            CHECK(session.stir(stir, buffer, 8, value) == 0);
            expected = expected * 31 + value;
        }
        CHECK(session.read(buffer, 8) == Words(8, expected));
    });
    vi.stop();
}

void an_instrument_writes_into_pinned_memory() {
    Vi vi;
    const Session session(vi);
    const Handle on_device = session.allocate(4096);
    Handle pinned = 0;
    std::uint64_t address = 0;
    RUN(vi, allocate_pinned, session.handle, 0, 2048U, &pinned, &address);
    std::fill_n(reinterpret_cast<std::uint32_t*>(address), 512, 5U);
    Words drivers_own(512, 6);
    Handle registered = 0;
    RUN(vi, register, session.handle, 0, reinterpret_cast<std::uintptr_t>(drivers_own.data()), 2048U,
        &registered);

    RUN(vi, copy, instance, session.stream, on_device, at_start, pinned, at_start, 2048U, patience, nullptr);
    RUN(vi, copy, instance, session.stream, on_device, 2048U, registered, at_start, 2048U, patience, nullptr);
    RUN(vi, zero, instance, session.stream, on_device, 4U, 4U, patience);
    RUN(vi, unregister, instance, registered, patience);
    Words expected(1024, 5);
    std::fill_n(&expected[512], 512, 6U);
    expected[1] = 0;
    CHECK(session.read(on_device, 1024) == expected);
    vi.stop();
}

void ends_are_polled_or_posted_as_user_events() {
    Vi vi;
    const Session session(vi);
    const Gate gate(session, session.load("labview_kernels"));
    const std::uint32_t event = 0xabc0'0001;
    const std::uint64_t number = session.mark();
    RUN(vi, notify, session.stream, number, in(Words{event}));
    CHECK(TRY(vi, wait, instance, session.stream, number, 0) == SLUICE_LV_TIMEOUT);
    CHECK(TRY(vi, wait, instance, session.stream, number, 5) == SLUICE_LV_TIMEOUT);
    CHECK(events_of(event).empty());

    gate.open();
    CHECK(eventually([&] { return !events_of(event).empty(); }));
    const UserEvent posted = events_of(event).front();
    CHECK(posted.stream == session.stream && posted.number == number && posted.code == 0);
    CHECK(TRY(vi, wait, instance, session.stream, number, 0) == 0);
    vi.stop();
    CHECK(events_of(event).size() == 1);
}

void an_abort_wakes_every_kind_of_wait() {
    Vi owner;
    Vi vi;
    const Session session(owner);
    const Handle buffer = session.words(Words(8, 9));
    Handle ring = 0;
    RUN(vi, ring_open, session.handle, 0, 3, 32U, &ring);
    const Gate gate(session, session.load("labview_kernels"));
    Handle result = 0;
    RUN(vi, download, instance, session.stream, buffer, at_start, 32U, patience, &result);
    const std::uint64_t number = session.mark();
    while (TRY(vi, zero, instance, session.stream, buffer, at_start, 4U, 0) != SLUICE_LV_FULL) {
    }

    in_parallel(6, [&](int loop) {
        Words values(8);
        if (loop == 5) {
            CHECK(eventually([&] { return vi.calls_in_progress() == 5; }));
            return vi.abort();
        }
        const std::int32_t code =
            loop < 2    ? TRY(vi, wait, instance, session.stream, number, forever)
            : loop == 2 ? TRY(vi, fetch_u32, instance, result, out(values), 8, forever)
            : loop == 3
                ? TRY(vi, upload_u32, instance, session.stream, buffer, at_start, in(values), 8, forever)
                : TRY(vi, ring_fetch_u32, instance, ring, out(values), 8, forever, nullptr, nullptr);
        CHECK(code == SLUICE_LV_ABORTED);
    });

    // Nothing was lost, and in the next run the nodes wait again.
    vi.stop();
    CHECK(TRY(vi, fetch_u32, instance, result, in(Words(8)), 8, 2) == SLUICE_LV_TIMEOUT);
    gate.open();
    Words values(8);
    RUN(vi, fetch_u32, instance, result, out(values), 8, forever);
    CHECK(values == Words(8, 9));
    vi.stop();
    owner.stop();
}

void an_abort_reaches_calls_that_have_not_quite_begun() {
    Vi vi;
    const Session session(vi);
    const Gate gate(session, session.load("labview_kernels"));
    const std::uint64_t number = session.mark();
    std::uint64_t node = 0;
    RUN(vi, reserve, &node);
    RUN(vi, abort, &node);
    for (int call = 0; call < 2; ++call) {
        CHECK(TRY(vi, wait, &node, session.stream, number, patience) == SLUICE_LV_ABORTED);
    }
    RUN(vi, reserve, &node);
    CHECK(TRY(vi, wait, &node, session.stream, number, 2) == SLUICE_LV_TIMEOUT);
    gate.open();
    vi.stop();
}

void bad_input_is_named_to_another_thread() {
    Vi vi;
    const Session session(vi);
    const Handle stream = session.stream;
    const Handle stir = session.kernel(session.load("labview_kernels"), "stir");
    const Handle buffer = session.words(Words(8, 1));
    const auto upload = [&](const Words& words, std::int32_t count) {
        return TRY(vi, upload_u32, instance, stream, buffer, at_start, in(words), count, 0);
    };
    CHECK(says(vi, stream, upload(Words(9), 9), SLUICE_OUT_OF_BOUNDS, "36 bytes"));
    CHECK(says(vi, stream, upload(Words(8), -1), SLUICE_INVALID_ARGUMENT, "negative"));
    CHECK(says(vi, stream, upload({}, 8), SLUICE_INVALID_ARGUMENT, "null"));
    CHECK(upload({}, 0) == 0);

    Arguments arguments = room_for(2);
    const auto launch = [&](std::int32_t length) {
        return TRY(vi, launch, instance, stream, stir, 1U, 1U, 1U, 8U, 1U, 1U, 0U, in(arguments), length, 0);
    };
    CHECK(says(vi, 0, TRY(vi, put_u32, out(arguments), 6, 2, 1U), SLUICE_OUT_OF_BOUNDS, "no argument 2"));
    CHECK(says(vi, stream, launch(5), SLUICE_INVALID_ARGUMENT, "3 for each"));
    CHECK(says(vi, stream, launch(6), SLUICE_INVALID_ARGUMENT, "argument 0 has not been set"));
    RUN(vi, put_buffer, out(arguments), 6, 0, buffer, at_start);
    RUN(vi, put_f64, out(arguments), 6, 1, 1.0);
    CHECK(says(vi, stream, launch(6), SLUICE_INVALID_ARGUMENT, "8 bytes"));
    RUN(vi, put_parameter, out(arguments), 6, 1, std::uint16_t{0});
    CHECK(says(vi, stream, launch(6), SLUICE_INVALID_ARGUMENT, "only a frame"));

    Handle result = 0;
    RUN(vi, download, instance, stream, buffer, at_start, 32U, 0, &result);
    CHECK(says(vi, result, TRY(vi, fetch_u32, instance, result, in(Words(7)), 7, patience),
               SLUICE_OUT_OF_BOUNDS, "28"));
    RUN(vi, close, result);
    CHECK(says(vi, result, TRY(vi, close, result), SLUICE_INVALID_HANDLE, "stale"));
    CHECK(says(vi, 5, TRY(vi, close, 5U), SLUICE_INVALID_HANDLE, "0x5"));
    std::uint64_t stray = 0xdead;
    CHECK(says(vi, stream, TRY(vi, clear, &stray, stream, 0), SLUICE_INVALID_ARGUMENT, "not reserved"));
    CHECK(says(vi, 0, TRY(vi, configure, in("wak"), in("latency")), SLUICE_INVALID_SETTING, "wak"));

    // Another handle's failure with the same code did not displace this one, and a short string is cut.
    CHECK(says(vi, stream, code_of(SLUICE_OUT_OF_BOUNDS), SLUICE_OUT_OF_BOUNDS, "36 bytes"));
    std::vector<char> text(8, '!');
    RUN(vi, message, 77U, SLUICE_LV_FULL, out(text), 7);
    CHECK(std::string(text.data()) == "SLUICE" && text.back() == '!');
    CHECK(session.read(buffer, 8) == Words(8, 1));
    vi.stop();
}

void matrices_are_multiplied_and_signals_transformed() {
    Vi vi;
    const Session session(vi);
    const auto floats = [&](const std::vector<float>& values) {
        const Handle buffer = session.allocate(values.size() * 4);
        RUN(vi, upload_f32, instance, session.stream, buffer, at_start, in(values), size_of(values),
            patience);
        return buffer;
    };
    const Handle product = floats({1, 1, 1, 1});
    const Handle left = floats({1, 2, 3, 4, 5, 6});
    const Handle right = floats({1, 0, 0, 1, 1, 1});
    const Handle spectrum = session.allocate(24);
    Handle fft = 0;
    RUN(vi, fft_open, session.handle, 0, SLUICE_FFT_REAL_FORWARD, SLUICE_FLOAT32, 4U, 1U, 1U, &fft);

    // The product is {4, 5, 10, 11}, and goes into the result twice: alone, and as a frame.
    RUN(vi, gemm, instance, session.stream, SLUICE_FLOAT32, 2U, 2U, 3U, 0U, 2.0, 1.0, product, left, right,
        patience);
    Handle frame = 0;
    RUN(vi, frame_open, session.handle, &frame);
    RUN(vi, frame_add_gemm, frame, SLUICE_FLOAT32, 2U, 2U, 3U, 0U, 1.0, 1.0, product, left, right);
    RUN(vi, frame_submit, instance, session.stream, frame, 0U, at_start, nullptr, 0, patience, nullptr,
        nullptr);
    RUN(vi, fft, instance, session.stream, fft, spectrum, product, patience);
    RUN(vi, close, fft);

    Handle result = 0;
    std::vector<float> values(6);
    RUN(vi, download, instance, session.stream, spectrum, at_start, 24U, patience, &result);
    RUN(vi, fetch_f32, instance, result, out(values), size_of(values), patience);
    const std::vector<float> expected{94, 0, -18, 18, -6, 0};
    CHECK(std::ranges::equal(values, expected, [](float a, float b) { return std::abs(a - b) < 1e-3F; }));
    vi.stop();
}

void a_path_may_have_spaces_and_accents() {
    Vi vi;
    const Session session(vi);
    const auto folder =
        std::filesystem::temp_directory_path() / ("sluice " + std::to_string(std::random_device()()));
    const auto path = folder / u8"données été";
    std::filesystem::create_directory(folder);
    std::filesystem::copy_file(session.path_of("labview_kernels"), path);
    const std::u8string utf8 = path.u8string();
    Handle module = 0;
    RUN(vi, load, session.handle, 0, in(as_string(path)), &module);
    RUN(vi, load, session.handle, 0, in(std::string(utf8.begin(), utf8.end())), &module);
    std::filesystem::remove_all(folder);
    CHECK(session.kernel(module, "stir") != 0);
    vi.stop();
}

void source_that_does_not_compile_gives_its_log() {
    Vi vi;
    const Session session(vi);
    std::vector<char> log(4096);
    Handle module = 0;
    const std::int32_t code =
        TRY(vi, compile, session.handle, 0, in("__global__ void f() {\r\n  misspelt();\r\n}"), in(""),
            out(log), size_of(log), &module);
    CHECK(says(vi, session.handle, code, SLUICE_NO_LIBRARY, "NVRTC") ||
          (code == code_of(SLUICE_INVALID_MODULE) && std::strstr(log.data(), "misspelt") != nullptr));
    vi.stop();
}

}  // namespace

std::vector<Scenario> node_scenarios() {
    return {
        {"arrays of every type arrive whole", arrays_of_every_type_arrive_whole},
        {"arguments of every type arrive", arguments_of_every_type_arrive},
        {"parallel loops launch one kernel with their own arguments",
         parallel_loops_launch_one_kernel_with_their_own_arguments},
        {"an instrument writes into pinned memory", an_instrument_writes_into_pinned_memory},
        {"ends are polled, or posted as user events", ends_are_polled_or_posted_as_user_events},
        {"an abort wakes every kind of wait", an_abort_wakes_every_kind_of_wait},
        {"an abort reaches calls that have not quite begun",
         an_abort_reaches_calls_that_have_not_quite_begun},
        {"bad input is named, to another thread", bad_input_is_named_to_another_thread},
        {"matrices are multiplied, and signals transformed", matrices_are_multiplied_and_signals_transformed},
        {"a path may have spaces and accents", a_path_may_have_spaces_and_accents},
        {"source that does not compile gives its log", source_that_does_not_compile_gives_its_log}};
}

}  // namespace stand_in
