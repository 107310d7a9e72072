#include <fstream>

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

// The assertion checks the value even where the kernel cannot run.
const std::string answer_kernel =
    "static_assert(ANSWER == 42, \"wrong answer\");\n"
    "extern \"C\" __global__ void answer(unsigned* out) { *out = ANSWER; }\n";

// On a GPU the kernel must run. The host device must get as far as saying that it cannot.
void check_answers(const Rig& rig, const std::function<Module()>& compile) {
    Module module;
    const Outcome compiled = attempt([&] { module = compile(); });
    if (!on_gpu()) {
        CHECK(compiled == named(SLUICE_WRONG_DEVICE, "source compiles", "only native modules"));
        return;
    }
    REQUIRE(compiled == ok);
    const auto word = rig.words(1);
    rig.stream.launch(module.kernel("answer"), one_thread, word);
    CHECK(rig.read(word) == Words{42});
}

std::string as_utf16(std::u16string_view text, bool is_big_endian) {
    std::string bytes;
    for (const char16_t unit : u"\ufeff"s + std::u16string(text)) {
        bytes += static_cast<char>(is_big_endian ? unit >> 8U : unit);
        bytes += static_cast<char>(is_big_endian ? unit : unit >> 8U);
    }
    return bytes;
}

class SourceFolder {
public:
    SourceFolder() = default;
    SourceFolder(const SourceFolder&) = delete;
    SourceFolder& operator=(const SourceFolder&) = delete;
    ~SourceFolder() { std::filesystem::remove_all(root); }

    void write(const std::string& name, const std::string& contents) const {
        std::filesystem::create_directories((root / name).parent_path());
        std::ofstream(root / name, std::ios::binary) << contents;
    }

    const TemporaryFile unique;
    const std::filesystem::path root = unique.path() + " Mes données, 100%";
};

TEST_CASE("source compiles with options that come one to a line") {
    const Rig rig;
    check_answers(rig, [&] {
        return rig.device.compile(answer_kernel, "-DHALF=21\r\n\r\n  -DANSWER=(HALF + HALF) \r\n");
    });
    check_answers(rig, [&] { return rig.device.compile(answer_kernel, "-DANSWER=42\n-arch=compute_75"); });
    CHECK(attempt([&] { std::ignore = rig.device.compile(answer_kernel, "--no-such-thing"); }) ==
          named(SLUICE_INVALID_ARGUMENT, "--no-such-thing"));
}

TEST_CASE("source can await the previous kernel with no folder to include from") {
    const Rig rig;
    const std::string source =
        "#include <sluice/await.h>\n__global__ void next() { sluice_await_previous(); }\n";
    check_answers(rig, [&] { return rig.device.compile(source + answer_kernel, "-DANSWER=42"); });
}

TEST_CASE("options on one line are all honoured") {
    const Rig rig;
    const SourceFolder folder;
    folder.write("O'Neil (x86) - copy/a.h", "#define A 20");
    const std::string path = (folder.root / "O'Neil (x86) - copy").string();
    const std::string source = "#include <a.h>\n#define ANSWER (A + B + C)\n" + answer_kernel;
    for (const std::string& options :
         {"-DB=20 -I" + path + " -DC=2", "-I \"" + path + "\" -D B=(A -A +20) --std c++17\t-DC=3 - 1",
          "\"-I" + path + "\" -DB=19 \\\n  --define-macro C=sizeof(\"-x\") -arch compute_75",
          "--include-path=" + path + " \"-DB=22\" -DC=(sizeof(\"a -b\")-5)"}) {
        CAPTURE(options);
        check_answers(rig, [&] { return rig.device.compile(source, options); });
    }
    CHECK(attempt([&] { std::ignore = rig.device.compile(answer_kernel, "-DANSWER=42 -nonsense"); }) ==
          named(SLUICE_INVALID_ARGUMENT, "-nonsense"));
}

TEST_CASE("includes are found where nvcc finds them") {
    const Rig rig;
    const SourceFolder folder;
    // With a mark, Sluice reads the header itself.
    const std::string mark = GENERATE("", "\xef\xbb\xbf");
    folder.write("common/lib.h",
                 mark + "#include \"config.h\"\n#define NAME \"by_macro.h\"\n#include NAME\n");
    folder.write("common/config.h", "#error from the link's target");
    folder.write("project/config.h", "#define A 10");
    folder.write("project/by_macro.h", "#define B 10");
    folder.write("project/both.h", "#error from the source's folder, though -I has it");
    folder.write("project/inner/inner.h", mark + "#include \"both.h\"\n");
    folder.write("given/both.h", mark + "#undef C\n#define C 22");
    folder.write(
        "project/k.cu",
        "#include \"lib.h\"\n#include <both.h>\n#include \"inner/inner.h\"\n#define ANSWER (A + B + C)\n" +
            answer_kernel);
    std::filesystem::create_symlink("../common/lib.h", folder.root / "project/lib.h");
    check_answers(rig, [&] {
        return rig.device.compile_file(
            folder.root / "project/k.cu",
            "-isystem " + (folder.root / "project").string() + " -I" + (folder.root / "given").string());
    });
}

TEST_CASE("a source or header that is too large or too deep is refused at once, if it is used") {
    const Rig rig;
    const SourceFolder folder;
    const auto compile = [&](const std::string& start) {
        folder.write("k.cu", start + "\n#define ANSWER 42\n" + answer_kernel);
        return rig.device.compile_file(folder.root / "k.cu");
    };
    folder.write("huge.bin", "");
    std::filesystem::resize_file(folder.root / "huge.bin", std::uintmax_t{1} << 40U);
    for (int depth = 1; depth != 201; ++depth)
        folder.write(std::to_string(depth), "#include \"" + std::to_string(depth + 1) + "\"\n");
    folder.write("201", "");

    CHECK(attempt([&] { std::ignore = rig.device.compile_file(folder.root / "huge.bin"); }) ==
          named(SLUICE_INVALID_MODULE, "huge.bin", "the limit is"));
    CHECK(attempt([&] { compile("#include \"huge.bin\""); }) == named(SLUICE_INVALID_MODULE, "the limit is"));
    CHECK(attempt([&] { compile("#include \"/dev/zero\""); }) == named(SLUICE_INVALID_MODULE, "cannot read"));
    CHECK(attempt([&] { compile("#include \"1\""); }) == named(SLUICE_INVALID_MODULE, "200 deep"));
    check_answers(rig, [&] { return compile("#include \"2\"\n#if 0\n#include \"huge.bin\"\n#endif"); });
}

TEST_CASE("a template kernel is found by its name, and made if the source has not made it") {
    if (is_skipped_unless(on_gpu(), "a GPU")) return;
    const Rig rig;
    const Module module = rig.device.compile(R"(
        __constant__ unsigned offset = 5;
        template <class T, unsigned add = 0> __global__ void size_of(unsigned* out) { *out = sizeof(T) + add; }
        template <class T> __global__ void shifted(unsigned* out) { *out = sizeof(T) + offset; }
        template __global__ void shifted<unsigned>(unsigned*);
        __global__ void twice(int*) {}
        __global__ void twice(unsigned* out) { *out = 2; })");
    const auto word = rig.words(1);
    const auto result_of = [&](const char* name) {
        rig.stream.launch(module.kernel(name), one_thread, word);
        return rig.read(word).front();
    };
    CHECK(result_of("size_of<double>") == 8);
    CHECK(result_of("size_of<short, 40>") == 42);
    CHECK(result_of("twice(unsigned int*)") == 2);
    rig.stream.fill(module.variable<Word>("offset"), Word{10});
    CHECK(result_of("shifted<unsigned>") == 14);
    CHECK(attempt([&] { result_of("shifted<char>"); }) ==
          named(SLUICE_NOT_FOUND, "offset", "template __global__ void shifted<char>(unsigned int*);"));
    CHECK(attempt([&] { result_of("twice"); }) == named(SLUICE_NOT_FOUND, "twice(int*)"));
    CHECK(attempt([&] { result_of("size_of<flaot>"); }) == named(SLUICE_NOT_FOUND, "flaot"));
}

TEST_CASE("source is compiled for the device's own architecture") {
    const Rig rig;
    const DeviceInfo info = rig.device.info();
    const std::string wanted = std::to_string(100 * info.compute_major + 10 * info.compute_minor);
    check_answers(rig, [&] {
        return rig.device.compile(answer_kernel, "-DANSWER=(42 + __CUDA_ARCH__ - " + wanted + ")");
    });
}

TEST_CASE("source compiles as Windows editors save it") {
    const Rig rig;
    const std::u16string wide = u"// µs, é, 😀\r\n#define ANSWER \\\r\n (sizeof(\"é😀\") + 35)\r\n" +
                                std::u16string(answer_kernel.begin(), answer_kernel.end()) + u'\0';
    for (const std::string& source :
         {"\xef\xbb\xbf#define ANSWER \\\r\n 42 // é\r\n" + answer_kernel + '\0',
          "// 5 \xb5s \x80 \x93x\x94 caf\xe9\r\n#define ANSWER 42 /* \xe9*/\r" + answer_kernel,
          as_utf16(wide, false), as_utf16(wide, true)}) {
        std::string log = "stale";
        check_answers(rig, [&] { return rig.device.compile(source, {}, &log); });
        CHECK(log == "");  // NOLINT(readability-container-size-empty): a failure should print it
    }
}

TEST_CASE("a file and its includes compile from folders with spaces and accents") {
    const Rig rig;
    const SourceFolder folder;
    folder.write("noyau é.cu",
                 "\xef\xbb\xbf#include \"en-têtes\\a.h\"\r\n #  include \"en-têtes/a.h\" // again\r\n"
                 "#include \"far.h\"\r\n#include <angled.h>\r\n#include \"same.h\"\r\n"
                 "#define ANSWER (a + inner + far + angled + outer)\r\n" +
                     answer_kernel);
    folder.write("en-têtes/a.h",
                 as_utf16(u"#pragma once\r\n#include \"same.h\"\r\nconstexpr int a = 20;\r\n", false));
    folder.write("en-têtes/same.h", "#pragma once\n#include \"a.h\"\nconstexpr int inner = 10; // \xe9");
    folder.write("same.h", "constexpr int outer = 1;");
    folder.write("là bas/far.h", "\xef\xbb\xbf constexpr int far = 6;");
    folder.write("là bas/angled.h", "constexpr int angled = 5;\r\n");
    const std::string options = "-I \"" + (folder.root / "là bas").string() + "\"";
    check_answers(rig, [&] { return rig.device.compile_file(folder.root / "noyau é.cu", options); });
    CHECK(attempt([&] { std::ignore = rig.device.compile_file(folder.root / "noyau é.cu"); }) ==
          named(SLUICE_INVALID_MODULE, "noyau é.cu(3)", "far.h"));
    CHECK(attempt([&] { std::ignore = rig.device.compile_file(folder.root / "absent.cu"); }) ==
          named(SLUICE_NOT_FOUND, "absent.cu", "100%"));
}

TEST_CASE("a failure gives the compiler's log, and its first error in the message") {
    const Rig rig;
    std::string source;
    for (int count = 0; count < 10; ++count) source += "#warning this comes before the error\r\n";
    source += "__global__ void broken() { misspelt = 1; }\r\n";
    std::string log;
    CHECK(attempt([&] { std::ignore = rig.device.compile(source, {}, &log); }) ==
          named(SLUICE_INVALID_MODULE, "(11)", "misspelt"));
    CHECK_THAT(log, ContainsSubstring("comes before") && ContainsSubstring("misspelt"));

    std::string small(16, '#');
    sluice_module module = 1;
    CHECK(call(sluice_module_compile, rig.client.handle(), 0, source.data(), source.size(), nullptr,
               small.data(), 8U, &module) == named(SLUICE_INVALID_MODULE));
    CHECK(small == log.substr(0, 7) + "\0########"s);
    CHECK(module == 0);

    check_answers(
        rig, [&] { return rig.device.compile("#warning mind this\n" + answer_kernel, "-DANSWER=42", &log); });
    CHECK_THAT(log, ContainsSubstring("mind this"));
}

TEST_CASE("what is no source text is named") {
    const Rig rig;
    const auto compile = [&](const char* source, std::uint64_t size) {
        sluice_module module = 0;
        return call(sluice_module_compile, rig.client.handle(), 0, source, size, nullptr, nullptr, 0U,
                    &module);
    };
    CHECK(compile(nullptr, 0) == named(SLUICE_INVALID_MODULE, "empty"));
    CHECK(compile(nullptr, 4) == named(SLUICE_INVALID_ARGUMENT, "source", "null"));
    CHECK(compile("", UINT64_MAX) == named(SLUICE_INVALID_ARGUMENT, "size"));
    CHECK(compile(as_utf16(u"int", false).substr(2).c_str(), 6) ==
          named(SLUICE_INVALID_MODULE, "NUL", "BOM"));
}

TEST_CASE("a missing NVRTC is named, and looked for again") {
    const Rig rig;
    const auto compile = [&] { return rig.device.compile(answer_kernel, "-DANSWER=42"); };
    {
        const Setting missing("nvrtc", library_directory() / "absent.so", "");
        CHECK(attempt(compile) == named(SLUICE_NO_LIBRARY, "NVRTC", "absent.so"));
    }
    check_answers(rig, compile);
}

}  // namespace
}  // namespace sluice::test
