# Short names for the CMake commands. On Debian and Ubuntu they install the packages they need.
#
#   make            build/tensorsh, and the CUDA module if there is an nvcc
#   make run        the REPL
#   make test       every test; needs no GPU and no PyTorch
#   make sanitize   the same tests under AddressSanitizer and UBSan
#   make lint       formatting, clang-tidy, ruff, mypy and the direction of includes
#   make format     rewrite the sources in the project's format
#   make bench      all timings, or SUITES="startup model overhead calls kernels variety sparse busy inspect watch"
#   make docs       rewrite docs/operations.md, and the output in the manual's transcripts
#   make torch      install PyTorch into build-torch with micromamba, for bench and parity
#   make parity     compare with PyTorch, and watch it; PARITY_FLAGS="--seed 1 --device meta"
#   make fuzz       run a libFuzzer target of tests/fuzz; FUZZ=evaluator FUZZ_SECONDS=600
#   make machine-code  count the instructions and registers of the CUDA kernels, for an H100
#   make gpu-bundle a folder that tests and times the CUDA module on a machine with a GPU
#   make install    the program, its manual and the runtime library; PREFIX=/usr/local
#   make package    a .deb and a .tar.gz in build/packages; `make test-package` tries them
#   make clean
#
# CMAKE_FLAGS="-DTENSORSH_CUDA=OFF" changes a setting, which the build folder then keeps.
# With -DTENSORSH_UNITY=OFF a clean build takes twice as long, and one after a small edit far less.

BUILD := build
PREFIX := /usr/local
CTEST_FLAGS := --output-on-failure --no-tests=error --parallel $(shell getconf _NPROCESSORS_ONLN)

# Instrumented code is slow to optimise, and Clang builds it in half the time that GCC takes.
SANITIZE_FLAGS := -DTENSORSH_SANITIZE=ON -DTENSORSH_CUDA=OFF -DCMAKE_CXX_COMPILER=clang++-19 \
                  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-O0 -g1'

# A fuzzer runs long enough for optimising to pay.
FUZZ_CMAKE_FLAGS := -DTENSORSH_FUZZ=ON -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1'
FUZZ := parser
FUZZ_SECONDS := 60

.PHONY: all packages configure run test sanitize lint format docs torch bench parity fuzz \
        machine-code gpu-bundle install package test-package clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

all: configure
	@cmake --build $(BUILD)

packages:
	@tools/install_packages.sh build

configure: packages
	@if [ ! -f $(BUILD)/build.ninja ] || [ -n "$(CMAKE_FLAGS)" ]; then \
	  cmake -G Ninja -B $(BUILD) $(CMAKE_FLAGS); \
	fi

run: all
	@$(BUILD)/tensorsh

test: configure
	@cmake --build $(BUILD) --target all test_programs
	@ctest --test-dir $(BUILD) $(CTEST_FLAGS)

# Instrumented frames are so large that 1,000 calls overflow the usual stack.
sanitize:
	@tools/install_packages.sh sanitize
	@ulimit -s 32768 && \
	  $(MAKE) test BUILD=$(BUILD)-sanitize CMAKE_FLAGS="$(SANITIZE_FLAGS) $(CMAKE_FLAGS)"

lint: packages
	@tools/lint.sh check $(BUILD)

format:
	@tools/lint.sh format $(BUILD)

docs: configure
	@cmake --build $(BUILD) --target operations_page tensorsh
	@$(BUILD)/operations_page > docs/operations.md
	@TENSORSH=$(BUILD)/tensorsh UPDATE_MANUAL=1 python3 -B tests/program/test_manual.py

torch:
	@[ -x build-torch/bin/python ] || micromamba create --quiet --yes --prefix $(CURDIR)/build-torch \
	  --channel conda-forge python=3.13 pytorch-cpu=2.14.1 numpy safetensors

bench: all
	@tools/torch_python.sh bench/compare.py $(BUILD)/tensorsh $(SUITES)
ifeq ($(SUITES),)
	@cmake --build $(BUILD) --target layout_bench overlap_bench
	@$(BUILD)/layout_bench --benchmark-samples 30
	@$(BUILD)/overlap_bench
endif

parity: all
	@tools/torch_python.sh tests/parity/objects.py $(BUILD)/tensorsh $(PARITY_FLAGS)
	@tools/torch_python.sh tests/parity/arrays.py $(BUILD)/tensorsh $(PARITY_FLAGS)
	@tools/torch_python.sh tests/parity/complex_tensors.py $(BUILD)/tensorsh $(PARITY_FLAGS)
	@tools/torch_python.sh tests/parity/files.py $(BUILD)/tensorsh $(PARITY_FLAGS)
	@tools/torch_python.sh tests/parity/round_trips.py $(BUILD)/tensorsh
	@tools/torch_python.sh tests/parity/hidden_copies.py $(BUILD)/tensorsh $(PARITY_FLAGS)
	@tools/torch_python.sh tests/parity/watched.py $(BUILD)/tensorsh
	@tools/torch_python.sh tests/parity/docstrings.py $(BUILD)/tensorsh
	@tools/torch_python.sh tests/parity/parity.py $(BUILD)/tensorsh $(PARITY_FLAGS)

fuzz:
	@tools/install_packages.sh sanitize
	@$(MAKE) configure BUILD=$(BUILD)-fuzz \
	  CMAKE_FLAGS="$(SANITIZE_FLAGS) $(FUZZ_CMAKE_FLAGS) $(CMAKE_FLAGS)"
	@cmake --build $(BUILD)-fuzz --target fuzz_$(FUZZ)
	@tools/fuzz.sh $(BUILD)-fuzz $(FUZZ) -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS)

machine-code: all
	@tools/machine_code.sh $(BUILD)

gpu-bundle: configure
	@cmake --build $(BUILD) --target all kernels_tests
	@tools/gpu_bundle.sh $(BUILD)

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX:~/%=$(HOME)/%)"

package: all
	@tools/install_packages.sh package
	@rm -rf $(BUILD)/packages
	@cpack --config $(BUILD)/CPackConfig.cmake

test-package: package
	@TENSORSH_BUILD=$(BUILD) python3 -B tests/package/test_package.py

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-fuzz
