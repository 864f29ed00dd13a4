#include "hasten/communicator.hpp"

namespace hasten {
namespace {

class SingleRank final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void allreduce(std::span<double> /*values*/, Reduction /*reduction*/) override {}
  void allreduce(std::span<std::int64_t> /*values*/, Reduction /*reduction*/) override {}
  std::vector<std::byte> allgather(std::span<const std::byte> bytes) override {
    return {bytes.begin(), bytes.end()};
  }
  void broadcast(std::span<std::byte> /*bytes*/, int /*root*/) override {}
};

}  // namespace

Communicator& single_rank() {
  static auto* const instance = new SingleRank;  // Never destroyed: calls may outlive `main`.
  return *instance;
}

}  // namespace hasten
