#include "common/download.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <curl/curl.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "common/files.hpp"

namespace examples {
namespace {

constexpr long patience_seconds = 20;

struct transfer {
  std::string bytes;
  std::size_t limit;
};

std::size_t receive(char* data, std::size_t /*always 1*/, std::size_t count, void* context) {
  auto& into = *static_cast<transfer*>(context);
  if (into.bytes.size() + count > into.limit) return 0;
  into.bytes.append(data, count);
  return count;
}

}  // namespace

std::string download(const std::string& url, std::size_t size, const std::string& checksum) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};
  if (!curl) throw std::runtime_error{"libcurl cannot start"};
  transfer received{{}, size};
  received.bytes.reserve(size);  // so that nothing throws through libcurl
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &received);

  const CURLcode result = curl_easy_perform(curl.get());
  if (result == CURLE_WRITE_ERROR) {
    throw std::runtime_error{"it is longer than the expected " + std::to_string(size) + " bytes"};
  }
  if (result != CURLE_OK) {
    throw std::runtime_error{detail[0] != '\0' ? detail.data() : curl_easy_strerror(result)};
  }
  if (const std::string actual = sha256(received.bytes); actual != checksum) {
    throw std::runtime_error{"its " + std::to_string(received.bytes.size()) +
                             " bytes have the SHA-256 checksum " + actual + ", not " + checksum};
  }
  return std::move(received.bytes);
}

std::string extract(const std::string& archive, const std::string& member) {
  const std::unique_ptr<::archive, int (*)(::archive*)> reader{archive_read_new(),
                                                               archive_read_free};
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  if (archive_read_open_memory(reader.get(), archive.data(), archive.size()) == ARCHIVE_OK) {
    archive_entry* entry = nullptr;
    while (archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK) {
      if (member != archive_entry_pathname(entry)) continue;
      const la_int64_t size = archive_entry_size(entry);
      std::string bytes(static_cast<std::size_t>(size), '\0');
      if (archive_read_data(reader.get(), bytes.data(), bytes.size()) == size) return bytes;
    }
  }
  throw std::runtime_error{"the archive has no readable " + member};
}

}  // namespace examples
