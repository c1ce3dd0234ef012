"""
Linear algebra in 16- and 8-bit floats: store narrow, sum wide.

It calls `libmezzo_c`: the one that `ENV["MEZZO_LIBRARY"]` names, or else the system's.
"""
module Mezzo

import Libdl
import LinearAlgebra
import SparseArrays
using LinearAlgebra: Adjoint, Transpose
using SparseArrays: SparseMatrixCSC

export BFloat16, DeviceArray, Float8E4M3FN, Float8E5M2, MezzoError, SparseMatrix, Vec

public aligned, asum, axpy!, coalesce, convert!, degraded, device, devices, dot, dotc, dotu,
    entry_indices, gemm, gemm!, gemv, gemv!, ger!, geru!, herk!, iamax, iamin, is_coalesced, layout,
    layout_for, nbytes, nrm2, num_entries, num_threads, optimize, repeats, rot!, scal!, scaled,
    sddmm!, set_num_threads, sparse_layouts, swap!, synchronize, syrk!, to, underflows, with_values

include("library.jl")
include("handles.jl")
include("numbers.jl")
include("vec.jl")
include("views.jl")
include("arrays.jl")
include("blas.jl")
include("sparse.jl")
include("entries.jl")
include("layouts.jl")

end
