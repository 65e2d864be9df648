#include "text_cnn/documents.hpp"

#include "scratch.hpp"
#include "support/catch.hpp"
#include "text_cnn/unicode.hpp"

namespace {

using namespace std::string_literals;
using text_cnn::document;
using words = std::vector<std::string>;

const std::string rows = "a fine café,good\n\"dull, long\",bad\nso good,good\nno fun,bad\n";
const std::string clean = "text,label\n" + rows;
const std::vector<document> expected{{"good", {"a", "fine", "café"}},
                                     {"bad", {"dull", ",", "long"}},
                                     {"good", {"so", "good"}},
                                     {"bad", {"no", "fun"}}};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string latin_1(const std::string& text) { return replaced(text, "é", "\xE9"); }

std::string utf_16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char c : latin_1(text)) bytes += big_endian ? "\0"s + c : c + "\0"s;
  return bytes;
}

std::string separated_by(const std::string& separator) {
  return replaced(replaced(clean, ",", separator), "\"dull" + separator + " long\"", "dull, long");
}

text_cnn::collection parse_documents(const std::string& bytes,
                                     const text_cnn::file_format& format) {
  const scratch disk;
  return text_cnn::load_documents(disk.write("table.csv", bytes), format, "");
}

text_cnn::file_format encoded_as(const std::string& encoding) {
  text_cnn::file_format format;
  format.encoding = encoding;
  return format;
}

}  // namespace

TEST_CASE("another encoding is refused with the line, and loads with --encoding") {
  const auto [encoding, bytes, line] = GENERATE(table<std::string, std::string, int>({
      {"utf-16", "\xFF\xFE" + utf_16(replaced(clean, "\n", "\r\n"), false), 1},
      {"UTF-16", "\xFE\xFF" + utf_16(clean, true), 1},
      {"UTF-16LE", "\xFF\xFE" + utf_16(clean, false), 1},
      {"UTF-16LE", utf_16(clean, false), 1},
      {"latin1", latin_1(clean), 2},
      {"cp1252", latin_1("\r\r\n" + clean), 4},
  }));
  const std::string error = error_of([&input = bytes] { return parse_documents(input, {}); });
  CAPTURE(encoding, error);
  CHECK(mentions(error, "table.csv: line " + std::to_string(line) + " is not UTF-8"));
  CHECK(mentions(error, "--encoding"));
  CHECK(parse_documents(bytes, encoded_as(encoding)).documents == expected);
}

TEST_CASE("Russian in Windows-1251 is never read as something else") {
  const std::string utf_8 = clean + "да,good\nнет,bad\n";
  const std::string windows = replaced(clean, "é", "e") + "\xE4\xE0,good\n\xED\xE5\xF2,bad\n";
  CHECK(mentions(error_of([&] { return parse_documents(windows, {}); }), "line 6 is not UTF-8"));
  CHECK(parse_documents(windows, encoded_as("cp1251")).documents ==
        parse_documents(replaced(utf_8, "é", "e"), {}).documents);
}

TEST_CASE("bytes that do not fit the encoding are refused with the line") {
  const auto [encoding, bytes, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"klingon", clean, "--encoding klingon is unknown"},
      {"ascii", clean, "line 2 is not ascii"},
      {"cp1251", clean + "\x98,bad\n", "line 6 is not cp1251"},
      {"UTF-16", "\xFF\xFE" + utf_16(clean, false) + "x", "may also be cut off"},
      {"", clean + "caf\xC3", "line 6 is not UTF-8"},
      {"", clean + "\xED\xA0\x80,bad\n", "line 6 is not UTF-8"},      // a surrogate
      {"", clean + "\xF4\x90\x80\x80,bad\n", "line 6 is not UTF-8"},  // past U+10FFFF
  }));
  const std::string error = error_of(
      [&input = bytes, &name = encoding] { return parse_documents(input, encoded_as(name)); });
  CAPTURE(error);
  CHECK(mentions(error, cause));
}

TEST_CASE("characters and line ends survive at any offset in a long file") {
  // The row's length is odd, so over these rows each of its bytes falls at the end of a block.
  const std::string row = "好é,ab\r\n好é,c\r\n";
  REQUIRE(row.size() % 2 == 1);
  std::string bytes = "text,label\n";
  for (int count = 0; count < 65536; ++count) bytes += row;
  CHECK(mentions(error_of([&] { return parse_documents(bytes + "\xFF", {}); }),
                 "line 131074 is not UTF-8"));
}

TEST_CASE("an encoding that holds back its last letter loses nothing") {
  const auto read = parse_documents(replaced(clean, "é", "e") + "fine,good", encoded_as("cp1258"));
  CHECK(read.documents.back() == document{"good", {"fine"}});
}

TEST_CASE("a last byte that stands for four characters is read whole") {
  const auto read = parse_documents(replaced(clean, "é", "e") + "fine,\x82", encoded_as("TSCII"));
  CHECK(read.documents.back().label == "\u0BB8\u0BCD\u0BB0\u0BC0");
}

TEST_CASE("rows that stray quotation marks join are reported") {
  const auto read = parse_documents(clean + "\"great,good\nso so,bad\nboring\",bad\n", {});
  CHECK(read.notes.back() ==
        "warning: stray quotation marks may have joined rows into one text: "
        "a quoted field spans lines 6 to 8");
}

TEST_CASE("a text of several lines loads with a note and no warning") {
  const auto read = parse_documents(clean + "\"well,\n\ngood\",good\n", {});
  CHECK(read.documents.back() == document{"good", {"well", ",", "good"}});
  CHECK(read.notes.back() == "texts with line breaks: a quoted field spans lines 6 to 8");
}

TEST_CASE("a table loads like the clean one however it was saved") {
  const auto [name, bytes] = GENERATE(table<std::string, std::string>({
      {"clean", clean},
      {"byte-order mark", "\xEF\xBB\xBF" + clean},
      {"two files joined", "\xEF\xBB\xBF" + replaced(clean, "\"dull", "\xEF\xBB\xBF\"dull")},
      {"DOS's end-of-file mark", clean + "\x1A"},
      {"decomposed accent", replaced(clean, "é", "e\u0301")},
      {"CRLF", replaced(clean, "\n", "\r\n")},
      {"CR", replaced(clean, "\n", "\r")},
      {"no last line end", clean.substr(0, clean.size() - 1)},
      {"blank rows", "\n" + replaced(clean, "\n", "\n\n , \n")},
      {"title", "Reviews\n\n" + clean},
      {"title with a comma", "Reviews, May\nExported today,\n" + clean},
      {"title and no header", "Reviews\n" + rows},
      {"no header", rows},
      {"unknown headings", "Opinion,Verdict\n" + rows},
      {"repeated header", replaced(clean, "so good", "text,label\nso good")},
      {"tabs", separated_by("\t")},
      {"semicolons", separated_by(";")},
      {"bars", separated_by("|")},
      {"Excel's sep line", "sep=;\n" + separated_by(";")},
      {"padded cells", separated_by(" ;\u00A0")},
      {"trailing separators", replaced(clean, "\n", ",,\n")},
      {"line break in a cell", replaced(clean, "dull, ", "dull,\n")},
      {"columns reordered",
       "id,label,text\n1,good,a fine café\n2,bad,\"dull, long\"\n3,good,so good\n4,bad,no fun\n"},
  }));
  CAPTURE(name);
  CHECK(parse_documents(bytes, {}).documents == expected);
}

TEST_CASE("quotation marks in an unquoted TSV file do not join rows") {
  const auto read = parse_documents("x\t\"a b\nx\tc d\"\ny\t\"e\" f\ny\t\"g h\"\n", {}).documents;
  REQUIRE(read.size() == 4);
  CHECK(read[0].words == words{"\"", "a", "b"});
  CHECK(read[3].words == words{"\"", "g", "h", "\""});
}

TEST_CASE("a table that is broken or ambiguous is refused with the cause") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"", "it is empty"},
      {"PK\3\4\0\0\0\0\0\0\0\0"s, "Unpack an archive first"},
      {clean + "\"a\nb\",c,good\n", "a quoted field spans lines 6 to 7, and its row does not have"},
      {"just\nsome\nlines\n", "--separator"},
      {"a,b;x\nc,d;y\n", "both ',' and ';'"},
      {"text,label\n", "no row has both"},
      {clean + "one, two,good\n", "line 6 does not have the 2 cells"},
      {clean + "cut of", "line 6 does not have the 2 cells"},
      {clean + "\"cut, of", "line 6 opens a quote"},
      {"this one is rather different,rare\n" + rows, "Give --header-line 1, or 0"},
      {"a b,x,p\nc d,y,p\ne f,x,q\ng h,y,q\n", "the label could be in columns 2, 3"},
      {"a b,i j,x\nc d,k l,y\ne f,m n,x\ng h,o p,y\n", "the text could be in columns 1, 2"},
      {"id,label\n1,x\n2,y\n3,x\n4,y\n", "column 1 (id) has only numbers"},
  }));
  const std::string error = error_of([&input = bytes] { return parse_documents(input, {}); });
  CAPTURE(bytes, error);
  CHECK(mentions(error, cause));
}

TEST_CASE("a first row with a rare label is not taken for the header") {
  const auto read =
      parse_documents("Opinion,Verdict\nthis one is rather different,rare\n" + rows + rows, {});
  CHECK(read.documents.size() == 9);
  CHECK(read.documents[0].label == "rare");
}

TEST_CASE("options settle what a table leaves open") {
  const std::string bytes = "A:B:C\nx:p:\xC4\xC1\ny:q:\xCE\xC5\xD4\n";
  text_cnn::file_format format{"KOI8-R", ':', 1, "c", "2"};
  CHECK(parse_documents(bytes, format).documents ==
        std::vector<document>{{"p", {"да"}}, {"q", {"нет"}}});
  format.text_column = "D";
  CHECK(error_of([&] {
          return parse_documents(bytes, format);
        }).ends_with("table.csv: --text-column D is none of its columns: 1 (A), 2 (B), 3 (C)."));
}

TEST_CASE("rows that are skipped and labels that are merged or suspect are reported") {
  const auto read = parse_documents("Title\n" + clean + "no label,\nwow,GOOD\nhm,n/a\n", {});
  CHECK(read.documents.size() == 6);
  CHECK(read.documents[4].label == "good");
  CHECK(read.notes ==
        words{"separator ',', header on line 2, text in column 1 (text), label in column 2 (label)",
              "lines skipped as titles: 1", "lines skipped for want of a text or a label: 7",
              "the label GOOD is read as good", "warning: labels with only one example: n/a"});
}

TEST_CASE("the byte 0x85 in Movie Review is an ellipsis and not a line break") {
  const scratch disk;
  static_cast<void>(disk.write("rt-polarity.neg", "so\x85 clich\xE9 \r\n\r\n"));
  const auto folder = disk.write("rt-polarity.pos", "\xEF\xBB\xBFgood\n").parent_path();
  CHECK(text_cnn::load_documents(folder, {}, "").documents ==
        std::vector<document>{{"neg", {"so", ".", ".", ".", "cliché"}}, {"pos", {"good"}}});
}

TEST_CASE("a copy of Movie Review in UTF-8 or a named encoding loads like the published one") {
  const auto [encoding, bytes] = GENERATE(table<std::string, std::string>(
      {{"", "clich\xE9\n"}, {"", "cliché\n"}, {"UTF-16BE", utf_16("cliché\n", true)}}));
  const scratch disk;
  static_cast<void>(disk.write("rt-polarity.neg", bytes));
  const auto folder = disk.write("rt-polarity.pos", bytes).parent_path();
  CHECK(text_cnn::load_documents(folder, encoded_as(encoding), "").documents ==
        std::vector<document>{{"neg", {"cliché"}}, {"pos", {"cliché"}}});
}

TEST_CASE("text splits into the same words in any script or case") {
  CHECK(text_cnn::split_words("It’s\u00A0GREAT, ПРАВДА?好看") ==
        words{"it", "'s", "great", ",", "правда", "?", "好", "看"});
}
