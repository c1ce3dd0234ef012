// The mezzo command. It exits with 0 on success, 1 on bad input and 2 on bad usage.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <iostream>
#include <new>
#include <optional>
#include <string>

#include <mezzo/io.hpp>
#include <mezzo/runtime.hpp>

#include "commands.hpp"

namespace {

using mezzo::cli::convert_arguments;
using mezzo::cli::inspect_arguments;
using mezzo::cli::matmul_arguments;

constexpr const char* file_help =
    "A Matrix Market, .npy, .npz, safetensors or edge-list file; FILE:NAME picks a tensor";
constexpr const char* json_help = "Print the report as JSON";

void add_raw_dtype(CLI::App& command, std::optional<std::string>& type) {
  command.add_option("--raw-dtype", type, "The type of a NumPy file's raw items, such as bf16")
      ->type_name("T");
}

CLI::Option* add_scaling(CLI::App& command, std::string& scaling) {
  return command
      .add_option("--scaling", scaling, "Scale a sparse matrix that does not fit (default auto)")
      ->check(CLI::IsMember({"auto", "none"}));
}

CLI::App& add_matmul(CLI::App& app, matmul_arguments& product) {
  CLI::App& matmul =
      *app.add_subcommand("matmul", "Multiply two matrices, of which one may be sparse");
  matmul.add_option("A", product.a, file_help)->required();
  matmul.add_option("B", product.b, "The same")->required();
  matmul.add_option("-o,--output", product.output, "Write the result to this file")
      ->type_name("FILE");
  matmul
      .add_option("--dtype", product.dtype,
                  std::string("Store A and B as ") + mezzo::cli::product_types)
      ->type_name("T");
  matmul.add_option("--out-dtype", product.out_dtype, "The result's type, if not that of A and B")
      ->type_name("T");
  add_raw_dtype(matmul, product.raw_dtype);
  matmul.add_flag("--transpose-a", product.transpose_a, "Multiply by the transpose of A");
  matmul.add_flag("--adjoint-a", product.adjoint_a, "Multiply by the conjugate transpose of A")
      ->excludes("--transpose-a");
  add_scaling(matmul, product.scaling);
  matmul
      .add_option("--reduce", product.reduce, "How to combine a sparse row's terms (default sum)")
      ->check(CLI::IsMember({"sum", "mean", "max", "min"}));
  matmul.add_flag("--reproducible", product.reproducible,
                  "Give a sparse product the same bits on every processor");
  matmul.add_option("--device", product.device, "One that 'mezzo info' lists")->type_name("D");
  matmul.add_flag("--json", product.json, json_help);
  return matmul;
}

CLI::App& add_convert(CLI::App& app, convert_arguments& conversion) {
  CLI::App& convert = *app.add_subcommand("convert", "Change a file's format or its number type");
  convert.add_option("IN", conversion.input, file_help)->required();
  convert
      .add_option("OUT", conversion.output,
                  "A .safetensors, .npy, .npz, .mtx or .edges file; add .gz to compress it")
      ->required();
  CLI::Option* dtype =
      convert
          .add_option("--dtype", conversion.dtype, "Round to this type; a model keeps its integers")
          ->type_name("T");
  convert
      .add_option("--rounding", conversion.rounding,
                  "nearest_even (the default), nearest_away, toward_zero, up, down or stochastic")
      ->type_name("MODE")
      ->needs(dtype);
  convert
      .add_option("--seed", conversion.seed, "For stochastic rounding; the default is a fresh one")
      ->type_name("N")
      ->needs(dtype);
  CLI::Option* saturate =
      convert.add_flag("--saturate", conversion.saturate, "Clamp values that are too large")
          ->needs(dtype);
  add_scaling(convert, conversion.scaling)->needs(dtype)->excludes(saturate);
  add_raw_dtype(convert, conversion.raw_dtype);
  return convert;
}

CLI::App& add_inspect(CLI::App& app, inspect_arguments& inspection) {
  CLI::App& inspect = *app.add_subcommand("inspect", "Show how a file would fare in each format");
  inspect.add_option("FILE", inspection.input, file_help)->required();
  inspect.add_option("--plot", inspection.plot, "Draw the magnitudes and the sparsity pattern")
      ->type_name("FILE.svg");
  add_raw_dtype(inspect, inspection.raw_dtype);
  inspect.add_flag("--json", inspection.json, json_help);
  return inspect;
}

int run(int argc, char** argv) {
  CLI::App app("Linear algebra in 16- and 8-bit floats: store narrow, sum wide.", "mezzo");
  app.set_version_flag("--version", std::string(mezzo::version()));
  app.require_subcommand(0, 1);

  matmul_arguments product;
  convert_arguments conversion;
  inspect_arguments inspection;
  const CLI::App& inspect = add_inspect(app, inspection);
  const CLI::App& convert = add_convert(app, conversion);
  const CLI::App& matmul = add_matmul(app, product);

  bool info_as_json = false;
  CLI::App& info = *app.add_subcommand("info", "Show the devices, instruction sets and threads");
  info.add_flag("--json", info_as_json, json_help);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& e) {
    return app.exit(e) == 0 ? 0 : 2;
  }
  if (matmul.parsed()) {
    mezzo::cli::run_matmul(product);
  } else if (convert.parsed()) {
    mezzo::cli::run_convert(conversion);
  } else if (inspect.parsed()) {
    mezzo::cli::run_inspect(inspection);
  } else if (info.parsed()) {
    mezzo::cli::run_info(info_as_json);
  } else {
    std::cerr << app.help();
    return 2;
  }
  if (std::fflush(stdout) == 0) return 0;
  std::perror("mezzo: cannot write the report");
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "mezzo: out of memory\n";
  } catch (const std::exception& e) {
    std::cerr << "mezzo: " << mezzo::printable(e.what()) << '\n';
  }
  return 1;
}
