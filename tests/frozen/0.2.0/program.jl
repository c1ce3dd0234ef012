# Written against Mezzo 0.2.0.
using LinearAlgebra, Mezzo, SparseArrays

A = SparseMatrix{Float16}([1, 2, 1], [3, 1, 3], [1, 2, 5], 2, 3; repeats = :keep, layout = "rows")
@assert findnz(A) == ([1, 2, 1], [3, 1, 3], [1, 2, 5])
@assert (Mezzo.num_entries(A), Mezzo.is_coalesced(A), nnz(Mezzo.coalesce(A))) == (3, false, 2)
@assert Mezzo.layout(A) in Mezzo.sparse_layouts()

x = Float16[1, 10, 100]
@assert Mezzo.with_values(A, x) * x == [10096, 10]
@assert mul!(zeros(Float32, 2), A, x, 1, 0; bias = Float32[1, -3], activation = :relu) == [601, 0]
@assert Mezzo.sddmm!(zeros(Float32, 3), A, hcat(x[1:2]), hcat(x)) == [100, 10, 100]
@assert Mezzo.gemm('T', 'N', hcat(x), hcat(x); type = Float32) == [10101;;]
@assert Mezzo.herk('L', 'N', Complex{Int8}[3 + 4im;;]) == [25;;]
@assert Mezzo.rotg(3, 4).r == 5
@assert Mezzo.pack(ComplexF32, Mezzo.unpack(1.0f0 + 2im) * 2) == 2 + 4im
"passed"
