// A region function gets outcomes besides its loop's exits, so it keeps no range that a pass has
// inferred for its result.
//
// RUN: env KPN_OPTIONS='--force --cores=2' %kpn-cc %S/../run/error-paths.c -o %t -Rpass=kpn 2>&1 \
// RUN:   | grep 'parallelised this loop'
// RUN: %cc %S/../run/error-paths.c -o %t.plain && not %t.plain > %t.expected 2>&1
// RUN: for n in 1 2; do env KPN_WORKERS=$n not %t > %t.out 2>&1 && cmp %t.out %t.expected || exit; done
