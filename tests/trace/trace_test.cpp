#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <set>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"
#include "timeline_file.hpp"

namespace sluice::test {
namespace {

struct Traced : Rig {
    Traced() { configure("trace", file.path); }
    Traced(const Traced&) = delete;
    Traced& operator=(const Traced&) = delete;
    ~Traced() { sluice_configure("trace", "", nullptr); }

    /// A waiter can learn of a batch's end before the worker does, which counters() waits for.
    [[nodiscard]] TimelineFile finish_trace() const {
        std::ignore = device.counters();
        configure("trace", "");
        return TimelineFile(file.path);
    }

    ScratchFile file;
};

std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

TEST_CASE_METHOD(Traced,
                 "an arrow runs from each submit, on its thread's track, to its batch on its stream's") {
    const Stream other = device.stream({.batching = Batching::force});
    const Kernel count_up = module.kernel("count_up");
    const Flag counter;
    submit_together([&] {
        on_threads(2, [&](std::size_t thread) {
            prctl(PR_SET_NAME, thread == 0 ? "left" : "right");
            for (int made = 0; made != 40; ++made)
                (thread == 0 ? stream : other).launch(count_up, one_thread, counter.address());
        });
    });
    finish(stream), finish(other);
    const TimelineFile trace = finish_trace();

    std::map<std::string, std::set<std::string>> streams_by_thread;
    std::size_t launches = 0;
    for (const auto& [from, to] : trace.arrows) {
        if (from.name != "count_up") continue;
        ++launches;
        CHECK((to.category == "batch" && to.name == "count_up" && to.first <= from.first &&
               from.first <= to.last));
        streams_by_thread[from.track.substr(0, from.track.find(' '))].insert(to.track);
    }
    CHECK(launches == 80);
    CHECK(streams_by_thread["left"].size() == 1);
    CHECK(streams_by_thread["right"].size() == 1);
    CHECK(streams_by_thread["left"] != streams_by_thread["right"]);
    CHECK(trace.find("activity", "issue a batch").at(0).track.starts_with("sluice-worker"));
    CHECK(trace.find("activity", "build a graph").at(0).track.starts_with("sluice-graphs"));
}

TEST_CASE_METHOD(Traced, "a trace shows which streams overlap, and why another is parked") {
    const Stream beside = device.stream();
    const Stream behind = device.stream();
    const auto data = words(4);
    Gate gate(*this, stream);
    behind.wait_for(gate.ticket());
    combine(behind, data.subview(0, 1), data.subview(1, 1));
    finish(stir(beside, data.subview(2, 2), 1));
    std::ignore = device.counters();
    const Waiter waiter([&] { return synchronize(behind); });
    gate.open();
    REQUIRE(waiter.outcome() == ok);
    const TimelineFile trace = finish_trace();

    const TracedSlice held = trace.find("batch", "gate").at(0);
    const TracedSlice overlapping = trace.find("batch", "stir").at(0);
    CHECK((held.begin < overlapping.begin && overlapping.end < held.end));
    const TracedSlice parked = trace.find("parked", "wait for command").at(0);
    CHECK(held.track.starts_with(parked.name.substr(parked.name.find("stream")) + " "));
    CHECK((parked.begin < overlapping.end && overlapping.end < parked.end));
    CHECK(parked.end <= trace.find("batch", "combine").at(0).begin);
    CHECK_FALSE(trace.find("activity", "wait for a ticket").empty());
}

TEST_CASE_METHOD(Traced, "what is stuck when a trace ends shows in it, and in no later one") {
    const Stream behind = device.stream();
    Gate gate(*this, stream);
    behind.wait_for(gate.ticket());
    REQUIRE(eventually([&] { return occurrences(read_file(file.path), "wait for command") > 0; }));
    const TimelineFile stuck = finish_trace();
    CHECK(stuck.find("batch", "gate").at(0).end == TracedSlice::unended);
    CHECK(stuck.find("parked", "wait for command").at(0).end == TracedSlice::unended);

    gate.open();
    finish(behind);
    configure("trace", file.path);
    finish(behind.mark());
    CHECK(finish_trace().find("parked", "wait for command").empty());
}

TEST_CASE_METHOD(Traced, "a forked child leaves its parent's trace alone") {
    finish(stream.mark());
    REQUIRE(eventually([&] { return std::filesystem::file_size(file.path) > 0; }));
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        std::exit(0);  // NOLINT(concurrency-mt-unsafe): it has one thread
    }
    std::ignore = exit_code_of(child);
    finish(stream.timestamp());
    CHECK(finish_trace().find("submit", "timestamp").size() == 1);
}

TEST_CASE_METHOD(Traced, "every kind of command is named, and a group has an arrow for each of its own") {
    const auto data = words(200'000);
    Words host(200'000);
    Group group = client.group();
    group.fill(data, 1).fill(data, 2);
    stream.upload(data, host);
    stream.submit(group);
    stream.borrow().give_back();
    stream.launch_many(module.kernel("stir"), 3, one_thread, each(data, 1), Word{1}, Word{1});
    finish(stream.download(host, data));
    const TimelineFile trace = finish_trace();
    for (const char* name : {"upload", "fill", "borrow", "stir", "download"}) {
        CAPTURE(name);
        CHECK_FALSE(trace.find("batch", name).empty());
    }
    CHECK(std::ranges::count(trace.arrows, "group", [](const auto& arrow) { return arrow.first.name; }) == 3);
    CHECK_FALSE(trace.find("activity", "drain").empty());
    CHECK_FALSE(trace.find("activity", "copy on the host").empty());
}

TEST_CASE_METHOD(Traced, "a name stays text, whatever its bytes") {
    on_new_thread([&] {
        prctl(PR_SET_NAME, "\"}],\\\n\xc3\xa9\xff\xed\xa0\x80%s");
        finish(stream.mark());
    });
    const std::string replaced = "\xef\xbf\xbd";
    CHECK(finish_trace()
              .find("submit", "mark")
              .at(0)
              .track.starts_with("\"}],\\\n\xc3\xa9" + replaced + replaced + replaced + replaced + "%s "));
}

TEST_CASE_METHOD(Traced, "a trace ends at its limit, says so, and leaves the work alone") {
    const Setting small("trace_limit", "64K", "128M");
    Sequence sequence(*this);
    finish(sequence.steps(stream, 20'000));
    CHECK(sequence.is_as_expected());
    const TimelineFile trace = finish_trace();
    CHECK(std::filesystem::file_size(file.path) <= 64 * kilobyte);
    CHECK(std::filesystem::file_size(file.path) > 32 * kilobyte);
    CHECK(trace.notes == std::vector<std::string>{"the trace ends here, at its limit"});
}

TEST_CASE_METHOD(Traced, "a trace reaches its file while the program runs, and a bad path leaves it going") {
    CHECK(call(sluice_configure, "trace", "/no/such/folder/t.json") ==
          named(SLUICE_INVALID_SETTING, "/no/such/folder/t.json", "No such file"));
    CHECK(call(sluice_configure, "trace", "/dev/null") ==
          named(SLUICE_INVALID_SETTING, "not a regular file"));
    finish(stream.timestamp());
    CHECK(eventually([&] { return occurrences(read_file(file.path), "timestamp") == 2; }));
}

TEST_CASE_METHOD(Traced, "a trace may begin and end while streams are busy") {
    std::atomic<bool> is_over = false;
    Sequence sequence(*this);
    auto busy = std::async(std::launch::async, [&] {
        while (!is_over) finish(sequence.steps(stream, 20));
    });
    for (int round = 0; round != 20; ++round) {
        const std::uint64_t before = stream.counters().issued;
        std::ignore = eventually([&] { return stream.counters().issued > before + 60; });
        CHECK_NOTHROW(finish_trace());
        configure("trace", file.path);
    }
    is_over = true;
    busy.get();
    CHECK(sequence.is_as_expected());
}

TEST_CASE("the variable has a trace finished at exit, and a second process writes its own") {
    if (is_child()) {
        const Rig rig;
        CHECK(outcome(rig.stream.timestamp()) == ok);
        return;
    }
    const Traced first;
    finish(first.stream.mark());
    REQUIRE(eventually([&] { return std::filesystem::file_size(first.file.path) > 0; }));
    check_child({{"SLUICE_TRACE", first.file.path}});
    CHECK(first.finish_trace().find("submit", "timestamp").empty());
    std::size_t others = 0;
    for (const auto& entry : std::filesystem::directory_iterator(first.file.path.parent_path())) {
        if (entry.path() != first.file.path)
            others += TimelineFile(entry.path()).find("batch", "timestamp").size();
    }
    CHECK(others == 1);
}

TEST_CASE("a profiler gets the same as NVTX ranges, unless they are turned off") {
    if (is_child()) {
        const Rig rig;
        CHECK(rig.runs(rig.stream));
        return;
    }
    Variables attached{{"NVTX_INJECTION64_PATH", library_directory() / "libtrace_profiler.so"}};
    const std::string ranges = check_child(attached);
    CHECK(occurrences(ranges, "domain Sluice\n") == 1);
    CHECK(occurrences(ranges, "push step\n") == 9);
    CHECK(occurrences(ranges, " runs: step\n") >= 3);
    CHECK(occurrences(ranges, "pop\n") >= 9);
    CHECK(occurrences(ranges, "end\n") >= 3);
    attached["SLUICE_NVTX"] = "0";
    CHECK(occurrences(check_child(attached), "domain Sluice") == 0);
}

TEST_CASE("under the shim a trace names the calls that drain, and the report gives a verdict") {
    const ScratchFile file;
    const std::string report = file.path.parent_path() / "report";
    const std::string lib = library_directory();
    const std::string program = lib + "/../bin/shim-driver";
    std::array<std::string, 9> variables{"LD_PRELOAD=" + lib + "/sluice/libcuda.so.1",
                                         "SLUICE_TRACE=" + file.path.string(),
                                         on_gpu() ? "SLUICE_DRIVER=cuda" : "SLUICE_DRIVER=host",
                                         "SLUICE_REPORT=1",
                                         "SLUICE_DELAY=300",
                                         "SLUICE_SHIM=force",
                                         "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
                                         "TSAN_OPTIONS=" + variable("TSAN_OPTIONS"),
                                         "LD_LIBRARY_PATH=" + variable("LD_LIBRARY_PATH")};
    std::array<char*, variables.size() + 1> environment{};
    std::ranges::transform(variables, environment.begin(), [](std::string& each) { return each.data(); });
    const std::array<const char*, 3> arguments{program.c_str(), "event_order", nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, report.c_str(), O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const int error = posix_spawn(&child, program.c_str(), &actions, nullptr,
                                  const_cast<char**>(arguments.data()), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(error == 0);
    REQUIRE(exit_code_of(child) == 0);

    const TimelineFile trace(file.path);
    CHECK(trace.find("submit", "step").size() >= 50);
    CHECK(trace.arrows.size() >= 50);
    CHECK_FALSE(trace.find("activity", "drain for cu").empty());
    CHECK_FALSE(trace.find("activity", "cuStreamSynchronize").empty());
    const std::string said = read_file(report);
    CAPTURE(said);
    CHECK(occurrences(said, "the mean batch had") == 1);
    CHECK(occurrences(said, "this program") == 1);
}

}  // namespace
}  // namespace sluice::test
