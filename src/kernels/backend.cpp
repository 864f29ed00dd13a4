#include "kernels/backend.hpp"

#include "core/access.hpp"

namespace hasten {

void allreduce(Backend& backend, void* values, Index count, Number type, Reduction reduction) {
  using detail::combination_of;
  Communicator& ranks = *backend.context.communicator;
  if (ranks.size() == 1) return;
  const auto how = type == Number::int32     ? combination_of<std::int32_t>(reduction)
                   : type == Number::int64   ? combination_of<std::int64_t>(reduction)
                   : type == Number::float32 ? combination_of<float>(reduction)
                                             : combination_of<double>(reduction);
  const std::size_t bytes = count * how.element_bytes;
  if (backend.context.device.is_host())
    return detail::Access::allreduce_bytes(ranks, {static_cast<std::byte*>(values), bytes}, how);
  if (backend.memory->allreduce(values, count, type, reduction)) return;
  const Buffer<std::byte> staged(static_cast<Index>(bytes));
  backend.memory->download(values, staged.data(), staged.size());
  detail::Access::allreduce_bytes(ranks, staged.span(), how);
  backend.memory->upload(staged.data(), values, staged.size());
}

}  // namespace hasten
