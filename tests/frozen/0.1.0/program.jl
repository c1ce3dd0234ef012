# Written against Mezzo 0.1.0.
using LinearAlgebra, Mezzo, SparseArrays

A = SparseMatrix{Float16}(sparse([1 0 2; 0 3 0]); device = "cpu", scaling = :auto)
@assert (size(A), nnz(A), Mezzo.scaled(A), Mezzo.device(A)) == ((2, 3), 3, false, "cpu")

x = Float16[1, 10, 100]
y = A * x
@assert y::Vector{Float16} == [201, 30]
@assert A' * y == [201, 90, 402]
@assert mul!(ones(Float32, 2), A, x, 2, 1; reduce = :mean, reproducible = true) == [202, 61]
@assert Mezzo.gemm!('T', 'N', 1, hcat(x), hcat(x), 0, zeros(Float32, 1, 1))[1] == Mezzo.dot(x, x) == 10101
@assert Mezzo.convert!(zeros(Float8E4M3FN, 1), [470.0]; saturate = true) == [448]
@assert BFloat16(257) == 256 && sizeof(Vec{3,Float16}) == 8
@assert Array(Mezzo.to(x, last(Mezzo.devices()))) == x
"passed"
