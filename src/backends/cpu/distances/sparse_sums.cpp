// Only the columns that both rows store are visited. Manhattan's distance is then the two rows'
// magnitudes, less what those columns save.
#include "backends/cpu/distances/sums.hpp"
#include "core/column_lists.hpp"

namespace hasten::cpu {
namespace {

class Features final : public LaidOut {
 public:
  Features(const Machine& machine, const PairwiseJob& job)
      : machine_(machine), job_(job), sizes_(job.Y.rows()) {
    if (job.Y.is_sparse()) {
      pass_width = std::min<Index>(job.Y.rows(), 1 << 15);
      lists_ = std::make_unique<ColumnLists>(machine.context, job.Y.sparse());
      for (Index row = 0; row < job.Y.rows(); ++row) sizes_[row] = size_of_row(job.Y.sparse(), row);
      return;
    }
    pass_width = job.Y.rows();
    const Index width = sparse_width(pass_width);
    dense_ = Buffer<double>(job.Y.columns() * width, 0);
    copy_on_host(job.Y.dense(),
                 column_major(dense_.data(), width, job.Y.columns()).slice_rows(0, pass_width));
    for (Index j = 0; j < job.Y.columns(); ++j) {
      for (Index k = 0; k < pass_width; ++k)
        sizes_[k] += dense_[j * width + k] * dense_[j * width + k];
    }
    for (double& size : sizes_) size = checked_size(job, size);
  }

  [[nodiscard]] std::unique_ptr<Strip> strip() const override {
    return std::make_unique<Rows>(*this);
  }

 private:
  class Rows final : public Strip {
   public:
    explicit Rows(const Features& owner) : owner_(owner) {}

    void load(Range rows) override {
      rows_ = owner_.job_.X.sparse().slice_rows(rows.first, rows.count);
    }
    void write(Range columns, double* out, Index step) override {
      double* sums = sums_.reserve(sparse_width(columns.count));
      for (Index i = 0; i < rows_.rows; ++i)
        owner_.write(rows_.slice_rows(i, 1), columns, sums, out + i * step);
    }

   private:
    const Features& owner_;
    CsrView rows_;
    Buffer<double> sums_;
  };

  [[nodiscard]] double size_of_row(const CsrView& X, Index row) const {
    const bool squares = job_.formula.first == Term::product;
    double sum = 0;
    for_each_entry(X, row, [&](Index, double x) { sum += squares ? x * x : std::abs(x); });
    return squares ? checked_size(job_, sum) : sum;
  }

  void write(const CsrView& row, Range columns, double* sums, double* out) const {
    const double* sizes = &sizes_[columns.first];
    const double own = size_of_row(row, 0);
    if (job_.formula.first != Term::product) {
      sum_shared(row, columns, sums,
                 [](double x, double y) { return std::abs(x) + std::abs(y) - std::abs(x - y); });
      for (Index j = 0; j < columns.count; ++j) out[j] = std::max(own + sizes[j] - sums[j], 0.0);
      return;
    }
    if (job_.Y.is_sparse())
      sum_shared(row, columns, sums, std::multiplies());
    else
      machine_.routines.sparse.multiply(row, dense_.data(), sparse_width(columns.count), sums);
    machine_.routines.pairwise.finish(
        {job_.formula, sums, DType::float64, sizes, own, sizes, columns.count, out});
  }

  template <class Combine>
  void sum_shared(const CsrView& row, Range columns, double* sums, Combine combine) const {
    const CsrView& lists = lists_->view();
    std::fill_n(sums, columns.count, 0);
    with_type(lists.dtype, [&]<class T>(T) {
      for_each_entry(row, 0, [&](Index feature, double x) {
        const Index list = lists_->list_of(feature);
        if (list < 0) return;
        const std::int32_t* entry = lists.indices + lists.offsets[list];
        const std::int32_t* end = lists.indices + lists.offsets[list + 1];
        if (columns.first > 0) entry = std::lower_bound(entry, end, columns.first);
        if (columns.end() < lists.columns) end = std::lower_bound(entry, end, columns.end());
        const T* y = static_cast<const T*>(lists.values) + (entry - lists.indices);
        for (; entry < end; ++entry) sums[*entry - columns.first] += combine(x, double{*y++});
      });
    });
  }

  Machine machine_;
  const PairwiseJob& job_;
  std::vector<double> sizes_;
  std::unique_ptr<ColumnLists> lists_;  ///< Of a sparse Y.
  Buffer<double> dense_;                ///< Or else its transpose.
};

}  // namespace

std::unique_ptr<LaidOut> lay_out_by_feature(const Machine& machine, const PairwiseJob& job) {
  return std::make_unique<Features>(machine, job);
}

}  // namespace hasten::cpu
