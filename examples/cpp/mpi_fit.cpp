// One linear model from the rows of all ranks.
//
//     mpiexec -n 4 mpi_fit
#include <hasten/hasten.hpp>
#include <hasten/mpi.hpp>
#include <iostream>

namespace {

void fit(hasten::Communicator& ranks) {
  constexpr hasten::Index rows = 10000;
  hasten::RandomState random(ranks.rank());
  hasten::Matrix X(rows, 2);
  hasten::Matrix y(rows, 1);
  for (hasten::Index i = 0; i < rows; ++i) {
    X(i, 0) = random.normal();
    X(i, 1) = random.normal();
    y(i, 0) = 2 * X(i, 0) - 3 * X(i, 1) + 5 + 0.01 * random.normal();
  }

  const hasten::Context context{.threads = 1, .communicator = &ranks};
  const hasten::LinearFit model =
      hasten::fit_least_squares(context, hasten::Block{.X = X.view(), .targets = y.view()}, {}).fit;

  const hasten::Index total = ranks.allreduce(rows, hasten::Reduction::sum);
  if (ranks.rank() != 0) return;
  std::cout << "rows " << total << "\nmodel " << model.coefficients(0, 0) << ' '
            << model.coefficients(0, 1) << ' ' << model.intercepts[0] << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm own{};
  MPI_Comm_dup(MPI_COMM_WORLD, &own);
  try {
    hasten::Communicator ranks(hasten::mpi_transport(own));
    // If one rank throws, the others do too, and none is left waiting.
    ranks.together([&] { fit(ranks); });
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Comm_free(&own);
  MPI_Finalize();
}
