#include <algorithm>
#include <ostream>

#include "lite/import/import.h"
#include "lite/ops/registry.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"

namespace oarlock::cli {
namespace {

using Words = std::vector<std::string>;

struct OpRow {
  std::string type;
  std::vector<Words> columns;
};

struct OpTable {
  std::string key;  // In JSON.
  std::string title;
  std::string introduction;
  Words columns;
  std::vector<OpRow> rows;
};

Words WordsOf(std::string_view text) {
  Words words = Split(text, ' ');
  for (std::string& word : words) std::erase(word, '#');
  std::erase(words, "");
  return words;
}

bool Runs(const std::string& type) {
  return ops::FindOp(type) != nullptr || type == "if" || type == "while";
}

std::vector<OpRow> KernelRows() {
  std::vector<OpRow> rows;
  for (const ops::OpDef& op : ops::AllOps()) {
    rows.push_back({std::string(op.type), {WordsOf(op.inputs), WordsOf(op.outputs)}});
  }
  return rows;
}

std::vector<OpRow> ImportRows(const std::vector<ir::ImportedOp>& imported) {
  std::vector<OpRow> rows;
  for (const ir::ImportedOp& op : imported) {
    const Words becomes = WordsOf(op.becomes);
    if (std::ranges::all_of(becomes, Runs)) rows.push_back({std::string(op.type), {becomes}});
  }
  std::ranges::sort(rows, {}, &OpRow::type);
  return rows;
}

std::vector<OpTable> Tables() {
  return {{"kernels",
           "Kernels",
           "Each has a reference kernel. An op that uses any other slot is refused.",
           {"inputs", "outputs"},
           KernelRows()},
          {"paddle",
           "Protobuf and Paddle-Lite ops that are rewritten",
           "These become the ops beside them on loading. An empty cell means that none is needed.",
           {"becomes"},
           ImportRows(ir::ImportedPaddleOps())},
          {"pir",
           "Paddle 3 ops",
           "The ops of JSON models, and the ops that they become.",
           {"becomes"},
           ImportRows(ir::ImportedPirOps())}};
}

Words CellsOf(const OpRow& row) {
  Words cells = {row.type};
  for (const Words& column : row.columns) cells.push_back(Join(column, " "));
  return cells;
}

void PrintText(std::span<const OpTable> tables, const Console& console) {
  for (const OpTable& ops : tables) {
    Words titles = ops.columns;
    titles.insert(titles.begin(), "type");
    Table table(titles);
    for (const OpRow& row : ops.rows) table.Add(CellsOf(row));
    console.Heading(fmt::format("{} ({})", ops.title, ops.rows.size()));
    table.Print(console);
  }
}

void PrintMarkdown(std::span<const OpTable> tables, const Console& console) {
  console.Line("# Ops");
  console.Line();
  console.Line(
      "`oarlock ops --markdown > docs/reference/ops.md` writes this page from the library's "
      "tables.");
  console.Line("`model-inspect MODEL` says whether a model needs an op that is not here.");
  for (const OpTable& ops : tables) {
    console.out << fmt::format("\n## {} ({})\n\n{}\n\n| type | {} |\n|---|", ops.title,
                               ops.rows.size(), ops.introduction, Join(ops.columns, " | "));
    for (size_t i = 0; i < ops.columns.size(); ++i) console.out << "---|";
    console.Line();
    for (const OpRow& row : ops.rows) {
      Words cells = CellsOf(row);
      cells[0] = fmt::format("`{}`", row.type);
      console.Print("| {} |", Join(cells, " | "));
    }
  }
}

Json ToJson(std::span<const OpTable> tables) {
  Json json = Json::Object();
  for (const OpTable& ops : tables) {
    Json rows = Json::Array();
    for (const OpRow& row : ops.rows) {
      Json entry = Json::Object({{"type", row.type}});
      for (size_t i = 0; i < ops.columns.size(); ++i) {
        entry.Set(ops.columns[i], Json::Array(row.columns[i]));
      }
      rows.Add(std::move(entry));
    }
    json.Set(ops.key, std::move(rows));
  }
  return json;
}

}  // namespace

ExitStatus OpsCommand(const Invocation& call) {
  bool as_json = false;
  bool as_markdown = false;
  if (!call.Parse({JsonFlag(as_json), {"--markdown", "", "Print Markdown", Into(as_markdown)}})) {
    return kDone;
  }
  if (as_json) {
    call.console.out << ToJson(Tables()).Dump() << '\n';
  } else if (as_markdown) {
    PrintMarkdown(Tables(), call.console);
  } else {
    PrintText(Tables(), call.console);
  }
  return kDone;
}

}  // namespace oarlock::cli
