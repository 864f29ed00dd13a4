#pragma once

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

/// A copy of some rows in host memory, which can travel from rank to rank.
class Parcel {
 public:
  /// X is in the backend's memory.
  Parcel(Backend& backend, const Table& X, std::span<const Index> rows);

  [[nodiscard]] Index rows() const;
  void append(const Parcel& other);
  /// Swaps it for that of the rank before. All ranks' have one type and format.
  void pass_on(Communicator& ranks);
  /// In the backend's memory, until the next call of a method.
  Table table(Backend& backend);

 private:
  DType dtype_;
  Index columns_;
  std::vector<std::byte> values_;
  std::vector<std::int32_t> indices_;
  std::vector<Index> offsets_;  ///< Empty for dense rows.
  std::shared_ptr<void> uploaded_;
};

}  // namespace hasten::algorithms
