#!/usr/bin/env bash
# Checks one behaviour of the shim's way into a process. It expects the programs beside it, and lib/ beside its
# directory. All but every_route_is_ordered are for the host, and need CC, TOOLKIT, and ROUTES, the path of routes.c.
#
#   test-loading.sh host|cuda BEHAVIOUR
# shellcheck disable=SC2028,SC2140,SC2153
set -euo pipefail

bin=$(dirname "$(realpath "$0")")
lib=$(realpath "$bin/../lib")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_PRELOAD LD_AUDIT SLUICE_DRIVER

module=$lib/kernels/example_kernels.fatbin
if [[ $1 == host ]]; then
    module=$lib/kernels/example_kernels.host
    # As NVIDIA installs it.
    mkdir system
    cp "$lib/libsluice_host_driver.so" system/libcuda.so.580.1
    ln -s libcuda.so.580.1 system/libcuda.so.1
    ln -s libcuda.so.1 system/libcuda.so
    export LD_LIBRARY_PATH=$scratch/system
fi
routes=("$bin/shim-routes" "$module")

# A slow worker makes any call that overtakes the queue read stale data.
export SLUICE_SHIM=force SLUICE_DELAY=300 SLUICE_REPORT=1
audited() { "$bin/sluice" run -- "$@"; }
preloaded() { LD_PRELOAD=$lib/sluice/libcuda.so.1 "$@"; }
queued='sluice: queued 10[0-9][0-9] commands'

fail() {
    echo "$*"
    exit 1
}

skip() {
    echo "skipped: this test needs $*"
    exit 77
}

# expect PATTERN COMMAND...: the command must succeed. Leaves its output in `output`.
expect() {
    output=$("${@:2}" 2>&1) || fail "'${*:2}' failed: $output"
    also "$1"
}

also() { [[ $output =~ $1 ]] || fail "expected '$1', but got: $output"; }
never() { [[ ! $output =~ $1 ]] || fail "did not expect '$1', but got: $output"; }

# compile OUTPUT [OPTION...]: from standard input.
compile() { "$CC" -w -x c - -x none -I"$TOOLKIT/include" -o "$1" -Wl,--no-as-needed "${@:2}" -ldl; }
library() { compile "$@" -shared -fPIC; }

# The names of the host driver that routes.c calls.
wrapped=(cuInit cuDevicePrimaryCtxRetain cuCtxSetCurrent cuModuleLoadData cuModuleGetFunction cuMemAlloc_v2
    cuMemcpyHtoD_v2 cuMemcpyDtoH_v2 cuLaunchKernel)

# wrapper FILE LIBRARY: counts the calls of those, and passes them on to that expression's library.
wrapper() {
    local name
    {
        echo '#define _GNU_SOURCE
            #include <dlfcn.h>
            #include <stdio.h>
            static void* inner; static int calls;
            __attribute__((constructor)) static void start(void) { inner = '"$2"'; }
            __attribute__((destructor)) static void stop(void) { if (calls) printf("wrapped %d\n", calls); }
            #define WRAP(name) int name(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k) { \
                ++calls; return ((int (*)())dlsym(inner, #name))(a, b, c, d, e, f, g, h, i, j, k); }'
        for name in "${wrapped[@]}"; do echo "WRAP($name)"; done
    } | library "$1"
}

every_route_is_ordered() {
    local driver way second
    driver=$("${routes[@]}" libcuda.so.1 libcuda.so.1 | sed -n 's/^driver //p') || [[ $1 == host ]] || skip a GPU
    mkdir elsewhere
    ln -s "$driver" elsewhere/libcuda.so
    ln -s "$driver" elsewhere/another-name.so
    export LD_LIBRARY_PATH=$scratch/elsewhere${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    for second in libcuda.so "$driver" "$(realpath "$driver")" elsewhere/another-name.so; do
        for way in audited preloaded; do expect "$queued" "$way" "${routes[@]}" libcuda.so.1 "$second"; done
    done
    expect "$queued" audited "${routes[@]}" "$(realpath "$driver")" libcuda.so.1
    # The stand-in was not asked first, and so cannot know who has the driver's own functions.
    expect 'the real driver was loaded first' preloaded "${routes[@]}" libcuda.so libcuda.so.1
    [[ $1 == host ]] || return 0
    expect "$queued" env SLUICE_DRIVER=" Host" LD_LIBRARY_PATH= "$bin/sluice" run "${routes[@]}" libcuda.so libcuda.so.1
    [[ -v CC ]] || return 0
    # A library that is bound by relocations, whichever kind.
    for second in -Wl,-z,lazy -Wl,-z,now -fno-plt; do
        echo 'int cuMemcpyDtoH_v2(); int inner(long a, long b, long c) { return cuMemcpyDtoH_v2(a, b, c); }' |
            library inner.so "$second" -Lsystem -lcuda
        echo '#include <dlfcn.h>
            int cuMemcpyDtoH_v2(long a, long b, long c) {
                return ((int (*)())dlsym(dlopen("./inner.so", RTLD_LAZY | RTLD_DEEPBIND), "inner"))(a, b, c); }' |
            library outer.so
        for way in audited preloaded; do expect "$queued" "$way" "${routes[@]}" libcuda.so.1 ./outer.so; done
    done
}

the_loader_chooses_the_driver() {
    local way tags
    mkdir own
    cp system/libcuda.so.1 own/
    for tags in disable enable; do
        compile "$tags" -Wl,--"$tags"-new-dtags,-rpath,"$scratch/own" -L"$TOOLKIT/lib64/stubs" -lcuda <"$ROUTES"
    done
    for way in audited preloaded; do
        # An rpath comes before LD_LIBRARY_PATH, and a runpath after it.
        expect "driver $scratch/own/" "$way" ./disable "$module" linked linked
        also "$queued"
        expect "driver $scratch/system/" "$way" ./enable "$module" linked linked
        LD_LIBRARY_PATH='' expect "driver $scratch/own/" "$way" ./enable "$module" linked linked
        also "$queued"
    done
}

the_cache_chooses_the_driver() {
    unshare --map-root-user --mount true 2>/dev/null || skip a mount namespace
    local order way
    mkdir compat
    for order in compat system; do
        rm -f "$order"/libcuda.so*
        echo 'int unused;' | library "$order/libcuda.so.1" -Wl,-soname,libcuda.so.1
    done
    for order in "compat system" "system compat"; do
        # shellcheck disable=SC2086
        printf '%s\n' $order | sed "s,^,$scratch/," >ld.so.conf
        PATH=$PATH:/sbin ldconfig -X -i -C ld.so.cache -f ld.so.conf
        # The cache only names the files, so they can now be working drivers.
        cp compat/libcuda.so.1 named.so
        for way in compat system; do cp "$lib/libsluice_host_driver.so" "$way/libcuda.so.1"; done
        for way in "LD_AUDIT=$lib/sluice/libsluice_auditor.so" "LD_PRELOAD=$lib/sluice/libcuda.so.1"; do
            # shellcheck disable=SC2016
            expect "driver $scratch/${order% *}/" unshare --map-root-user --mount sh -c \
                'mount --bind ld.so.cache /etc/ld.so.cache && exec "$@"' sh \
                env LD_LIBRARY_PATH= "$way" "${routes[@]}" libcuda.so.1 libcuda.so.1
            also "$queued"
        done
        for way in compat system; do cp named.so "$way/libcuda.so.1"; done
    done
}

a_second_driver_stops_queueing() {
    mkdir outer
    wrapper outer/libcuda.so.1 "dlopen(\"$scratch/system/libcuda.so.580.1\", RTLD_NOW)"
    # The auditor can move to a driver that a wrapper loads, and the stand-in cannot.
    export LD_LIBRARY_PATH=$scratch/outer
    expect "$queued" audited "${routes[@]}" libcuda.so.1 system/libcuda.so.580.1
    expect 'the shim is not active' preloaded "${routes[@]}" libcuda.so.1 system/libcuda.so.580.1

    cp system/libcuda.so.1 outer/libcuda.so.2
    echo '#include <dlfcn.h>
        __attribute__((constructor)) static void start(void) {
            ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0); dlopen("outer/libcuda.so.2", RTLD_NOW); }' |
        library second.so -L"$TOOLKIT/lib64/stubs" -lcuda
    export LD_LIBRARY_PATH=$scratch/system
    for way in audited preloaded; do
        expect 'another driver' "$way" "${routes[@]}" ./second.so libcuda.so.1
        also 'queued 0 commands'
    done
}

wrappers_see_every_call() {
    compile linked -L"$TOOLKIT/lib64/stubs" -lcuda <"$ROUTES"
    wrapper counter.so RTLD_NEXT
    expect 'wrapped 1027' env LD_PRELOAD="$scratch/counter.so" "$bin/sluice" run ./linked "$module" linked linked
    also "$queued"
}

no_library_or_name_is_added() {
    mkdir old
    ln -s "$lib/libsluice_old_driver.so" old/libcuda.so.1
    echo '#include <dlfcn.h>
        int (*cuDriverGetVersion)(int*);
        int load(void) { int version; cuDriverGetVersion = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDriverGetVersion");
            return cuDriverGetVersion(&version); }' | library loader.so
    echo '#include <stdio.h>
        int load(void);
        int main(int count) { if (count > 1 && load()) return 1;
            FILE* maps = fopen("/proc/self/maps", "r"); for (int c; (c = getc(maps)) != EOF;) putchar(c); }' |
        compile maps ./loader.so
    LD_LIBRARY_PATH=$scratch/old expect 'libsluice\.so' audited ./maps with-a-call
    never 'libstdc\+\+|libgcc_s'
    for way in audited preloaded; do
        expect 'libc\.so' "$way" ./maps
        never 'libsluice\.so|libstdc\+\+|libgcc_s|libcuda\.so\.580'
    done
}

sanitizers_stay_quiet() {
    local sanitizer
    for sanitizer in address leak thread undefined; do
        compile sanitized -fsanitize="$sanitizer" -L"$TOOLKIT/lib64/stubs" -lcuda <"$ROUTES"
        # Older runtimes cannot start under wide address randomisation, or read a late library's thread storage.
        export {A,L}SAN_OPTIONS=intercept_tls_get_addr=0 TSAN_OPTIONS="suppressions=$scratch/driver.supp"
        echo 'called_from_lib:libcuda.so' >driver.supp
        setarch -R ./sanitized "$module" linked linked >/dev/null || skip "a working -fsanitize=$sanitizer"
        expect '0 stale' audited setarch -R ./sanitized "$module" linked linked
        if [[ $sanitizer == thread ]]; then also 'not active: ThreadSanitizer'; else also "$queued"; fi
        never '(WARNING|ERROR): .*Sanitizer'
    done
}

large_thread_storage_fits() {
    local model='__attribute__((tls_model("initial-exec")))'
    echo "$model static __thread char bytes[100000]; char* own(void) { return bytes; }" | library own.so
    echo '__thread char shared[50000];' | library shared.so
    echo "$model static __thread char bytes[8] __attribute__((aligned(4096))); char* odd(void) { return bytes; }" |
        library aligned.so
    local program='#include <stdio.h>
        #include <stdlib.h>
        #include <sys/prctl.h>
        extern __thread char shared[];
        int main(int count, char** words) { char name[16]; prctl(PR_GET_NAME, name);
            printf("%s <%s> <%s> %s %d", name, words[1], words[2], getenv("GLIBC_TUNABLES") ?: "untuned", shared[9]); }'
    compile storage ./own.so ./shared.so <<<"$program"
    expect '^storage <a b> <> untuned 0$' audited ./storage 'a b' ''
    expect ' <a> <b> untuned 0$' audited /lib64/ld-linux-x86-64.so.2 ./storage a b
    GLIBC_TUNABLES=glibc.malloc.check=0 expect '> glibc.malloc.check=0 0$' audited ./storage a b
    # A shell writes in its environment, and a script names the process.
    printf '#!/bin/bash\ncat /proc/$$/comm\n' >a-script
    chmod +x a-script
    expect '^a-script$' audited env LD_PRELOAD="$scratch/own.so" ./a-script
    echo '__thread int calls; void* __libc_malloc(); void* malloc(long size) { ++calls; return __libc_malloc(size); }' |
        library counting.so
    expect 'not active.*replaces malloc.*storage <a>' audited env LD_PRELOAD="$scratch/counting.so" ./storage a b
    compile strict ./aligned.so ./shared.so <<<"$program"
    expect 'not active.*strict <a> <b>' audited ./strict a b
    compile linked ./own.so -L"$TOOLKIT/lib64/stubs" -lcuda <"$ROUTES"
    expect "$queued" audited ./linked "$module" linked linked
}

nothing_comes_from_the_working_directory() {
    local name
    for name in libstdc++.so.6 libgcc_s.so.1 libc.so.6 libm.so.6 libsluice.so.0 libcuda.so.1; do echo junk >"$name"; done
    for way in audited preloaded; do expect "$queued" "$way" "${routes[@]}" libcuda.so.1 libcuda.so; done
    expect 'frames match' env SLUICE_DRIVER=host "$bin/sluice" demo --frames 3
    if readelf -d "$bin"/{sluice,example-first-steps} "$lib"/*.so "$lib"/sluice/*.so* | grep -E 'PATH.*(\[:|::|:\])'; then
        fail "an empty entry means the working directory"
    fi
}

a_path_may_have_spaces() {
    local prefix="$scratch/My Programs/sluice (1)"
    mkdir -p "$prefix"/{bin,lib}
    cp "$bin/sluice" "$prefix/bin"
    cp -a "$lib"/{sluice,libsluice.so*,libsluice_host_driver.so} "$prefix/lib"
    expect "$queued" "$prefix/bin/sluice" run "${routes[@]}" libcuda.so.1 libcuda.so
    SLUICE_DRIVER=host expect "$queued" "$prefix/bin/sluice" run "${routes[@]}" libcuda.so.1 libcuda.so
    rm "$prefix"/lib/libsluice.so*
    expect 'not active: libsluice' env LD_AUDIT="$prefix/lib/sluice/libsluice_auditor.so" "${routes[@]}" libcuda.so.1 libcuda.so
}

each_process_keeps_its_trace() {
    # shellcheck disable=SC2016
    local thrice=(sh -c '"$@" && "$@" && exec "$@"' sh "${routes[@]}" libcuda.so.1 libcuda.so)
    expect "$queued" "$bin/sluice" run --trace t.json "${thrice[@]}"
    [[ $(grep -l '"add"' t.json* | wc -l) == 3 ]] || fail "expected three traces:" t.json*
    expect '"add"' "$bin/sluice" run --trace t.json sh -c "\"\$@\" && '$bin/sluice' run --trace t.json cat t.json" sh "${thrice[@]}"
    # Another run replaces the first.
    rm t.json.*
    cp t.json earlier
    SLUICE_TRACE=t.json expect "$queued" audited "${thrice[@]}"
    [[ $(grep -l '"add"' t.json* | wc -l) == 3 ]] || fail "expected three traces again:" t.json*
    if cmp -s t.json earlier; then fail "the earlier run's trace is still there"; fi
}

the_report_follows_exit_handlers() {
    echo '#include <stdio.h>
        #include <stdlib.h>
        static void last(void) { fputs("the last handler\n", stderr); }
        __attribute__((constructor)) static void start(void) { atexit(last); }' |
        library early.so -L"$TOOLKIT/lib64/stubs" -lcuda
    expect "the last handler.*$queued" audited "${routes[@]}" ./early.so libcuda.so
    # With standard error closed, its number goes to the first file that the program opens.
    echo '#include <fcntl.h>
        __attribute__((constructor)) static void start(void) { open("data", O_WRONLY | O_CREAT, 0600); }' |
        library data.so -L"$TOOLKIT/lib64/stubs" -lcuda
    SLUICE_LOG=info audited "${routes[@]}" ./data.so libcuda.so 2>&- >/dev/null
    [[ -e data && ! -s data ]] || fail "the program's own file got: $(<data)"
}

[[ $(type -t "$2") == function ]] || fail "there is no behaviour '$2'"
"$2" "$1"
echo "$2"
