#include <reins/core/size.hpp>

#include "support/observe.hpp"

using reins::parse_size;
using reins::size_text;
using support::containing;

TEST_CASE("sizes are read as people write them") {
  for (const char* text : {"8GiB", "8 gib", "8G", "8Gi", " \"8192 MiB\"\r\n", "8.0g"}) {
    CAPTURE(text);
    CHECK(parse_size(text) == 8589934592U);
  }
  CHECK(parse_size("8 GB") == 8000000000U);
  CHECK(parse_size("0.1GB") == 100000000U);
  CHECK(parse_size(".5k") == 512);
  CHECK(parse_size("7 bytes") == 7);
}

TEST_CASE("what is not a size gets an error that names it") {
  CHECK_THROWS_WITH(parse_size("70"), containing("\"70\" has no unit"));
  CHECK_THROWS_WITH(parse_size("99999999999TiB"), containing("too large"));
  for (const char* text : {"", "GiB", "-1GiB", "1.2.3M", "8 gigs", "1e3B", "nan", "1,5GB"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(parse_size(text), containing("is not a size"));
  }
}

TEST_CASE("sizes are written to a tenth of a binary unit") {
  CHECK(size_text(0) == "0 B");
  CHECK(size_text(1023) == "1023 B");
  CHECK(size_text(512U << 20U) == "512 MiB");
  CHECK(size_text(11703785882U) == "10.9 GiB");
  CHECK(size_text(~std::uint64_t{0}) == "16 EiB");
}
