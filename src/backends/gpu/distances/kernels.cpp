#include "kernels/distances.hpp"

#include "backends/gpu/pair_tile.hpp"

namespace hasten::gpu {
namespace {

template <class Real>
struct DistanceWriter {
  PairFormula<Real> formula;
  PanelView<Real> rows;
  PanelView<Real> columns;
  Tensor out;
  bool zeroes_diagonal;

  HASTEN_DEVICE_CALL void write(Index place, Index column, Real first, Real second) const {
    const Index row = rows.rows[place];
    const Real distance = zeroes_diagonal && row == column
                              ? Real(0)
                              : distance_from(formula.kind, formula, first, second,
                                              rows.sizes[place], columns.sizes[column]);
    if (out.is_float64)
      static_cast<std::uint64_t*>(out.data)[out.offset(row, column)] =
          bits_as<std::uint64_t>(distance);
    else
      static_cast<float*>(out.data)[out.offset(row, column)] = static_cast<float>(distance);
  }
};

template <class Real>
struct WriteFromProducts {
  using Local = PairTile<Real>;

  DistanceWriter<Real> writer;

  HASTEN_DEVICE void operator()(Item item, Local& tile) const {
    const Index tiles = (writer.columns.count + Local::side - 1) / Local::side;
    const typename Local::Corner corner(item, item.group() / tiles, item.group() % tiles);
    Real products[Local::share][Local::share];
    tile.template sum<ProductTerm>(item, corner, writer.rows, writer.columns, products);
    HASTEN_UNROLL for (int i = 0; i < Local::share; ++i) {
      HASTEN_UNROLL for (int j = 0; j < Local::share; ++j) {
        if (corner.down(i) < writer.rows.count && corner.across(j) < writer.columns.count)
          writer.write(corner.down(i), corner.across(j), products[i][j], Real(0));
      }
    }
  }
};

/// A thread takes a few rows against one column. A panel's zeros would count for some terms.
template <class Real>
struct WriteFromTerms {
  static constexpr int share = 8;

  DistanceWriter<Real> writer;
  Index depth;

  HASTEN_DEVICE void operator()(Index task) const {
    const Index top = task / writer.columns.count * share;
    const Index column = task % writer.columns.count;
    const auto first = sum(writer.formula.first, top, column);
    const auto second = sum(writer.formula.second, top, column);
    HASTEN_UNROLL for (int i = 0; i < share; ++i) {
      if (top + i < writer.rows.count) writer.write(top + i, column, first.at[i], second.at[i]);
    }
  }

  HASTEN_DEVICE_CALL Several<Real, share> sum(Term term, Index top, Index column) const {
    Several<Real, share> totals{};
    with_term(term, [&](auto constant) {
      for (Index k = 0; k < depth; ++k) {
        const Real* a = writer.rows.values + k * writer.rows.stride + top;
        const Real b = writer.columns.values[k * writer.columns.stride + column];
        HASTEN_UNROLL for (int i = 0; i < share; ++i) totals.at[i] =
            with_pair<decltype(constant)::value>(totals.at[i], a[i], b, writer.formula.p);
      }
    });
    return totals;
  }
};

template <class Real>
Panel<Real> sized_panel(Queue& queue, const DenseView& X, const PairwiseJob& job) {
  const Panel<Real> panel(queue, X, rows_in(queue, {0, X.rows}),
                          Shifting<Real>{nullptr, as_real<Real>(1.0), false, true});
  if (job.formula.first != Term::product) return panel;
  const PairFormula<Real> formula = as_real<Real>(job.formula);
  const Real limit = as_real<Real>(job.square_limit);
  const Flag too_long(queue);
  int* flag = too_long.data();
  Real* sizes = panel.view().sizes;
  for_each(queue, X.rows, [=] HASTEN_KERNEL(Index row) {
    if (!(sizes[row] < limit)) *flag = 1;
    sizes[row] = row_size(formula, sizes[row]);
  });
  if (too_long.is_set()) throw NonFiniteInput();
  return panel;
}

template <class Real>
void write_distances(Queue& queue, const PairwiseJob& job, const MutableDenseView& out) {
  const PairFormula<Real> formula = as_real<Real>(job.formula);
  const Panel<Real> rows = sized_panel<Real>(queue, job.X.dense(), job);
  const Panel<Real> columns =
      job.is_symmetric ? rows : sized_panel<Real>(queue, job.Y.dense(), job);
  const bool multiplies = job.formula.first == Term::product;
  const Index cost = columns.size() * (job.X.columns() + 32) * (multiplies ? 1 : 8);
  queue.in_batches(rows.size(), cost, panel_rows, [&](Range batch) {
    const DistanceWriter<Real> writer{formula, rows.view(batch), columns.view(), out,
                                      job.zeroes_diagonal};
    if (multiplies) {
      launch(queue.stream(), PairTile<Real>::groups(writer.rows, writer.columns),
             WriteFromProducts<Real>{writer});
    } else {
      for_each(queue, ceil_div(batch.count, WriteFromTerms<Real>::share) * columns.size(),
               WriteFromTerms<Real>{writer, job.X.columns()});
    }
  });
}

class GpuDistances final : public DistanceKernels {
 public:
  explicit GpuDistances(Queue& queue) : queue_(queue) {}

  void pairwise(const PairwiseJob& job, const MutableDenseView& out) override {
    with_real(queue_, [&]<class Real>() { write_distances<Real>(queue_, job, out); });
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<DistanceKernels> distance_kernels(Queue& queue) {
  return std::make_shared<GpuDistances>(queue);
}

}  // namespace hasten::gpu
