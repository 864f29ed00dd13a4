#include "backends/cpu/svm/kernel_matrix.hpp"

#include "backends/cpu/svm/products.hpp"
#include "core/dense.hpp"
#include "kernels/svm/row_cache.hpp"

namespace hasten::cpu {
namespace {

constexpr Index tile_rows = TileProducts::tile_rows;

class CpuKernelMatrix final : public KernelMatrix {
 public:
  CpuKernelMatrix(const Machine& machine, const Table& X, const KernelSetup& setup, Places rows,
                  Index cache_bytes)
      : machine_(machine),
        X_(X),
        setup_(setup),
        rows_(rows),
        cost_(16 + (setup.function.kind == KernelKind::precomputed ? 0 : values_per_row(X)) / 4),
        cache_([](Index bytes) { return std::shared_ptr<void>(os::allocate(bytes), os::release); },
               std::ssize(rows), cache_bytes, is_cheap()),
        scratch_(machine.context) {}

  std::vector<double> diagonal() override {
    const Index size = std::ssize(rows_);
    std::vector<double> values(round_up(size, 16), 1);
    if (setup_.function.kind == KernelKind::rbf) return values;
    for (Index k = 0; k < size; ++k) values[k] = own_product(rows_[k]);
    machine_.routines.svm.apply_kernel(
        {setup_.function, DType::float64, values.data(), 0, nullptr, size, nullptr});
    return values;
  }

  void block(Places members, float* out, Index stride) override {
    const Index size = std::ssize(members);
    std::vector<std::int32_t> columns(size);
    std::vector<std::int32_t> missing;
    std::vector<float*> targets;
    std::vector<const float*> cached(size);
    for (Index k = 0; k < size; ++k) {
      columns[k] = rows_[members[k]];
      cached[k] = is_cheap() ? nullptr : cache_.find(members[k]);
      if (cached[k] != nullptr) continue;
      missing.push_back(columns[k]);
      targets.push_back(out + k * stride);
    }
    parallel_for(machine_.context, chunks_by_cost(size, 4 * size), [&](Range run, int) {
      for (Index k = run.first; k < run.end(); ++k) {
        for (Index j = 0; cached[k] != nullptr && j < stride; ++j)
          out[k * stride + j] = j < size ? cached[k][members[j]] : 0;
      }
    });
    if (missing.empty()) return;
    const auto products = make_products(machine_, {X_, X_}, setup_, columns);
    products->load(missing);
    const Chunks passes{size, columns_per_pass(X_, setup_)};
    const Chunks runs = chunks_by_cost(std::ssize(missing), size * cost_ / 4, tile_rows);
    parallel_for(machine_.context, runs, [&](Range run, int worker) {
      for (Index pass = 0; pass < passes.count(); ++pass) {
        for (Index first = run.first; first < run.end(); first += tile_rows) {
          compute(*products, {first, std::min(tile_rows, run.end() - first)}, passes[pass], worker,
                  [&](Index k) { return targets[k] + passes[pass].first; });
        }
      }
    });
  }

  void add_rows(Places rows, Doubles factors, double* sums) override {
    const Chunks pieces{std::ssize(rows), std::clamp<Index>((1 << 18) / cost_, 64, 1024)};
    for (Index k = 0; k < pieces.count(); ++k)
      add_piece(rows.subspan(pieces[k].first, pieces[k].count), &factors[pieces[k].first], sums);
  }

  [[nodiscard]] Index cached_bytes() const override { return cache_.bytes(); }
  void drop_cache() override { cache_.clear(); }

 private:
  struct Scratch {
    Buffer<double> products;
    Buffer<float> values;
    std::vector<const void*> rows;
  };

  /// Whether a value costs no more to compute than to write to fresh memory, or to pick from a row.
  [[nodiscard]] bool is_cheap() const { return cost_ < 32 && !X_.is_sparse(); }

  [[nodiscard]] double own_product(Index row) const {
    if (X_.is_sparse()) return square_of(X_.sparse(), row);
    if (setup_.function.kind == KernelKind::precomputed) return value_at(X_.dense(), row, row);
    double square = 0;
    for (Index j = 0; j < X_.columns(); ++j) {
      const double value = value_at(X_.dense(), row, j);
      square += value * value;
    }
    return square;
  }

  /// Writes each of a tile's rows to target(row).
  template <class Target>
  void compute(const TileProducts& products, Range rows, Range columns, int worker,
               const Target& target) {
    const Index stride = round_up(columns.count, 16);
    auto* values = reinterpret_cast<char*>(scratch_[worker].products.reserve(tile_rows * stride));
    products.fill(rows, columns, values, stride);
    for (Index k = rows.first; k < rows.end(); ++k, values += stride * size_of(products.dtype)) {
      machine_.routines.svm.apply_kernel(
          {setup_.function, products.dtype, values, products.row_squares[k],
           &products.column_squares[columns.first], columns.count, target(k)});
    }
  }

  void add_piece(Places rows, const double* factors, double* sums) {
    const RowCache::Turn turn = cache_.take_turn(rows);
    std::vector<std::int32_t> missing(turn.missing.size());
    std::ranges::transform(turn.missing, missing.begin(), [&](Index k) { return rows_[rows[k]]; });
    const Index size = std::ssize(rows_);
    Index width = 4080;
    if (!missing.empty()) {
      if (!products_) products_ = make_products(machine_, {X_, X_}, setup_, rows_);
      products_->load(missing);
      width = columns_per_pass(X_, setup_);
    }
    const Index passes = round_up(ceil_div(size, width), thread_count(machine_.context));
    width = std::min(width, round_up(ceil_div(size, passes), 48));
    const Index cost = std::ssize(rows) + round_up(std::ssize(missing), tile_rows) * cost_ / 4;
    parallel_for(machine_.context, chunks_by_cost(size, cost, width), [&](Range run, int worker) {
      for (Index first = run.first; first < run.end(); first += width)
        add_columns(turn, factors, {first, std::min(width, run.end() - first)}, sums, worker);
    });
  }

  void add_columns(const RowCache::Turn& turn, const double* factors, Range columns, double* sums,
                   int worker) {
    const Index stride = round_up(columns.count, 16);
    const Index count = std::ssize(turn.homes);
    const Index computed = std::ssize(turn.missing);
    float* loose = scratch_[worker].values.reserve(tile_rows * stride);
    std::vector<const void*>& rows = scratch_[worker].rows;
    rows.resize(count);
    for (Index k = 0; k < count; ++k) {
      if (turn.homes[k] != nullptr) rows[k] = turn.homes[k] + columns.first;
    }
    for (Index added = 0, first = 0; added < count; first += tile_rows) {
      const Range tile{first, std::min(tile_rows, computed - first)};
      if (tile.count > 0) {
        compute(*products_, tile, columns, worker, [&](Index k) {
          float* home = turn.homes[turn.missing[k]];
          float* target = home != nullptr ? home + columns.first : loose + (k - first) * stride;
          rows[turn.missing[k]] = target;
          return target;
        });
      }
      const Index end = tile.end() < computed ? turn.missing[tile.end()] : count;
      machine_.routines.svm.add_rows(&rows[added], DType::float32, factors + added, end - added,
                                     columns.count, sums + columns.first);
      added = end;
    }
  }

  Machine machine_;
  Table X_;
  KernelSetup setup_;
  Places rows_;
  Index cost_;  ///< Of one value.
  RowCache cache_;
  std::unique_ptr<TileProducts> products_;
  PerWorker<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<KernelMatrix> kernel_matrix(const Machine& machine, const Table& X,
                                            const KernelSetup& setup, Places rows,
                                            Index cache_bytes) {
  return std::make_unique<CpuKernelMatrix>(machine, X, setup, rows, cache_bytes);
}

}  // namespace hasten::cpu
