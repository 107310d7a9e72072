#pragma once

#include <array>
#include <memory>

#include "random_program.hpp"
#include "support/outsider.hpp"

namespace sluice::test {

// What the lanes of one device share, because a GPU takes milliseconds to make each.
struct Site {
    Site(const Client& owner, int index);

    const Client& client;
    Device device;
    Fft forward;
    Fft inverse;
    std::weak_ptr<const Module> module;  // only for new lanes: the last to reload unloads it
};

// Makes a random program's calls. Belongs to one thread at a time: the one whose operation is next.
class Lane {
public:
    Lane(Site& site, std::uint32_t capacity, CUevent event);

    // `lender` is the lane of the operation's source.
    void perform(const Operation& operation, Lane& lender, Observation& observed);

    // Waits for the lane, and adds its slots and its count of commands.
    void collect(Observations& observations) const;

private:
    // Returns the ticket to cancel or call back, which has succeeded unless it is cancelled.
    Ticket submit(const Operation& operation, Lane& lender, Observation& observed);
    void try_to_cancel(const Operation& operation, Ticket ticket, Ticket earlier, Observation& observed);

    [[nodiscard]] BufferView<Word> view(const Range& range, std::size_t count) const;
    [[nodiscard]] Ticket ready(Word choice) const;
    void use_module(std::shared_ptr<const Module> module);
    Ticket replace(std::size_t slot, Word value, bool in_order);
    Ticket borrow(const Operation& operation, const Lane& lender);
    Ticket download_by_ring(const BufferView<Word>& words, std::span<Word> destination, Word tag);
    Ticket compute(const Operation& operation);
    Ticket stir_and_cancel(const Operation& operation, Observation& observed);
    Ticket reopen();

    const Site& site_;
    std::uint32_t capacity_;
    CUevent event_;
    Stream stream_ = site_.device.stream({.capacity = capacity_});
    Buffer<Word> counter_ = site_.device.allocate<Word>(1);
    Buffer<float> reals_ = site_.device.allocate<float>(real_count);
    std::array<Buffer<Word>, slot_count> slots_;
    std::shared_ptr<const Module> module_;
    Kernel stir_, combine_, digest_, to_reals_, combine_reals_;
    Group round_trip_, borrowing_;
    Ticket last_;  // never a cancelled one, which would fail a stream that waited for it
    std::uint64_t closed_commands_ = 0;
};

}  // namespace sluice::test
