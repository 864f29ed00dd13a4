// The whole public API. Every function keeps these rules, unless its header says otherwise:
//
// - It takes a `Context`, views and parameters, and returns a result or fills the view `out`.
// - Views and spans are borrowed for the call alone. Only `out` is written to, and it overlaps no
// input.
// - Bad input throws `InvalidInput`; errors.hpp has the other errors. After one, `out` is
// unspecified.
// - Threads may call it at once, and share inputs and models.
//
// A later release may add fields to the end of a struct, and values to an enumeration. What is in
// `hasten::detail` is not public.
#pragma once

#include "hasten/blocks.hpp"
#include "hasten/boosting.hpp"
#include "hasten/communicator.hpp"
#include "hasten/context.hpp"
#include "hasten/device.hpp"
#include "hasten/distances.hpp"
#include "hasten/errors.hpp"
#include "hasten/forest.hpp"
#include "hasten/hierarchy.hpp"
#include "hasten/isolation.hpp"
#include "hasten/kmeans.hpp"
#include "hasten/lapack.hpp"
#include "hasten/linear.hpp"
#include "hasten/linear_paths.hpp"
#include "hasten/linear_svm.hpp"
#include "hasten/local_outliers.hpp"
#include "hasten/matrix.hpp"
#include "hasten/mini_batch_kmeans.hpp"
#include "hasten/mixture.hpp"
#include "hasten/model_files.hpp"
#include "hasten/naive_bayes.hpp"
#include "hasten/neighbors.hpp"
#include "hasten/objective.hpp"
#include "hasten/order.hpp"
#include "hasten/pca.hpp"
#include "hasten/quirks.hpp"
#include "hasten/random.hpp"
#include "hasten/scores.hpp"
#include "hasten/shap.hpp"
#include "hasten/statistics.hpp"
#include "hasten/svm.hpp"
#include "hasten/transform.hpp"
#include "hasten/transport.hpp"
#include "hasten/tree_model.hpp"
#include "hasten/trees.hpp"
#include "hasten/tsne.hpp"
#include "hasten/view.hpp"
#include "hasten/xgboost_format.hpp"
