// Seeded random programs, checked against a model that runs each call at once. SLUICE_TEST_SEED sets the
// first seed.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <random>
#include <span>
#include <thread>

#include "scenario.hpp"

namespace sluice::test {
namespace {

constexpr std::size_t lane_words = 16;
constexpr std::size_t steps_per_program = 300;
using LaneWords = std::array<Word, lane_words>;

/// A stream with memory of its own.
struct RandomLane {
    explicit RandomLane(std::size_t index)
        : owner(index == 0 ? nullptr : make_stream(index == 1 ? Blocking::yes : Blocking::no)),
          is_independent(index > 1) {
        fill_bytes(stream, words.get(), 0, sizeof model);
    }

    OwnedStream owner;
    bool is_independent;
    Stream stream = owner ? owner.get() : legacy_stream();
    OwnedEvent event{make_event()};
    DeviceWords words{allocate_device(lane_words)};
    LaneWords model{};
};

class RandomProgram {
public:
    explicit RandomProgram(std::uint64_t seed) : random_(seed) {
        for (std::size_t index = 0; index != 5; ++index) lanes_.emplace_back(index);
    }

    /// Each stretch of calls comes from another thread.
    bool runs_as_modelled() {
        while (expected_.size() < steps_per_program) {
            std::thread([&] {
                use_device_on_this_thread();
                for (std::size_t left = 1 + below(60); left != 0 && expected_.size() < steps_per_program;
                     --left)
                    step();
            }).join();
        }
        SLUICE_MUST(synchronize_device());
        for (std::size_t index = 0; index != steps_per_program; ++index) {
            if (!std::ranges::equal(expected_[index],
                                    std::span(&seen_.get()[index * lane_words], lane_words)))
                return false;
        }
        return true;
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }

    /// Changes a lane in some way, and downloads all of it.
    void step() {
        RandomLane& lane = lanes_[below(lanes_.size())];
        Word* const pinned = &seen_.get()[expected_.size() * lane_words];
        for (std::size_t left = 1 + below(3); left != 0; --left) change(lane);
        download(lane.stream, pinned, lane.words.get(), lane_words);
        expected_.push_back(lane.model);
        // What comes back is what the download is still to write.
        if (below(4) == 0) {
            upload(lane.stream, lane.words.get(), pinned + 1, lane_words - 1);
            std::copy(lane.model.begin() + 1, lane.model.end(), lane.model.begin());
        }
    }

    void change(RandomLane& lane) {
        const std::size_t place = below(lane_words / 2);
        const auto value = static_cast<Word>(random_());
        Word* const words = lane.words.get();
        switch (below(16)) {
            case 0:
                fill_bytes(lane.stream, words + place, static_cast<unsigned char>(value), 3 * sizeof value);
                return void(std::fill_n(&lane.model[place], 3, (value & 0xffU) * 0x01010101U));
            case 1: {
                std::array pageable{value, ~value, value / 3};
                upload(lane.stream, words + place, pageable.data(), pageable.size());
                std::ranges::copy(pageable, &lane.model[place]);
                return pageable.fill(0);
            }
            case 2:
                copy_on_device(lane.stream, words + place + lane_words / 2, words + place, 1);
                return void(lane.model[place + lane_words / 2] = lane.model[place]);
            case 3:
            case 4:
                return copy_from(lanes_[below(lanes_.size())], lane, place);
            case 5:
                if (value % 4 == 0) SLUICE_MUST(synchronize(lane.stream));
                return;
            case 6:
                if (value % 8 == 0) replace_memory(lane);
                return;
            default:
                for (std::size_t left = 1 + below(value % 4 == 0 ? 40 : 4); left != 0; --left) {
                    SLUICE_MUST(launch_step(lane.stream, words + place, value + static_cast<Word>(left)));
                    lane.model[place] = mix(lane.model[place], value + static_cast<Word>(left));
                }
        }
    }

    static void copy_from(RandomLane& lender, RandomLane& lane, std::size_t place) {
        if (&lender == &lane) return;
        // The legacy stream and a blocking one are ordered without events.
        const bool needs_events = lender.is_independent || lane.is_independent;
        const auto order = [&](RandomLane& first, RandomLane& second) {
            if (!needs_events) return;
            record(first.stream, first.event.get());
            wait_for(second.stream, first.event.get());
        };
        order(lender, lane);
        copy_on_device(lane.stream, lane.words.get() + place, lender.words.get() + place, 4);
        order(lane, lender);
        std::copy_n(&lender.model[place], 4, &lane.model[place]);
    }

    /// The old memory is freed with the copy from it still queued.
    static void replace_memory(RandomLane& lane) {
        DeviceWords fresh(allocate_device(lane_words));
        copy_on_device(lane.stream, fresh.get(), lane.words.get(), lane_words);
        lane.words = std::move(fresh);
    }

    std::mt19937_64 random_;
    std::deque<RandomLane> lanes_;
    PinnedWords seen_{allocate_pinned(steps_per_program * lane_words)};
    std::vector<LaneWords> expected_;
};

}  // namespace

void random_programs_match_their_model() {
    const char* const chosen =
        std::getenv("SLUICE_TEST_SEED");  // NOLINT(concurrency-mt-unsafe): never set here
    const std::uint64_t first = chosen != nullptr ? std::strtoull(chosen, nullptr, 10) : 1;
    for (std::uint64_t seed = first; seed != first + 3; ++seed) {
        show("seed", static_cast<long long>(seed));
        expect(RandomProgram(seed).runs_as_modelled(), "every download is as modelled");
    }
}

}  // namespace sluice::test
