// The spectrum analyser of docs/labview.md, as a diagram: acquisition loops and a display loop.
#include <sluice/sluice.h>

#include <cstdio>
#include <thread>

#include "analyser/signal.hpp"
#include "session.hpp"

namespace stand_in {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::int32_t slot_count = 8;
constexpr unsigned tone_count = 5;

/// Where an instrument's driver puts its frames.
enum class Source { arrays, pinned_buffers };

class Diagram {
public:
    Diagram() {
        const unsigned count = points_ * records_;
        const Handle module = session_.load("analyser_kernels");
        const Handle raw = session_.allocate(frame_bytes());
        const Handle windowed = session_.allocate(2 * frame_bytes());
        const Handle spectra = session_.allocate(std::uint64_t{8} * bins_ * records_);
        const Handle power = session_.allocate(std::uint64_t{4} * bins_);
        Handle fft = 0;
        RUN(vi_, fft_open, session_.handle, 0, SLUICE_FFT_REAL_FORWARD, SLUICE_FLOAT32, points_, 1U, records_,
            &fft);
        RUN(vi_, ring_open, session_.handle, 0, slot_count, std::uint64_t{4} * bins_, &ring_);

        Arguments arguments = room_for(4);
        const auto add_launch = [&](const char* name, unsigned threads, Handle to, Handle from,
                                    unsigned size) {
            const Handle kernel = session_.kernel(module, name);
            RUN(vi_, put_buffer, out(arguments), 12, 0, to, at_start);
            RUN(vi_, put_buffer, out(arguments), 12, 1, from, at_start);
            RUN(vi_, put_u32, out(arguments), 12, 2, size);
            RUN(vi_, frame_add_launch, frame_, kernel, (threads + 127) / 128, 1U, 1U, 128U, 1U, 1U, 0U,
                in(arguments), 12);
        };
        RUN(vi_, frame_open, session_.handle, &frame_);
        RUN(vi_, frame_add_input, frame_, raw, at_start, frame_bytes());
        RUN(vi_, put_f32, out(arguments), 12, 3, analyser::volts_per_count);
        add_launch("window", count, windowed, raw, points_);
        RUN(vi_, frame_add_fft, frame_, fft, spectra, windowed);
        RUN(vi_, put_u32, out(arguments), 12, 3, records_);
        add_launch("mean_power", bins_, power, spectra, bins_);
        RUN(vi_, frame_add_output, frame_, ring_, power, at_start);

        for (unsigned index = 0; index < tone_count; ++index) {
            tones_.push_back(analyser::tone(7 + 23 * index, points_, records_));
            expected_.push_back(analyser::mean_power(tones_.back(), points_));
        }
    }
    Diagram(const Diagram&) = delete;
    Diagram& operator=(const Diagram&) = delete;
    ~Diagram() { vi_.stop(); }

    [[nodiscard]] const Session& session() const { return session_; }
    [[nodiscard]] std::uint64_t frame_bytes() const { return std::uint64_t{2} * points_ * records_; }

    /// Gives the frame's number, or 0 if it was dropped.
    std::uint64_t acquire(std::uint64_t tone, std::int32_t timeout) {
        const auto& samples = tones_[tone % tone_count];
        std::uint64_t number = 0;
        const std::int32_t code = TRY(vi_, frame_submit_i16, instance, session_.stream, frame_, in(samples),
                                      size_of(samples), nullptr, 0, timeout, &number, nullptr);
        if (code == SLUICE_LV_FULL) return 0;
        vi_.require_success("frame_submit_i16", code);
        return number;
    }

    /// One more than the ring has slots, so that a frame has ended before its buffer comes round again.
    struct Buffers {
        static constexpr std::uint64_t count = slot_count + 1;
        Handle handle = 0;
        std::uint64_t address = 0;
        std::uint64_t filled = 0;
    };

    Buffers pin_buffers() {
        Buffers buffers;
        RUN(vi_, allocate_pinned, session_.handle, 0, Buffers::count * frame_bytes(), &buffers.handle,
            &buffers.address);
        return buffers;
    }

    /// Writes the frame to the next buffer, as the driver would, and gives its number.
    std::uint64_t acquire_into(Buffers& buffers, std::uint64_t tone) {
        const std::uint64_t offset = buffers.filled++ % Buffers::count * frame_bytes();
        std::memcpy(reinterpret_cast<void*>(buffers.address + offset), tones_[tone % tone_count].data(),
                    frame_bytes());
        std::uint64_t number = 0;
        RUN(vi_, frame_submit, instance, session_.stream, frame_, buffers.handle, offset, nullptr, 0,
            patience, &number, nullptr);
        return number;
    }

    /// All that the host does for an array, around a node that ignores it.
    void pretend_to_acquire(std::uint64_t tone) {
        const auto samples = in(tones_[tone % tone_count]);
        Arguments arguments = room_for(1);
        RUN(vi_, put_u32, out(arguments), size_of(arguments), 0, 0U);
    }

    struct Spectrum {
        std::uint64_t frame = 0;
        std::uint64_t skipped = 0;
        /// The one whose spectrum it is, by the CPU.
        std::uint64_t tone = 0;
    };

    std::optional<Spectrum> display(std::int32_t timeout) {
        Spectrum shown;
        std::vector<float> power(bins_);
        const std::int32_t code = TRY(vi_, ring_fetch_f32, instance, ring_, out(power), size_of(power),
                                      timeout, &shown.frame, &shown.skipped);
        if (code == SLUICE_LV_TIMEOUT) return std::nullopt;
        vi_.require_success("ring_fetch_f32", code);
        while (shown.tone < tone_count && !analyser::matches(power, expected_[shown.tone])) ++shown.tone;
        CHECK(shown.tone < tone_count);
        return shown;
    }

private:
    Vi vi_;
    Session session_{vi_, "analyser"};
    const unsigned points_ = session_.is_on_host ? 256 : 4096;
    const unsigned records_ = session_.is_on_host ? 16 : 256;
    const unsigned bins_ = points_ / 2 + 1;
    Handle ring_ = 0;
    Handle frame_ = 0;
    std::vector<std::vector<std::int16_t>> tones_;
    std::vector<std::vector<double>> expected_;
};

/// Loops acquire without dropping, beside a display that checks all it can fetch. Gives the seconds until the
/// last spectrum was shown.
double stream_frames(Diagram& diagram, Source source, int loops, std::uint64_t frames_each) {
    const std::uint64_t first = diagram.acquire(0, patience);
    CHECK(diagram.display(patience).value().frame == first);
    const std::uint64_t last = first + frames_each * static_cast<std::uint64_t>(loops);
    std::vector<std::uint64_t> tone_of(last + 1);
    std::vector<Diagram::Spectrum> shown;
    std::vector<Diagram::Buffers> buffers;
    while (source == Source::pinned_buffers && std::ssize(buffers) != loops)
        buffers.push_back(diagram.pin_buffers());

    const auto start = Clock::now();
    in_parallel(loops + 1, [&](int loop) {
        while (loop == loops && (shown.empty() || shown.back().frame < last)) {
            shown.push_back(diagram.display(patience).value());
            std::this_thread::sleep_for(1ms);
        }
        for (std::uint64_t step = 0; loop < loops && step < frames_each; ++step) {
            const std::uint64_t number =
                buffers.empty() ? diagram.acquire(step, patience)
                                : diagram.acquire_into(buffers[static_cast<std::size_t>(loop)], step);
            CHECK(number != 0);
            tone_of.at(number) = step % tone_count;
        }
    });
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    for (const Diagram::Spectrum& spectrum : shown) CHECK(spectrum.tone == tone_of.at(spectrum.frame));
    return elapsed.count();
}

constexpr std::uint64_t timed_frames = 2000;
constexpr std::size_t timed_runs = 3;

/// The median in GB/s. `run` gives the seconds that it took.
double rate_of(const Diagram& diagram, const std::function<double()>& run) {
    CHECK(!diagram.session().is_on_host);
    std::array<double, timed_runs> seconds{};
    std::ranges::generate(seconds, run);
    std::ranges::sort(seconds);
    return static_cast<double>(timed_frames * diagram.frame_bytes()) / seconds[timed_runs / 2] / 1e9;
}

void print_rate(Source source, int loops) {
    Diagram diagram;
    const double rate = rate_of(diagram, [&] {
        return stream_frames(diagram, source, loops, timed_frames / static_cast<std::uint64_t>(loops));
    });
    const bool is_pinned = source == Source::pinned_buffers;
    const std::chrono::duration<double, std::micro> inside =
        diagram.session().vi.time_inside(is_pinned ? "sluice_lv_frame_submit" : "sluice_lv_frame_submit_i16");
    std::printf("%d acquisition loops, from %s: %.2f GB/s, and %.0f microseconds a frame in the node\n",
                loops, is_pinned ? "pinned buffers" : "arrays", rate,
                inside.count() / (timed_runs * timed_frames));
}

void print_rate_of_host() {
    Diagram diagram;
    const double rate = rate_of(diagram, [&] {
        const auto start = Clock::now();
        in_parallel(1, [&](int /*loop*/) {
            for (std::uint64_t step = 0; step != timed_frames; ++step) diagram.pretend_to_acquire(step);
        });
        return std::chrono::duration<double>(Clock::now() - start).count();
    });
    std::printf("1 loop whose node ignores its array: %.2f GB/s\n", rate);
}

}  // namespace

void the_analyser_matches_the_cpu() {
    for (const Source source : {Source::arrays, Source::pinned_buffers}) {
        Diagram diagram;
        stream_frames(diagram, source, 1, 100);
        stream_frames(diagram, source, 3, 100);
    }
}

void measure_the_analyser() {
    print_rate(Source::pinned_buffers, 1);
    for (const int loops : {1, 2, 4}) print_rate(Source::arrays, loops);
    print_rate_of_host();
}

void an_overloaded_analyser_stays_bounded() {
    Diagram diagram;
    const Handle module = diagram.session().load("labview_kernels");
    std::uint64_t offered = 0;
    std::vector<std::uint64_t> latest(slot_count);
    std::uint64_t accepted = 0;
    // The device stands still for most of each spell, so frames come faster than it takes them.
    const auto overload = [&](Clock::duration length) {
        for (const auto end = Clock::now() + length; Clock::now() < end;) {
            const Gate gate(diagram.session(), module);
            std::uint64_t behind = 0;
            for (int frame = 0; frame < 100; ++frame) {
                if (diagram.acquire(++offered, 0) == 0) continue;
                latest[accepted++ % latest.size()] = offered;
                CHECK(++behind <= slot_count);
            }
            gate.open();
            std::this_thread::sleep_for(20ms);
        }
    };

    overload(1s);
    const std::uint64_t before_stopping = diagram.display(patience).value().frame;
    const std::size_t memory = resident_bytes();
    overload(10s);
    CHECK(resident_bytes() <= memory + (8U << 20U));
    CHECK(accepted < offered / 2);

    // What the display finds when it comes back is one of the last frames that were accepted.
    const Diagram::Spectrum shown = diagram.display(patience).value();
    CHECK(std::ranges::count(latest, shown.frame) == 1);
    CHECK(shown.tone == shown.frame % tone_count && shown.skipped == shown.frame - before_stopping - 1);
    std::printf("%zu frames were offered, and %zu accepted\n", static_cast<std::size_t>(offered),
                static_cast<std::size_t>(accepted));
}

}  // namespace stand_in
