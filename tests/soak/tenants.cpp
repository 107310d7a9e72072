#include "tenants.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <random>

#include "support/rig.hpp"

namespace sluice::test {
namespace {

constexpr Shape few_threads{1, 4};

Stream open_stream(const Device& device, std::uint32_t capacity) {
    return device.stream({.capacity = capacity, .when_full = WhenFull::time_out, .timeout = starvation});
}

// A download, and what it should bring.
struct Reading {
    void check() const { throw_unless(arrived == expected, "a download is wrong"); }
    void await() const {
        throw_unless(ticket.wait(starvation), "a stream starved");
        check();
    }

    Words expected;
    Words arrived = Words(expected.size());
    Ticket ticket = {};
    int callbacks = 0;
    sluice_status called_with = SLUICE_OK;
};

void note_end(void* user, sluice_status outcome, const char* /*message*/) {
    auto& reading = *static_cast<Reading*>(user);
    ++reading.callbacks;
    reading.called_with = outcome;
}

// One client's life.
class Visit {
public:
    Visit(std::mt19937_64& random, int devices)
        : random_(random),
          device_(client_.device(static_cast<int>(below(static_cast<std::size_t>(devices))))) {}

    // Passes words from one stream to the other, and frees both buffers with that work queued.
    Reading& add_round() {
        const std::size_t first = below(2);
        const Stream& producer = streams_.at(first);
        const Stream& consumer = streams_.at(1 - first);
        // Now and then, more than a chunk of staging.
        Words words = noise_words(below(50) == 0 ? 70'000 : 1 + below(500), random_());
        const auto source = device_.allocate<Word>(words.size());
        producer.upload(source, words);
        for (std::size_t left = below(words.size() > 500 ? 2 : 20); left != 0; --left) {
            const auto value = static_cast<Word>(random_());
            producer.launch(stir_, few_threads, source, static_cast<Word>(words.size()), value);
            words = stirred(std::move(words), value);
        }
        consumer.wait_for(producer.mark());
        auto copy = consumer.allocate<Word>(words.size());
        consumer.copy(copy, source);
        Reading& reading = readings_.emplace_back(Reading{std::move(words)});
        reading.ticket = consumer.download(reading.arrived, copy);
        consumer.free(std::move(copy));
        throw_unless(sluice_ticket_then(reading.ticket.handle(), note_end, &reading, nullptr) == SLUICE_OK,
                     "a callback was refused");
        return reading;
    }

    // A third of clients are closed with work queued, and a third have only their streams closed so.
    void leave(Soak& soak) {
        for (const Stream& stream : streams_) soak.commands += stream.mark().handle().number;
        const std::size_t manner = below(3);
        const bool is_abrupt = manner == 0;
        if (manner == 1) streams_ = {};
        if (!is_abrupt) std::ranges::for_each(readings_, &Reading::await);
        throw_unless(client_.close(starvation), "a client did not close");

        for (const Reading& reading : readings_) {
            throw_unless(reading.callbacks == 1, "a callback was not called exactly once");
            if (reading.called_with == SLUICE_OK) reading.check();
            throw_unless(
                reading.called_with == SLUICE_OK || (is_abrupt && reading.called_with == SLUICE_CLOSED),
                "a download failed");
        }
        ++soak.clients;
        soak.closed_streams += streams_.size();
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }

    std::mt19937_64& random_;
    std::deque<Reading> readings_;  // outlives the client, which writes to them
    Client client_;
    Device device_;
    Module module_ = device_.load_module_file(module_path());
    Kernel stir_ = module_.kernel("stir");
    std::array<Stream, 2> streams_{open_stream(device_, 8), open_stream(device_, 4096)};
};

}  // namespace

void Pulse::beat() {
    const auto now = std::chrono::steady_clock::now();
    longest_gap_ = std::max(longest_gap_, now - std::exchange(last_, now));
}

void flood(Soak& soak, Pulse& pulse, const Device& device, std::uint64_t seed) {
    constexpr std::size_t round_launches = 500;
    constexpr std::size_t rounds_in_flight = 4;
    std::mt19937_64 random(seed);
    const Module module = device.load_module_file(module_path());
    const Kernel step = module.kernel("step");
    // Some are held back by their capacity, and the others by their own downloads.
    const Stream stream = open_stream(device, seed % 3 == 0 ? 100 : 4096);
    const auto state = device.allocate<Word>(1);
    Word expected = 0;
    stream.fill(state, expected);

    std::deque<Reading> readings;
    const auto check_oldest = [&] {
        readings.front().await();
        readings.pop_front();
        pulse.beat();
        soak.commands += round_launches + 1;
    };
    try {
        while (!soak.is_over) {
            for (std::size_t i = 0; i != round_launches; ++i) {
                const auto value = static_cast<Word>(random());
                stream.launch(step, one_thread, state, value);
                expected = mix(expected, value);
            }
            Reading& reading = readings.emplace_back(Reading{{expected}});
            reading.ticket = stream.download(reading.arrived, state);
            if (readings.size() == rounds_in_flight) check_oldest();
        }
        while (!readings.empty()) check_oldest();
    } catch (...) {
        // The downloads' destinations are about to go.
        sluice_stream_cancel(stream.handle(), nullptr);
        throw;
    }
}

void come_and_go(Soak& soak, Pulse& pulse, int devices, std::uint64_t seed) {
    for (std::mt19937_64 random(seed); !soak.is_over;) {
        Visit visit(random, devices);
        // Even a client that is closed early has had a result.
        visit.add_round().await();
        pulse.beat();
        for (std::size_t left = 1 + random() % 8; left != 0; --left) visit.add_round();
        visit.leave(soak);
        pulse.beat();
    }
}

}  // namespace sluice::test
