// Fetching a published file and opening its archive.
#pragma once

#include <cstddef>
#include <string>

namespace examples {

/// The contents of an http, https or file URL. Throws unless they have this size and checksum.
[[nodiscard]] std::string download(const std::string& url, std::size_t size,
                                   const std::string& checksum);

/// One member of a gzipped tar archive.
[[nodiscard]] std::string extract(const std::string& archive, const std::string& member);

}  // namespace examples
