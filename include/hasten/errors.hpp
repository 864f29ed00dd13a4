#pragma once

#include <stdexcept>
#include <string>

namespace hasten {

/// The base of everything that Hasten throws, except `std::bad_alloc` for host memory.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, a parameter or a sparse structure is wrong.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

/// The data holds NaN or infinity where none is allowed, or its squares overflow.
class NonFiniteInput : public InvalidInput {
 public:
  NonFiniteInput()
      : InvalidInput("the input contains NaN, infinity or values too large to square") {}
};

/// A mixture's component has collapsed onto too few rows.
class SingularCovariance : public InvalidInput {
 public:
  SingularCovariance()
      : InvalidInput(
            "a covariance matrix is not positive definite; take fewer components or more "
            "regularization") {}
};

/// The call is valid, but the chosen GPU cannot take it. The CPU can.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// The GPU's memory ran out. Whatever the call had taken has been given back.
class OutOfDeviceMemory : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

/// The device is missing, or its driver reported a fault.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// Another rank is gone, has not answered in time, or makes other calls than this one.
class ClusterError : public Error {
 public:
  using Error::Error;
};

/// A rank gave up, and told the others. They all throw this, and may then go on together.
class RankFailure : public ClusterError {
 public:
  RankFailure(int rank, const std::string& reason)
      : ClusterError("rank " + std::to_string(rank) + ": " + reason), rank_(rank) {}
  [[nodiscard]] int rank() const { return rank_; }

 private:
  int rank_;
};

/// The context's monitor asked the call to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("the call was cancelled") {}
};

}  // namespace hasten
