# `make demo` and `make test` need only Python, make and a C++20 compiler.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/dev
CMAKE_FLAGS ?=
CLANG ?= clang++
FUZZ_SECONDS ?= 600
SYCL ?= $(or $(HASTEN_SYCL_PREFIX),$(HOME)/.cache/hasten/sycl)
PYTHONS ?= $(HOME)/.cache/hasten/python

export PATH := $(abspath $(VENV))/bin:$(PATH)
export PYTHONPATH := $(abspath python)
# The precompiled header is always new, which would keep a second build folder from the cache.
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
LAUNCHERS := $(if $(shell command -v ccache),-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache)
RUN := $(VENV)/bin/python
# The peers' idle threads would spin on the cores that the other worker needs.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(RUN) -m pytest -q
CPP_FILES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu')

.PHONY: build demo test test-installed test-device test-sycl-kernels test-processors test-clang test-upstream \
	test-versions test-packages test-sanitizers test-hardening test-differential test-all test-release \
	fuzz lint format bench docs clean

$(VENV)/%.installed: pyproject.toml
	test -x $(RUN) || $(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet 'pip>=25.1'
	$(RUN) -m pip install --quiet --group $*
	touch $@

# Builds in place: the libraries go beside the Python sources.
build: $(VENV)/build.installed
	$(VENV)/bin/cmake -S . -B $(BUILD) -G Ninja -DHASTEN_PYTHON=ON -DHASTEN_TESTS=ON -DPython_EXECUTABLE=$(abspath $(RUN)) $(LAUNCHERS) $(CMAKE_FLAGS)
	$(VENV)/bin/cmake --build $(BUILD)
	$(VENV)/bin/cmake --install $(BUILD) --prefix python

demo: $(VENV)/demo.installed build
	$(RUN) examples/demo.py build/demo.png

test: $(VENV)/test.installed build
	$(BUILD)/hasten_tests
	$(RUN) tools/check_structure.py $(BUILD)
	$(RUN) tests/upstream/run.py
	$(PYTEST) -n 2

# The C++ package, and programs built against it. Needs a BLAS and LAPACK.
test-installed: $(VENV)/test.installed build
	HASTEN_CMAKE_FLAGS="$(LAUNCHERS) $(CMAKE_FLAGS)" $(PYTEST) tests/installed

# For a build with a GPU module: make test-device DEVICE=cuda CMAKE_FLAGS=-DHASTEN_CUDA=ON
test-device: $(VENV)/test.installed build
	$(BUILD)/hasten_tests $(DEVICE)
	HASTEN_TEST_DEVICE=$(DEVICE) $(PYTEST) tests/devices \
		$(patsubst %,tests/python/test_%.py,kmeans pca scalers statistics input \
		least_squares elastic_net logistic naive_bayes supervised_input neighbors dbscan svm \
		binned_forests forest_serving batches ranks \
		linear_paths linear_svm logistic_cv ridge_cv gaussian_mixture mini_batch_kmeans \
		truncated_svd hdbscan tsne neighbor_graphs pairwise quantiles outliers boosting_variants \
		hist_boosting boosting_files boosting_input boosting_shap boosting_training) \
		tests/python/test_trees_*.py

$(SYCL)/bin/icpx:
	micromamba create -q -y -p $(SYCL) -c conda-forge dpcpp_linux-64=2025.3.2 intel-opencl-rt=2025.3.2

# conda-forge's OpenCL driver needs a newer C++ library than the system's.
ON_SYCL = LD_PRELOAD=$(SYCL)/lib/libstdc++.so.6

test-sycl-kernels: $(SYCL)/bin/icpx
	$(MAKE) build CMAKE_FLAGS="$(CMAKE_FLAGS) -DHASTEN_SYCL=ON -DHASTEN_SYCL_COMPILER=$(SYCL)/bin/icpx"
	$(ON_SYCL) $(BUILD)/hasten_tests sycl:cpu
	$(RUN) tools/check_float64.py python/hasten/libhasten_sycl.so

# The CPU kernels without AVX, and with NEON. Needs qemu-user and g++-aarch64-linux-gnu.
test-processors: build
	qemu-x86_64 -cpu Nehalem $(BUILD)/hasten_tests
	$(VENV)/bin/cmake -S . -B build/arm -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS=-Wno-psabi $(LAUNCHERS) \
		-DHASTEN_SYSTEM_LAPACK=OFF -DHASTEN_TESTS=ON
	$(VENV)/bin/cmake --build build/arm
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/arm/hasten_tests

test-clang: $(VENV)/build.installed
	$(VENV)/bin/cmake -S . -B build/clang -G Ninja -DCMAKE_CXX_COMPILER=$(CLANG) $(LAUNCHERS) \
		-DHASTEN_SYSTEM_LAPACK=OFF -DHASTEN_TESTS=ON
	$(VENV)/bin/cmake --build build/clang
	build/clang/hasten_tests

# All of scikit-learn's own suite under the patch: about an hour of one core.
test-upstream: $(VENV)/test.installed build
	PYTHONPATH=$(PYTHONPATH):tests/upstream $(PYTEST) -n auto -p patched -c /dev/null -p no:cacheprovider --pyargs sklearn

test-versions: $(VENV)/test.installed build
	$(RUN) tests/versions/run.py

$(PYTHONS)/%/bin/python:
	micromamba create -q -y -p $(PYTHONS)/$* -c conda-forge python=$* pip

# The sdist and the wheels, each in a clean environment. Needs Clang and nvcc.
test-packages: $(VENV)/packages.installed $(PYTHONS)/3.10/bin/python $(PYTHONS)/3.15/bin/python
	HASTEN_TEST_PYTHONS="$(filter %/python,$^)" CLANG=$(CLANG) $(PYTEST) tests/packages

test-sanitizers: $(VENV)/test.installed
	PYTHON=$(abspath $(RUN)) tests/hardening/sanitizers.sh

test-hardening: $(VENV)/test.installed $(VENV)/hardening.installed build
	$(PYTEST) tests/hardening

test-differential: $(VENV)/test.installed build
	$(RUN) tests/differential/run.py --cases 100000

# Adds what is slow: other processors, and the estimators on SYCL and on every instruction set.
test-all: test test-installed test-processors test-sycl-kernels
	$(ON_SYCL) $(MAKE) test-device DEVICE=sycl:cpu
	for isa in $$($(RUN) -c 'import hasten.native as n; print(*n.instruction_sets()[:-1])'); do \
		HASTEN_ISA=$$isa $(PYTEST) -n 2 && HASTEN_ISA=$$isa $(RUN) tests/upstream/run.py || exit; done

# Adds what takes hours.
test-release: test-all test-clang test-versions test-packages test-sanitizers test-hardening test-differential

# The readers of model files, under libFuzzer and sanitizers. Needs Clang 19 or later.
fuzz: $(VENV)/test.installed build
	$(VENV)/bin/cmake -S . -B build/fuzz -G Ninja -DHASTEN_TESTS=ON -DHASTEN_SYSTEM_LAPACK=OFF $(LAUNCHERS) \
		-DCMAKE_CXX_COMPILER=$(CLANG) -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS" \
		-DCMAKE_CXX_FLAGS="-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
	$(VENV)/bin/cmake --build build/fuzz --target hasten_fuzz
	$(RUN) tests/fuzz/seeds.py build/fuzz/corpus
	build/fuzz/hasten_fuzz build/fuzz/corpus -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=build/fuzz/

lint: $(VENV)/lint.installed build
	$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy
	$(RUN) tools/tidy.py

format: $(VENV)/lint.installed
	$(VENV)/bin/clang-format -i $(CPP_FILES)
	$(VENV)/bin/ruff check --fix-only --quiet .
	$(VENV)/bin/ruff format .

bench: $(VENV)/demo.installed build
	$(RUN) bench/run.py cpu

docs: build
	$(RUN) tools/coverage_table.py > docs/coverage.md

clean:
	rm -rf build python/hasten/*.so python/hasten/*.dylib python/hasten/_core.pyi
