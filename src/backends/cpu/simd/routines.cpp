#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {

constinit const Routines all_routines{
    HASTEN_ISA_NAME,    vector_bytes,     float_tiles,     double_tiles,     float_rows,
    double_rows,        column_routines,  sparse_routines, grid_routines,    factor_routines,
    histogram_routines, loss_routines,    tree_routines,   thin_routines,    linear_routines,
    distance_routines,  svm_routines,     forest_routines, mixture_routines, manifold_routines,
    order_routines,     pairwise_routines};

}  // namespace hasten::cpu::HASTEN_ISA
