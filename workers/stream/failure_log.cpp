#include "workers/stream/failure_log.hpp"

#include <algorithm>

namespace sluice {

Status FailureLog::look_up(std::uint64_t number) const {
    const std::lock_guard lock(mutex_);
    for (const Record& record : records_) {
        if (record.first <= number && number <= record.last) return record.status;
    }
    if (number > expired_through_) return {};
    return failure(Code::expired, "the outcome of command ", number,
                   " has expired: a stream remembers its last ", history, " failures and cancellations");
}

const FailureLog::Record* FailureLog::find_final(std::uint64_t number) const {
    const auto found = std::find_if(records_.begin(), records_.end(), [number](const Record& record) {
        return !record.until_cleared && record.first <= number && number <= record.last;
    });
    return found != records_.end() ? &*found : nullptr;
}

bool FailureLog::is_doomed(std::uint64_t number) const {
    if (number > troubled_through_) return false;
    const std::lock_guard lock(mutex_);
    return find_final(number) != nullptr;
}

std::uint64_t FailureLog::first_skipped(std::uint64_t from) const {
    if (from > troubled_through_) return no_number;
    const std::lock_guard lock(mutex_);
    return first_skipped_locked(from);
}

std::uint64_t FailureLog::first_skipped_locked(std::uint64_t from) const {
    std::uint64_t first = no_number;
    if (from > troubled_through_) return first;
    for (const Record& record : records_) {
        if (record.last >= from) first = std::min(first, std::max(record.first, from));
    }
    return first;
}

bool FailureLog::claim(std::uint64_t first, std::uint64_t last) {
    const std::lock_guard lock(mutex_);
    if (first_skipped_locked(first) <= last) return false;
    claimed_ = std::max(claimed_, last);
    return true;
}

bool FailureLog::claim_download(std::uint64_t number, std::uint64_t ticket) {
    const std::lock_guard lock(mutex_);
    if (first_skipped_locked(number) == number) return false;
    if (claimed_ < number) {
        undelivered_.push_back({number, ticket});
        claimed_ = number;
    }
    return true;
}

void FailureLog::deliver(std::uint64_t number) {
    const std::lock_guard lock(mutex_);
    drop_undelivered(number, number);
}

void FailureLog::drop_undelivered(std::uint64_t first, std::uint64_t last) {
    std::erase_if(undelivered_, [&](const Undelivered& download) {
        return first <= download.number && download.number <= last;
    });
}

bool FailureLog::cancel(std::uint64_t first, std::uint64_t ticket, std::uint64_t completed) {
    const std::lock_guard lock(mutex_);
    const Record* record = find_final(ticket);
    if (record != nullptr && record->status.code() != Code::cancelled &&
        record->status.code() != Code::closed)
        return false;
    const bool has_undelivered =
        std::any_of(undelivered_.begin(), undelivered_.end(),
                    [ticket](const Undelivered& download) { return download.ticket == ticket; });
    if (!has_undelivered) {
        if (record != nullptr) return true;
        // Behind a failure, and ended: no clear can bring it back.
        if (ticket <= completed && first_skipped_locked(ticket) == ticket) return true;
        if (ticket <= std::max(claimed_, completed)) return false;
    }
    add({first, ticket, failure(Code::cancelled, "command ", ticket, " was cancelled on request")},
        completed);
    drop_undelivered(first, ticket);
    return true;
}

void FailureLog::cancel_through(std::uint64_t last, const Status& reason, std::uint64_t completed) {
    const std::lock_guard lock(mutex_);
    for (const Undelivered& download : undelivered_) {
        if (download.number <= last) add({download.number, download.ticket, reason}, completed);
    }
    drop_undelivered(0, last);
    if (const std::uint64_t first = std::max(claimed_, completed) + 1; first <= last) {
        add({first, last, reason}, completed);
    }
}

void FailureLog::cancel_downloads(const Status& reason, std::uint64_t completed) {
    const std::lock_guard lock(mutex_);
    for (const Undelivered& download : std::exchange(undelivered_, {}))
        add({download.number, download.number, reason}, completed);
}

void FailureLog::condemn_from(std::uint64_t first, const Status& reason, std::uint64_t completed) {
    const std::lock_guard lock(mutex_);
    add({first, no_number, reason}, completed);
    undelivered_.clear();
}

void FailureLog::fail(std::uint64_t number, std::uint64_t ticket, const Status& cause, bool cancels_followers,
                      std::uint64_t completed) {
    const std::lock_guard lock(mutex_);
    add({number, ticket, cause, false, failed_at_ == 0 ? no_number : 0}, completed);
    drop_undelivered(number, number);
    if (cancels_followers) {
        add({ticket + 1, no_number, failure(Code::cancelled, "cancelled behind a failure: ", cause.message()),
             true},
            completed);
    }
    if (failed_at_ == 0) failed_at_ = number;
}

void FailureLog::clear(std::uint64_t number) {
    const std::lock_guard lock(mutex_);
    if (find_final(number) != nullptr) return;
    std::uint64_t troubled = expired_through_;
    for (Record& record : records_) {
        if (record.until_cleared) record.last = number - 1;
        record.until_cleared = false;
        if (record.failed_through == no_number) record.failed_through = number - 1;
        troubled = std::max(troubled, record.reach());
    }
    std::erase_if(records_, [](const Record& record) { return record.last < record.first; });
    claimed_ = std::max(claimed_, number);
    troubled_through_ = troubled;
    failed_at_ = 0;
}

Status FailureLog::failure_through(std::uint64_t number) const {
    if (number > troubled_through_) return {};
    const std::lock_guard lock(mutex_);
    for (const Record& record : records_) {
        if (record.first <= number && number <= record.failed_through) return record.status;
    }
    return {};
}

void FailureLog::add(Record record, std::uint64_t completed) {
    const std::uint64_t last = record.reach();
    records_.push_back(std::move(record));
    troubled_through_ = std::max(troubled_through_.load(), last);

    std::size_t excess = records_.size() - std::min(records_.size(), history);
    if (excess == 0) return;
    std::erase_if(records_, [&](const Record& old) {
        if (excess == 0 || old.reach() > completed) return false;
        --excess;
        expired_through_ = std::max(expired_through_, old.last);
        return true;
    });
}

}  // namespace sluice
