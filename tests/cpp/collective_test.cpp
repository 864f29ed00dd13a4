#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <numeric>

#include "api/session.hpp"
#include "harness.hpp"
#include "thread_ranks.hpp"

namespace hasten::testing {
namespace {

/// Runs `work` on every rank, for each transport and a range of sizes.
void on_every_cluster(const std::function<void(Communicator&)>& work) {
  for (const int size : {1, 2, 3, 4, 6, 7}) {
    describe(std::to_string(size) + " ranks");
    on_ranks(thread_transports(size), work);
    std::map<std::pair<int, int>, int> ends;
    std::vector<std::unique_ptr<Transport>> transports;
    for (int rank = 0; rank < size; ++rank) {
      std::vector<int> sockets;
      for (const int peer : peers_of(rank, size)) {
        int pair[2];
        if (peer > rank) {
          CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
          ends[{rank, peer}] = pair[0];
          ends[{peer, rank}] = pair[1];
        }
        sockets.push_back(ends.at({rank, peer}));
      }
      transports.push_back(socket_transport(rank, size, sockets));
    }
    on_ranks(std::move(transports), work);
    for (const auto& [ranks, socket] : ends) close(socket);
  }
}

std::int64_t value_of(int rank, std::size_t i) {
  return static_cast<std::int64_t>((i + 1) * (rank + 3) * 2654435761U % 1000003);
}

template <class How, class Plain>
void check_reduction(Communicator& ranks, std::size_t count, const How& how, const Plain& plain) {
  std::vector<std::int64_t> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = value_of(ranks.rank(), i);
  ranks.allreduce(values, how);
  for (std::size_t i = 0; i < count; ++i) {
    std::int64_t expected = value_of(0, i);
    for (int rank = 1; rank < ranks.size(); ++rank) expected = plain(expected, value_of(rank, i));
    CHECK(values[i] == expected);
  }
}

TEST(reductions_match_a_plain_loop) {
  on_every_cluster([](Communicator& ranks) {
    for (const std::size_t count : {0, 1, 5, 24, 25, 3000, 20011}) {
      check_reduction(ranks, count, Reduction::sum, std::plus());
      check_reduction(ranks, count, Reduction::minimum, std::ranges::min);
      check_reduction(ranks, count, Reduction::maximum, std::ranges::max);
      check_reduction(ranks, count, Reduction::bit_and, std::bit_and());
      check_reduction(ranks, count, Reduction::bit_or, std::bit_or());
      check_reduction(ranks, count, Reduction::bit_xor, std::bit_xor());
    }
    const auto divisor = [](std::int64_t a, std::int64_t b) { return std::gcd(a, b); };
    check_reduction(ranks, 20011, divisor, divisor);
    check_reduction(ranks, 500003, Reduction::sum, std::plus());
    CHECK(ranks.allreduce(ranks.rank(), Reduction::maximum) == ranks.size() - 1);
    CHECK(ranks.size() == 1 ||
          throws<InvalidInput>([&] { (void)ranks.allreduce(1.0, Reduction::bit_or); }));
  });
}

TEST(the_ring_takes_fewer_elements_than_ranks) {
  using Large = std::array<int, 40000>;
  on_every_cluster([](Communicator& ranks) {
    std::vector<Large> values(1);
    values[0].fill(ranks.rank());
    ranks.allreduce(values, [](Large lower, const Large& upper) {
      std::ranges::transform(lower, upper, lower.begin(), std::plus());
      return lower;
    });
    CHECK(std::ranges::count(values[0], ranks.size() * (ranks.size() - 1) / 2) == 40000);
  });
}

TEST(every_rank_gets_the_same_bits) {
  on_every_cluster([](Communicator& ranks) {
    for (const std::size_t count : {3, 700, 50000}) {
      std::vector<float> values(count);
      for (std::size_t i = 0; i < count; ++i)
        values[i] = 1 / static_cast<float>(value_of(ranks.rank(), i) + 1);
      ranks.allreduce(values, Reduction::sum);
      const std::vector<float> all = ranks.allgather(values);
      for (std::size_t i = 0; i < all.size(); ++i) CHECK(all[i] == values[i % count]);
    }
  });
}

TEST(uneven_parts_are_gathered_broadcast_and_passed_on) {
  const auto part_of = [](int rank) { return std::vector(rank % 3 * 7001, rank); };
  on_every_cluster([&](Communicator& ranks) {
    std::vector<int> expected;
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const std::vector<int> part = part_of(rank);
      expected.insert(expected.end(), part.begin(), part.end());
      std::vector<int> received = rank == ranks.rank() ? part : std::vector<int>(part.size(), -1);
      ranks.broadcast(std::span(received), rank);
      CHECK(received == part);
    }
    CHECK(ranks.allgather(part_of(ranks.rank())) == expected);
    CHECK(ranks.pass_on(part_of(ranks.rank())) ==
          part_of((ranks.rank() + ranks.size() - 1) % ranks.size()));
  });
}

TEST(a_failure_reaches_every_rank_and_they_go_on) {
  on_every_cluster([](Communicator& ranks) {
    for (int failing = 0; failing < ranks.size(); ++failing) {
      std::string message;
      try {
        ranks.together([&] {
          if (ranks.rank() >= failing) throw InvalidInput("bad " + std::to_string(ranks.rank()));
          check_reduction(ranks, failing % 2 == 0 ? 2 : 50000, Reduction::sum, std::plus());
        });
      } catch (const RankFailure& failure) {
        message = failure.what();
      }
      CHECK(message == "rank " + std::to_string(failing) + ": bad " + std::to_string(failing));
    }
    std::vector<double> uneven(ranks.rank() == 1 ? 3 : 2);
    CHECK(ranks.size() == 1 ||
          throws<RankFailure>([&] { ranks.allreduce(uneven, Reduction::sum); }));
    check_reduction(ranks, 100, Reduction::sum, std::plus());
  });
}

TEST(a_rank_that_leaves_or_stalls_ends_the_wait) {
  on_every_cluster([](Communicator& ranks) {
    if (ranks.rank() == ranks.size() - 1) return;
    CHECK(throws<ClusterError>([&] { ranks.barrier(); }));
    CHECK(ranks.is_broken() && throws<ClusterError>([&] { ranks.barrier(); }));
  });
  auto transports = thread_transports(2);
  Communicator waiting(std::move(transports[0]), {std::chrono::milliseconds(50)});
  CHECK(throws<ClusterError>([&] { waiting.barrier(); }));
}

TEST(a_buffer_may_pass_two_gigabytes) {
  constexpr std::size_t count = (std::size_t{1} << 28) + 12345;
  on_ranks(thread_transports(2), [&](Communicator& ranks) {
    const Buffer<std::int64_t> values(count, ranks.rank() + 1);
    values[count - 1] = 10;
    ranks.allreduce(values.span(), Reduction::sum);
    CHECK(std::count(values.data(), values.data() + count, 3) == count - 1);
    CHECK(values[count - 1] == 20);
    values[count - 1] = ranks.rank();
    ranks.broadcast(values.span(), 1);
    CHECK(values[count - 1] == 1);
  });
}

KERNEL_TEST(values_on_a_device_are_reduced) {
  on_three_ranks([&](Communicator& ranks) {
    const Context context{.device = backend.context.device, .communicator = &ranks};
    const Backend own = open_backend(context);
    std::vector<std::int64_t> values(1000, ranks.rank() + 1);
    const auto memory = own.memory->allocate(8000);
    own.memory->upload(values.data(), memory.get(), 8000);
    own.memory->finish();
    allreduce(context, std::span(static_cast<std::int64_t*>(memory.get()), 1000), Reduction::sum);
    own.memory->download(memory.get(), values.data(), 8000);
    CHECK(values == std::vector<std::int64_t>(1000, 6));
  });
}

}  // namespace
}  // namespace hasten::testing
