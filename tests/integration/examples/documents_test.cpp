#include "text_cnn/documents.hpp"

#include "scratch.hpp"
#include "support/catch.hpp"
#include "text_cnn/unicode.hpp"

namespace {

using namespace std::string_literals;
using text_cnn::document;
using text_cnn::parse_documents;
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

}  // namespace

TEST_CASE("a table loads like the clean one however it was saved") {
  const auto [name, bytes] = GENERATE(table<std::string, std::string>({
      {"clean", clean},
      {"byte-order mark", "\xEF\xBB\xBF" + clean},
      {"UTF-16LE", "\xFF\xFE" + utf_16(clean, false)},
      {"UTF-16BE", "\xFE\xFF" + utf_16(clean, true)},
      {"UTF-16 without a mark", utf_16(clean, false)},
      {"Latin-1", latin_1(clean)},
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
      {"PK\3\4\0\0\0\0\0\0\0\0"s, "it is not text"},
      {"\xFF\xFE" + utf_16(clean, false) + "x", "cut off, or is not UTF-16LE"},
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
  CHECK(error_of([&] { return parse_documents(bytes, format); }) ==
        "--text-column D is none of its columns: 1 (A), 2 (B), 3 (C).");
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

TEST_CASE("text splits into the same words in any script or case") {
  CHECK(text_cnn::split_words("It’s\u00A0GREAT, ПРАВДА?好看") ==
        words{"it", "'s", "great", ",", "правда", "?", "好", "看"});
}
