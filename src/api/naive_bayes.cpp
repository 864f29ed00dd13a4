#include "algorithms/linear/naive_bayes.hpp"

#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {
namespace {

std::vector<Block> labelled(Session& session, Blocks blocks, Index classes,
                            Table (Session::*move)(const Table&) = &Session::input) {
  require(classes > 0 && classes <= (1 << 24), "there must be from one to 2^24 classes");
  const auto check = [classes](const Block& block) {
    require(std::ssize(block.labels) == block.X.rows(), "there must be a label for each row");
    require_positive_weights(block);
    if (block.labels.empty()) return;
    const auto [low, high] = std::ranges::minmax(block.labels);
    require(low >= 0 && high < classes, "a class number is out of range");
  };
  return session.input(blocks, check, move);
}

void require_moments(const ClassMoments& moments, Index classes, Index columns) {
  require_size(moments.weights, classes, "the classes' weights");
  require_shape(moments.means.view(), classes, columns, "the matrix of means");
  require_shape(moments.variances.view(), classes, columns, "the matrix of variances");
}

}  // namespace

ClassMoments class_moments(const Context& context, Blocks blocks, Index classes) {
  require(!first_of(blocks).X.is_sparse(), "the moments of classes need a dense X");
  Session session(context);
  return algorithms::class_moments(session.backend(), labelled(session, blocks, classes), classes);
}

ClassMoments merged(const ClassMoments& earlier, const ClassMoments& later) {
  for (const ClassMoments* moments : {&earlier, &later})
    require_moments(*moments, later.means.rows(), later.means.columns());
  return algorithms::merged(earlier, later);
}

std::vector<double> pooled_variances(const ClassMoments& moments) {
  require_moments(moments, moments.means.rows(), moments.means.columns());
  return algorithms::pooled_variances(moments);
}

ClassCounts class_counts(const Context& context, Blocks blocks, Index classes,
                         std::optional<double> threshold) {
  require_threshold(first_of(blocks).X, threshold);
  Session session(context);
  const auto placed = labelled(session, blocks, classes, &Session::dense_or_sparse_input);
  return algorithms::class_counts(session.backend(), placed, classes, threshold);
}

ClassCounts category_counts(const Context& context, Blocks blocks, Index classes,
                            std::span<const Index> sizes) {
  Session session(context);
  const auto placed = labelled(session, blocks, classes);
  require_categories(placed.front().X, sizes, classes);
  return algorithms::category_counts(session.backend(), placed, classes, sizes);
}

}  // namespace hasten
