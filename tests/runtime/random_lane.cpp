#include "random_lane.hpp"

#include <sluice/scope.hpp>

namespace sluice::test {
namespace {

constexpr Shape thread_per_real{1, real_count};
constexpr Word waits_one_in = 7;

std::shared_ptr<const Module> load_test_module(const Device& device) {
    return std::make_shared<const Module>(device.load_module_file(module_path()));
}

Product product_of(const Operation& operation) {
    return {matrices::rows,
            matrices::columns,
            matrices::depth,
            operation.transposes_a(),
            operation.transposes_b(),
            matrices::alpha,
            static_cast<double>(operation.beta())};
}

BufferView<float> reals_from(const BufferView<float>& reals, std::size_t first) {
    return reals.subview(first, real_count - first);
}

Ticket multiply_on(const Stream& stream, const Operation& operation, const BufferView<float>& reals) {
    return stream.gemm(product_of(operation), reals_from(reals, matrices::c), reals_from(reals, matrices::a),
                       reals_from(reals, matrices::b));
}

void note_callback(void* user, sluice_status outcome, const char* /*message*/) {
    auto& observed = *static_cast<Observation*>(user);
    ++observed.callbacks;
    observed.callback_status = outcome;
}

}  // namespace

Site::Site(const Client& owner, int index)
    : client(owner),
      device(client.device(index)),
      forward(device.fft({.kind = FftKind::forward, .width = 4, .batch = 2})),
      inverse(device.fft({.kind = FftKind::inverse, .width = 4, .batch = 2})) {
    // The libraries' first use can take longer than patience().
    const Stream stream = device.stream();
    const auto reals = device.allocate<float>(real_count);
    stream.fill(reals, 0);
    stream.fft(forward, reals, reals);
    stream.fft(inverse, reals, reals);
    for (Operation variant; variant.value != 8; ++variant.value) multiply_on(stream, variant, reals);
    stream.synchronize();
}

Lane::Lane(Site& site, std::uint32_t capacity, CUevent event)
    : site_(site), capacity_(capacity), event_(event) {
    const auto shared = site.module.lock();
    use_module(shared ? shared : load_test_module(site.device));
    site.module = module_;
    for (std::size_t slot = 0; slot != slot_count; ++slot) replace(slot, 0, false);
}

void Lane::perform(const Operation& operation, Lane& lender, Observation& observed) {
    const Ticket earlier = last_;
    const Ticket ticket = submit(operation, lender, observed);
    if (operation.has_callback) {
        throw_unless(sluice_ticket_then(ticket.handle(), note_callback, &observed, nullptr) == SLUICE_OK,
                     "a callback was refused");
    }
    if (operation.tries_to_cancel) try_to_cancel(operation, ticket, earlier, observed);
    // Only a waiter with no limit issues for itself.
    if (operation.value % waits_one_in == 0) std::ignore = ticket.status(forever);
}

void Lane::collect(Observations& observations) const {
    for (std::size_t slot = 0; slot != pinned_slot; ++slot)
        stream_.download(observations.slots.emplace_back(slot_words), slots_.at(slot));
    finish(stream_);
    const std::span<Word> pinned = slots_[pinned_slot].host();
    observations.slots.emplace_back(pinned.begin(), pinned.end());
    observations.commands += closed_commands_ + stream_.counters().queued;
}

void Lane::try_to_cancel(const Operation& operation, Ticket ticket, Ticket earlier, Observation& observed) {
    observed.was_cancelled = ticket.cancel();
    if (!observed.was_cancelled) return;
    // Part of a download may have arrived, but no more may.
    std::ranges::fill(observed.downloaded, 0);
    observed.items = 0;
    if (last_.handle().number == ticket.handle().number) last_ = earlier;
    // A group's first commands may have run.
    if (operation.action == Action::group)
        last_ = stream_.fill(view(operation.target, operation.count), operation.value);
}

Ticket Lane::submit(const Operation& operation, Lane& lender, Observation& observed) {
    const auto target = view(operation.target, operation.count);
    const auto source = lender.view(operation.source, operation.count);
    const auto count = static_cast<Word>(operation.count);
    const Word value = operation.value;
    const Shape shape{1 + value % 2, 8 * (1 + value % 3)};

    const auto destination = [&] {
        observed.downloaded.resize(count);
        return std::span(observed.downloaded);
    };
    const auto rows = [&](bool to_rows, bool from_rows) {
        return Box{operation.row_width(),
                   operation.rows(),
                   1,
                   {to_rows ? row_pitch : 0},
                   {from_rows ? row_pitch : 0}};
    };
    const auto fill_raw = [address = reinterpret_cast<CUdeviceptr>(target.data()), value,
                           count](CUstream raw) {
        static const auto fill = SLUICE_REAL(cuMemsetD32Async, 3020);
        must(fill(address, value, count, raw));
    };
    switch (operation.action) {
        case Action::stir:
            return last_ = stream_.launch(stir_, shape, target, count, value);
        case Action::stir_overlapping:
            return last_ = stream_.launch(stir_,
                                          {.grid = shape.grid, .block = shape.block, .awaits_previous = true},
                                          target, count, value);
        case Action::combine:
            return last_ = stream_.launch(combine_, shape, target, source, count);
        case Action::copy:
            return last_ = stream_.copy(target, source);
        case Action::fill:
            return last_ = stream_.fill(target, value);
        case Action::upload:
            return last_ = stream_.upload(target, noise_words(count, value));
        case Action::download:
            return last_ = stream_.download(destination(), target);
        case Action::download_and_wait: {
            Result<Word> result = stream_.download(target);
            throw_unless(result.fetch(destination(), patience()), "a result never came");
            return result.ticket();
        }
        case Action::download_by_ring:
            return download_by_ring(target, destination(), value);
        case Action::download_counted:
            stream_.fill(counter_, static_cast<Word>(operation.items()));
            return last_ = stream_.download_counted(destination(), target, counter_, observed.items);
        case Action::upload_rows:
            return last_ = stream_.upload(target, noise_words(count, value), rows(true, false));
        case Action::download_rows:
            return last_ = stream_.download(destination(), target, rows(false, true));
        case Action::copy_rows:
            return last_ = stream_.copy(target, source, rows(true, true));
        case Action::stir_many: {
            const Word each_count = count / static_cast<Word>(operation.launches());
            return last_ = stream_.launch_many(stir_, operation.launches(), shape, each(target, each_count),
                                               each_count, value);
        }
        case Action::digest: {
            Payload<257> payload{};
            std::ranges::copy(noise(sizeof payload, value), payload.bytes);
            return last_ = stream_.launch(digest_, one_thread, target, payload);
        }
        case Action::group: {
            const Words sent = noise_words(count, value);
            return last_ = stream_.submit(round_trip_, target, std::span(sent), count, value, destination());
        }
        case Action::transform:
        case Action::multiply:
            return compute(operation);
        case Action::fill_by_call:
            return last_ = stream_.call(fill_raw);
        case Action::fill_by_loan: {
            // The next borrowing may then renew this one.
            if (value % 3 == 0) fill_raw(stream_.borrow().raw());
            Loan loan = stream_.borrow(value % 2 == 0 ? forever : patience());
            fill_raw(loan.raw());
            return last_ = loan.give_back();
        }
        case Action::fill_by_scope: {
            Scope scope(stream_, patience());
            fill_raw(CU_STREAM_LEGACY);
            return last_ = scope.leave();
        }
        case Action::timestamp:
            return last_ = stream_.timestamp();
        case Action::clear:
            return last_ = stream_.clear();
        case Action::mark:
            return last_ = stream_.mark();
        case Action::replace_in_order:
        case Action::replace_safely:
            return replace(operation.target.slot, value, operation.action == Action::replace_in_order);
        case Action::borrow:
            return lender.last_ = lender.stream_.wait_for(borrow(operation, lender));
        case Action::borrow_and_replace:
            borrow(operation, lender);
            return lender.replace(operation.source.slot, value, false);
        case Action::borrow_in_group:
            last_ = stream_.submit(borrowing_, lender.ready(value), target, source,
                                   static_cast<Word>(operation.items()), destination(),
                                   std::span(&observed.items, 1));
            return lender.last_ = lender.stream_.wait_for(last_);
        case Action::cancel_stream:
            return stir_and_cancel(operation, observed);
        case Action::reopen_stream:
            return reopen();
        case Action::reload_module:
            use_module(load_test_module(site_.device));
            break;
    }
    return last_;
}

BufferView<Word> Lane::view(const Range& range, std::size_t count) const {
    return slots_.at(range.slot).subview(range.first, count);
}

Ticket Lane::ready(Word choice) const { return choice % 2 == 0 ? stream_.mark() : last_; }

void Lane::use_module(std::shared_ptr<const Module> module) {
    module_ = std::move(module);
    stir_ = module_->kernel("stir");
    combine_ = module_->kernel("combine");
    digest_ = module_->kernel("digest_257");
    to_reals_ = module_->kernel("to_reals");
    combine_reals_ = module_->kernel("combine_reals");

    round_trip_ = site_.client.group();
    round_trip_.copy(Parameter{0}, Parameter{1})
        .launch(stir_, some_threads, Parameter{0}, Parameter{2}, Parameter{3})
        .copy(Parameter{4}, Parameter{0});

    borrowing_ = site_.client.group();
    borrowing_.wait_for(Parameter{0})
        .copy(Parameter{1}, Parameter{2})
        .launch(to_reals_, thread_per_real, reals_, Parameter{1})
        .fft(site_.forward, reals_, reals_)
        .gemm<float>(product_of({}), reals_from(reals_, matrices::c), reals_from(reals_, matrices::a),
                     reals_from(reals_, matrices::b))
        .launch(combine_reals_, thread_per_real, Parameter{1}, reals_)
        .fill(counter_, Parameter{3})
        .download_counted<Word>(Parameter{4}, Parameter{1}, counter_, Parameter{5});
}

Ticket Lane::replace(std::size_t slot, Word value, bool in_order) {
    Buffer<Word>& buffer = slots_.at(slot);
    if (in_order) stream_.free(std::move(buffer));
    buffer = {};
    if (slot == pinned_slot) {
        buffer = site_.device.allocate_pinned<Word>(slot_words);
    } else {
        buffer = in_order ? stream_.allocate<Word>(slot_words) : site_.device.allocate<Word>(slot_words);
    }
    return last_ = stream_.fill(buffer, value);
}

Ticket Lane::borrow(const Operation& operation, const Lane& lender) {
    const Ticket lent = lender.ready(operation.value);
    if (operation.value % 5 == 0) {
        throw_unless(lent.record_event(lender.event_, patience()), "an event was never recorded");
        stream_.wait_for(lender.event_);
    } else {
        stream_.wait_for(lent);
    }
    return last_ = stream_.copy(view(operation.target, operation.count),
                                lender.view(operation.source, operation.count));
}

Ticket Lane::download_by_ring(const BufferView<Word>& words, std::span<Word> destination, Word tag) {
    const auto ring = site_.device.ring<Word, Word>(3, 1, words.size());
    last_ = stream_.publish(ring, std::span(&tag, 1), words);
    Word shown = ~tag;
    throw_unless(ring.fetch(patience(), {&shown, 1}, destination) && shown == tag, "a frame never came");
    return last_;
}

Ticket Lane::compute(const Operation& operation) {
    const auto words = view(operation.target, real_count);
    stream_.launch(to_reals_, thread_per_real, reals_, words);
    const Ticket ticket = operation.action == Action::multiply
                              ? multiply_on(stream_, operation, reals_)
                              : stream_.fft(operation.is_inverse() ? site_.inverse : site_.forward,
                                            reals_from(reals_, operation.transformed_at()), reals_);
    last_ = stream_.launch(combine_reals_, thread_per_real, words, reals_);
    return ticket;
}

Ticket Lane::stir_and_cancel(const Operation& operation, Observation& observed) {
    // Earlier commands would be cancelled too.
    finish(stream_);
    const auto words = view(operation.target, operation.count);
    std::vector<Ticket> stirs(operation.launches());
    for (Ticket& stir : stirs)
        stir = stream_.launch(stir_, some_threads, words, static_cast<Word>(words.size()), operation.value);
    stream_.cancel();

    for (std::size_t i = 0; i != stirs.size(); ++i) {
        const sluice_status status = stirs[i].status(patience());
        throw_unless(status == SLUICE_CANCELLED || (status == SLUICE_OK && observed.items == i),
                     "cancelling a stream did not split its commands into run and cancelled ones");
        if (status == SLUICE_OK) ++observed.items;
    }
    return last_ = stream_.mark();
}

Ticket Lane::reopen() {
    const Ticket end = stream_.mark();
    closed_commands_ += end.handle().number;
    stream_ = site_.device.stream({.capacity = capacity_});
    return last_ = stream_.wait_for(end);
}

}  // namespace sluice::test
