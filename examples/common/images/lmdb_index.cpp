#include "common/images/lmdb_index.hpp"

#include <fcntl.h>
#include <lmdb.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>

#include "common/files.hpp"

namespace examples::images {
namespace {

namespace fs = std::filesystem;

/// The child sends each record followed by its key. Its last message has the value offset 0, which
/// no real record has, and an error text in place of the key. The text is empty on success.
void send(std::FILE* pipe, const lmdb_record& record, const void* key) {
  std::fwrite(&record, sizeof record, 1, pipe);
  std::fwrite(key, 1, record.key_size, pipe);
}

/// Ends the child with no last message, which the parent reports as damage, like a crash.
[[noreturn]] void exit_as_damaged() { ::_exit(1); }

/// The address at which LMDB mapped the file, found from a pointer into it. LMDB does not tell it.
std::uintptr_t mapping_start(const void* inside, std::uintmax_t size) {
  const auto at = reinterpret_cast<std::uintptr_t>(inside);
  std::ifstream mappings{"/proc/self/maps"};
  if (!mappings) throw std::runtime_error{"cannot be listed without /proc/self/maps"};
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
  char dash = 0;
  for (std::string rest; std::getline(mappings >> std::hex >> first >> dash >> end, rest);) {
    if (at >= first && at < end && end - first >= size && rest.starts_with(" r--s")) return first;
  }
  exit_as_damaged();
}

void check(int status) {
  if (status == MDB_SUCCESS) return;
  if (status == MDB_CORRUPTED || status == MDB_PAGE_NOTFOUND || status == MDB_CURSOR_FULL) {
    exit_as_damaged();
  }
  throw std::runtime_error{std::string{"cannot be read: "} + mdb_strerror(status)};
}

/// Runs in the child, which exits afterwards and so closes no LMDB handle.
void send_records(const fs::path& file, std::FILE* pipe) {
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment));
  check(mdb_env_set_assert(environment, [](MDB_env*, const char*) { exit_as_damaged(); }));
  // LMDB raises this to the size in use. Writers often record a terabyte, which may not fit.
  check(mdb_env_set_mapsize(environment, 1));
  check(mdb_env_open(environment, file.c_str(),
                     MDB_RDONLY | MDB_NOLOCK | MDB_NOSUBDIR | MDB_NOTLS | MDB_NORDAHEAD, 0));
  MDB_envinfo info{};
  MDB_stat main_database{};
  check(mdb_env_info(environment, &info));
  check(mdb_env_stat(environment, &main_database));
  const std::uintmax_t size = (std::uintmax_t{info.me_last_pgno} + 1) * main_database.ms_psize;
  if (const std::uintmax_t present = fs::file_size(file); present < size) {
    throw std::runtime_error{"is cut off: it holds " + std::to_string(present) + " of " +
                             std::to_string(size) + " bytes. Copy it again."};
  }

  MDB_txn* transaction = nullptr;
  MDB_dbi database = 0;
  MDB_cursor* cursor = nullptr;
  check(mdb_txn_begin(environment, nullptr, MDB_RDONLY, &transaction));
  check(mdb_dbi_open(transaction, nullptr, 0, &database));
  check(mdb_cursor_open(transaction, database, &cursor));

  constexpr std::uint64_t region_size = 2U << 20U;
  std::uint64_t region = 0;
  std::uintptr_t start = 0;
  const auto offset_of = [&](const MDB_val& bytes) {
    const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(bytes.mv_data) - start;
    if (offset == 0 || offset > size || bytes.mv_size > size - offset) exit_as_damaged();
    return offset;
  };
  MDB_val key{};
  MDB_val value{};
  for (std::size_t count = 0; count < main_database.ms_entries; ++count) {
    const int status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
    if (status == MDB_NOTFOUND) exit_as_damaged();
    check(status);
    if (count == 0) start = mapping_start(key.mv_data, size);
    const lmdb_record record{offset_of(key), offset_of(value),
                             static_cast<std::uint32_t>(key.mv_size),
                             static_cast<std::uint32_t>(value.mv_size)};
    send(pipe, record, key.mv_data);

    // Unmap the pages already walked, or resident memory would grow with the database.
    if (const std::uint64_t now = record.key_offset / region_size * region_size; now != region) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      ::madvise(reinterpret_cast<void*>(start + region), std::min(region_size, size - region),
                MADV_DONTNEED);
      region = now;
    }
  }
  if (mdb_cursor_get(cursor, &key, &value, MDB_NEXT) != MDB_NOTFOUND) exit_as_damaged();
}

/// The parent may have threads, and a lock that one of them held would stay locked in the child. So
/// the child uses only LMDB and the standard library, whose malloc and stdio locks fork resets.
[[noreturn]] void run_child(const fs::path& file, std::FILE* pipe) {
  ::prctl(PR_SET_DUMPABLE, 0);  // A crash is expected, and should leave no core file.
  std::string error;
  try {
    send_records(file, pipe);
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  send(pipe, {0, 0, static_cast<std::uint32_t>(error.size()), 0}, error.data());
  std::fflush(pipe);
  ::_exit(0);
}

/// Starts the child. The destructor closes the pipe, which ends a child that is still writing, and
/// waits for it.
class child_process {
 public:
  explicit child_process(const fs::path& file) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail(file);
    output_.reset(::fdopen(ends[0], "rb"));
    const file_handle input{::fdopen(ends[1], "wb")};
    if (output_ && input) id_ = ::fork();
    if (id_ < 0) fail(file);
    if (id_ > 0) return;
    output_.reset();
    run_child(file, input.get());
  }
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process() {
    output_.reset();
    ::waitpid(id_, nullptr, 0);
  }

  /// False if the child ended before it had sent that much.
  [[nodiscard]] bool receive(void* to, std::size_t size) const {
    return std::fread(to, 1, size, output_.get()) == size;
  }

 private:
  [[noreturn]] static void fail(const fs::path& file) {
    throw std::system_error{errno, std::generic_category(),
                            "cannot start a process to read " + file.string()};
  }

  file_handle output_;
  pid_t id_ = -1;
};

}  // namespace

void list_lmdb_records(const fs::path& file,
                       const std::function<void(const lmdb_record&, std::string_view)>& visit) {
  const child_process child{file};
  std::string key;
  for (lmdb_record record{}; child.receive(&record, sizeof record);) {
    key.resize(record.key_size);
    if (!child.receive(key.data(), key.size())) break;
    if (record.value_offset != 0) {
      visit(record, key);
    } else if (key.empty()) {
      return;
    } else {
      throw std::runtime_error{file.string() + ' ' + key};
    }
  }
  throw std::runtime_error{file.string() +
                           " is damaged: its index cannot be followed. Copy it again."};
}

}  // namespace examples::images
