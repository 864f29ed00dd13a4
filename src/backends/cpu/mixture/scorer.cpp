#include "backends/cpu/mixture/scorer.hpp"

#include "core/linalg.hpp"

namespace hasten::cpu {
namespace {

constexpr Index widest_strip = strip_vectors * 8;

Index square_factors(const Gaussians& gaussians) {
  if (gaussians.type == CovarianceType::full) return gaussians.count();
  return gaussians.type == CovarianceType::tied ? 1 : 0;
}

template <class T>
bool is_upper_triangular(const T* matrix, Index size) {
  int below = 0;
  for (Index i = 1; i < size && below == 0; ++i) {
    for (Index j = 0; j < i; ++j) below |= static_cast<int>(matrix[i * size + j] != 0);
  }
  return below == 0;
}

template <class T>
void pack_bands(const T* matrix, Index size, bool is_upper, double* out) {
  for (Index first = 0; first < size; first += factor_band, out += factor_band * size) {
    const Index count = std::min(factor_band, size - first);
    for (Index i = 0; i < (is_upper ? first + count : size); ++i) {
      for (Index j = 0; j < factor_band; ++j)
        out[i * factor_band + j] = j < count ? matrix[i * size + first + j] : 0;
    }
  }
}

}  // namespace

Index mixture_tile_rows(CovarianceType type, Index columns, Index rows) {
  // A square matrix is read once for each tile, so for those a long tile matters more than the
  // cache.
  const bool has_matrices = type == CovarianceType::full || type == CovarianceType::tied;
  const Index strips = has_matrices ? 8 : 512 / columns;
  return widest_strip *
         std::max<Index>(std::min<Index>({strips, 8, ceil_div(rows, widest_strip)}), 1);
}

MixtureScorer::MixtureScorer(const Machine& machine, const Gaussians& gaussians, Index rows)
    : machine_(machine),
      gaussians_(gaussians),
      columns_(gaussians.means.columns()),
      tile_rows_(mixture_tile_rows(gaussians.type, columns_, rows)),
      factor_count_(square_factors(gaussians)),
      by_rows_(gaussians.type == CovarianceType::full && rows <= 4 && columns_ > 32),
      is_upper_(factor_count_),
      scratch_(machine.context) {
  if (by_rows_) return;
  const Index size = round_up(columns_, factor_band) * columns_;
  if (gaussians.factors.dtype == DType::float32 || (columns_ > 32 && rows > widest_strip))
    packed_ = Buffer<double>(factor_count_ * size);
  parallel_for(machine.context, chunks_by_cost(factor_count_, size), [&](Range part, int) {
    with_type(gaussians.factors.dtype, [&]<class T>(T) {
      for (Index k = part.first; k < part.end(); ++k) {
        const auto* values = static_cast<const T*>(gaussians.factors.address(k * columns_, 0));
        // A fit makes them so, but users set other factors too.
        const bool is_upper = is_upper_triangular(values, columns_);
        is_upper_[k] = static_cast<char>(is_upper);
        if (packed_.size() > 0) pack_bands(values, columns_, is_upper, &packed_[k * size]);
      }
    });
  });
}

void MixtureScorer::squares_by_rows(const DenseView& rows, const ComponentRuns& out) const {
  const Matrix values(rows);
  const DenseView& factors = gaussians_.factors;
  std::fill_n(out.values, out.components * out.step, 0);
  for (Index k = 0; k < out.components; ++k) {
    for (Index i = 0; i < rows.rows; ++i) {
      std::vector<double> gaps(values.row(i).begin(), values.row(i).end());
      add_scaled(gaps, gaussians_.means.row(k), -1);
      std::vector<double> mapped(columns_);
      machine_.rows(factors.dtype)
          .add_combination(factors.slice_rows(k * columns_, columns_), gaps.data(), mapped.data());
      out.values[k * out.step + i] = dot(mapped, mapped);
    }
  }
}

Index MixtureScorer::row_cost() const {
  return factor_count_ * columns_ * columns_ / 16 + gaussians_.count() * (columns_ / 4 + 4) +
         columns_;
}

StripMap MixtureScorer::map_of(Index factor, const double* mean, double* scratch) const {
  const bool is_upper = is_upper_[factor] != 0;
  if (packed_.size() > 0) {
    return {mean,
            &packed_[factor * (packed_.size() / factor_count_)],
            factor_band * columns_,
            factor_band,
            is_upper,
            scratch};
  }
  return {mean,        static_cast<const double*>(gaussians_.factors.address(factor * columns_, 0)),
          factor_band, columns_,
          is_upper,    scratch};
}

MixtureScorer::Tile MixtureScorer::score(const DenseView& rows, int worker) {
  const MixtureRoutines& routines = machine_.routines.mixture;
  const Index count = gaussians_.count();
  const Index strip_rows = strip_vectors * machine_.lanes<double>();
  double* values =
      scratch_[worker].reserve((columns_ + count + 2) * tile_rows_ + columns_ * strip_rows);
  double* highest = values + columns_ * tile_rows_;
  double* labels = highest + tile_rows_;
  double* squares = labels + tile_rows_;
  double* gaps = squares + count * tile_rows_;
  const Strips strips{values, ceil_div(rows.rows, strip_rows), columns_};
  const ComponentRuns runs{squares, tile_rows_, count, strips.count * strip_rows};

  routines.to_strips(rows, values);
  if (gaussians_.type == CovarianceType::tied)
    routines.map(strips, map_of(0, gaussians_.origin.data(), gaps), values);
  if (by_rows_) {
    squares_by_rows(rows, runs);
  } else if (gaussians_.type == CovarianceType::full) {
    for (Index k = 0; k < count; ++k) {
      if (columns_ > 256) checkpoint(machine_.context);
      routines.mapped_squares(strips, map_of(k, gaussians_.means.row(k).data(), gaps),
                              squares + k * tile_rows_);
    }
  } else {
    const bool scales = gaussians_.type == CovarianceType::diagonal;
    routines.axis_squares(strips, gaussians_.means.data(),
                          scales ? static_cast<const double*>(gaussians_.factors.data) : nullptr,
                          runs);
  }
  routines.score(runs, gaussians_.offsets.data(), gaussians_.slopes.data(), highest, labels);
  return {runs, highest, labels};
}

void MixtureScorer::normalize(const Tile& tile, double least) const {
  machine_.routines.mixture.normalize(tile.runs, least, tile.highest, tile.labels);
}

}  // namespace hasten::cpu
