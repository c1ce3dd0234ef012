// All of Mezzo's C++ interface. A program that uses only the number types links nothing.
#pragma once

#include <mezzo/aligned.hpp>
#include <mezzo/array.hpp>
#include <mezzo/blas.hpp>
#include <mezzo/buffer.hpp>
#include <mezzo/complex.hpp>
#include <mezzo/complex_math.hpp>
#include <mezzo/convert.hpp>
#include <mezzo/device.hpp>
#include <mezzo/dtype.hpp>
#include <mezzo/error.hpp>
#include <mezzo/inspect.hpp>
#include <mezzo/io.hpp>
#include <mezzo/iostream.hpp>
#include <mezzo/math.hpp>
#include <mezzo/opencl.hpp>
#include <mezzo/opencl/buffer.hpp>
#include <mezzo/row_block.hpp>
#include <mezzo/runtime.hpp>
#include <mezzo/small_float.hpp>
#include <mezzo/sparse.hpp>
#include <mezzo/sparse_matrix.hpp>
#include <mezzo/stream.hpp>
#include <mezzo/transfer.hpp>
#include <mezzo/vec.hpp>
#include <mezzo/view.hpp>
