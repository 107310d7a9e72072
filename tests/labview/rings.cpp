// Rings of results, and the frames that fill them.
#include <sluice/sluice.h>

#include "session.hpp"

namespace stand_in {
namespace {

constexpr std::uint32_t width = 256;
constexpr std::uint64_t ring_bytes = width * sizeof(std::uint32_t);

struct Shown {
    std::int32_t code = 0;
    std::uint64_t frame = 0;
    std::uint64_t skipped = 0;
    Words values = Words(width);
};

/// A frame that adds its one parameter to each word of its input.
struct Adder {
    explicit Adder(std::int32_t slots) {
        RUN(vi, ring_open, session.handle, 0, slots, ring_bytes, &ring);
        RUN(vi, frame_open, session.handle, &frame);
        Arguments arguments = room_for(2);
        RUN(vi, put_buffer, out(arguments), 6, 0, buffer, at_start);
        RUN(vi, put_parameter, out(arguments), 6, 1, std::uint16_t{0});
        const Handle stir = session.kernel(module, "stir");
        RUN(vi, frame_add_input, frame, buffer, at_start, ring_bytes);
        RUN(vi, frame_add_launch, frame, stir, 1U, 1U, 1U, width, 1U, 1U, 0U, in(arguments), 6);
        RUN(vi, frame_add_output, frame, ring, buffer, at_start);
    }
    Adder(const Adder&) = delete;
    Adder& operator=(const Adder&) = delete;
    ~Adder() { vi.stop(); }

    Arguments addend(std::uint32_t value) {
        Arguments parameters = room_for(1);
        RUN(vi, put_u32, out(parameters), 3, 0, value);
        return parameters;
    }

    std::int32_t submit(const Words& input, std::uint32_t value, std::int32_t timeout,
                        std::uint64_t* number = nullptr) {
        return TRY(vi, frame_submit_u32, instance, session.stream, frame, in(input), size_of(input),
                   in(addend(value)), 3, timeout, number, nullptr);
    }

    Shown fetch(std::int32_t timeout) {
        Shown shown;
        shown.code = TRY(vi, ring_fetch_u32, instance, ring, out(shown.values), size_of(shown.values),
                         timeout, &shown.frame, &shown.skipped);
        return shown;
    }

    Vi vi;
    Session session{vi};
    Handle module = session.load("labview_kernels");
    Handle buffer = session.allocate(ring_bytes);
    Handle ring = 0;
    Handle frame = 0;
};

void a_display_gets_the_newest_result_once() {
    Adder adder(4);
    CHECK(adder.fetch(0).code == SLUICE_LV_TIMEOUT);
    for (std::uint32_t value = 1; value <= 10; ++value)
        CHECK(adder.submit(Words(width, value), 100, patience) == 0);
    adder.session.finish();
    const Shown shown = adder.fetch(0);
    CHECK(shown.code == 0 && shown.frame == 10 && shown.skipped == 9 && shown.values == Words(width, 110));
    CHECK(adder.fetch(2).code == SLUICE_LV_TIMEOUT);

    std::uint64_t frame = 0;
    RUN(adder.vi, ring_publish, instance, adder.session.stream, adder.ring, adder.buffer, at_start, 0,
        &frame);
    const Shown next = adder.fetch(patience);
    CHECK(frame == 11 && next.frame == 11 && next.skipped == 0 && next.values == shown.values);
}

template <class T>
void pass_a_frame(const Session& session, const std::string& suffix) {
    Vi& vi = session.vi;
    std::vector<T> sent(width);
    for (std::size_t index = 0; index < width; ++index) sent[index] = static_cast<T>(index * 7 % 251);
    const std::uint64_t bytes = width * sizeof(T);
    const Handle buffer = session.allocate(bytes);
    Handle ring = 0;
    Handle frame = 0;
    RUN(vi, ring_open, session.handle, 0, 3, bytes, &ring);
    RUN(vi, frame_open, session.handle, &frame);
    RUN(vi, frame_add_input, frame, buffer, at_start, bytes);
    RUN(vi, frame_add_output, frame, ring, buffer, at_start);

    using Number = std::uint64_t*;
    using Submit = std::int32_t (*)(Number, Handle, Handle, const T*, std::int32_t, const std::uint64_t*,
                                    std::int32_t, std::int32_t, Number, Number);
    using Fetch = std::int32_t (*)(Number, Handle, T*, std::int32_t, std::int32_t, Number, Number);
    CHECK(vi.call<Submit>(("sluice_lv_frame_submit_" + suffix).c_str(), instance, session.stream, frame,
                          in(sent), size_of(sent), nullptr, 0, patience, nullptr, nullptr) == 0);
    std::vector<T> received(width);
    CHECK(vi.call<Fetch>(("sluice_lv_ring_fetch_" + suffix).c_str(), instance, ring, out(received),
                         size_of(received), patience, nullptr, nullptr) == 0);
    CHECK(received == sent);
}

void frames_of_every_type_arrive_whole() {
    Vi vi;
    const Session session(vi);
    pass_a_frame<std::uint8_t>(session, "u8");
    pass_a_frame<std::int16_t>(session, "i16");
    pass_a_frame<std::uint16_t>(session, "u16");
    pass_a_frame<std::int32_t>(session, "i32");
    pass_a_frame<std::uint32_t>(session, "u32");
    pass_a_frame<float>(session, "f32");
    pass_a_frame<double>(session, "f64");
    vi.stop();
}

void a_full_ring_drops_whole_frames_and_keeps_the_newest() {
    Adder adder(4);
    CHECK(adder.submit(Words(width, 1), 0, 0) == 0);
    adder.session.finish();
    const Gate gate(adder.session, adder.module);
    for (std::uint32_t value = 2; value <= 7; ++value) {
        std::uint64_t frame = 0;
        CHECK(adder.submit(Words(width, value), 0, 0, &frame) == (value <= 4 ? 0 : SLUICE_LV_FULL));
        CHECK(frame == value);
    }
    const Shown before = adder.fetch(0);
    CHECK(before.frame == 1 && before.values == Words(width, 1));

    CHECK(adder.submit(Words(width, 8), 0, 0) == 0);
    gate.open();
    adder.session.finish();
    const Shown after = adder.fetch(0);
    CHECK(after.frame == 8 && after.skipped == 6 && after.values == Words(width, 8));
}

void parallel_loops_never_show_a_mixed_result() {
    constexpr std::uint64_t frames = 600;
    Adder adder(3);
    std::vector<std::uint32_t> sent(frames + 1);
    std::vector<Shown> seen;
    in_parallel(3, [&](int loop) {
        while (loop == 2 && (seen.empty() || seen.back().frame < frames)) {
            seen.push_back(adder.fetch(patience));
            CHECK(seen.back().code == 0);
        }
        for (std::uint32_t step = 0; loop < 2 && step < frames / 2; ++step) {
            const std::uint32_t value = 2 * step + static_cast<std::uint32_t>(loop);
            std::uint64_t frame = 0;
            CHECK(adder.submit(Words(width, value), 1000 * value, patience, &frame) == 0);
            sent.at(frame) = 1001 * value;
        }
    });
    std::uint64_t accounted = 0;
    for (const Shown& shown : seen) {
        CHECK(shown.values == Words(width, sent.at(shown.frame)));
        CHECK((accounted += shown.skipped + 1) == shown.frame);
    }
}

void a_frame_takes_its_input_from_pinned_memory() {
    Adder adder(3);
    Handle pinned = 0;
    std::uint64_t address = 0;
    RUN(adder.vi, allocate_pinned, adder.session.handle, 0, 2 * ring_bytes, &pinned, &address);
    std::fill_n(reinterpret_cast<std::uint32_t*>(address) + width, width, 40U);
    const Arguments two = adder.addend(2);
    std::uint64_t number = 0;
    RUN(adder.vi, frame_submit, instance, adder.session.stream, adder.frame, pinned, ring_bytes, in(two), 3,
        0, nullptr, &number);
    RUN(adder.vi, wait, instance, adder.session.stream, number, patience);
    CHECK(adder.fetch(0).values == Words(width, 42));
    CHECK(TRY(adder.vi, frame_submit, instance, adder.session.stream, adder.frame, pinned, ring_bytes + 4,
              in(two), 3, 0, nullptr, nullptr) == code_of(SLUICE_OUT_OF_BOUNDS));
}

void a_bad_frame_is_refused_and_takes_no_slot() {
    Adder adder(3);
    Vi& vi = adder.vi;
    const Handle stream = adder.session.stream;
    const std::int32_t invalid = code_of(SLUICE_INVALID_ARGUMENT);
    for (int round = 0; round < 4; ++round) {
        CHECK(adder.submit(Words(width - 1), 0, 0) == invalid);
        CHECK(vi.message(stream, invalid) == "the frame's input has 1024 bytes, but 1020 were given");
        CHECK(TRY(vi, frame_submit_u32, instance, stream, adder.frame, in(Words(width)), 256, nullptr, 0, 0,
                  nullptr, nullptr) == invalid);
        CHECK(TRY(vi, ring_publish, instance, stream, adder.ring, adder.buffer, 4U, 0, nullptr) ==
              code_of(SLUICE_OUT_OF_BOUNDS));
    }
    CHECK(TRY(vi, frame_add_input, adder.frame, adder.buffer, at_start, 4U) == invalid);
    CHECK(TRY(vi, frame_add_output, adder.frame, adder.ring, adder.buffer, at_start) == invalid);
    Handle ring = 1;
    CHECK(TRY(vi, ring_open, adder.session.handle, 0, 2, ring_bytes, &ring) == invalid && ring == 0);

    CHECK(adder.submit(Words(width, 1), 1, 0) == 0);
    CHECK(TRY(vi, ring_fetch_u32, instance, adder.ring, in(Words(width - 1)), 255, 0, nullptr, nullptr) ==
          code_of(SLUICE_OUT_OF_BOUNDS));
    CHECK(adder.fetch(patience).values == Words(width, 2));
}

void closing_a_ring_ends_the_displays_wait() {
    Adder adder(3);
    const Gate gate(adder.session, adder.module);
    CHECK(adder.submit(Words(width), 0, 0) == 0);
    in_parallel(2, [&](int loop) {
        if (loop == 0) return CHECK(adder.fetch(forever).code == code_of(SLUICE_INVALID_HANDLE));
        CHECK(eventually([&] { return adder.vi.calls_in_progress() == 1; }));
        RUN(adder.vi, close, adder.ring);
    });
    CHECK(adder.submit(Words(width), 0, 0) == code_of(SLUICE_INVALID_HANDLE));
    RUN(adder.vi, close, adder.frame);
    gate.open();
    adder.session.finish();
}

void a_ring_is_lost_with_its_device() {
    Adder adder(3);
    CHECK(adder.submit(Words(width), 0, 0) == 0);
    adder.session.finish();
    CHECK(adder.vi.call<decltype(&sluice_gpu_release)>("sluice_gpu_release", 0, SLUICE_FOREVER, nullptr) ==
          SLUICE_OK);
    CHECK(adder.fetch(0).code == code_of(SLUICE_DEVICE_LOST));
}

}  // namespace

std::vector<Scenario> ring_scenarios() {
    return {{"a display gets the newest result, once", a_display_gets_the_newest_result_once},
            {"frames of every type arrive whole", frames_of_every_type_arrive_whole},
            {"a full ring drops whole frames, and keeps the newest",
             a_full_ring_drops_whole_frames_and_keeps_the_newest},
            {"parallel loops never show a mixed result", parallel_loops_never_show_a_mixed_result},
            {"a frame takes its input from pinned memory", a_frame_takes_its_input_from_pinned_memory},
            {"a bad frame is refused, and takes no slot", a_bad_frame_is_refused_and_takes_no_slot},
            {"closing a ring ends the display's wait", closing_a_ring_ends_the_displays_wait},
            {"a ring is lost with its device", a_ring_is_lost_with_its_device}};
}

}  // namespace stand_in
