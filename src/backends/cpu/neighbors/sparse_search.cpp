// A distance that is a sum is that of the two rows from zero, corrected in the columns that they
// share. This cancels badly for near rows, so it only filters for the gauge.
#include "backends/cpu/neighbors/search.hpp"
#include "core/column_lists.hpp"
#include "hasten/errors.hpp"

namespace hasten::cpu {
namespace {

class SparseSearch final : public Search {
 public:
  explicit SparseSearch(const SearchJob& job)
      : Search(job),
        is_cosine_(job.measure.form == Form::cosine),
        by_column_(job.machine.context, job.points.sparse()),
        factors_(tiles() * tile_size, job.measure.form == Form::squares ? -2 : 1),
        bases_(tiles() * tile_size, 0),
        sums_(job.machine.context) {
    const CsrView& X = job.points.sparse();
    parallel_for(job.machine.context, chunks_by_cost(X.rows, values_per_row(X)),
                 [&](Range run, int) {
                   for (Index row = run.first; row < run.end(); ++row) {
                     const double size = size_of_row(X, row);
                     if (is_cosine_)
                       factors_[row] = size > 0 ? -1 / std::sqrt(size) : 0;
                     else
                       bases_[row] = size / gauge_.slack();
                   }
                 });
  }

  void run(Range block, Reducer& reducer, int worker) override {
    Buffer<double>& sums = sums_[worker];
    if (sums.size() == 0) sums = Buffer<double>(tiles() * tile_size, 0);
    for_each_lane(reducer.open_queries(block.count), [&](int query) {
      checkpoint(job_.machine.context);
      const Index row = block.first + query;
      const double size = size_of_row(job_.queries.sparse(), row);
      add_shared_columns(row, sums.data());
      for (Index tile = 0; tile < tiles(); ++tile) {
        const double limit = reducer.limits[query];
        const double most = is_cosine_ ? (limit + gauge_.slack() - 2) * std::sqrt(size)
                                       : limit * gauge_.slack() - size / gauge_.slack();
        const Index first = tile * tile_size;
        const Mask near =
            routines_.drain_sums(&sums[first], &factors_[first], &bases_[first], most);
        if (near != 0) confirm(block, query, tile, near & lanes_of(tile), reducer);
      }
    });
  }
  [[nodiscard]] bool splits() const override { return false; }

 private:
  /// The reduced distance from zero, or for the cosine the squared norm.
  [[nodiscard]] double size_of_row(const CsrView& X, Index row) const {
    const Measure measure = is_cosine_ ? Measure{} : job_.measure;
    double size = 0;
    for_each_entry(X, row, [&](Index, double value) { size += term_of(measure, value); });
    if (!std::isfinite(size)) throw NonFiniteInput();
    return size;
  }

  void add_shared_columns(Index row, double* sums) const {
    const Measure measure = job_.measure;
    const CsrView& columns = by_column_.view();
    for_each_entry(job_.queries.sparse(), row, [&](Index column, double x) {
      const Index list = by_column_.list_of(column);
      if (list < 0) return;
      if (is_cosine_ || measure.form == Form::squares) {
        for_each_entry(columns, list, [=](Index point, double y) { sums[point] += x * y; });
        return;
      }
      const double own = term_of(measure, x);
      for_each_entry(columns, list, [=](Index point, double y) {
        sums[point] += term_of(measure, x - y) - own - term_of(measure, y);
      });
    });
  }

  bool is_cosine_;
  ColumnLists by_column_;
  Buffer<double> factors_;
  Buffer<double> bases_;
  PerWorker<Buffer<double>> sums_;
};

}  // namespace

std::unique_ptr<Search> sparse_search(const SearchJob& job) {
  return std::make_unique<SparseSearch>(job);
}

}  // namespace hasten::cpu
