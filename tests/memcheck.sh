#!/usr/bin/env bash
# Runs a program under compute-sanitizer's memcheck, and fails on a memory error or a leak.
#
#   memcheck.sh SANITIZER [OPTION...] PROGRAM
#
# Failed API calls are not errors here: Sluice probes with them, as for a kernel's last parameter.
# What libsluice allocated is counted, but is no leak. It keeps staging until exit, and exit does not wait for the
# release of a closed client's pool. The soak test checks that each of those blocks is freed.
set -uo pipefail

readonly errors_found=99
log=$(mktemp)
trap 'rm -f "$log"' EXIT

"$1" --tool memcheck --error-exitcode "$errors_found" --leak-check full --report-api-errors no \
    --target-processes all --print-limit 0 --log-file "$log" "${@:2}"
status=$?

# A record is a heading, and the indented lines after it.
read -r errors kept < <(awk '
    /^=+ [^ ]/ { is_leak = $2 == "Leaked" }
    is_leak && /libsluice\.so/ { ++kept; is_leak = 0 }
    /^=+ ERROR SUMMARY: / { errors += $4; is_summed = 1 }
    END { print (is_summed ? errors : -1), kept + 0 }' "$log")

# An internal error means that launches went unchecked.
if ((status == 0 || status == errors_found)) && ((errors == kept)) && ! grep -q 'Internal Sanitizer Error' "$log"; then
    echo "no memory errors; libsluice held $kept blocks at exit"
    exit 0
fi
head -n 200 "$log"
tail -n 3 "$log"
exit 1
