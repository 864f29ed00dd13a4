#!/usr/bin/env bash
# Builds, tests and times the CUDA backend with the Python packages that are installed already, so
# that it needs no network. Usage: tools/gpu_check.sh [build] [kernels] [sanitizer] [estimators]
# [nccl] [cuda] [cuda-host] [cuda-boosting] [cuda-serving]. The estimators need the `test` group of
# pyproject.toml. The last four rewrite tables of docs/benchmarks.md, and two of them need XGBoost's
# GPU build. The check for races is slow, and so is scikit-learn in `cuda-host`.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH=$PWD/python${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
status=0
for step in ${@:-build kernels sanitizer estimators nccl cuda cuda-host cuda-boosting cuda-serving}; do
  echo "== $step, at $SECONDS s"
  case $step in
    build)
      cmake -S . -B build/cuda -G Ninja -DHASTEN_PYTHON=ON -DHASTEN_CUDA=ON -DHASTEN_TESTS=ON -DCMAKE_CUDA_ARCHITECTURES=native \
        -DPython_EXECUTABLE="$(command -v python3)" --log-level=WARNING &&
        cmake --build build/cuda -- --quiet && cmake --install build/cuda --prefix python >/dev/null || exit ;;
    kernels)
      build/cuda/hasten_tests cpu || status=1
      build/cuda/hasten_tests cuda || status=1 ;;
    sanitizer)
      for tool in memcheck racecheck synccheck; do
        compute-sanitizer --tool $tool --error-exitcode 1 build/cuda/hasten_tests cuda || status=1
      done ;;
    estimators)
      HASTEN_TEST_DEVICE=cuda python3 -m pytest -q --tb=line --disable-warnings -p no:benchmark -n 6 tests/devices \
        tests/python/test_{kmeans,pca,scalers,statistics,input,hist_boosting,boosting_*,trees_*}.py \
        tests/python/test_{least_squares,elastic_net,logistic,naive_bayes,supervised_input}.py \
        tests/python/test_{neighbors,dbscan,svm,binned_forests,forest_serving,batches,ranks}.py \
        tests/python/test_{linear_paths,linear_svm,logistic_cv,ridge_cv,gaussian_mixture,mini_batch_kmeans}.py \
        tests/python/test_{truncated_svd,hdbscan,tsne,neighbor_graphs,pairwise,quantiles,outliers}.py || status=1 ;;
    nccl) ${MPIEXEC:-mpiexec} -n 2 python3 -m mpi4py tools/nccl_check.py || status=1 ;;
    cuda*) python3 bench/run.py "$step" || status=1 ;;
    *) echo "unknown step: $step" && exit 2 ;;
  esac
done
exit $status
