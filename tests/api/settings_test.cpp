// Settings by call and by variable, logging, and describing the driver.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::Equals;

Outcome start_a_device() {
    return attempt([] { finish(Client().device(0).stream().mark()); });
}

// The commands that a new stream accepts while none can finish.
std::size_t default_capacity(const Rig& rig) {
    const Stream stream = rig.device.stream({.when_full = WhenFull::refuse});
    const WorkerPause pause;
    std::size_t accepted = 0;
    while (accepted != 10'000 && attempt([&] { stream.mark(); }) == ok) ++accepted;
    return accepted;
}

std::uint64_t launches_batched_by_default(const Rig& rig) {
    const Stream stream = rig.device.stream();
    submit_together([&] { Sequence(rig).steps(stream, 4); });
    finish(stream);
    return stream.counters().batched;
}

TEST_CASE("every status has a name of its own, and the library has a version", "[settings]") {
    std::set<std::string> names;
    for (sluice_status status = SLUICE_OK; status <= SLUICE_INTERNAL_ERROR; ++status) {
        names.emplace(sluice_status_name(status));
    }
    CHECK(names.size() == SLUICE_INTERNAL_ERROR + 1);
    CHECK_THAT(sluice_status_name(SLUICE_TIMEOUT), Equals("SLUICE_TIMEOUT"));
    CHECK_THAT(sluice_status_name(SLUICE_FORKED), Equals("SLUICE_FORKED"));
    CHECK_FALSE(names.contains(sluice_status_name(-1)));
    CHECK_FALSE(names.contains(sluice_status_name(1000)));
    CHECK_THAT(sluice_version(), Equals(SLUICE_TEST_VERSION));
    CHECK(sluice_version() == std::to_string(SLUICE_VERSION_NUMBER / 10000) + "." +
                                  std::to_string(SLUICE_VERSION_NUMBER / 100 % 100) + "." +
                                  std::to_string(SLUICE_VERSION_NUMBER % 100));
}

TEST_CASE("the driver and its devices are described, and a host device says that it is one", "[settings]") {
    const DriverInfo driver = driver_info();
    CHECK(driver.version >= 12'040);
    CHECK(driver.is_host == (on_gpu() ? 0 : 1));
    CHECK_THAT(driver.library, ContainsSubstring("libsluice_tap"));
    REQUIRE(driver.device_count >= 2);

    const DeviceInfo device = device_info(1);
    CHECK(device.ordinal == (on_gpu() ? 0 : 1));
    CHECK(device.is_host == driver.is_host);
    CHECK(device.multiprocessors > 0);
    CHECK(device.memory >= 256 * megabyte);
    CHECK(Outcome{SLUICE_OK, device.name} == named(SLUICE_OK, on_gpu() ? "" : "host"));
}

TEST_CASE("a misspelt setting or value is named", "[settings]") {
    const auto [name, value, culprit] = GENERATE(table<const char*, const char*, const char*>({
        {"bacthing", "on", "bacthing"},  {"batching", "sometimes", "sometimes"},
        {"wake", "eager", "eager"},      {"completion", "words", "words"},
        {"log", "loud", "loud"},         {"sync", "2", "sync"},
        {"capacity", "0", "capacity"},   {"capacity", "-4", "-4"},
        {"capacity", "12x", "12x"},      {"capacity", "99999999999999999999999", "capacity"},
        {"staging", "lots", "lots"},     {"staging", "1", "staging"},
        {"staging", "64Mb/s", "64Mb/s"}, {"staging", "nanM", "nanM"},
        {"capacity", "4.096", "4.096"},  {"capacity", "4,096", "4,096"},
        {"devices", "0 or 1", "0 or 1"}, {"devices", ",", "devices"},
        {"trace", "true", "path"},
    }));
    CHECK(call(sluice_configure, name, value) == named(SLUICE_INVALID_SETTING, culprit));
}

TEST_CASE("a size is read as people type it", "[settings]") {
    const Rig rig;
    const char* const value = GENERATE("1536", "1.5k", "1.5KB", "1.5 KiB", " 1536\r\n", "\"1.5K\"", "1536B");
    const Setting capacity(" Capacity", value, "4096");
    CHECK(default_capacity(rig) == 1536);
}

TEST_CASE("variables are read in any case and spacing, and others of Sluice's prefix are left alone",
          "[process]") {
    const std::string devices = on_gpu() ? "CUDA:0 , 0, 0," : "CUDA:2 , 0; cuda: 1,";
    if (delegated_to_child({{"SLUICE_DEVICES", devices},
                            {"sluice_batching", "FORCE"},
                            {"SLUICE_STAGING", "64MB"},
                            {"SLUICE_SYNC", "False"},
                            {"SLUICE_WAKE", "'Latency'"},
                            {"SLUICE_LOG", "Warn"},
                            {"SLUICE_VERSION", "0.1.0"},
                            {"SLUICE_BACTHING", "off"}})) {
        return;
    }
    CHECK(driver_info().device_count == 3);
    CHECK(device_info(0).ordinal == (on_gpu() ? 0 : 2));
    CHECK(launches_batched_by_default(Rig()) == 4);
}

TEST_CASE("each documented default can be typed, and names no file", "[process]") {
    if (delegated_to_child({{"SLUICE_DEVICES", "All"}})) return;
    const TemporaryFile unique;
    const std::filesystem::path folder = unique.path() + ".folder";
    std::filesystem::create_directory(folder);
    std::filesystem::current_path(folder);
    configure("trace", "none");
    configure("log_file", "standard error");
    configure("log_file", "stderr");
    configure("cufft", "search");
    CHECK_NOTHROW(Client().device(0).fft({.width = 8}));
    CHECK(std::filesystem::is_empty(folder));
    std::filesystem::remove_all(folder);
}

TEST_CASE("a log on a pipe never holds up or ends the process", "[process]") {
    if (delegated_to_child()) return;
    const TemporaryFile unique;
    const std::string pipe = unique.path() + ".pipe";
    REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
    CHECK(call(sluice_configure, "log_file", pipe.c_str()) ==
          named(SLUICE_INVALID_SETTING, "nothing is reading"));

    const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
    REQUIRE(fcntl(reader, F_SETPIPE_SZ, 4096) > 0);
    configure("log_file", pipe);
    configure("log", "trace");
    const Rig rig;
    for (int round = 0; round != 50; ++round) REQUIRE(rig.runs(rig.stream));
    std::string lines(4096, '\0');
    CHECK(read(reader, lines.data(), lines.size()) > 0);
    CHECK(rig.runs(rig.stream));
    CHECK(read(reader, lines.data(), lines.size()) > 0);
    CHECK_THAT(lines, ContainsSubstring("lines were lost"));
    close(reader);
    CHECK(rig.runs(rig.stream));
    std::filesystem::remove(pipe);
}

TEST_CASE("nothing of Sluice's takes the number of a closed standard stream", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    const TemporaryFile log;
    const TemporaryFile trace;
    const int input = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    configure("log_file", log.path());
    configure("trace", trace.path());
    const Notifier notifier;
    CHECK(rig.runs(rig.stream));
    CHECK(eventually([&] { return !read_file(trace.path()).empty(); }));
    CHECK(fcntl(STDIN_FILENO, F_GETFD) == -1);
    dup2(input, STDIN_FILENO);
}

TEST_CASE("a trace replaces only a trace", "[process]") {
    if (delegated_to_child()) return;
    for (const std::string contents :
         {"\177ELF", "[1, 2]\n", R"([{"ph":"M","pid":1,"name":"another program's"}])"}) {
        const TemporaryFile precious(contents);
        CHECK(call(sluice_configure, "trace", precious.path().c_str()) ==
              named(SLUICE_INVALID_SETTING, "not one"));
        CHECK(read_file(precious.path()) == contents);
    }
    // Nor one that has appeared by the first event.
    const TemporaryFile late;
    configure("trace", late.path());
    std::ofstream(late.path()) << "results";
    const Rig rig;
    CHECK(rig.runs(rig.stream));
    configure("trace", "");
    CHECK(read_file(late.path()) == "results");
    const std::string beside = late.path() + "." + std::to_string(getpid());
    CHECK_THAT(read_file(beside), ContainsSubstring("step"));
    CHECK(call(sluice_configure, "trace", beside.c_str()) == ok);
    configure("trace", "");
    std::filesystem::remove(beside);
}

TEST_CASE("the driver and devices cannot be changed once loaded", "[settings]") {
    REQUIRE(start_a_device() == ok);
    CHECK(call(sluice_configure, "driver", "cuda") == named(SLUICE_TOO_LATE, "driver"));
    CHECK(call(sluice_configure, "devices", "cuda:0") == named(SLUICE_TOO_LATE, "devices"));
}

TEST_CASE("settings apply to streams opened later", "[settings]") {
    const Rig rig;
    CHECK(default_capacity(rig) == 4096);
    const Setting capacity("capacity", "10", "4096");
    CHECK(default_capacity(rig) == 10);

    const bool forced = GENERATE(false, true);
    const Setting batching("batching", forced ? "force" : "off", "on");
    CHECK(launches_batched_by_default(rig) == (forced ? 4 : 0));
}

TEST_CASE("streams of any priority run their commands", "[settings]") {
    const Rig rig;
    CHECK(rig.runs(rig.device.stream({.priority = GENERATE(1, 3, 1000)})));
}

TEST_CASE("variables configure the library, and a call overrides them", "[process]") {
    if (delegated_to_child({{"SLUICE_CAPACITY", "7"},
                            {"SLUICE_BATCHING", "force"},
                            {"SLUICE_STAGING", "8M"},
                            {"SLUICE_COMPLETION", "word"}})) {
        return;
    }
    configure("completion", "events");
    const tap::Count word_writes("cuStreamWriteValue64");
    const tap::Count event_records("cuEventRecord");
    const Rig rig;
    CHECK(default_capacity(rig) == 7);
    CHECK(launches_batched_by_default(rig) == 4);
    CHECK(word_writes.total() == 0);
    CHECK(event_records.total() > 0);

    // The usual staging would take all of this at once.
    const Bytes data = noise(6 * megabyte);
    const auto buffer = rig.device.allocate<Byte>(data.size());
    const Gate gate(rig, rig.stream);
    const Waiter uploader([&] { return attempt([&] { rig.stream.upload(buffer, data); }); });
    CHECK(eventually([&] { return rig.stream.counters().stalls > 0; }));
    CHECK(uploader.is_waiting());
    gate.open();
    CHECK(uploader.outcome() == ok);
    CHECK(differences(rig.read(buffer), data) == 0);
}

TEST_CASE("a driver that cannot write a completion word is served by events", "[process]") {
    if (delegated_to_child({{"SLUICE_COMPLETION", "word"}})) return;
    const tap::Failure failure("cuStreamWriteValue64", CUDA_ERROR_NOT_SUPPORTED, 1, tap::Failure::always);
    const Rig rig;
    CHECK(rig.runs(rig.stream));
    CHECK(failure.happened());
}

TEST_CASE("a bad variable, or a missing driver or device, is named on first use", "[process]") {
    const std::vector<std::pair<Variables, Expectation>> cases{
        {{{"SLUICE_WAKE", "eager"}}, named(SLUICE_INVALID_SETTING, "SLUICE_WAKE", "eager")},
        {{{"SLUICE_DEVICES", "first"}}, named(SLUICE_INVALID_SETTING, "first")},
        {{{"SLUICE_DEVICES", "cuda:99"}}, named(SLUICE_INVALID_SETTING, "cuda:99")},
        {{{"SLUICE_DRIVER", library_directory() / "libabsent.so"}}, named(SLUICE_NO_DRIVER, "libabsent.so")},
        {{{"SLUICE_DRIVER", library_directory() / "libsluice_old_driver.so"}},
         named(SLUICE_NO_DRIVER, "12.2", "12.4")},
        {{{"SLUICE_DRIVER", module_path("first_edition", "host")}}, named(SLUICE_NO_DRIVER, "first_edition")},
    };
    if (is_child()) {
        const Expectation& expected = cases.at(std::stoul(variable("SLUICE_TEST_CASE"))).second;
        CHECK(start_a_device() == expected);
        CHECK(attempt([] { device_info(0); }) == expected);
        return;
    }
    for (std::size_t i = 0; i != cases.size(); ++i) {
        Variables variables = cases[i].first;
        variables["SLUICE_TEST_CASE"] = std::to_string(i);
        CHECK_THAT(check_child(variables), Equals(""));
    }
}

TEST_CASE("a machine with a driver but no device is told so", "[process]") {
    if (delegated_to_child()) return;
    const tap::Failure failure("cuInit", CUDA_ERROR_NO_DEVICE, 1, tap::Failure::always);
    CHECK(start_a_device() == named(SLUICE_NO_DEVICE, "device"));
}

TEST_CASE("SLUICE_SYNC completes each command in its submit, which so finds a faulty one", "[process]") {
    if (delegated_to_child({{"SLUICE_SYNC", "1"}})) return;
    const Rig rig;
    const auto words = rig.words(100, 7);
    Sequence sequence(rig);
    for (int i = 0; i != 20; ++i) {
        CHECK(sequence.step(rig.stream).ready());
        CHECK(sequence.is_as_expected());
    }
    Words received(words.size());
    rig.stream.download(received, words);
    CHECK(received == Words(100, 7));

    const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
    CHECK(attempt([&] { rig.stream.fill(words, 1); }) == named(SLUICE_DRIVER_ERROR, "fill"));
    rig.stream.clear();
    CHECK(attempt([&] { rig.stream.launch(rig.module.kernel("stray_write"), one_thread); }) ==
          named(SLUICE_DEVICE_LOST, "stray_write"));
}

TEST_CASE("nothing is printed unless asked, and no signal handler is installed", "[process]") {
    if (!is_child()) {
        CHECK_THAT(check_child(), Equals(""));
        CHECK_THAT(check_child({{"SLUICE_LOG", "error"}}), ContainsSubstring("fill"));
        const TemporaryFile log("kept\n");
        CHECK_THAT(check_child({{"SLUICE_LOG", "trace"}, {"SLUICE_LOG_FILE", log.path()}}), Equals(""));
        CHECK_THAT(read_file(log.path()), ContainsSubstring("kept\n") && ContainsSubstring("step"));
        return;
    }
    const auto handlers = [] {
        std::vector<void (*)(int)> installed;
        for (int signal = 1; signal != SIGSYS; ++signal) {
            struct sigaction action {};
            sigaction(signal, nullptr, &action);
            installed.push_back(action.sa_handler);
        }
        return installed;
    };
    const auto before = handlers();
    const Rig rig;
    const auto words = rig.words(1);
    CHECK(rig.runs(rig.stream));
    CHECK(call(sluice_free, 0) == named(SLUICE_INVALID_HANDLE));
    CHECK(outcome(fail_a_fill(rig.stream, words)) == named(SLUICE_DRIVER_ERROR));
    CHECK((handlers() == before));
}

}  // namespace
}  // namespace sluice::test
