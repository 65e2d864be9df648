// Finds where the records of an LMDB database lie in its file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace examples::images {

/// Offsets are from the start of the file.
struct lmdb_record {
  std::uint64_t key_offset;
  std::uint64_t value_offset;
  std::uint32_t key_size;
  std::uint32_t value_size;
};

/// Calls `visit` with each record of the main database and its key, in the order of the keys.
/// Throws if the file is damaged, cut off or not a database.
///
/// LMDB trusts its file and can crash on a damaged one, so it runs only in a child process, which
/// sends the records through a pipe. The child reads the index once, and none of the images.
void list_lmdb_records(const std::filesystem::path& file,
                       const std::function<void(const lmdb_record&, std::string_view)>& visit);

}  // namespace examples::images
