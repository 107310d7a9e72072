#include "support/rig.hpp"

#include <array>
#include <atomic>
#include <cctype>
#include <utility>

namespace sluice::test {
namespace {

// What flags and pauses need, in a client that lives as long as the process.
struct Keeper {
    struct SideStream {
        explicit SideStream(Device device) : stream(device.stream()), byte(device.allocate<Byte>(1)) {}

        Stream stream;
        Buffer<Byte> byte;
    };

    Client client;
    Buffer<Word> flags = client.device(0).allocate_pinned<Word>(64 * kilobyte);
    std::atomic<std::size_t> flags_used = 0;
    std::array<SideStream, 2> sides{SideStream(client.device(0)), SideStream(client.device(1))};
};

Keeper& keeper() {
    static auto* const instance = new Keeper;
    return *instance;
}

}  // namespace

Rig::Rig(int index, const ClientOptions& options)
    : client(options),
      device(client.device(index)),
      module(device.load_module_file(module_path())),
      stream(device.stream()) {
    // Pinning can wait for the GPU, so the keeper must exist before any gate does.
    keeper();
}

Buffer<Word> Rig::words(std::size_t count, Word value) const {
    Buffer<Word> buffer = device.allocate<Word>(count);
    finish(stream.fill(buffer, value));
    return buffer;
}

Ticket Rig::stir(const Stream& target, const BufferView<Word>& words, Word value) const {
    return target.launch(module.kernel("stir"), some_threads, words, static_cast<Word>(words.size()), value);
}

Ticket Rig::combine(const Stream& target, const BufferView<Word>& destination,
                    const BufferView<Word>& source) const {
    return target.launch(module.kernel("combine"), some_threads, destination, source,
                         static_cast<Word>(destination.size()));
}

bool Rig::runs(const Stream& target) const {
    Sequence sequence(*this);
    for (int round = 0; round != 3; ++round) finish(sequence.steps(target, 3));
    return sequence.is_as_expected();
}

Flag::Flag() : word_(keeper().flags.subview(keeper().flags_used++, 1)) { store(0); }

Word Flag::load() const { return std::atomic_ref(word_.host()[0]).load(); }
void Flag::store(Word value) const { std::atomic_ref(word_.host()[0]).store(value); }

Ticket Sequence::step(const Stream& stream, Word value) {
    const Ticket ticket = stream.launch(kernel_, one_thread, address(), value);
    expect(value);
    return ticket;
}

Ticket Sequence::steps(const Stream& stream, std::size_t count) {
    Ticket last;
    for (std::size_t i = 0; i != count; ++i) last = step(stream);
    return last;
}

Ticket Sequence::doomed_step(const Stream& stream) const {
    return stream.launch(kernel_, one_thread, address(), Word{0xdead});
}

Ticket Sequence::digest(const Stream& stream, const std::string& kernel, Bytes bytes) {
    const Word* const state = address();
    const sluice_shape shape{{1, 1, 1}, {1, 1, 1}, 0, {}, 0};
    const std::array<sluice_argument, 2> arguments{
        {{&state, sizeof(void*), 0, 0}, {bytes.data(), bytes.size(), 0, 0}}};
    sluice_ticket ticket{};
    sluice_error error;
    const sluice_status status = sluice_launch(stream.handle(), rig_.module.kernel(kernel).handle(), &shape,
                                               arguments.data(), 2, &ticket, &error);
    if (status != SLUICE_OK) throw Error(status, error.message);
    expected_ = mix_bytes(expected_, bytes.data(), bytes.size());
    explicit_bzero(bytes.data(), bytes.size());
    return Ticket(ticket);
}

Gate::Gate(const Rig& rig, const Stream& stream, std::chrono::nanoseconds longest) : Gate(rig) {
    add_to(stream, longest);
    throw_unless(eventually([this] { return is_holding(); }), "the gate's kernel did not start");
}

void Gate::add_to(const Stream& stream, std::chrono::nanoseconds longest) {
    const bool first = ticket_.handle().stream == 0;
    const Flag state = first ? state_ : Flag();
    const Ticket ticket = stream.launch(kernel_, one_thread, latch(), state.address(), longest.count());
    if (first) ticket_ = ticket;
}

WorkerPause::WorkerPause(int device) : hold_("cuMemsetD8Async", 1, 1) {
    const Keeper::SideStream& side = keeper().sides.at(static_cast<std::size_t>(device));
    side.stream.fill(side.byte, 0);
    throw_unless(hold_.wait_until_held(1, patience()), "the worker did not reach the call that pauses it");
}

void submit_together(const std::function<void()>& submit) {
    const WorkerPause pause;
    submit();
}

Ticket fail_a_fill(const Stream& stream, const BufferView<Word>& words,
                   const std::function<void()>& followers) {
    WorkerPause pause;
    const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
    const Ticket fill = stream.fill(words, 0xbad0bad1);
    followers();
    pause.resume();
    throw_unless(eventually([&] { return failure.happened(); }), "the fill did not reach the driver");
    return fill;
}

void settle(int index) {
    // Real frees share one thread, so a new one ends after those that were waiting.
    const Client client;
    const Device device = client.device(index);
    std::ignore = device.allocate<Byte>(1);
    throw_unless(device.trim(patience()), "the device did not become idle");
}

Setting::Setting(std::string name, const std::string& value, const std::string& usual)
    : name_(std::move(name)) {
    std::string capitals = name_;
    for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
    previous_ = variable("SLUICE_" + capitals);
    if (previous_.empty()) previous_ = usual;
    configure(name_, value);
}

}  // namespace sluice::test
