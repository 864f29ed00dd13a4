#include "backends/cpu/svm/products.hpp"

#include "backends/cpu/packing.hpp"
#include "core/column_lists.hpp"

namespace hasten::cpu {
namespace {

template <class T>
class DenseProducts final : public TileProducts {
 public:
  DenseProducts(const Machine& machine, const ProductTables& tables, Doubles origin, Places columns)
      : machine_(machine),
        X_(tables.rows.dense()),
        packer_(machine, origin, X_.columns),
        zeros_(X_.columns),
        // An odd number of cache lines, to spread the rows over the sets.
        stride_(round_up(X_.columns, 32) + 16),
        panel_step_(packer_.panel_step(X_.columns)),
        panels_(packer_.panels(round_up(std::ssize(columns), 16)) * panel_step_) {
    dtype = dtype_of<T>;
    column_squares.resize(round_up(std::ssize(columns), 16));
    const Index lanes = machine.lanes<T>();
    const Chunks chunks = chunks_by_cost(std::ssize(column_squares), 2 * X_.columns, lanes);
    parallel_for(machine.context, chunks, [&](Range run, int) {
      const Buffer<T> rows(lanes * stride_, 0);
      for (Index first = run.first; first < run.end(); first += lanes) {
        for (Index k = first; k < std::min<Index>(first + lanes, std::ssize(columns)); ++k)
          column_squares[k] =
              shift(tables.columns.dense(), columns[k], &rows[(k - first) * stride_]);
        T* panel = &panels_[first / lanes * panel_step_];
        for (Index j = 0; j < X_.columns; ++j) {
          for (Index k = 0; k < lanes; ++k) panel[j * lanes + k] = rows[k * stride_ + j];
        }
      }
    });
  }

  void load(Places rows) override {
    const Index count = std::ssize(rows);
    T* values = rows_.reserve((count + tile_rows) * stride_);
    row_squares.resize(count);
    parallel_for(machine_.context, chunks_by_cost(count, X_.columns), [&](Range run, int) {
      for (Index k = run.first; k < run.end(); ++k)
        row_squares[k] = shift(X_, rows[k], values + k * stride_);
    });
    std::fill_n(values + count * stride_, tile_rows * stride_, T{0});
  }

  void fill(Range rows, Range columns, void* out, Index stride) const override {
    machine_.tiles<T>().row_products({&rows_[rows.first * stride_], stride_, rows.count, X_.columns,
                                      &panels_[columns.first / machine_.lanes<T>() * panel_step_],
                                      packer_.panels(round_up(columns.count, 16)), panel_step_,
                                      static_cast<T*>(out), stride, false, Lookahead{}});
  }

 private:
  /// Returns the squared norm.
  double shift(const DenseView& X, Index row, T* out) const {
    packer_.to_rows(X.slice_rows(row, 1), 0, out, stride_);
    return machine_.rows(dtype).squared_distance(out, zeros_.data(), X.columns);
  }

  Machine machine_;
  DenseView X_;
  Packer<T> packer_;
  std::vector<double> zeros_;
  Index stride_;
  Index panel_step_;
  Buffer<T> panels_;
  Buffer<T> rows_;
};

/// Rows that need no preparing.
class PlainProducts : public TileProducts {
 public:
  void load(Places rows) override {
    rows_ = rows;
    row_squares.resize(rows.size());
  }
  void fill(Range rows, Range columns, void* out, Index stride) const final {
    for (Index k = 0; k < rows.count; ++k) {
      double* products = static_cast<double*>(out) + k * stride;
      std::fill_n(products, round_up(columns.count, 16), 0.0);
      fill_row(rows_[rows.first + k], columns, products);
    }
  }

 protected:
  explicit PlainProducts(Index columns) { column_squares.resize(round_up(columns, 16)); }
  virtual void fill_row(Index row, Range columns, double* out) const = 0;

 private:
  Places rows_;
};

class SparseProducts final : public PlainProducts {
 public:
  SparseProducts(const Machine& machine, const ProductTables& tables, Places columns)
      : PlainProducts(std::ssize(columns)),
        X_(tables.rows.sparse()),
        by_feature_(machine.context, SparseRows(tables.columns.sparse(), columns).view()) {
    for (std::size_t k = 0; k < columns.size(); ++k)
      column_squares[k] = square_of(tables.columns.sparse(), columns[k]);
  }

  void load(Places rows) override {
    PlainProducts::load(rows);
    for (std::size_t k = 0; k < rows.size(); ++k) row_squares[k] = square_of(X_, rows[k]);
  }

 private:
  void fill_row(Index row, Range columns, double* out) const override {
    const CsrView& lists = by_feature_.view();
    const auto* values = static_cast<const double*>(lists.values);
    for_each_entry(X_, row, [&](Index feature, double x) {
      const Index list = by_feature_.list_of(feature);
      if (list < 0) return;
      const std::int32_t* entry = lists.indices + lists.offsets[list];
      const std::int32_t* end = lists.indices + lists.offsets[list + 1];
      if (columns.first > 0) entry = std::lower_bound(entry, end, columns.first);
      for (const Index last = columns.end(); entry < end && *entry < last; ++entry)
        out[*entry - columns.first] += x * values[entry - lists.indices];
    });
  }

  CsrView X_;
  ColumnLists by_feature_;
};

class GivenProducts final : public PlainProducts {
 public:
  GivenProducts(const DenseView& values, Places columns)
      : PlainProducts(std::ssize(columns)), values_(values), columns_(columns) {}

 private:
  void fill_row(Index row, Range columns, double* out) const override {
    with_type(values_.dtype, [&]<class T>(T) {
      const auto* values = static_cast<const T*>(values_.address(row, 0));
      for (Index k = 0; k < columns.count; ++k)
        out[k] = values[columns_[columns.first + k] * values_.column_stride];
    });
  }

  DenseView values_;
  Places columns_;
};

class DirectProducts final : public PlainProducts {
 public:
  DirectProducts(const Machine& machine, const ProductTables& tables, bool is_radial)
      : PlainProducts(tables.columns.rows()),
        X_(tables.rows.dense()),
        routines_(machine.rows(X_.dtype)),
        columns_(tables.columns.dense()),
        is_radial_(is_radial) {}

 private:
  void fill_row(Index row, Range columns, double* out) const override {
    for (Index k = 0; k < columns.count; ++k) {
      const double* column = columns_.row(columns.first + k).data();
      out[k] = is_radial_ ? routines_.squared_distance(X_.address(row, 0), column, X_.columns) / -2
                          : routines_.dot(X_.address(row, 0), column, X_.columns);
    }
  }

  DenseView X_;
  const RowRoutines& routines_;
  Matrix columns_;
  bool is_radial_;
};

}  // namespace

double square_of(const CsrView& X, Index row) {
  double square = 0;
  for_each_entry(X, row, [&](Index, double value) { square += value * value; });
  return square;
}

std::unique_ptr<TileProducts> make_products(const Machine& machine, const ProductTables& tables,
                                            const KernelSetup& setup, Places columns) {
  if (setup.function.kind == KernelKind::precomputed)
    return std::make_unique<GivenProducts>(tables.rows.dense(), columns);
  if (tables.rows.is_sparse()) return std::make_unique<SparseProducts>(machine, tables, columns);
  if (setup.arithmetic == DType::float32)
    return std::make_unique<DenseProducts<float>>(machine, tables, setup.origin, columns);
  return std::make_unique<DenseProducts<double>>(machine, tables, setup.origin, columns);
}

std::unique_ptr<TileProducts> make_direct_products(const Machine& machine,
                                                   const ProductTables& tables,
                                                   const KernelFunction& function) {
  return std::make_unique<DirectProducts>(machine, tables, function.kind == KernelKind::rbf);
}

Index columns_per_pass(const Table& X, const KernelSetup& setup) {
  if (X.is_sparse()) return 4080;
  if (setup.function.kind == KernelKind::precomputed) return 960;
  return std::clamp<Index>((Index{320} << 10) / (X.columns() * size_of(setup.arithmetic)) / 48, 1,
                           8) *
         48;
}

}  // namespace hasten::cpu
