// Times one product on a GPU, by Mezzo and by NVIDIA's libraries, for cuda.py. The timing is here
// so that Python's own overhead is in nobody's figure.
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <mezzo/mezzo.hpp>

#include "cuda/cublas.hpp"

namespace {

using mezzo::array;
using mezzo::const_view;
using mezzo::dtype;

constexpr mezzo::device gpu{mezzo::device_kind::cuda};
constexpr float one = 1;
constexpr float zero = 0;

struct refused : std::runtime_error {
  using runtime_error::runtime_error;
};

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}
void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw refused(cusparseGetErrorString(status));
}
void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error("cuBLAS failed");
}

cudaDataType cuda_type(dtype type) { return type == dtype::f16 ? CUDA_R_16F : CUDA_R_16BF; }

array on_gpu(const const_view& values, dtype type) { return convert(to(values, gpu), type); }

/// A call's share of the time between two events, with `calls` queued back to back.
double seconds_for(const std::function<void()>& run, int calls) {
  std::array<cudaEvent_t, 2> ends{};
  for (cudaEvent_t& each : ends) check(cudaEventCreateWithFlags(&each, cudaEventDefault));
  check(cudaEventRecord(ends[0], nullptr));
  for (int i = 0; i < calls; ++i) run();
  check(cudaEventRecord(ends[1], nullptr));
  check(cudaEventSynchronize(ends[1]));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, ends[0], ends[1]));
  for (cudaEvent_t each : ends) cudaEventDestroy(each);
  return milliseconds / 1e3 / calls;
}

/// Contenders take turns, and all write one result. Each line of the report is a name, and either
/// its median seconds and its error against the first contender, or why it did not run.
class race {
 public:
  race(dtype type, const mezzo::dims& shape) : result(type, shape, gpu) {}

  /// `prepare` returns the call to time.
  void add(const std::string& name, const std::function<std::function<void()>()>& prepare) {
    try {
      const std::function<void()> run = prepare();
      scal(-1, result);  // So that the last result cannot pass for this one.
      run();
      contenders_.push_back({name, run, error()});
    } catch (const refused& why) {
      report_ += name + "\t" + why.what() + "\n";
    }
  }

  std::string finish(int rounds) {
    constexpr double turn_seconds = 2e-3;
    for (int round = 0; round < rounds; ++round) {
      for (contender& each : contenders_) {
        const double last = each.seconds.empty() ? seconds_for(each.run, 1) : each.seconds.back();
        each.seconds.push_back(
            seconds_for(each.run, static_cast<int>(std::clamp(turn_seconds / last, 1.0, 200.0))));
      }
    }
    for (contender& each : contenders_) {
      std::ranges::sort(each.seconds);
      note(each.name, each.seconds[each.seconds.size() / 2], each.error);
    }
    return report_;
  }

  void note(const std::string& name, double seconds, double error = 0) {
    report_ += name + "\t" + std::to_string(1e6 * seconds) + "e-6\t" + std::to_string(error) + "\n";
  }

  array result;

 private:
  struct contender {
    std::string name;
    std::function<void()> run;
    double error;
    std::vector<double> seconds = {};
  };

  double error() {
    array got = convert(result, dtype::f32);
    const const_view flat(got.data(), dtype::f32, {got.size()}, {1}, gpu);
    const double size = nrm2(flat);
    if (!first_) first_ = convert(got, dtype::f32);
    axpy(-1, *first_, got);
    return nrm2(flat) / size;
  }

  std::vector<contender> contenders_;
  std::optional<array> first_;
  std::string report_;
};

/// The arrays of a CSR matrix, on the GPU.
struct plain_csr {
  plain_csr(const mezzo::csr_matrix& given)
      : shape(given.shape),
        values(to(given.values, gpu)),
        columns(to(given.column_indices, gpu)),
        offsets(to(given.row_offsets, gpu)) {}

  mezzo::dims shape;
  array values;
  array columns;
  array offsets;
};

/// One algorithm, with its buffer and its preprocessing done.
class cusparse_product {
 public:
  cusparse_product(plain_csr& a, bool transpose, array& b, array& c, cusparseSpMMAlg_t algorithm)
      : operation_(transpose ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE),
        algorithm_(algorithm) {
    const cudaDataType type = cuda_type(c.dtype());
    check(cusparseCreate(&held_.handle));
    check(cusparseCreateCsr(&held_.a, a.shape[0], a.shape[1], a.values.size(), a.offsets.data(),
                            a.columns.data(), a.values.data(), CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
    for (const auto& [made, x] : {std::pair(&held_.b, &b), {&held_.c, &c}}) {
      check(cusparseCreateDnMat(made, x->shape()[0], x->shape()[1], x->shape()[1], x->data(), type,
                                CUSPARSE_ORDER_ROW));
    }
    std::size_t bytes = 0;
    check(call(cusparseSpMM_bufferSize, &bytes));
    buffer_ = array(dtype::u8, {static_cast<std::int64_t>(bytes)}, gpu);
    call(cusparseSpMM_preprocess, buffer_.data());  // Not every algorithm has any.
  }

  void operator()() { check(call(cusparseSpMM, buffer_.data())); }

 private:
  struct descriptors {
    descriptors() = default;
    descriptors(const descriptors&) = delete;
    descriptors& operator=(const descriptors&) = delete;
    ~descriptors() {
      cusparseDestroyDnMat(c);
      cusparseDestroyDnMat(b);
      cusparseDestroySpMat(a);
      cusparseDestroy(handle);
    }

    cusparseHandle_t handle = nullptr;
    cusparseSpMatDescr_t a = nullptr;
    cusparseDnMatDescr_t b = nullptr;
    cusparseDnMatDescr_t c = nullptr;
  };

  cusparseStatus_t call(auto* function, auto* last) const {
    return function(held_.handle, operation_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, held_.a,
                    held_.b, &zero, held_.c, CUDA_R_32F, algorithm_, last);
  }

  descriptors held_;
  cusparseOperation_t operation_;
  cusparseSpMMAlg_t algorithm_;
  array buffer_{dtype::u8, {0}};
};

/// The matrix of the next races, in both orientations.
struct loaded {
  explicit loaded(const mezzo::sparse_matrix& on_host)
      : direct(to_csr(coalesce(on_host))),
        flipped(to_csr(coalesce(transposed(on_host)))),
        matrix(to(on_host, gpu)) {}

  plain_csr direct;
  plain_csr flipped;
  mezzo::sparse_matrix matrix;
};

// Never destroyed, as the runtime may unload first.
std::optional<loaded>& current() {
  static auto* const only = new std::optional<loaded>;
  return *only;
}

/// Returns the text, or "failed" and the reason. It lasts until the next call.
const char* answer(const std::function<std::string()>& work) {
  static std::string text;
  try {
    text = work();
  } catch (const std::exception& e) {
    text = std::string("failed\t") + e.what();
  }
  return text.c_str();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* describe_gpu() {
  return answer([] { return describe(gpu); });
}

/// Returns the seconds that Mezzo took to check, plan and upload it.
const char* load(std::int64_t rows, std::int64_t columns, const int* offsets, const int* indices,
                 const float* values, const char* type) {
  return answer([&] {
    current().reset();
    const auto start = std::chrono::steady_clock::now();
    const mezzo::sparse_matrix a(mezzo::csr_view{{rows, columns},
                                                 {values, {offsets[rows]}},
                                                 {indices, {offsets[rows]}},
                                                 {offsets, {rows + 1}}},
                                 {.dtype = mezzo::parse_dtype(type), .device = gpu});
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    current().emplace(to(a, {}));
    return std::to_string(taken.count());
  });
}

const char* race_sparse(const float* values, std::int64_t width, bool transpose, int rounds) {
  return answer([&] {
    loaded& given = current().value();
    const mezzo::sparse_matrix a = transpose ? transposed(given.matrix) : given.matrix;
    array b = on_gpu({values, {a.columns(), width}}, a.dtype());
    race all(a.dtype(), {a.rows(), width});
    all.add("mezzo", [&] { return [&] { matmul(a, b, all.result); }; });
    all.add("mezzo reproducible",
            [&] { return [&] { matmul(a, b, all.result, {.reproducible = true}); }; });
    const auto add = [&](const std::string& name, plain_csr& matrix, bool flag) {
      const std::array algorithms{CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2,
                                  CUSPARSE_SPMM_CSR_ALG3};
      for (int number = 1; const cusparseSpMMAlg_t algorithm : algorithms) {
        all.add(name + " ALG" + std::to_string(number++), [&] {
          return [run = std::make_shared<cusparse_product>(matrix, flag, b, all.result,
                                                           algorithm)] { (*run)(); };
        });
      }
    };
    add("cuSPARSE", transpose ? given.flipped : given.direct, false);
    if (transpose) add("cuSPARSE's transposed mode", given.direct, true);
    return all.finish(rounds);
  });
}

/// All three are row-major.
const char* race_dense(const float* left, const float* right, int m, int n, int k, const char* type,
                       int rounds) {
  return answer([&] {
    const array a = on_gpu({left, {m, k}}, mezzo::parse_dtype(type));
    const array b = on_gpu({right, {k, n}}, a.dtype());
    race all(a.dtype(), {m, n});
    all.add("mezzo", [&] { return [&] { matmul(a, b, all.result); }; });
    static const mezzo::cuda::cublas_functions blas;
    static cublasHandle_t handle = nullptr;
    if (handle == nullptr) check(blas.create(&handle));
    array workspace(dtype::u8, {32 << 20}, gpu);
    check(blas.set_workspace(handle, workspace.data(), workspace.size()));
    check(blas.set_math_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    const cudaDataType numbers = cuda_type(a.dtype());
    all.add("cuBLAS", [&] {
      return [&] {
        check(blas.gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data(), numbers, n,
                        a.data(), numbers, k, &zero, all.result.data(), numbers, n,
                        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
      };
    });
    return all.finish(rounds);
  });
}
}
#pragma GCC visibility pop
