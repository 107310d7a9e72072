# cmake -DINPUT=<file> -DFUNCTION=<name> -DOUTPUT=<file.cpp> -P embed.cmake
#
# Writes the source of `const void* sluice::<name>()`, which returns the file's bytes and a terminator.
file(READ "${INPUT}" digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE "${OUTPUT}" "// NOLINTBEGIN
namespace sluice {
const void* ${FUNCTION}() {
    alignas(16) static const unsigned char bytes[] = {${bytes}0};
    return bytes;
}
}  // namespace sluice
// NOLINTEND
")
