// Prints TypeScript when the package is built: the encoder of each kernel's command, from the C++
// structs themselves, or with the argument `reductions` the table of those. The encoders write to
// js/tfjs/command-writer.ts.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "src/commands/kernel_list.h"
#include "src/commands/planner/graph.h"
#include "src/commands/reader.h"
#include "src/commands/reflection.h"

namespace lanefold {
namespace {

using std::string;

template <class... Parts>
string Join(const Parts&... parts) {
  string text;
  (text.append(parts), ...);
  return text;
}

void Print(const auto&... parts) { std::fputs(Join(parts...).c_str(), stdout); }

string Unqualified(std::string_view name) { return string(name.substr(name.rfind(':') + 1)); }

template <class T>
string TypeName() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  return Unqualified(signature.substr(0, signature.rfind(']')));
}

// if_true becomes ifTrue.
string CamelCase(std::string_view name) {
  string result;
  for (size_t i = 0; i < name.size(); ++i) {
    result += name[i] == '_' ? static_cast<char>(std::toupper(name[++i])) : name[i];
  }
  return result;
}

// An enum's own NameOf, if it has one. Otherwise kLogicalAnd becomes logicalAnd.
template <auto kValue>
string EnumeratorName() {
  if constexpr (requires { NameOf(kValue); }) return string(NameOf(kValue));
  string name = Unqualified(reflection::Spelling<kValue>()).substr(1);
  name[0] = static_cast<char>(std::tolower(name[0]));
  return name;
}

// Clang dumps a struct through a printf, to which each field comes with its indent, type and name.
void NoteField(std::vector<string>& /*names*/, const char* /*format*/, auto... /*others*/) {}
void NoteField(std::vector<string>& names, const char* /*format*/, const char* indent,
               const char* /*type*/, const char* name, auto... /*value*/) {
  if (std::string_view(indent) == "  ") names.push_back(CamelCase(name));
}

// A field in TypeScript: its type, and the statement that writes the value called `$`.
struct Encoding {
  string type;
  string statement;
  bool optional = false;

  string Writing(const string& value) const {
    return string(statement).replace(statement.find('$'), 1, value);
  }
};

class Printer {
 public:
  Encoding Of(bool /*field*/) { return {"boolean", "to.word($ ? 1 : 0);"}; }
  Encoding Of(int32_t /*field*/) { return {"number", "to.word($);"}; }
  Encoding Of(AxisSet /*field*/) { return {"number", "to.word($);"}; }
  Encoding Of(size_t /*field*/) { return {"number", "to.count($);"}; }
  Encoding Of(float /*field*/) { return {"number", "to.float32($);"}; }
  Encoding Of(double /*field*/) { return {"number", "to.float64($);"}; }
  Encoding Of(const Shape& /*field*/) { return {"readonly number[]", "to.counts($);"}; }
  Encoding Of(const Ints& /*field*/) { return {"readonly number[]", "to.ints($);"}; }

  template <class T>
  Encoding Of(const Input<T>& /*field*/) {
    return {"Operand", "to.tensor($);"};
  }
  template <class T>
  Encoding Of(const Output<T>& /*field*/) {
    return {"Operand", "to.tensor($);"};
  }
  template <class T>
  Encoding Of(const Optional<T>& /*field*/) {
    return {"Operand", "to.optional($);", true};
  }
  template <class T>
  Encoding Of(const TensorList<T>& /*field*/) {
    return {"readonly Operand[]", "to.tensors($);"};
  }
  template <class T, size_t kSize>
  Encoding Of(const std::array<T, kSize>& field) {
    const Encoding item = Of(field[0]);
    string type = item.type;
    for (size_t i = 1; i < kSize; ++i) type += Join(", ", item.type);
    return {Join("readonly [", type, "]"), Join("for (const item of $) ", item.Writing("item"))};
  }

  template <class T>
  Encoding Of(const T& field) {
    const string name = TypeName<T>();
    const bool is_new = printed_.insert(name).second;
    if constexpr (std::is_enum_v<T>) {
      if (is_new) PrintEnum<T>(name, std::make_index_sequence<kEnumeratorCount<T>>());
      return {name, Join("to.word(", name, "Ids[$]);")};
    } else {
      if (is_new) {
        const string body = PrintStruct(name, field);
        Print("function write", name, "(to: CommandWriter, c: ", name, "): void {\n", body, "}\n");
      }
      return {name, Join("write", name, "(to, $);")};
    }
  }

  template <class Command>
  void PrintCommand() {
    const string name = TypeName<Command>();
    const string body = PrintStruct(name, Command());
    Print("export function run", name.substr(0, name.rfind("Command")),
          "(to: CommandWriter, c: ", name, "): void {\n  to.begin(",
          std::to_string(AllKernelList::IdOf<Command>()), ");\n", body, "  to.submit();\n}\n");
  }

 private:
  template <class Enum, size_t... kValue>
  static void PrintEnum(const string& name, std::index_sequence<kValue...> /*values*/) {
    Print("export const ", name, "Ids = {\n");
    (Print("  ", EnumeratorName<static_cast<Enum>(kValue)>(), ": ", std::to_string(kValue), ",\n"),
     ...);
    Print("} as const;\nexport type ", name, " = keyof typeof ", name, "Ids;\n");
  }

  // Prints the interface, and returns the statements that write a `c` of it.
  template <class T>
  string PrintStruct(const string& name, const T& object) {
    std::vector<string> names;
    __builtin_dump_struct(&object, NoteField, names);
    auto field_name = names.begin();
    string members;
    string body;
    ForEachField(object, [&](const auto& field) {
      const Encoding encoding = this->Of(field);
      members += Join("  ", *field_name, encoding.optional ? "?: " : ": ", encoding.type, ";\n");
      body += Join("  ", encoding.Writing("c." + *field_name++), "\n");
    });
    Print("export interface ", name, " {\n", members, "}\n");
    return body;
  }

  std::set<string> printed_;
};

// Prints the row that js/common/reductions.ts describes.
template <ReduceOp kOp>
void PrintReduction() {
  constexpr ReduceOpRow kRow = RowOf(kOp);
  const bool has_nan_form =
      std::ranges::any_of(kReduceOpRows, [](const auto& row) { return row.keeping_nan == kOp; });
  const bool is_nan_form = kRow.keeping_nan.has_value();
  const auto flag = [](const char* name, bool is_set) {
    return Join(name, is_set ? ": true, " : ": false, ");
  };
  string types;
  for (const DType input : {DType::kFloat32, DType::kInt32, DType::kBool}) {
    const std::optional<DType> output = TfjsOutputType(kOp, input);
    if (output) types += Join(NameOf(input), ": '", NameOf(*output), "', ");
  }
  Print("  ", kRow.name, ": { result: '", EnumeratorName<kRow.result>(), "', ",
        flag("isNanForm", is_nan_form), flag("isSummary", has_nan_form || is_nan_form),
        flag("takesCorrection", kRow.merge == MergeRule::kMoments),
        flag("takesWeights", has_nan_form && kRow.result != ResultRule::kElement),
        flag("inTfjs", kRow.in_tfjs), "tfjsTypes: { ", types, "} },\n");
}

template <size_t... kId>
void PrintReductions(std::index_sequence<kId...> /*ids*/) {
  Print("export const REDUCTIONS = {\n");
  (PrintReduction<static_cast<ReduceOp>(kId)>(), ...);
  Print("} as const;\n");
}

}  // namespace
}  // namespace lanefold

int main(int argc, char** argv) {
  using namespace lanefold;
  Print("// Written by wasm/encoders.cc.\n");
  if (argc > 1 && std::string_view(argv[1]) == "reductions") {
    PrintReductions(std::make_index_sequence<kReduceOpCount>());
    return 0;
  }
  Printer printer;
  Print("import type { CommandWriter, Operand } from '../../js/tfjs/command-writer.js';\n");
  printer.Of(DType());
  printer.Of(planner::ValueKind());
  AllKernelList::ForEach([&]<class Command>() { printer.PrintCommand<Command>(); });
}
