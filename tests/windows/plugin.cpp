// A user's DLL. Windows runs its static destructors after it has killed every other thread.
#include <sluice/sluice.hpp>

#include <thread>

namespace {

struct Instrument {
    sluice::Client client;
    sluice::Stream stream = client.device(0).stream();
    sluice::Buffer<std::uint32_t> samples = stream.allocate<std::uint32_t>(4);

    Instrument() = default;
    Instrument(const Instrument&) = delete;
    Instrument& operator=(const Instrument&) = delete;

    // It would wait for ever for a worker that is gone.
    ~Instrument() {
        if (sluice_stream_synchronize(stream.handle(), SLUICE_FOREVER, nullptr) != SLUICE_CLOSED)
            std::_Exit(1);
    }

    [[nodiscard]] sluice::Ticket acquire() const {
        return stream.upload(samples, std::array{1U, 2U, 3U, 4U});
    }
};

}  // namespace

extern "C" __declspec(dllexport) void start_producers() {
    static const Instrument instrument;
    for (int count = 0; count != 3; ++count) {
        std::thread([] {
            while (true) static_cast<void>(instrument.acquire());
        }).detach();
    }
    for (int count = 0; count != 20; ++count) instrument.acquire().wait();
}
