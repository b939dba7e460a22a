# make                  the plugin and the kpn command, in target/release
# make install          those, kpn.h, the CMake and pkg-config files and the manual, into PREFIX
# make deb              the same as a Debian package, in target/debian
# make demo             an audio filter with and without the plugin
# make demo-baremetal   a WLAN receiver, a JPEG decoder and two filters on three multicore boards, under QEMU
# make test             the checks; docs/internals/testing.md lists the parts
# make test-slow        the checks that take too long for that
# make bench            speed-ups beside Polly, GCC and manual threads; ARGS go to scripts/bench.py
# make lint             formatting and static checks only
#
# Each installs the Debian packages that it lacks. LLVM="19 22" names the releases to build for.

RELEASES := 19 22
LLVM      = 19 $(if $(and $(shell command -v clang-22),$(shell command -v llvm-config-22)),22)
PREFIX   ?= /usr/local

CROSS_ARCHS    := arm64 armhf riscv64
CROSS_TARGETS  := aarch64-linux-gnu arm-linux-gnueabihf riscv64-linux-gnu
BUILD_PACKAGES := autoconf automake g++ libtool $(LLVM:%=clang-%) $(LLVM:%=llvm-%-dev) \
                  $(CROSS_ARCHS:%=libc6-dev-%-cross)
DEMO_PACKAGES  := $(BUILD_PACKAGES) python3
BENCH_PACKAGES := $(DEMO_PACKAGES) fonts-dejavu-core libqoi-dev libstb-dev libxxhash-dev time
BOARD_PACKAGES := $(DEMO_PACKAGES) cmake lld-19 ninja-build picolibc-aarch64-linux-gnu \
                  picolibc-arm-none-eabi picolibc-riscv64-unknown-elf qemu-system-arm qemu-system-misc
TEST_PACKAGES  := $(BENCH_PACKAGES) $(BOARD_PACKAGES) ccache chromium-headless-shell \
                  clang-format-19 dpkg-dev gdb libclang-rt-19-dev libomp-19-dev meson musl-dev pkgconf \
                  python3-venv qemu-user $(RELEASES:%=lld-%) $(RELEASES:%=llvm-%-tools) \
                  $(CROSS_ARCHS:%=libgcc-12-dev-%-cross) $(CROSS_TARGETS:%=binutils-%)

PYTHON := python3
LIT    := $(PYTHON) /usr/lib/llvm-19/build/utils/lit/lit.py
VENV   := target/venv
CARGO_PACKAGES = --workspace $(addprefix --exclude=kpn-plugin-,$(filter-out $(LLVM),$(RELEASES)))

# sudo's path seldom has Cargo, so `sudo make install` takes what `make` has built.
BUILD_IF_ABLE := $(if $(shell command -v cargo),build)

FORMATTED_C = $(shell find boards include runtime pass/shim scripts -name '*.[ch]' -o -name '*.cpp')
C_WARNINGS := -std=c11 -O2 -Wall -Wextra -Werror -fsyntax-only

LINTS := lint-rust lint-c lint-python
TESTS := test-rust test-symbols test-runtime test-python test-fuzz test-lit test-differential \
         test-remedies test-tsan test-musl test-baremetal test-cross test-llvm-22

.PHONY: build install deb demo demo-baremetal bench test test-slow lint $(LINTS) $(TESTS)
.PHONY: build-packages demo-packages board-packages bench-packages test-packages

# Cargo and the builds under test set their own parallelism.
unexport MAKEFLAGS

build: build-packages
	cargo build --release $(CARGO_PACKAGES)

install: $(BUILD_IF_ABLE)
	packaging/install "$(DESTDIR)$(PREFIX)" $(LLVM)

deb: build
	@scripts/install-packages dpkg-dev
	packaging/deb target/debian $(LLVM)

demo: demo-packages build
	@$(PYTHON) scripts/demo.py $(ARGS)

demo-baremetal: board-packages build
	@$(PYTHON) scripts/bare_metal.py $(ARGS)

bench: bench-packages build
	$(PYTHON) scripts/bench.py $(ARGS)

# Two at a time, since several steps use one core. What they all need is done first.
test:
	$(MAKE) LLVM="$(RELEASES)" build-packages
	$(MAKE) LLVM="$(RELEASES)" --jobs=2 --output-sync -o build-packages build test-packages
	$(MAKE) LLVM="$(RELEASES)" --jobs=2 --keep-going --output-sync -o build -o test-packages lint $(TESTS)
	@echo "All checks passed."

lint: $(LINTS)

$(LINTS) $(TESTS): test-packages
$(filter-out test-rust test-runtime,$(TESTS)): build

# Every Cargo command uses the release profile, so that isl is compiled only once.
lint-rust:
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets -- --deny warnings

lint-c:
	clang-format-19 --dry-run --Werror $(FORMATTED_C)
	clang-19 $(C_WARNINGS) $(wildcard runtime/*.c runtime/core/*.c runtime/static/*.c \
	    runtime/profile/*.c runtime/audit/*.c runtime/scout/*.c runtime/simulation/*.c examples/*.c)

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

test-rust:
	cargo test --release $(CARGO_PACKAGES)

# libLLVM exports Polly's older isl, which would take the place of any dynamic isl symbol.
test-symbols:
	nm --dynamic target/release/libkpn*.so > target/plugin-symbols.txt
	! grep ' isl_' target/plugin-symbols.txt

test-runtime:
	runtime/tests/run

test-lit:
	$(LIT) --verbose test-suite/lit

test-python:
	PYTHONPATH=scripts $(PYTHON) -m unittest discover --start-directory test-suite/python

test-differential:
	$(PYTHON) scripts/differential.py programs/ traps/ examples/ photo_chain cholesky dxt qoi_codec

test-remedies:
	$(PYTHON) scripts/remedies.py programs/ traps/ shapes/ kernels/ styles/ hints/ firmware/ lit/

test-fuzz:
	$(PYTHON) scripts/fuzz.py --seeds 1..6
	$(PYTHON) scripts/fuzz.py --seeds 1..4 --kind affine
	$(PYTHON) scripts/fuzz.py --seeds 0..9 --kind windows --least-share 50
	KPN_OPTIONS=--cores=3 $(PYTHON) scripts/fuzz.py --seeds 10..29 --kind windows --least-share 50
	$(PYTHON) scripts/fuzz.py --seeds 60..99 --kind real --least-share 50
	$(PYTHON) scripts/fuzz.py --seeds 60..79 --kind real --only scout
	$(PYTHON) scripts/fuzz.py --seeds 183..188 --kind codec --least-share 50
	$(PYTHON) scripts/fuzz.py --seeds 323..325 --kind codec
	$(PYTHON) scripts/fuzz.py --seeds 120..129 --kind everyday --least-share 50
	$(PYTHON) scripts/fuzz.py --seeds 0..6 --kind everyday-c++ --least-share 25

test-tsan:
	$(PYTHON) scripts/differential.py --tsan fm_radio wlan_receiver camera_pipeline qr_givens \
		examples/ jacobi_plate exit_ scratch

test-musl:
	$(PYTHON) scripts/differential.py --musl=static programs/ traps/ examples/
	$(PYTHON) scripts/differential.py --musl=dynamic programs/ traps/ examples/

# docs/internals/testing.md has the command for the whole suite.
test-cross:
	$(PYTHON) scripts/differential.py --quick $(CROSS_TARGETS:%=--target=%) \
		fm_radio wlan_receiver jpeg_decoder ray_tracer qr_givens

test-baremetal:
	$(PYTHON) scripts/bare_metal.py

# A slice; test-slow has the rest.
test-llvm-22:
	KPN_LLVM=22 $(LIT) --verbose --filter=':: (ir|pass|targets)/' test-suite/lit

test-slow: test-packages
	$(MAKE) LLVM="$(RELEASES)" build
	@scripts/install-packages libclang-rt-22-dev
	KPN_LLVM=22 $(LIT) --verbose test-suite/lit
	KPN_LLVM=22 $(PYTHON) scripts/differential.py programs/ traps/
	$(PYTHON) scripts/differential.py kernels/ libraries/ shapes/ styles/
	$(PYTHON) scripts/differential.py --quick $(CROSS_TARGETS:%=--target=%) programs/
	$(PYTHON) scripts/differential.py --tsan
	$(PYTHON) scripts/remedies.py libraries/ examples/
	KPN_OPTIONS=--cores=2 $(PYTHON) scripts/fuzz.py --seeds 1..50
	KPN_OPTIONS=--cores=2 $(PYTHON) scripts/fuzz.py --seeds 1..50 --kind affine
	$(PYTHON) scripts/fuzz.py --seeds 0..199 --kind codec --least-share 50

build-packages:
	@scripts/install-packages $(BUILD_PACKAGES)

demo-packages:
	@scripts/install-packages $(DEMO_PACKAGES)

board-packages:
	@scripts/install-packages $(BOARD_PACKAGES)

bench-packages:
	@scripts/install-packages $(BENCH_PACKAGES)

test-packages:
	@scripts/install-packages $(TEST_PACKAGES) $(RELEASES:%=clang-%) $(RELEASES:%=llvm-%-dev)

$(VENV)/installed: scripts/requirements.txt | test-packages
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
