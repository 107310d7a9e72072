#include <cudaTypedefs.h>

#include "catch.hpp"
#include "reference.hpp"
#include "support/child.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

// A prime, for which cuFFT needs its work area.
constexpr std::uint32_t awkward_width = 20011;

Reals impulse(std::size_t width, std::size_t position) {
    Reals values(2 * width);
    values[2 * position] = 1;
    return values;
}

TEMPLATE_TEST_CASE("every kind of transform matches the definition", "", float, double) {
    const Rig rig;
    using Size = std::array<std::uint32_t, 3>;
    for (const auto& [width, height, batch] : {Size{256, 1, 3}, Size{15, 1, 3}, Size{131, 1, 1},
                                               Size{1, 1, 2}, Size{16, 8, 2}, Size{9, 5, 3}, Size{1, 6, 1}}) {
        INFO(batch << " of " << height << " rows of " << width);
        const std::size_t points = std::size_t{width} * height * batch;
        FftOptions options{FftKind::forward, detail::precision_of<TestType>, width, height, batch};
        for (const FftKind kind : {FftKind::forward, FftKind::inverse, FftKind::real_forward}) {
            options.kind = kind;
            const Reals values = random_reals(kind == FftKind::real_forward ? points : 2 * points);
            const Reals expected = transformed(options, values);
            const Fft plan = rig.device.fft(options);
            const auto source = uploaded<TestType>(rig, values);
            const auto result = uploaded<TestType>(rig, Reals(expected.size()));
            REQUIRE(outcome(rig.stream.fft(plan, result, source)) == ok);
            CHECK(relative_error(fetched(rig, result), expected) < tolerance<TestType>);
            CHECK(relative_error(fetched(rig, source), values) == 0);

            Reals second = expected;
            if (kind == FftKind::real_forward) {
                options.kind = FftKind::real_inverse;
                rig.stream.fft(rig.device.fft(options), source, result);
                second = scaled_and_shifted(values, width * height, 0);
            } else {
                rig.stream.fft(plan, source, source);
            }
            CHECK(relative_error(fetched(rig, source), second) < tolerance<TestType>);
        }
    }
}

TEST_CASE("a transform runs in order with kernels and copies, alone and in a group") {
    const Rig rig;
    const Module module = rig.device.load_module_file(module_path("library_kernels"));
    const Kernel shift = module.kernel("scale_and_shift");
    const FftOptions options{.kind = FftKind::real_forward, .width = 64};
    const Fft plan = rig.device.fft(options);
    const auto samples = rig.device.allocate<float>(64);
    const auto spectrum = rig.device.allocate<float>(66);
    Group group = rig.client.group();
    group.copy(samples, Parameter{0})
        .launch(shift, some_threads, samples, 64U, 2.0F, 1.0F)
        .fft(plan, spectrum, Parameter{2})
        .launch(shift, some_threads, spectrum, 66U, 0.5F, 3.0F)
        .copy(Parameter{1}, spectrum);

    std::vector<std::vector<float>> results(200, std::vector<float>(66));
    for (std::size_t frame = 0; frame < results.size(); ++frame) {
        const Reals values = random_reals(64, frame + 1);
        const std::vector<float> narrow(values.begin(), values.end());
        if (frame % 2 == 0) {
            rig.stream.submit(group, narrow, results[frame], samples);
            continue;
        }
        rig.stream.upload(samples, narrow);
        rig.stream.launch(shift, some_threads, samples, 64U, 2.0F, 1.0F);
        rig.stream.fft(plan, spectrum, samples);
        rig.stream.launch(shift, some_threads, spectrum, 66U, 0.5F, 3.0F);
        rig.stream.download(results[frame], spectrum);
    }
    finish(rig.stream);
    for (std::size_t frame = 0; frame < results.size(); ++frame) {
        const Reals expected = transformed(options, scaled_and_shifted(random_reals(64, frame + 1), 2, 1));
        REQUIRE(relative_error({results[frame].begin(), results[frame].end()},
                               scaled_and_shifted(expected, 0.5, 3)) < tolerance<float>);
    }
}

TEST_CASE("one plan serves several streams and threads at once") {
    const Rig rig;
    const Fft plan = rig.device.fft({.width = awkward_width});
    std::array<double, 4> errors{};
    on_threads(errors.size(), [&](std::size_t thread) {
        constexpr std::size_t rounds = scaled(8, 2);
        constexpr std::size_t reals = 2 * awkward_width;
        const Stream stream = rig.device.stream();
        const auto source = uploaded<float>(rig, impulse(awkward_width, thread + 1));
        const auto results = rig.device.allocate<float>(rounds * reals);
        for (std::size_t round = 0; round < rounds; ++round)
            stream.fft(plan, results.subview(round * reals, reals), source);
        finish(stream);
        const Reals expected = transformed_impulse(awkward_width, thread + 1);
        for (std::size_t round = 0; round < rounds; ++round)
            errors[thread] +=
                relative_error(fetched(rig, results.subview(round * reals, reals)), expected) / rounds;
    });
    for (const double error : errors) CHECK(error < tolerance<float>);
}

TEST_CASE("a held stream neither holds up another that shares its plan, nor shares its work area") {
    const Rig rig;
    const Stream held = rig.device.stream();
    const Fft plan = rig.device.fft({.width = awkward_width});
    const auto source = uploaded<float>(rig, impulse(awkward_width, 5));
    const auto early = rig.device.allocate<float>(source.size());
    const auto late = rig.device.allocate<float>(source.size());
    finish(held.fft(plan, late, source));
    const std::uint64_t with_one_area = rig.device.counters().pool_used;

    const Gate gate(rig, held);
    held.fft(plan, late, source);
    std::ignore = held.borrow(patience());
    CHECK(outcome(rig.stream.fft(plan, early, source)) == ok);
    CHECK(gate.is_holding());
    CHECK(rig.device.counters().pool_used > with_one_area);
    gate.open();
    finish(held);
    CHECK(relative_error(fetched(rig, early), transformed_impulse(awkward_width, 5)) < tolerance<float>);
    CHECK(differences(rig.read(early), rig.read(late)) == 0);
}

TEST_CASE("a transform's first run is a helper's, and later ones are made by whoever issues the stream") {
    const Rig rig;
    const Fft plan = rig.device.fft({.width = 8});
    const auto source = uploaded<float>(rig, impulse(8, 1));
    const auto result = rig.device.allocate<float>(source.size());
    // Every function that has had the stream ends with this question.
    const auto runs_on_this_thread = [&] {
        const WorkerPause pause;
        const tap::Count questions("cuStreamIsCapturing");
        rig.stream.fft(plan, result, source);
        std::ignore = rig.stream.borrow();
        return questions.by_this_thread() == questions.total();
    };
    CHECK_FALSE(runs_on_this_thread());
    finish(rig.stream.fill(result, 0));
    CHECK(runs_on_this_thread());
    CHECK(relative_error(fetched(rig, result), transformed_impulse(8, 1)) < tolerance<float>);
}

TEST_CASE("a group with transforms that have run before is one batch, with one signal") {
    const Rig rig;
    const Fft plan = rig.device.fft({.width = 8});
    const auto source = uploaded<float>(rig, impulse(8, 1));
    const auto spectrum = rig.device.allocate<float>(source.size());
    const auto result = rig.device.allocate_pinned<float>(source.size());
    Group group = rig.client.group();
    group.fft(plan, spectrum, source).fill(spectrum, 0.0F).fft(plan, spectrum, source).copy(result, spectrum);
    finish(rig.stream.submit(group));
    std::ranges::fill(result.host(), 0.0F);

    const tap::Count writes("cuStreamWriteValue64");
    const tap::Count records("cuEventRecord");
    finish(rig.stream.submit(group));
    CHECK(writes.total() + records.total() == 1);
    CHECK(relative_error({result.host().begin(), result.host().end()}, transformed_impulse(8, 1)) <
          tolerance<float>);
}

TEST_CASE("many transforms are issued behind a running kernel") {
    const Rig rig;
    const Fft plan = rig.device.fft({.width = 64});
    const auto points = uploaded<float>(rig, Reals(128));
    finish(rig.stream.fft(plan, points, points));
    const Gate gate(rig, rig.stream);
    for (int count = 0; count < 12; ++count) rig.stream.fft(plan, points, points);
    // A stream is lent once all before has been issued.
    CHECK(attempt([&] { std::ignore = rig.stream.borrow(patience()); }) == ok);
    CHECK(gate.is_holding());
}

TEST_CASE("a plan that is closed and a source that is freed last until the transform ends") {
    const Rig rig;
    const Stream other = rig.device.stream();
    const auto result = rig.device.allocate<float>(2 * awkward_width);
    const std::uint64_t before = rig.device.counters().pool_used;
    Fft plan = rig.device.fft({.width = awkward_width});
    auto source = uploaded<float>(rig, impulse(awkward_width, 3));
    finish(rig.stream.fft(plan, result, source));
    finish(rig.stream.fill(result, 0));
    {
        const auto spoiler = rig.device.allocate<float>(source.size());
        finish(other.fill(spoiler, 7));
    }
    Gate gate(rig, other);
    rig.stream.wait_for(gate.ticket());
    const Ticket ticket = rig.stream.fft(plan, result, source);
    const float* const freed = source.data();
    plan = {};
    source = {};
    CHECK(rig.device.allocate<float>(result.size()).data() != freed);
    CHECK(is_pending(ticket));
    gate.open();
    CHECK(outcome(ticket) == ok);
    CHECK(relative_error(fetched(rig, result), transformed_impulse(awkward_width, 3)) < tolerance<float>);
    CHECK(eventually([&] { return rig.device.counters().pool_used == before; }));
}

TEST_CASE("a group that is refused or cancelled runs no transform and keeps no hold on its plan") {
    const Rig rig;
    const Reals values = impulse(awkward_width, 1);
    const auto points = uploaded<float>(rig, values);
    const std::uint64_t before = rig.device.counters().pool_used;
    Fft plan = rig.device.fft({.width = awkward_width});
    REQUIRE(rig.device.counters().pool_used > before);
    Group group = rig.client.group();
    group.fft(plan, points, points).fft(plan, Parameter{0}, points);
    CHECK(attempt([&] { rig.stream.submit(group, points.subview(2, 2)); }) ==
          named(SLUICE_OUT_OF_BOUNDS, "command 1", "destination"));

    const Stream narrow = rig.device.stream({.when_full = WhenFull::refuse, .group_limit = 1});
    WorkerPause pause;
    const Ticket ticket = narrow.submit(group, points);
    CHECK_FALSE(narrow.try_submit(group, points).has_value());
    narrow.cancel();
    pause.resume();
    CHECK(outcome(ticket) == named(SLUICE_CANCELLED));

    plan = {};
    CHECK(attempt([&] { rig.stream.submit(group, points); }) == named(SLUICE_INVALID_HANDLE, "fft", "stale"));
    CHECK(eventually([&] { return rig.device.counters().pool_used == before; }));
    CHECK(relative_error(fetched(rig, points), values) == 0);
}

TEST_CASE("a group that is cancelled while cuFFT has its stream ends only after that transform") {
    const Rig rig;
    const Stream stream = rig.device.stream();
    const Fft plan = rig.device.fft({.width = 8});
    const auto source = uploaded<float>(rig, impulse(8, 1));
    const auto first = uploaded<float>(rig, Reals(16));
    const auto second = uploaded<float>(rig, Reals(16));
    Group group = rig.client.group();
    group.fft(plan, first, source).fft(plan, second, source);
    settle(rig);

    tap::Hold helper("cuCtxSetCurrent", 1, 1);
    sluice_ticket ticket{};
    REQUIRE(call(sluice_group_submit, stream.handle(), group.handle(), nullptr, 0U, &ticket) == ok);
    REQUIRE(helper.wait_until_held());
    CHECK(call(sluice_ticket_cancel, ticket) == ok);
    // Each gives the other stream a turn as well.
    for (int round = 0; round < 8; ++round) finish(rig.stream.timestamp());
    CHECK(call(sluice_ticket_wait, ticket, 0) == named(SLUICE_TIMEOUT));
    helper.release();
    CHECK(outcome(Ticket(ticket)) == named(SLUICE_CANCELLED));
    CHECK(relative_error(fetched(rig, first), transformed_impulse(8, 1)) < tolerance<float>);
    CHECK(fetched(rig, second) == Reals(16));
}

TEST_CASE("bad options of a plan are named") {
    const Rig rig;
    const auto open = [&](const FftOptions& options) {
        return attempt([&] { std::ignore = rig.device.fft(options); });
    };
    CHECK(open({}) == named(SLUICE_INVALID_ARGUMENT, "width is 0"));
    CHECK(open({.kind = FftKind{4}, .width = 8}) == named(SLUICE_INVALID_ARGUMENT, "kind is 4"));
    CHECK(open({.kind = FftKind{-1}, .width = 8}) == named(SLUICE_INVALID_ARGUMENT, "kind is -1"));
    CHECK(open({.precision = Precision{2}, .width = 8}) == named(SLUICE_INVALID_ARGUMENT, "precision is 2"));
    CHECK(open({.width = 1U << 31U, .height = 1U << 31U, .batch = 1U << 31U}) ==
          named(SLUICE_NO_MEMORY, "exceed"));
    CHECK(open({.width = 8, .height = 0, .batch = 0}) == ok);
    sluice_fft fft = 1;
    CHECK(call(sluice_fft_open, rig.client.handle(), 0, nullptr, &fft) ==
          named(SLUICE_INVALID_ARGUMENT, "options"));
    CHECK(fft == 0);

    const Client capped({.device_memory_cap = 4096});
    CHECK(attempt([&] { std::ignore = capped.device(0).fft({.width = awkward_width}); }) ==
          named(SLUICE_NO_MEMORY, "work area"));
}

TEST_CASE("bad operands of a transform are refused at the submit, and named") {
    const Rig rig;
    const Rig stranger;
    const Fft plan = rig.device.fft({.width = 8});
    const Fft real = rig.device.fft({.kind = FftKind::real_forward, .width = 8});
    const auto buffer = uploaded<float>(rig, Reals(32));
    const auto at = [&](std::uint64_t offset) { return place_in(buffer.handle(), offset); };
    const auto run = [&](const Fft& used, sluice_argument to, sluice_argument from) {
        return call(sluice_fft_run, rig.stream.handle(), used.handle(), &to, &from, nullptr);
    };
    CHECK(run(plan, at(0), at(64)) == ok);
    CHECK(run(plan, at(0), at(72)) == named(SLUICE_OUT_OF_BOUNDS, "source", "72"));
    CHECK(run(plan, at(UINT64_MAX - 7), at(0)) == named(SLUICE_OUT_OF_BOUNDS, "destination"));
    CHECK(run(real, at(0), at(68)) == named(SLUICE_INVALID_ARGUMENT, "source", "aligned to 8"));
    CHECK(run(plan, at(0), at(56)) == named(SLUICE_OVERLAP, "overlaps"));
    CHECK(run(real, at(0), at(0)) == named(SLUICE_OVERLAP, "only a complex"));
    CHECK(run(plan, at(0), {&buffer, 64, 0, 0}) ==
          named(SLUICE_INVALID_ARGUMENT, "source", "not in a buffer"));
    CHECK(run(Fft(), at(0), at(0)) == named(SLUICE_INVALID_HANDLE, "fft"));
    CHECK(run(stranger.device.fft({.width = 8}), at(0), at(0)) ==
          named(SLUICE_INVALID_HANDLE, "another client"));
    CHECK(run(rig.client.device(1).fft({.width = 8}), at(0), at(0)) ==
          named(SLUICE_WRONG_DEVICE, "device 1"));
    CHECK(run(plan, at(0), place_in(stranger.words(16).handle())) ==
          named(SLUICE_INVALID_HANDLE, "another client"));
    CHECK(call(sluice_fft_run, rig.stream.handle(), plan.handle(), nullptr, nullptr, nullptr) ==
          named(SLUICE_INVALID_ARGUMENT, "destination"));
    CHECK(attempt([&] { rig.stream.fft(real, buffer.subview(0, 9), buffer.subview(16, 8)); }) ==
          named(SLUICE_OUT_OF_BOUNDS, "destination", "36 bytes"));
    CHECK(attempt([&] { rig.client.group().fft(Fft(), buffer, buffer); }) ==
          named(SLUICE_INVALID_HANDLE, "fft"));
    CHECK(synchronize(rig.stream) == ok);
}

TEST_CASE("planning and transforming leave the calling thread with no context") {
    const Rig rig;
    CUcontext current = nullptr;
    on_new_thread([&] {
        const auto points = uploaded<float>(rig, Reals(64));
        finish(rig.stream.fft(rig.device.fft({.width = 32}), points, points));
        throw_unless(tap::real<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&current) == CUDA_SUCCESS,
                     "no answer");
    });
    CHECK(current == nullptr);
}

TEST_CASE("a missing cuFFT is named, and looked for again") {
    const Rig rig;
    const auto open = [&] { return attempt([&] { std::ignore = rig.device.fft({.width = 8}); }); };
    {
        const Setting missing("cufft", library_directory() / "absent.so", "");
        CHECK(open() == named(SLUICE_NO_LIBRARY, "cuFFT", "absent.so", "setting cufft"));
        const Setting wrong("cufft", library_directory() / "libsluice_tap.so", "");
        CHECK(open() == named(SLUICE_NO_LIBRARY, "lacks cufftCreate"));
    }
    CHECK(open() == ok);
}

TEST_CASE("exiting with transforms and products queued is silent") {
    constexpr int own_exit_code = 42;
    if (!is_child()) {
        // No library is called during exit, so its handles are left to the system.
        const ChildRun run = run_child({{"ASAN_OPTIONS", "detect_leaks=0"}});
        CHECK(run.exit_code == own_exit_code);
        CHECK(run.output.empty());
        return;
    }
    static const Rig rig;
    static const Fft plan = rig.device.fft({.width = 8});
    static const auto points = uploaded<float>(rig, Reals(32));
    for (int round = 0; round < 1000; ++round) {
        rig.stream.fft(plan, points, points);
        const Ticket ticket = rig.stream.gemm({4, 4, 4}, points.subview(16, 16), points, points);
        if (round == 0) ticket.wait();
    }
    std::exit(own_exit_code);  // NOLINT(concurrency-mt-unsafe): exiting under live threads is the point
}

}  // namespace
}  // namespace sluice::test
