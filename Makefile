# make                  the plugin and the kpn command, in target/release
# make demo             an audio filter with and without the plugin
# make demo-baremetal   a WLAN receiver and a JPEG decoder on two four-core boards, under QEMU
# make test             the checks; docs/testing.md lists the parts
# make test-slow        the checks that take too long for that
# make bench            speed-ups beside Polly, GCC and manual threads; ARGS go to scripts/bench.py
# make lint             formatting and static checks only
#
# Each installs the Debian packages that it lacks.

CROSS_ARCHS    := arm64 armhf riscv64
CROSS_TARGETS  := aarch64-linux-gnu arm-linux-gnueabihf riscv64-linux-gnu
BUILD_PACKAGES := autoconf automake clang-19 g++ libpolly-19-dev libtool libzstd-dev llvm-19-dev \
                  zlib1g-dev $(CROSS_ARCHS:%=libc6-dev-%-cross)
DEMO_PACKAGES  := $(BUILD_PACKAGES) python3
BENCH_PACKAGES := $(DEMO_PACKAGES) fonts-dejavu-core libqoi-dev libstb-dev libxxhash-dev time
BOARD_PACKAGES := $(DEMO_PACKAGES) cmake lld-19 ninja-build picolibc-aarch64-linux-gnu \
                  picolibc-riscv64-unknown-elf qemu-system-arm qemu-system-misc
TEST_PACKAGES  := $(BENCH_PACKAGES) $(BOARD_PACKAGES) chromium-headless-shell clang-format-19 \
                  libclang-rt-19-dev llvm-19-tools meson python3-venv qemu-user \
                  $(CROSS_ARCHS:%=libgcc-12-dev-%-cross) $(CROSS_TARGETS:%=binutils-%)

PYTHON := python3
LIT    := $(PYTHON) /usr/lib/llvm-19/build/utils/lit/lit.py
VENV   := target/venv
PLUGIN := target/release/libkpn.so

FORMATTED_C = $(shell find boards include runtime pass/shim -name '*.[ch]' -o -name '*.cpp')
C_WARNINGS := -std=c11 -O2 -Wall -Wextra -Werror -fsyntax-only

LINTS := lint-rust lint-c lint-python
TESTS := test-rust test-symbols test-runtime test-python test-fuzz test-lit test-differential \
         test-tsan test-baremetal test-cross

.PHONY: build demo demo-baremetal bench test test-slow lint $(LINTS) $(TESTS)
.PHONY: build-packages demo-packages board-packages bench-packages test-packages

# Cargo and the builds under test set their own parallelism.
unexport MAKEFLAGS

build: build-packages
	cargo build --release --workspace

demo: demo-packages build
	@$(PYTHON) scripts/demo.py $(ARGS)

demo-baremetal: board-packages build
	@$(PYTHON) scripts/bare_metal.py $(ARGS)

bench: bench-packages build
	$(PYTHON) scripts/bench.py $(ARGS)

# Two at a time, since several steps use one core. What they all need is done first.
test: build-packages
	$(MAKE) --jobs=2 --output-sync -o build-packages build test-packages
	$(MAKE) --jobs=2 --output-sync -o build -o test-packages lint $(TESTS)
	@echo "All checks passed."

lint: $(LINTS)

$(LINTS) $(TESTS): test-packages
test-symbols test-lit test-python test-differential test-fuzz test-tsan test-cross test-baremetal: build

# Every Cargo command uses the release profile, so that isl is compiled only once.
lint-rust:
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets -- --deny warnings

lint-c:
	clang-format-19 --dry-run --Werror $(FORMATTED_C)
	clang-19 $(C_WARNINGS) $(wildcard runtime/*.c runtime/static/*.c runtime/profile/*.c examples/*.c)

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

test-rust:
	cargo test --release --workspace

# libLLVM exports Polly's older isl, which would take the place of any dynamic isl symbol.
test-symbols:
	nm --dynamic $(PLUGIN) > target/plugin-symbols.txt
	! grep ' isl_' target/plugin-symbols.txt

test-runtime:
	runtime/tests/run

test-lit:
	$(LIT) --verbose test-suite/lit

test-python:
	PYTHONPATH=scripts $(PYTHON) -m unittest discover --start-directory test-suite/python

test-differential:
	$(PYTHON) scripts/differential.py programs/ traps/ examples/ photo_chain cholesky dxt qoi_codec

test-fuzz:
	$(PYTHON) scripts/fuzz.py --seeds 1..6
	$(PYTHON) scripts/fuzz.py --seeds 1..4 --kind affine

test-tsan:
	$(PYTHON) scripts/differential.py --tsan fm_radio wlan_receiver camera_pipeline qr_givens \
		examples/ jacobi_plate exit_ scratch

# docs/targets.md has the command for the whole suite.
test-cross:
	$(PYTHON) scripts/differential.py --quick $(CROSS_TARGETS:%=--target=%) \
		fm_radio wlan_receiver jpeg_decoder ray_tracer qr_givens

test-baremetal:
	$(PYTHON) scripts/bare_metal.py

test-slow: test-packages
	$(MAKE) build
	$(PYTHON) scripts/differential.py kernels/ libraries/ styles/
	$(PYTHON) scripts/differential.py --quick $(CROSS_TARGETS:%=--target=%) programs/
	$(PYTHON) scripts/differential.py --tsan
	KPN_OPTIONS=--cores=2 $(PYTHON) scripts/fuzz.py --seeds 1..50
	KPN_OPTIONS=--cores=2 $(PYTHON) scripts/fuzz.py --seeds 1..50 --kind affine

build-packages:
	@scripts/install-packages $(BUILD_PACKAGES)

demo-packages:
	@scripts/install-packages $(DEMO_PACKAGES)

board-packages:
	@scripts/install-packages $(BOARD_PACKAGES)

bench-packages:
	@scripts/install-packages $(BENCH_PACKAGES)

test-packages:
	@scripts/install-packages $(TEST_PACKAGES)

$(VENV)/installed: scripts/requirements.txt | test-packages
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
