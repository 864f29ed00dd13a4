// CatBoost keeps the low half of CityHash64 in its first version, which later ones do not match.
#include <array>
#include <bit>

#include "hasten/tree_model.hpp"

namespace hasten {
namespace {

using Word = std::uint64_t;
using TwoWords = std::array<Word, 2>;
using std::rotr;

constexpr Word primes[] = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f,
                           0xc949d7c7509e6557};

Word fold(Word word) { return word ^ word >> 47; }

Word merge(Word low, Word high) {
  constexpr Word factor = 0x9ddfea08eb382d69;
  return fold((high ^ fold((low ^ high) * factor)) * factor) * factor;
}

class Message {
 public:
  explicit Message(std::string_view bytes) : bytes_(bytes), size_(bytes.size()) {}

  [[nodiscard]] Word hash() const {
    if (size_ > 64) return of_blocks();
    if (size_ > 32) return of_two_halves();
    if (size_ > 16) {
      const Word start = word(0) * primes[1];
      const Word last = word(size_ - 8) * primes[2];
      return merge(rotr(start - word(8), 43) + rotr(last, 30) + word(size_ - 16) * primes[0],
                   start + rotr(word(8) ^ primes[3], 20) - last + size_);
    }
    if (size_ > 8) {
      const Word last = word(size_ - 8);
      return merge(word(0), rotr(last + size_, static_cast<int>(size_))) ^ last;
    }
    if (size_ >= 4) return merge(size_ + 8 * word(0, 4), word(size_ - 4, 4));
    if (size_ == 0) return primes[2];
    return fold((word(0, 1) + 256 * word(size_ / 2, 1)) * primes[2] ^
                (size_ + 4 * word(size_ - 1, 1)) * primes[3]) *
           primes[2];
  }

 private:
  /// Little-endian.
  [[nodiscard]] Word word(Word first, Word count = 8) const {
    Word value = 0;
    while (count-- > 0) value = value << 8 | static_cast<unsigned char>(bytes_[first + count]);
    return value;
  }

  /// Of a start, the two words from `middle`, and a closing word.
  [[nodiscard]] TwoWords mix_half(Word start, Word middle, Word closing) const {
    const Word second = start + word(middle);
    const Word third = second + word(middle + 8);
    return {third + closing,
            rotr(start + closing, 52) + rotr(start, 37) + rotr(second, 7) + rotr(third, 31)};
  }

  [[nodiscard]] Word of_two_halves() const {
    const TwoWords front = mix_half(word(0) + (size_ + word(size_ - 16)) * primes[0], 8, word(24));
    const TwoWords back = mix_half(word(16) + word(size_ - 32), size_ - 24, word(size_ - 8));
    const Word both = fold((front[0] + back[1]) * primes[2] + (back[0] + front[1]) * primes[0]);
    return fold(both * primes[0] + front[1]) * primes[2];
  }

  /// Of the four words from `first`.
  [[nodiscard]] TwoWords mix_seeded(Word first, TwoWords seeds) const {
    const Word start = seeds[0] + word(first);
    const Word sum = start + word(first + 8) + word(first + 16);
    const Word closing = word(first + 24);
    return {sum + closing, rotr(seeds[1] + start + closing, 21) + rotr(sum, 44) + start};
  }

  /// The last 64 bytes set the state, which then takes in each block but a last, whole one.
  [[nodiscard]] Word of_blocks() const {
    const Word prime = primes[1];
    const Word seed = word(size_ - 16) ^ prime;
    TwoWords front = mix_seeded(size_ - 64, {size_, seed});
    TwoWords back = mix_seeded(size_ - 32, {size_ * prime, primes[0]});
    Word idle = (word(size_ - 56) ^ primes[0]) + fold(front[1]) * prime;
    Word active = rotr(idle + word(0), 39) * prime;
    Word steady = rotr(seed, 33) * prime;
    for (Word first = 0; first + 64 < size_; first += 64) {
      const Word used = (rotr(active + steady + front[0] + word(first + 16), 37) * prime) ^ back[1];
      steady = (rotr(steady + front[1] + word(first + 48), 42) * prime) ^ front[0];
      active = rotr(idle ^ back[0], 33);
      idle = used;
      front = mix_seeded(first, {front[1] * prime, used + back[0]});
      back = mix_seeded(first + 32, {active + back[1], steady});
    }
    return merge(merge(front[0], back[0]) + fold(steady) * prime + idle,
                 merge(front[1], back[1]) + active);
  }

  std::string_view bytes_;
  Word size_;
};

}  // namespace

std::int32_t category_hash(std::string_view label) {
  return static_cast<std::int32_t>(Message(label).hash());
}

}  // namespace hasten
