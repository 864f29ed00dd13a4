#!/bin/sh
# sanitizers.sh [address] [thread]: builds with GCC's sanitizers, and runs the C++ tests and every
# family's workloads under them. PYTHON is an interpreter with the tests' packages, beside cmake.
set -eu
cd "$(dirname "$0")/../.."
PYTHON=$(command -v "${PYTHON:-python3}")
CXX=${CXX:-g++}
[ $# -gt 0 ] || set -- address thread

# Python and its other modules are not instrumented, and keep memory until they exit.
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:die_after_fork=0:ignore_noninstrumented_modules=1
export OPENBLAS_NUM_THREADS=1
# The allocator in polars starts threads that the thread sanitizer does not know of, and takes more
# locks at a fork than its search for deadlocks can follow.
export _RJEM_MALLOC_CONF=background_thread:false TSAN_OPTIONS=$TSAN_OPTIONS:detect_deadlocks=0

for kind in "$@"; do
  build=$PWD/build/$kind
  if [ "$kind" = address ]; then
    flags="-fsanitize=address,undefined,float-cast-overflow -D_GLIBCXX_ASSERTIONS"
    # These make the build a third shorter. Those four checks mostly repeat the address sanitizer's.
    flags="$flags -fno-sanitize=vptr,null,pointer-overflow,object-size"
    flags="$flags --param=asan-instrumentation-with-call-threshold=0"
    runtime=libasan.so
    hazards="threads refits failed_allocation"
  else
    flags=-fsanitize=thread
    runtime=libtsan.so
    hazards="threads --no-fork" # It cannot follow the threads of a child.
  fi
  cmake -S . -B "$build" -G Ninja -DHASTEN_PYTHON=ON -DHASTEN_TESTS=ON -DPython_EXECUTABLE="$PYTHON" \
    -DCMAKE_CXX_COMPILER="$CXX" -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1 $flags"
  cmake --build "$build" --target _core hasten_tests
  "$build/hasten_tests"

  # A package of its own leaves the one that is built in place as it is.
  rm -rf "$build/package" && mkdir "$build/package" && cp -R python/hasten "$build/package"
  rm -f "$build"/package/hasten/*.so
  ln -s "$build"/lib/_core*.so "$build/package/hasten"
  "$CXX" -std=c++20 -O1 -shared -fPIC tests/python/faults.cpp -o "$build/faults.so" -ldl
  preload="$("$CXX" -print-file-name=$runtime) $("$CXX" -print-file-name=libstdc++.so)"
  [ "$kind" = thread ] || preload="$build/faults.so $preload"
  # shellcheck disable=SC2086
  PYTHONPATH=$build/package LD_PRELOAD=$preload PYTHONMALLOC=malloc \
    ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 "$PYTHON" tests/python/hazards.py $hazards
done
